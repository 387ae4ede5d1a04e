#include "frame/tensor.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t tensor_elements(const convoy_tensor *tensor) {
    size_t count = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        count = size_mul(count, tensor->dims[axis]);
    }
    return count;
}

size_t tensor_bytes(const convoy_tensor *tensor) {
    return size_mul(tensor_elements(tensor),
                    tensor->type == CONVOY_INT64 ? sizeof(int64_t) : sizeof(float));
}

convoy_tensor *allocate_tensor(const convoy_tensor *like, void **data) {
    const size_t head_bytes =
        round_up(sizeof(convoy_tensor) + like->rank * sizeof(size_t), sizeof(int64_t));
    convoy_tensor *tensor = convoy_allocate(size_add(head_bytes, tensor_bytes(like)), 1);
    if (!tensor) {
        return NULL;
    }
    size_t *dims = (size_t *)(tensor + 1);
    for (size_t axis = 0; axis < like->rank; axis++) {
        dims[axis] = like->dims[axis];
    }
    *data = (char *)tensor + head_bytes;
    *tensor = (convoy_tensor){.type = like->type, .rank = like->rank, .dims = dims, .data = *data};
    return tensor;
}

const char *tensor_type_name(convoy_type type) {
    if (type == CONVOY_FLOAT32) {
        return "float32";
    }
    return type == CONVOY_INT32 ? "int32" : "int64";
}

const char *format_dims(const convoy_tensor *tensor, char text[DIMS_TEXT_BYTES]) {
    snprintf(text, DIMS_TEXT_BYTES, "scalar");
    size_t used = 0;
    for (size_t axis = 0; axis < tensor->rank && used < DIMS_TEXT_BYTES; axis++) {
        used += (size_t)snprintf(text + used, DIMS_TEXT_BYTES - used, "%s%zu", axis ? "x" : "",
                                 tensor->dims[axis]);
    }
    return text;
}

convoy_status parse_dims(const char *text, size_t dims[MAX_TENSOR_RANK], size_t *rank) {
    const char *next = text;
    for (*rank = 0;; next++) {
        next += strspn(next, " ");
        if (!isdigit((unsigned char)*next)) {
            break;
        }
        if (*rank == MAX_TENSOR_RANK) {
            return FAIL(CONVOY_INVALID, "the shape %s has more than %d dimensions", text,
                        MAX_TENSOR_RANK);
        }
        char *end;
        errno = 0;
        dims[(*rank)++] = strtoull(next, &end, 10);
        if (errno) {
            return FAIL(CONVOY_INVALID, "a size in the shape %s overflows", text);
        }
        next = end + strspn(end, " ");
        if (!*next) {
            return CONVOY_OK;
        }
        if (!strchr("xX,", *next)) {
            break;
        }
    }
    return FAIL(CONVOY_INVALID, "'%s' is not a shape such as 1x3x160x192", text);
}

void fill_random(float *values, size_t count, uint32_t seed) {
    uint32_t state = seed * 2654435761U;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        values[i] = (float)(state >> 8) * 0x1p-23F - 1;
    }
}

float *random_floats(size_t count, uint32_t seed) {
    float *values = convoy_allocate_aligned(count, sizeof *values);
    if (values) {
        fill_random(values, count, seed);
    }
    return values;
}

const convoy_tensor *find_named(const convoy_tensor *tensors, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].name && strcmp(tensors[i].name, name) == 0) {
            return &tensors[i];
        }
    }
    return NULL;
}

double tensor_value(const convoy_tensor *tensor, const void *data, size_t index) {
    if (tensor->type == CONVOY_FLOAT32) {
        return ((const float *)data)[index];
    }
    return tensor->type == CONVOY_INT32 ? ((const int32_t *)data)[index]
                                        : (double)((const int64_t *)data)[index];
}

convoy_status convert_integers(convoy_tensor **tensor, convoy_type type) {
    const convoy_tensor *from = *tensor;
    void *data;
    convoy_tensor *to = allocate_tensor(
        &(convoy_tensor){.type = type, .rank = from->rank, .dims = from->dims}, &data);
    if (!to) {
        return FAIL_OUT_OF_MEMORY();
    }
    const size_t count = tensor_elements(from);
    for (size_t i = 0; i < count; i++) {
        const int64_t value = from->type == CONVOY_INT32 ? ((const int32_t *)from->data)[i]
                                                         : ((const int64_t *)from->data)[i];
        if (type == CONVOY_FLOAT32) {
            ((float *)data)[i] = (float)value;
        } else if (type == CONVOY_INT64) {
            ((int64_t *)data)[i] = value;
        } else if (value >= INT32_MIN && value <= INT32_MAX) {
            ((int32_t *)data)[i] = (int32_t)value;
        } else {
            convoy_release(to);
            return FAIL(CONVOY_INVALID, "element %zu, %" PRId64 ", does not fit int32", i, value);
        }
    }
    convoy_release(*tensor);
    *tensor = to;
    return CONVOY_OK;
}
