/* Vector operations that only the tensor kernels need. */
#ifndef CONVOY_KERNELS_TENSOR_VEC_MATH_H
#define CONVOY_KERNELS_TENSOR_VEC_MATH_H

#include "kernels/simd/simd.h"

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

/* The sums of neighbouring lanes: those of `a`, then those of `b`. */
ALWAYS_INLINE vec vec_fold(vec a, vec b) {
#if defined(SIMD_AVX512)
    const __m512i even =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, odd, b);
#elif defined(SIMD_AVX2)
    const vec halves = _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xDD);
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(halves), 0xD8));
#elif LANES == 4
    return (vec){a[0], a[2], b[0], b[2]} + (vec){a[1], a[3], b[1], b[3]};
#else
    return BY_LANE(i, i < LANES / 2 ? a[2 * i] + a[2 * i + 1]
                                    : b[2 * i - LANES] + b[2 * i + 1 - LANES]);
#endif
}

/* Lane i is the sum of all lanes of vectors[i], for `count` up to LANES. Overwrites `vectors`. */
ALWAYS_INLINE vec vec_sum_each(vec *vectors, size_t count) {
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        const size_t left = (count + ((size_t)1 << round) - 1) >> round;
        UNROLLED
        for (size_t i = 0; i < LANES; i += 2) {
            if (i < left) {
                vectors[i / 2] = vec_fold(vectors[i], vectors[i + 1 < left ? i + 1 : i]);
            }
        }
    }
    return vectors[0];
}

#endif
