/* The two kinds of file that loading reads: the model, and the external data beside it. Both are
 * mapped where that is possible, so weights take memory only while they are being packed. */
#ifndef CONVOY_MODEL_READ_FILES_H
#define CONVOY_MODEL_READ_FILES_H

#include "convoy/status.h"
#include "model/heap.h"

#include <stdbool.h>
#include <stddef.h>

struct file_bytes {
    const void *data;
    size_t size;
    bool mapped; /* otherwise they are in the heap, or the caller's */
};

struct files {
    const char *path; /* null for a model from memory */
    struct file_bytes model;
    struct file_mapping *mappings;
};

/* Sets `files->model`. */
convoy_status convoy_read_model_file(struct heap *heap, struct files *files);

/* Reads part of the file at `location`, which must lie in or under the model's folder. */
convoy_status convoy_read_external_data(struct heap *heap, struct files *files,
                                        const char *location, size_t offset, size_t size,
                                        struct file_bytes *bytes);

/* Gives the memory of some mapped bytes back to the system. They can still be read. */
void convoy_release_pages(const void *data, size_t size);

/* Call it before releasing the heap. */
void convoy_unmap_files(struct files *files);

#endif
