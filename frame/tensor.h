/* Small facts about tensors, and their shapes as text. */
#ifndef CONVOY_FRAME_TENSOR_H
#define CONVOY_FRAME_TENSOR_H

#include "core/types.h"

enum {
    MAX_TENSOR_RANK = 8,
    DIMS_TEXT_BYTES = 256
};

/* Both stick at SIZE_MAX on overflow. */
size_t tensor_elements(const convoy_tensor *tensor);
size_t tensor_bytes(const convoy_tensor *tensor);

/* A nameless tensor of the type and shape of `like`, with its zeroed `*data`, in one block for
 * convoy_release. Null when memory runs out. */
convoy_tensor *allocate_tensor(const convoy_tensor *like, void **data);

const char *tensor_type_name(convoy_type type);

/* Writes "1x3x160x192" or "scalar", and returns `text`. */
const char *format_dims(const convoy_tensor *tensor, char text[DIMS_TEXT_BYTES]);

/* Reads "1x3x160x192". */
convoy_status parse_dims(const char *text, size_t dims[MAX_TENSOR_RANK], size_t *rank);

/* Dense, repeatable values from -1 to 1. */
void fill_random(float *values, size_t count, uint32_t seed);

/* The same in new, aligned memory, for convoy_release. Null if there is none. */
float *random_floats(size_t count, uint32_t seed);

/* Null if none has that name. */
const convoy_tensor *find_named(const convoy_tensor *tensors, size_t count, const char *name);

/* One element of `data`, which has the tensor's type. */
double tensor_value(const convoy_tensor *tensor, const void *data, size_t index);

/* Repeatable values for an input: floats from -1 to 1, and any value of an 8-bit type. Wider
 * integers are zero, which is always a valid index. */
void fill_random_tensor(const convoy_tensor *tensor, void *data, uint32_t seed);

/* Replaces a tensor from convoy_allocate by a nameless one of `type`. Floats are rounded. Fails,
 * changing nothing, if a value is too large for a float type, or is not one of an integer type's.
 */
convoy_status convert_tensor(convoy_tensor **tensor, convoy_type type);

#endif
