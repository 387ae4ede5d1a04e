/* The element types of tensors: their sizes, and converting to and from float16. */
#ifndef CONVOY_CORE_TYPES_H
#define CONVOY_CORE_TYPES_H

#include "convoy/model.h"

#include <stdbool.h>
#include <string.h>

static inline bool is_float_type(convoy_type type) {
    return type == CONVOY_FLOAT32 || type == CONVOY_FLOAT16;
}

/* The types of shapes, axes and indices. */
static inline bool is_index_type(convoy_type type) {
    return type == CONVOY_INT32 || type == CONVOY_INT64;
}

static inline bool is_byte_type(convoy_type type) {
    return type == CONVOY_UINT8 || type == CONVOY_INT8 || type == CONVOY_BOOL;
}

/* Whether one of ONNX's element types is a convoy_type. */
static inline bool is_tensor_type(int64_t type) {
    return type > 0 && type <= CONVOY_FLOAT16 &&
           (is_float_type((convoy_type)type) || is_index_type((convoy_type)type) ||
            is_byte_type((convoy_type)type));
}

static inline size_t type_bytes(convoy_type type) {
    if (is_byte_type(type)) {
        return 1;
    }
    return type == CONVOY_FLOAT16 ? 2 : type == CONVOY_INT64 ? 8 : 4;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* `condition ? a : b` without a branch, so that compilers vectorise the loops around it. */
static inline uint32_t choose_bits(bool condition, uint32_t a, uint32_t b) {
    return b ^ ((a ^ b) & (0 - (uint32_t)condition));
}

enum {
    HALF_SHIFT = 13,               /* float32's extra bits of fraction */
    HALF_REBIAS = (127 - 15) << 23 /* the difference of the exponents' biases */
};

static inline float float_of_half(uint16_t half) {
    const int32_t magnitude = half & 0x7FFF;
    const uint32_t normal = ((uint32_t)magnitude << HALF_SHIFT) + HALF_REBIAS +
                            choose_bits(magnitude >= 0x7C00, HALF_REBIAS, 0); /* Inf or NaN */
    const uint32_t denormal = bits_of_float((float)magnitude * 0x1p-24F);
    return float_of_bits((uint32_t)(half & 0x8000) << 16 |
                         choose_bits(magnitude < 0x400, denormal, normal));
}

/* Rounds to the nearest, and a tie to even. */
static inline uint16_t half_of_float(float value) {
    const uint32_t bits = bits_of_float(value), magnitude = bits & 0x7FFFFFFF;
    const uint32_t normal =
        (magnitude - HALF_REBIAS + 0xFFF + (magnitude >> HALF_SHIFT & 1)) >> HALF_SHIFT;
    /* The last place of 0.5 is worth one step of a denormal, so the addition does the rounding. */
    const uint32_t denormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - bits_of_float(0.5F);
    const uint32_t finite = choose_bits(magnitude < bits_of_float(0x1p-14F), denormal, normal);
    const uint32_t other = choose_bits(magnitude > 0x7F800000, 0x7E00, 0x7C00);
    return (uint16_t)((bits >> 16 & 0x8000) |
                      choose_bits(magnitude < bits_of_float(0x1p16F), finite, other));
}

#endif
