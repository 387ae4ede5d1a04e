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
#else
#define SLEEF_OF(name, accuracy, x) BY_LANE(lane, Sleef_##name##f1_##accuracy##purec((x)[lane]))
#define SLEEF_POW(x, y) BY_LANE(lane, Sleef_powf1_u10purec((x)[lane], (y)[lane]))
#endif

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
