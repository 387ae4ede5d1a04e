/* The integer operations for one lane, in standard C. It has no wvec, pairs or quads. See
 * integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_SCALAR_H
#define CONVOY_KERNELS_SIMD_INTEGERS_SCALAR_H

#include "kernels/simd/integers_bytewise.h"

ALWAYS_INLINE ivec ivec_load_bytes(const uint8_t *from) {
    return *from;
}

ALWAYS_INLINE ivec ivec_load_first_bytes(const uint8_t *from, size_t count) {
    return count ? *from : 0;
}

ALWAYS_INLINE vec vec_of_ivec(ivec value) {
    return (float)(int32_t)value;
}

ALWAYS_INLINE vec vec_round(vec value) {
    return vec_fma(value, 1, ROUNDING_BIAS) - ROUNDING_BIAS;
}

ALWAYS_INLINE ivec round_to_bytes(const vec values[4], const struct byte_limits *limits) {
    uint8_t bytes[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        const vec limited = vec_clamp(values[i], limits->low, limits->high);
        bytes[i] = (uint8_t)((ivec)vec_bits_of(limited + ROUNDING_BIAS) + limits->zero_points);
    }
    return ivec_load(bytes);
}

#endif
