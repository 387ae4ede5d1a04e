#include "dispatch/tuning/file.h"

#include "core/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 1000,
    LOCK_PAUSE_NS = 2000000
};

static convoy_status fail_with_errno(void) {
    return FAIL(CONVOY_IO_ERROR, "%s", strerror(errno));
}

/* Anything but a regular file is refused: a pipe could block, and a device must not be replaced. */
static convoy_status read_table(const char *path, struct tuning_table *table,
                                struct tuning_health *health) {
    *health = (struct tuning_health){TUNING_CURRENT, 0};
    struct stat about;
    if (stat(path, &about) != 0) {
        return errno == ENOENT ? CONVOY_OK : fail_with_errno();
    }
    if (!S_ISREG(about.st_mode)) {
        return FAIL(CONVOY_IO_ERROR, "it is not a regular file");
    }
    FILE *stream = fopen(path, "re");
    if (!stream) {
        return fail_with_errno();
    }
    convoy_status status = convoy_table_read(stream, table, health);
    if (status == CONVOY_OK && ferror(stream)) {
        status = fail_with_errno();
    }
    fclose(stream);
    return status;
}

static convoy_status warn_if_io_error(convoy_status status, const struct log *log,
                                      const char *action, const char *path) {
    if (status != CONVOY_IO_ERROR) {
        return status;
    }
    convoy_log(log, CONVOY_LOG_WARNING, "cannot %s the tuning file %s: %s", action, path,
               convoy_last_error());
    return CONVOY_OK;
}

convoy_status convoy_tuning_file_read(const char *path, const struct log *log,
                                      struct tuning_table *table, bool *damaged) {
    struct tuning_health health;
    TRY(warn_if_io_error(read_table(path, table, &health), log, "read", path));
    *damaged = health.damaged_line > 0;
    if (health.form != TUNING_CURRENT) {
        convoy_log(log, CONVOY_LOG_WARNING, "ignoring the tuning file %s: %s", path,
                   health.form == TUNING_OTHER_VERSION ? "its format has another version"
                                                       : "it is damaged, or is something else");
    } else if (*damaged) {
        convoy_log(log, CONVOY_LOG_WARNING,
                   "ignoring damaged lines in the tuning file %s, from line %zu", path,
                   health.damaged_line);
    }
    return CONVOY_OK;
}

/* Makes each folder on the way to `path`, and opens the last. A failure shows when writing. */
static int open_folder_of(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    char *slash = strrchr(path, '/');
    if (!slash || slash == path) {
        return open(slash ? "/" : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    *slash = '\0';
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *slash = '/';
    return folder;
}

/* Writers take turns, so that none loses another's choices. The lock is on the folder, since the
 * file is replaced. Without the lock a choice may be lost, but the file is never damaged. */
static void try_to_lock(int folder) {
    for (int i = 0; i < LOCK_ATTEMPTS; i++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
    }
}

/* Creates PATH.LABEL-XXXXXX, and returns its descriptor or -1. */
static int create_beside(const char *path, const char *label, char name[PATH_MAX]) {
    if (snprintf(name, PATH_MAX, "%s.%s-XXXXXX", path, label) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return mkostemp(name, O_CLOEXEC);
}

/* The user may have named one of their own files by mistake, so it is not overwritten. */
static convoy_status move_aside(const char *path, const struct log *log) {
    char name[PATH_MAX];
    const int file = create_beside(path, "old", name);
    if (file < 0) {
        return fail_with_errno();
    }
    close(file);
    if (rename(path, name) != 0) {
        const convoy_status status = fail_with_errno();
        unlink(name);
        return status;
    }
    convoy_log(log, CONVOY_LOG_WARNING, "what was in %s is kept in %s", path, name);
    return CONVOY_OK;
}

static convoy_status write_and_close(int file, const struct tuning_table *table) {
    FILE *stream = fdopen(file, "w");
    if (!stream) {
        const convoy_status status = fail_with_errno();
        close(file);
        return status;
    }
    convoy_table_write(table, stream);
    const bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? fail_with_errno() : CONVOY_OK;
}

static convoy_status replace(const char *path, const struct tuning_table *table) {
    char name[PATH_MAX];
    const int file = create_beside(path, "new", name);
    if (file < 0) {
        return fail_with_errno();
    }
    struct stat old;
    fchmod(file, stat(path, &old) == 0 ? old.st_mode & ACCESSPERMS
                                       : S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    convoy_status status = write_and_close(file, table);
    if (status == CONVOY_OK && rename(name, path) != 0) {
        status = fail_with_errno();
    }
    if (status != CONVOY_OK) {
        unlink(name);
    }
    return status;
}

static convoy_status merge(const char *path, const struct log *log, const char *key,
                           const char *kernel, struct tuning_table *table) {
    struct tuning_health health;
    TRY(read_table(path, table, &health));
    if (access(path, W_OK) != 0 && errno != ENOENT) { /* a rename would replace a read-only file */
        return fail_with_errno();
    }
    if (key) {
        TRY(convoy_table_put(table, key, kernel));
    }
    if (health.form == TUNING_UNRECOGNISED) {
        TRY(move_aside(path, log));
    }
    return replace(path, table);
}

convoy_status convoy_tuning_file_update(const char *path, const struct log *log, const char *key,
                                        const char *kernel, bool *saved) {
    *saved = false;
    char target[PATH_MAX]; /* what a symbolic link points to, so that the link stays */
    if (!realpath(path, target) && snprintf(target, sizeof target, "%s", path) >= PATH_MAX) {
        return warn_if_io_error(FAIL(CONVOY_IO_ERROR, "the path is too long"), log, "write", path);
    }
    const int folder = open_folder_of(target);
    if (folder >= 0) {
        try_to_lock(folder);
    }
    struct tuning_table table = {0};
    const convoy_status status = merge(target, log, key, kernel, &table);
    convoy_table_release(&table);
    if (folder >= 0) {
        flock(folder, LOCK_UN); /* a child forked meanwhile would keep it past the close */
        close(folder);
    }
    *saved = status == CONVOY_OK;
    return warn_if_io_error(status, log, "write", path);
}
