/* How many threads this process can keep busy. */
#ifndef CONVOY_DISPATCH_CPU_COUNT_H
#define CONVOY_DISPATCH_CPU_COUNT_H

#include <stddef.h>

/* The CPUs in the affinity mask and in OpenMP's places, or the control group's quota if that is
 * less. At least 1. */
size_t convoy_usable_cpus(void);

/* The tightest CPU quota on the process's control group and its ancestors, in whole CPUs rounded
 * up; SIZE_MAX if there is none. The arguments are /proc/self/cgroup and /sys/fs/cgroup. */
size_t convoy_cgroup_cpus(const char *membership_file, const char *mount);

#endif
