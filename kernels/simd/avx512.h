/* AVX-512 (F, DQ, BW and VL): 32 registers of 16 floats. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_AVX512_H
#define CONVOY_KERNELS_SIMD_AVX512_H

#include <immintrin.h>

#define SIMD_NAME(name) name##_avx512
#define SIMD_TEXT "avx512"
#define SIMD_ISA ISA_AVX512
#define LANES 16
#define HAS_MASKED_MOVES 1
#define REGISTERS 32

typedef __m512 vec;

ALWAYS_INLINE vec vec_load(const float *from) {
    return _mm512_loadu_ps(from);
}

ALWAYS_INLINE void vec_store(float *to, vec value) {
    _mm512_storeu_ps(to, value);
}

ALWAYS_INLINE __mmask16 first_lanes(size_t count) {
    return (__mmask16)((1U << count) - 1);
}

ALWAYS_INLINE vec vec_load_first(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

ALWAYS_INLINE vec vec_load_into(const float *from, size_t lane, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)(first_lanes(count) << lane), from - lane);
}

ALWAYS_INLINE void vec_store_first(float *to, vec value, size_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

ALWAYS_INLINE vec vec_broadcast(float value) {
    return _mm512_set1_ps(value);
}

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return _mm512_min_ps(a, b);
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    __asm__("" : "+v"(value));
    return value;
}

ALWAYS_INLINE vec vec_broadcast_pair(const float *from) {
    double pair;
    memcpy(&pair, from, sizeof pair);
    return _mm512_castpd_ps(_mm512_set1_pd(pair));
}

ALWAYS_INLINE vec vec_broadcast_four(const float *from) {
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return _mm512_mask_moveldup_ps(a, 0xAAAA, b);
}

ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return _mm512_mask_movehdup_ps(b, 0x5555, a);
}

ALWAYS_INLINE vec vec_swap_lanes(vec value, size_t distance) {
    return distance == 1   ? _mm512_permute_ps(value, 0xB1)
           : distance == 2 ? _mm512_permute_ps(value, 0x4E)
                           : _mm512_shuffle_f32x4(value, value, 0xB1);
}

ALWAYS_INLINE vec vec_shuffle(vec value, const int32_t lanes[LANES]) {
    return _mm512_permutexvar_ps(_mm512_loadu_si512(lanes), value);
}

/* Interleaving the first half of the rows with the second, log2(LANES) times, transposes them. */
ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
    UNROLLED
    for (size_t round = 0; round < 4; round++) {
        vec mixed[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(rows[i], low, rows[i + LANES / 2]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], high, rows[i + LANES / 2]);
        }
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            rows[i] = mixed[i];
        }
    }
}

#endif
