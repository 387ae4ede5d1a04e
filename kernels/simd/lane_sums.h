/* Adding up the lanes of several vectors at once. */
#ifndef CONVOY_KERNELS_SIMD_LANE_SUMS_H
#define CONVOY_KERNELS_SIMD_LANE_SUMS_H

#include "kernels/simd/simd.h"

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
#elif LANES == 1
    return a + b;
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
    for (unsigned round = 0; round < trailing_zeros(LANES); round++) {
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
