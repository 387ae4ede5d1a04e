/* Writing files so that a failed or interrupted run keeps what was there before. Each is written
 * under a temporary name, and renamed once all are complete. A signal that ends the program first
 * removes the temporary files. Only one thread may use these functions. */
#ifndef CONVOY_FRAME_OUTPUT_H
#define CONVOY_FRAME_OUTPUT_H

#include "convoy/status.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    char path[PATH_MAX];      /* with a symbolic link resolved, so that the link survives */
    char temporary[PATH_MAX]; /* empty when writing in place, as to a pipe or a device */
    char backup[PATH_MAX];    /* holds the old file while several are being replaced */
    struct output_file *next_unfinished;
};

/* After a success, `file` must stay where it is until it has been finished. */
convoy_status begin_output(const char *path, struct output_file *file);

/* Closes the stream and reports any failed write. Finishing does so too, but this lets a caller
 * write more files than it may hold open. */
convoy_status close_output(struct output_file *file);

/* Puts all the files in place if `status` is CONVOY_OK and every write worked. Otherwise it
 * discards them all. Returns the first failure. */
convoy_status finish_outputs(struct output_file *files, size_t count, convoy_status status);

static inline convoy_status finish_output(struct output_file *file, convoy_status status) {
    return finish_outputs(file, 1, status);
}

#endif
