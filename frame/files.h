/* Reading whole files, and paths and folders. Messages name the path. */
#ifndef CONVOY_FRAME_FILES_H
#define CONVOY_FRAME_FILES_H

#include "convoy/status.h"

#include <dirent.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>

struct bytes {
    const unsigned char *data;
    size_t size;
};

/* Also reads pipes. Refuses more than `limit` bytes. A zero byte follows the data. */
convoy_status read_file(const char *path, size_t limit, struct bytes *bytes);
void release_bytes(struct bytes *bytes);

/* Returns `status`, having put `path` before the message of a failure. */
convoy_status blame(const char *path, convoy_status status);

struct listing {
    struct dirent **entries;
    size_t count;
};

/* The entries that `wanted` accepts, with numbers in their natural order. Empty after a failure. */
convoy_status list_folder(const char *path, int (*wanted)(const struct dirent *),
                          struct listing *listing);
void release_listing(struct listing *listing);

/* Like `mkdir -p`. */
convoy_status make_folders(const char *path);

/* Like snprintf, but a path that does not fit is an error. */
__attribute__((format(printf, 2, 3))) convoy_status format_path(char path[PATH_MAX],
                                                                const char *format, ...);

#endif
