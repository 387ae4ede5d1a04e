#include "frame/output.h"

#include "core/error.h"
#include "core/size.h"
#include "frame/files.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};

/* The handler reads these, so they change only while those signals are blocked. */
static struct output_file *unfinished;
static pthread_t writing_thread;

static void remove_unfinished(int number) {
    if (!pthread_equal(pthread_self(), writing_thread)) {
        pthread_kill(writing_thread, number); /* which may be blocking it for now */
        return;
    }
    for (const struct output_file *file = unfinished; file; file = file->next_unfinished) {
        unlink(file->temporary);
    }
    signal(number, SIG_DFL);
    raise(number);
}

/* Leaves alone any signal that the program ignores or handles itself. */
static void catch_ending_signals(void) {
    writing_thread = pthread_self();
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction action;
        if (sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action.sa_handler = remove_unfinished;
            sigaction(ending_signals[i], &action, NULL);
        }
    }
}

/* Returns the mask to restore. */
static sigset_t block_ending_signals(void) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        sigaddset(&blocked, ending_signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static convoy_status fail_to_write(const struct output_file *file) {
    return FAIL(CONVOY_IO_ERROR, "cannot write %s: %s", file->path, strerror(errno));
}

/* Creates PATH.N.SUFFIX with the first N that is free, since a killed run may have left some. */
static convoy_status create_beside(const struct output_file *file, const char *suffix,
                                   char name[PATH_MAX], FILE **stream) {
    size_t number = 0;
    do {
        TRY(format_path(name, "%s.%zu.%s", file->path, number++, suffix));
        *stream = fopen(name, "wbxe");
    } while (!*stream && errno == EEXIST);
    return *stream ? CONVOY_OK : fail_to_write(file);
}

/* /dev/stdout and its like may lead to a regular file, but stand for a stream that is open. */
static bool is_link_to_file(const char *path) {
    struct stat link, target;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && stat(path, &target) == 0 &&
           S_ISREG(target.st_mode) && strncmp(path, "/dev/", strlen("/dev/")) != 0 &&
           strncmp(path, "/proc/", strlen("/proc/")) != 0;
}

convoy_status begin_output(const char *path, struct output_file *file) {
    *file = (struct output_file){0};
    if (!is_link_to_file(path) || !realpath(path, file->path)) {
        TRY(format_path(file->path, "%s", path));
    }
    struct stat facts;
    if (lstat(file->path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        file->stream = fopen(file->path, "wbe");
        return file->stream ? CONVOY_OK : fail_to_write(file);
    }
    const sigset_t mask = block_ending_signals();
    catch_ending_signals();
    const convoy_status status = create_beside(file, "part", file->temporary, &file->stream);
    if (status == CONVOY_OK) {
        file->next_unfinished = unfinished;
        unfinished = file;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

convoy_status close_output(struct output_file *file) {
    FILE *stream = file->stream;
    if (!stream) {
        return CONVOY_OK;
    }
    file->stream = NULL;
    const bool lost_writes = ferror(stream) != 0;
    return fclose(stream) != 0 || lost_writes ? fail_to_write(file) : CONVOY_OK;
}

static convoy_status back_up(struct output_file *file) {
    if (!file->temporary[0] || access(file->path, F_OK) != 0) {
        return CONVOY_OK;
    }
    FILE *placeholder;
    convoy_status status = create_beside(file, "old", file->backup, &placeholder);
    if (status == CONVOY_OK) {
        fclose(placeholder);
        if (rename(file->path, file->backup) != 0) {
            status = fail_to_write(file);
            unlink(file->backup);
        }
    }
    if (status != CONVOY_OK) {
        file->backup[0] = '\0';
    }
    return status;
}

/* Several renames are not one atomic step. So every old file is moved away before the first new
 * one arrives, and even a program killed in between never leaves old beside new. */
static convoy_status put_in_place(struct output_file *files, size_t count) {
    for (size_t i = 0; count > 1 && i < count; i++) {
        TRY(back_up(&files[i]));
    }
    for (size_t i = 0; i < count; i++) {
        if (files[i].temporary[0] && rename(files[i].temporary, files[i].path) != 0) {
            const convoy_status status = fail_to_write(&files[i]);
            while (i-- > 0) {
                rename(files[i].path, files[i].temporary);
            }
            return status;
        }
    }
    return CONVOY_OK;
}

static void clean_up(struct output_file *file, bool replaced) {
    if (!file->temporary[0]) {
        return;
    }
    if (!replaced) {
        unlink(file->temporary);
    }
    if (file->backup[0] && replaced) {
        unlink(file->backup);
    } else if (file->backup[0]) {
        rename(file->backup, file->path);
    }
    struct output_file **link = &unfinished;
    while (*link != file) {
        link = &(*link)->next_unfinished;
    }
    *link = file->next_unfinished;
}

convoy_status finish_outputs(struct output_file *files, size_t count, convoy_status status) {
    for (size_t i = 0; i < count; i++) {
        if (status == CONVOY_OK) {
            status = close_output(&files[i]);
        } else if (files[i].stream) {
            fclose(files[i].stream);
        }
    }
    const sigset_t mask = block_ending_signals();
    if (status == CONVOY_OK) {
        status = put_in_place(files, count);
    }
    for (size_t i = count; i-- > 0;) {
        clean_up(&files[i], status == CONVOY_OK);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}
