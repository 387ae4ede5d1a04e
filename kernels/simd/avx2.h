/* AVX2 with FMA: 16 registers of 8 floats. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_AVX2_H
#define CONVOY_KERNELS_SIMD_AVX2_H

#include <immintrin.h>

#define SIMD_NAME(name) name##_avx2
#define SIMD_TEXT "avx2"
#define SIMD_ISA ISA_AVX2
#define LANES 8
#define HAS_MASKED_MOVES 0
#define REGISTERS 16

typedef __m256 vec;

ALWAYS_INLINE vec vec_load(const float *from) {
    return _mm256_loadu_ps(from);
}

ALWAYS_INLINE void vec_store(float *to, vec value) {
    _mm256_storeu_ps(to, value);
}

/* Partial vectors move as 4, 2 and 1 floats. The masked moves are no help: before Zen 4 the store
 * is microcoded, and emulators fault on the load's masked-off lanes. */
ALWAYS_INLINE __m128 load_under_four(const float *from, size_t count) {
    const __m128 last = count & 1 ? _mm_load_ss(from + count - 1) : _mm_setzero_ps();
    return count & 2 ? _mm_movelh_ps(_mm_castsi128_ps(_mm_loadu_si64(from)), last) : last;
}

ALWAYS_INLINE vec vec_load_first(const float *from, size_t count) {
    if (count == LANES) {
        return vec_load(from);
    }
    return count & 4 ? _mm256_setr_m128(_mm_loadu_ps(from), load_under_four(from + 4, count & 3))
                     : _mm256_setr_m128(load_under_four(from, count), _mm_setzero_ps());
}

ALWAYS_INLINE vec vec_load_into(const float *from, size_t lane, size_t count) {
    const __m256i rotation =
        _mm256_sub_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)lane));
    return _mm256_permutevar8x32_ps(vec_load_first(from, count), rotation);
}

ALWAYS_INLINE void vec_store_first(float *to, vec value, size_t count) {
    if (count == LANES) {
        vec_store(to, value);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(value, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storeu_si64(to, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1) {
        _mm_store_ss(to, rest);
    }
}

ALWAYS_INLINE vec vec_broadcast(float value) {
    return _mm256_set1_ps(value);
}

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return _mm256_min_ps(a, b);
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    __asm__("" : "+x"(value));
    return value;
}

ALWAYS_INLINE vec vec_broadcast_pair(const float *from) {
    double pair;
    memcpy(&pair, from, sizeof pair);
    return _mm256_castpd_ps(_mm256_set1_pd(pair));
}

ALWAYS_INLINE vec vec_broadcast_four(const float *from) {
    return _mm256_broadcast_ps((const __m128 *)from);
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return _mm256_blend_ps(a, _mm256_moveldup_ps(b), 0xAA);
}

ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return _mm256_blend_ps(_mm256_movehdup_ps(a), b, 0xAA);
}

ALWAYS_INLINE vec vec_swap_lanes(vec value, size_t distance) {
    return distance == 1   ? _mm256_permute_ps(value, 0xB1)
           : distance == 2 ? _mm256_permute_ps(value, 0x4E)
                           : _mm256_permute2f128_ps(value, value, 1);
}

ALWAYS_INLINE vec vec_shuffle(vec value, const int32_t lanes[LANES]) {
    return _mm256_permutevar8x32_ps(value, _mm256_loadu_si256((const __m256i *)lanes));
}

/* Transposes each 4x4 quarter, then swaps the two quarters off the diagonal. */
ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    vec quarters[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i += 4) {
        const vec even_low = _mm256_unpacklo_ps(rows[i], rows[i + 2]);
        const vec even_high = _mm256_unpackhi_ps(rows[i], rows[i + 2]);
        const vec odd_low = _mm256_unpacklo_ps(rows[i + 1], rows[i + 3]);
        const vec odd_high = _mm256_unpackhi_ps(rows[i + 1], rows[i + 3]);
        quarters[i] = _mm256_unpacklo_ps(even_low, odd_low);
        quarters[i + 1] = _mm256_unpackhi_ps(even_low, odd_low);
        quarters[i + 2] = _mm256_unpacklo_ps(even_high, odd_high);
        quarters[i + 3] = _mm256_unpackhi_ps(even_high, odd_high);
    }
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x31);
    }
}

#endif
