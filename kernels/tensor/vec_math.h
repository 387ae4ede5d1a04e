/* Vector operations that only the tensor kernels need. */
#ifndef CONVOY_KERNELS_TENSOR_VEC_MATH_H
#define CONVOY_KERNELS_TENSOR_VEC_MATH_H

#include "kernels/simd/lane_sums.h"

#include <stdbool.h>

/* Bit i is set if the comparison holds in lane i. */
ALWAYS_INLINE unsigned vec_lanes_set(vec_mask condition) {
#if defined(SIMD_AVX512)
    return _mm512_movepi32_mask((__m512i)condition);
#elif defined(SIMD_AVX2)
    return (unsigned)_mm256_movemask_ps((vec)condition);
#else
    unsigned lanes = 0;
    UNROLLED
    for (size_t i = 0; i < LANES; i++) {
        lanes |= (unsigned)LANE(condition, i) & 1U << i;
    }
    return lanes;
#endif
}

ALWAYS_INLINE vec vec_abs(vec x) {
    return vec_of_bits(vec_bits_of(x) & INT32_MAX);
}

ALWAYS_INLINE vec vec_copy_sign(vec size, vec sign) {
    return vec_of_bits(vec_bits_of(vec_abs(size)) | (vec_bits_of(sign) & INT32_MIN));
}

/* These two keep a NaN. */
ALWAYS_INLINE vec vec_positive_part(vec x) {
    return vec_max(vec_zero(), x);
}

ALWAYS_INLINE vec vec_negative_part(vec x) {
    return vec_min(vec_zero(), x);
}

#endif
