#include "frame/tensor.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "model/graph/types.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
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
    return size_mul(tensor_elements(tensor), type_bytes(tensor->type));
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
    return convoy_type_name(type);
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

static uint32_t first_state(uint32_t seed) {
    return seed * 2654435761U;
}

static float next_random(uint32_t *state) {
    *state = *state * 1664525U + 1013904223U;
    return (float)(*state >> 8) * 0x1p-23F - 1;
}

void fill_random(float *values, size_t count, uint32_t seed) {
    uint32_t state = first_state(seed);
    for (size_t i = 0; i < count; i++) {
        values[i] = next_random(&state);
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

/* A long double is exact for every type. */
static long double element_at(convoy_type type, const void *data, size_t index) {
    return type == CONVOY_FLOAT16 ? float_of_half(((const uint16_t *)data)[index])
                                  : convoy_element((int)type, data, index);
}

static void set_element(convoy_type type, void *data, size_t index, long double value) {
    if (type == CONVOY_FLOAT16) {
        ((uint16_t *)data)[index] = half_of_float((float)value);
    } else if (type == CONVOY_FLOAT32) {
        ((float *)data)[index] = (float)value;
    } else {
        convoy_set_element((int)type, value, data, index);
    }
}

double tensor_value(const convoy_tensor *tensor, const void *data, size_t index) {
    return (double)element_at(tensor->type, data, index);
}

void fill_random_tensor(const convoy_tensor *tensor, void *data, uint32_t seed) {
    const size_t count = tensor_elements(tensor);
    uint32_t state = first_state(seed);
    for (size_t i = 0; i < count; i++) {
        const float value = next_random(&state);
        if (is_float_type(tensor->type)) {
            set_element(tensor->type, data, i, value);
        } else if (is_byte_type(tensor->type)) {
            ((uint8_t *)data)[i] = (uint8_t)(state >> (tensor->type == CONVOY_BOOL ? 31 : 24));
        } else {
            set_element(tensor->type, data, i, 0);
        }
    }
}

convoy_status convert_tensor(convoy_tensor **tensor, convoy_type type) {
    const convoy_tensor *from = *tensor;
    void *data;
    convoy_tensor *to = allocate_tensor(
        &(convoy_tensor){.type = type, .rank = from->rank, .dims = from->dims}, &data);
    if (!to) {
        return FAIL_OUT_OF_MEMORY();
    }
    const size_t count = tensor_elements(from);
    for (size_t i = 0; i < count; i++) {
        const long double value = element_at(from->type, from->data, i);
        set_element(type, data, i, value);
        const long double stored = element_at(type, data, i);
        if (is_float_type(type) ? isinf(stored) && !isinf(value) : stored != value) {
            convoy_release(to);
            return FAIL(CONVOY_INVALID, "element %zu, %.19Lg, does not fit %s", i, value,
                        tensor_type_name(type));
        }
    }
    convoy_release(*tensor);
    *tensor = to;
    return CONVOY_OK;
}
