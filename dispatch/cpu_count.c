#include "dispatch/cpu_count.h"

#include "core/size.h"
#include "core/text.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

/* Reads up to two numbers from a file. One that is missing, "max" or negative reads as 0. */
static void read_numbers(const char *folder, const char *name, size_t numbers[2]) {
    char text[PATH_MAX];
    numbers[0] = numbers[1] = 0;
    const int length = snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = length < PATH_MAX ? fopen(text, "re") : NULL;
    if (!file) {
        return;
    }
    const char *next = fgets(text, sizeof text, file);
    for (size_t i = 0; i < 2 && next && convoy_read_size(&next, &numbers[i]); i++) {
        next = convoy_skip_blanks(next);
    }
    fclose(file);
}

static size_t folder_quota(const char *folder) {
    size_t quota[2]; /* microseconds of CPU, per so many microseconds */
    read_numbers(folder, "cpu.max", quota);
    if (quota[0] == 0) { /* version 1 keeps them in two files */
        size_t period[2];
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? divide_up(quota[0], quota[1]) : SIZE_MAX;
}

/* The tightest quota from the group at `path` up to the root of its hierarchy. */
static size_t hierarchy_quota(const char *mount, const char *hierarchy, const char *path) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, hierarchy, path) >= PATH_MAX) {
        return SIZE_MAX;
    }
    size_t cpus = SIZE_MAX;
    for (char *slash = strchr(folder, '\0'); slash; slash = strrchr(folder + strlen(mount), '/')) {
        *slash = '\0';
        cpus = size_min(cpus, folder_quota(folder));
    }
    return cpus;
}

static bool lists_cpu(const char *controllers) {
    char list[NAME_MAX + 3];
    return snprintf(list, sizeof list, ",%s,", controllers) < (int)sizeof list &&
           strstr(list, ",cpu,");
}

/* Version 1 mounts each hierarchy in a folder named after its controllers. The folder may list them
 * in another order than the kernel does, or name only one. */
static size_t version_one_quota(const char *mount, const char *path) {
    size_t cpus = SIZE_MAX;
    DIR *folder = opendir(mount);
    if (folder) {
        for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
            if (lists_cpu(entry->d_name)) {
                cpus = size_min(cpus, hierarchy_quota(mount, entry->d_name, path));
            }
        }
        closedir(folder);
    }
    return cpus;
}

/* A line is "0::/path" in version 2 and "4:cpu,cpuacct:/path" in version 1. */
static size_t membership_quota(char *line, const char *mount) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line) {
        return SIZE_MAX;
    }
    if (!*controllers) {
        return hierarchy_quota(mount, "", convoy_trim(line));
    }
    return lists_cpu(controllers) ? version_one_quota(mount, convoy_trim(line)) : SIZE_MAX;
}

size_t convoy_cgroup_cpus(const char *membership_file, const char *mount) {
    size_t cpus = SIZE_MAX;
    FILE *file = fopen(membership_file, "re");
    if (file) {
        char line[PATH_MAX];
        while (fgets(line, sizeof line, file)) {
            cpus = size_min(cpus, membership_quota(line, mount));
        }
        fclose(file);
    }
    return cpus;
}

#ifdef _OPENMP

/* When OpenMP binds threads, it pins the main thread to one place at start-up. That thread's
 * affinity then says nothing about the workers, which spread over all the places. */
static void add_openmp_places(cpu_set_t *cpus) {
    const omp_proc_bind_t binding = omp_get_proc_bind();
    if (binding != omp_proc_bind_true && binding != omp_proc_bind_close &&
        binding != omp_proc_bind_spread) {
        return;
    }
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count <= CPU_SETSIZE) {
            omp_get_place_proc_ids(place, ids);
            for (int i = 0; i < count; i++) {
                CPU_SET((size_t)ids[i], cpus);
            }
        }
    }
}

#else

static void add_openmp_places(cpu_set_t *cpus) {
    (void)cpus;
}

#endif

static long allowed_cpus(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) {
        return sysconf(_SC_NPROCESSORS_ONLN);
    }
    add_openmp_places(&cpus);
    return CPU_COUNT(&cpus);
}

size_t convoy_usable_cpus(void) {
    const long cpus = allowed_cpus();
    return size_min(cpus > 1 ? (size_t)cpus : 1,
                    convoy_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
