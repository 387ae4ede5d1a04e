/* Four vectors that hold the channels of one vector of bytes, in the order that AVX2's shuffles
 * give and take at least cost. Only AVX2 runs these: the portable forms are for its twin.
 *
 *   interleave_and_widen(a, b, pairs)   each lane takes a byte of each, as its 16-bit halves
 *   ivec_add_stored_pairs(sum, a, b)    ivec_add_pairs, with `b` in memory
 *   vec_load_interleaved(from, i)       the i-th of the four vectors, from floats in plain order
 *   round_interleaved_to_bytes          round_bounded_to_bytes, which restores that order
 *   put_in_order                        restores it among the four vectors */
#ifndef CONVOY_KERNELS_SIMD_INTERLEAVED_H
#define CONVOY_KERNELS_SIMD_INTERLEAVED_H

#include "kernels/simd/integers.h"

/* Lanes are counted through all four vectors. */
static inline size_t channel_in_lane(size_t lane) {
    return lane / LANES * 4 + lane % LANES / 4 * 16 + lane % 4;
}

#if defined(SIMD_AVX2)

ALWAYS_INLINE void interleave_and_widen(ivec a, ivec b, ivec pairs[4]) {
    const __m256i both[] = {_mm256_unpacklo_epi8((__m256i)a, (__m256i)b),
                            _mm256_unpackhi_epi8((__m256i)a, (__m256i)b)};
    FOR_EACH_UNROLLED (i, 2) {
        pairs[2 * i] = (ivec)_mm256_unpacklo_epi8(both[i], _mm256_setzero_si256());
        pairs[2 * i + 1] = (ivec)_mm256_unpackhi_epi8(both[i], _mm256_setzero_si256());
    }
}

ALWAYS_INLINE ivec ivec_add_stored_pairs(ivec sum, ivec a, const uint8_t *b) {
    ivec products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(products)
            : "x"(a), "m"(*(const uint8_t(*)[sizeof(ivec)])b));
    return sum;
}

ALWAYS_INLINE vec vec_load_interleaved(const float *from, size_t i) {
    return _mm256_loadu2_m128(from + 4 * i + 16, from + 4 * i);
}

ALWAYS_INLINE ivec round_interleaved_to_bytes(const vec values[4],
                                              const struct byte_limits *limits) {
    return (ivec)_mm256_min_epu8(pack_in_halves(values, limits),
                                 (__m256i)ivec_broadcast(limits->maxes));
}

ALWAYS_INLINE void put_in_order(const ivec vectors[4], ivec ordered[4]) {
    FOR_EACH_UNROLLED (i, 2) {
        const __m256i even = (__m256i)vectors[2 * i], odd = (__m256i)vectors[2 * i + 1];
        ordered[i] = (ivec)_mm256_permute2x128_si256(even, odd, 0x20);
        ordered[i + 2] = (ivec)_mm256_permute2x128_si256(even, odd, 0x31);
    }
}

#else

ALWAYS_INLINE void interleave_and_widen(ivec a, ivec b, ivec pairs[4]) {
    for (size_t lane = 0; lane < sizeof a; lane++) {
        const size_t at = channel_in_lane(lane);
        pairs[lane / LANES][lane % LANES] =
            ((const uint8_t *)&a)[at] | (uint32_t)((const uint8_t *)&b)[at] << 16;
    }
}

ALWAYS_INLINE ivec ivec_add_stored_pairs(ivec sum, ivec a, const uint8_t *b) {
    return ivec_add_pairs(sum, a, ivec_load(b));
}

ALWAYS_INLINE vec vec_load_interleaved(const float *from, size_t i) {
    vec value = vec_zero();
    for (size_t lane = 0; lane < LANES; lane++) {
        value[lane] = from[channel_in_lane(i * LANES + lane)];
    }
    return value;
}

ALWAYS_INLINE void put_in_order(const void *vectors, void *ordered) {
    for (size_t lane = 0; lane < sizeof(ivec); lane++) {
        memcpy((char *)ordered + 4 * channel_in_lane(lane), (const char *)vectors + 4 * lane, 4);
    }
}

ALWAYS_INLINE ivec round_interleaved_to_bytes(const vec values[4],
                                              const struct byte_limits *limits) {
    vec ordered[4];
    put_in_order(values, ordered);
    return round_bounded_to_bytes(ordered, limits);
}

#endif
#endif
