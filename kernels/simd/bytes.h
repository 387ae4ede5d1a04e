/* The operations on single bytes that short.h needs. Only AVX2 runs them: the portable forms are
 * for its twin.
 *
 *   wvec_multiply_bytes(a, b)   each lane is a0 b0 + a1 b1, of unsigned a's and signed b's, if that
 *                               fits 16 bits
 *   positive_bytes              signed bytes, with zero for the negative ones
 *   ivec_top_bits               a bit from each lane
 *   sum_eight_signed_bytes      from memory */
#ifndef CONVOY_KERNELS_SIMD_BYTES_H
#define CONVOY_KERNELS_SIMD_BYTES_H

#include "kernels/simd/integers.h"

typedef uint8_t byte_vec __attribute__((vector_size(4 * LANES)));

ALWAYS_INLINE ivec subtract_bytes(ivec a, ivec b) {
    return (ivec)((byte_vec)a - (byte_vec)b);
}

#if defined(SIMD_AVX2)

ALWAYS_INLINE wvec wvec_multiply_bytes(ivec a, ivec b) {
    return (wvec)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE ivec positive_bytes(ivec bytes) {
    return (ivec)_mm256_max_epi8((__m256i)bytes, _mm256_setzero_si256());
}

ALWAYS_INLINE unsigned ivec_top_bits(ivec value) {
    return (unsigned)_mm256_movemask_ps((__m256)value);
}

ALWAYS_INLINE uint32_t sum_eight_signed_bytes(const uint8_t *from) {
    const __m128i lifted = _mm_loadu_si64(from) ^ _mm_set1_epi8(INT8_MIN);
    return (uint32_t)_mm_cvtsi128_si32(_mm_sad_epu8(lifted, _mm_setzero_si128())) - 8 * 128;
}

#else

ALWAYS_INLINE wvec wvec_multiply_bytes(ivec a, ivec b) {
    const wvec x = (wvec)a, y = (wvec)b ^ 0x8080;
    return (x & 0xFF) * ((y & 0xFF) - 128) + (x >> 8) * ((y >> 8) - 128);
}

ALWAYS_INLINE ivec positive_bytes(ivec bytes) {
    return bytes & (ivec)((byte_vec)bytes < 128);
}

ALWAYS_INLINE unsigned ivec_top_bits(ivec value) {
    unsigned bits = 0;
    for (unsigned lane = 0; lane < LANES; lane++) {
        bits |= value[lane] >> 31 << lane;
    }
    return bits;
}

ALWAYS_INLINE uint32_t sum_eight_signed_bytes(const uint8_t *from) {
    uint32_t sum = 0;
    for (size_t i = 0; i < 8; i++) {
        sum += (uint32_t)(int8_t)from[i];
    }
    return sum;
}

#endif
#endif
