/* The two kinds of file that loading reads: the model, and the external data beside it. */
#ifndef CONVOY_MODEL_READ_FILES_H
#define CONVOY_MODEL_READ_FILES_H

#include "convoy/status.h"
#include "model/heap.h"

#include <stddef.h>

/* Release `*bytes` with convoy_release, also after a failure. */
convoy_status convoy_read_model_file(const char *path, void **bytes, size_t *size);

/* Reads part of the file at `location`, which must lie in or under the folder of `model_path`. */
convoy_status convoy_read_external_data(struct heap *heap, const char *model_path,
                                        const char *location, size_t offset, size_t size,
                                        const void **data);

#endif
