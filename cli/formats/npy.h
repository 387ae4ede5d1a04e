/* NumPy's .npy files. */
#ifndef CONVOY_CLI_FORMATS_NPY_H
#define CONVOY_CLI_FORMATS_NPY_H

#include "convoy/model.h"
#include "frame/files.h"

#include <stdbool.h>

bool is_npy(struct bytes file);

/* Reads versions 1 to 3, in either byte order and either axis order. A type that convoy lacks
 * becomes float32, int32 or int64. Free with convoy_release. */
convoy_status decode_npy(struct bytes file, convoy_tensor **tensor);

/* The stream's owner checks for write errors. */
void write_npy(FILE *stream, const convoy_tensor *tensor, const void *data);

convoy_status save_npy(const char *path, const convoy_tensor *tensor, const void *data);

#endif
