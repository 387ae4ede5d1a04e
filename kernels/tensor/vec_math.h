/* Vector operations that only the tensor kernels need. */
#ifndef CONVOY_KERNELS_TENSOR_VEC_MATH_H
#define CONVOY_KERNELS_TENSOR_VEC_MATH_H

#include "kernels/simd/lane_sums.h"

#include <sleef.h>
#include <stdbool.h>

/* SLEEF's unsuffixed names pick an instruction set themselves, and would ignore CONVOY_ISA. */
#if defined(SIMD_AVX512)
#define SLEEF(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#elif defined(SIMD_AVX2)
#define SLEEF(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#elif LANES == 4 && defined(__x86_64__)
#define SLEEF(name, accuracy) Sleef_##name##f4_##accuracy##sse2
#elif defined(__aarch64__)
#define SLEEF(name, accuracy) Sleef_##name##f4_##accuracy##advsimd
#endif

#ifdef SLEEF
#define SLEEF_OF(name, accuracy, x) SLEEF(name, accuracy)(x)
#define SLEEF_POW(x, y) SLEEF(pow, u10)(x, y)
#define SLEEF_FMOD(x, y) SLEEF(fmod, )(x, y)
#else
#define SLEEF_OF(name, accuracy, x) BY_LANE(lane, Sleef_##name##f1_##accuracy##purec((x)[lane]))
#define SLEEF_POW(x, y) BY_LANE(lane, Sleef_powf1_u10purec((x)[lane], (y)[lane]))
#define SLEEF_FMOD(x, y) BY_LANE(lane, Sleef_fmodf1_purec((x)[lane], (y)[lane]))
#endif

/* The bits of a vector's lanes. Comparing two vectors gives all ones in the lanes where it holds.
 */
typedef int32_t vec_mask __attribute__((vector_size(sizeof(vec))));

ALWAYS_INLINE vec vec_choose(vec_mask condition, vec a, vec b) {
    return (vec)((condition & (vec_mask)a) | (~condition & (vec_mask)b));
}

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
        lanes |= (unsigned)condition[i] & 1U << i;
    }
    return lanes;
#endif
}

ALWAYS_INLINE vec vec_abs(vec x) {
    return (vec)((vec_mask)x & INT32_MAX);
}

ALWAYS_INLINE vec vec_copy_sign(vec size, vec sign) {
    return (vec)((vec_mask)vec_abs(size) | ((vec_mask)sign & INT32_MIN));
}

ALWAYS_INLINE vec vec_exp(vec x) {
    return SLEEF_OF(exp, u10, x);
}

ALWAYS_INLINE vec vec_log(vec x) {
    return SLEEF_OF(log, u10, x);
}

/* These two keep a NaN. */
ALWAYS_INLINE vec vec_positive_part(vec x) {
    return vec_max(vec_zero(), x);
}

ALWAYS_INLINE vec vec_negative_part(vec x) {
    return vec_min(vec_zero(), x);
}

#endif
