/* The types of the values in a buffer. */
#ifndef CONVOY_KERNELS_ELEMENT_H
#define CONVOY_KERNELS_ELEMENT_H

#include <stddef.h>

enum element_type {
    ELEMENT_FLOAT32,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_INT8 /* quantised values, which kernels hold as unsigned bytes */
};

static inline size_t element_bytes(enum element_type type) {
    return type == ELEMENT_INT8 ? 1 : type == ELEMENT_INT64 ? 8 : 4;
}

static inline const char *element_name(enum element_type type) {
    static const char *const names[] = {[ELEMENT_FLOAT32] = "float32",
                                        [ELEMENT_INT32] = "int32",
                                        [ELEMENT_INT64] = "int64",
                                        [ELEMENT_INT8] = "int8"};
    return names[type];
}

#endif
