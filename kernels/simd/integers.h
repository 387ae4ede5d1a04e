/* Integer vectors, for 8-bit kernels. They are as wide as simd.h's, and their + - * wrap around.
 *
 *   ivec   LANES lanes of 32 bits. It also carries 4 x LANES bytes, as four quarters
 *   wvec   2 x LANES lanes of 16 bits. A cast changes one into the other
 *
 * Each set's header supplies:
 *
 *   ivec_load_bytes, wvec_load_bytes   an unsigned byte into each lane
 *   ivec_load_first_bytes              only the first 0 to LANES; the other lanes are 0
 *   ivec_load_pairs(a, b)              lane i takes a[i] and b[i], as its 16-bit halves
 *   ivec_load_quads(a, b, c, d)        lane i takes a[i] to d[i], as its bytes. Not for AVX2, nor
 *                                      for one lane
 *   ivec_add_pairs(sum, a, b)          each lane gains a0 b0 + a1 b1, of its signed 16-bit halves
 *   ivec_add_quads(sum, a, b)          each lane gains a0 b0 + ... + a3 b3, of its bytes. Those of
 *                                      `b` are signed, and those of `a` if QUAD_CENTER is 128.
 *                                      Only where HAS_DOT_PRODUCTS
 *   vec_of_ivec                        signed integers as floats
 *   vec_round                          to the nearest whole number, for magnitudes below 2^22
 *   round_to_bytes(values, limits)     four vectors' bytes, rounded as in `round_into`
 *   round_bounded_to_bytes             the same, and quicker, for values that fit an int32_t
 *   look_up_bytes(bytes, table)        each byte's entry in a table of 256
 *   store_quarters(to, bytes, i, n)    n quarters from the i-th on; both must be constants
 *   store_first_bytes(to, bytes, i, n) only the first 0 to LANES bytes of the i-th quarter
 *
 * A source that is also built with VNNI or NEON's dot product gets SIMD_DOT_PRODUCTS defined there,
 * and INT8_NAME(f) is then f_vnni_avx2 or f_sdot_neon in place of f_avx2 or f_neon. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_H
#define CONVOY_KERNELS_SIMD_INTEGERS_H

#include "kernels/int8/requantization.h"
#include "kernels/simd/simd.h"

typedef vec_bits ivec;
#if LANES > 1
typedef uint16_t wvec __attribute__((vector_size(4 * LANES)));
#endif

#if !defined(SIMD_DOT_PRODUCTS)
#define HAS_DOT_PRODUCTS 0
#define WITH_FEATURE(name) name
#define SIMD_FEATURES 0
#elif defined(SIMD_NEON) || defined(SIMD_NEON_EMULATED)
#define HAS_DOT_PRODUCTS 1
#define QUAD_CENTER 128 /* inputs must have this taken off, by flipping their top bits */
#define WITH_FEATURE(name) name##_sdot
#define SIMD_FEATURES FEATURE_NEON_DOT
#else
#define HAS_DOT_PRODUCTS 1
#define QUAD_CENTER 0
#define WITH_FEATURE(name) name##_vnni
#define SIMD_FEATURES (SIMD_ISA == ISA_AVX2 ? FEATURE_AVX_VNNI : FEATURE_AVX512_VNNI)
#endif

#define INT8_NAME(name) EXPANDED_SIMD_NAME(WITH_FEATURE(name))
#define EXPANDED_SIMD_NAME(name) SIMD_NAME(name)

/* Under UBSan, GCC warns of the pragma if the loop's condition has arithmetic to check. */
#define FOR_EACH_UNROLLED(i, count)                                                                \
    UNROLLED for (size_t i = 0, i##_end = (count); (i) < i##_end; (i)++)

/* A byte_range, ready to be broadcast. */
struct byte_limits {
    float low, high;      /* less the zero point */
    uint32_t zero_points; /* twice, in 16 bits */
    uint32_t mins, maxes; /* four times */
};

static inline struct byte_limits byte_limits_of(struct byte_range range) {
    return (struct byte_limits){.low = (float)(range.min - range.zero_point),
                                .high = (float)(range.max - range.zero_point),
                                .zero_points = range.zero_point * UINT32_C(0x00010001),
                                .mins = range.min * UINT32_C(0x01010101),
                                .maxes = range.max * UINT32_C(0x01010101)};
}

ALWAYS_INLINE ivec ivec_load(const void *from) {
    ivec value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE void ivec_store(void *to, ivec value) {
    memcpy(to, &value, sizeof value);
}

ALWAYS_INLINE ivec ivec_broadcast(uint32_t value) {
    return (ivec){0} + value;
}

/* Two 16-bit numbers or four bytes from memory, in every lane. */
ALWAYS_INLINE ivec ivec_broadcast_from(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return ivec_broadcast(value);
}

/* The larger of each two lanes, as signed numbers. */
ALWAYS_INLINE ivec ivec_max(ivec a, ivec b) {
    return (ivec)vec_choose_integers((vec_mask)a > (vec_mask)b, (vec_mask)a, (vec_mask)b);
}

#if defined(SIMD_AVX512)
#include "kernels/simd/integers_avx512.h"
#elif defined(SIMD_AVX2)
#include "kernels/simd/integers_avx2.h"
#elif LANES == 1
#include "kernels/simd/integers_scalar.h"
#else
#include "kernels/simd/integers_portable.h"
#endif

#if LANES > 1 && (!defined(SIMD_AVX512) || HAS_DOT_PRODUCTS)
/* ivec_add_pairs of one `a` with each of a constant `count` of vectors. */
ALWAYS_INLINE void ivec_add_pairs_to_each(ivec *sums, ivec a, const ivec *b, size_t count) {
#if defined(SIMD_AVX2)
    if (count == 2) { /* Zen 3 runs this order 6% faster than one sum after the other */
        ivec first = sums[0], second = sums[1], products;
        __asm__("vpmaddwd %[b0], %[a], %[products]\n\t"
                "vpmaddwd %[b1], %[a], %[a]\n\t"
                "vpaddd %[products], %[sum0], %[sum0]\n\t"
                "vpaddd %[a], %[sum1], %[sum1]"
                : [sum0] "+x"(first), [sum1] "+x"(second), [a] "+&x"(a), [products] "=&x"(products)
                : [b0] "x"(b[0]), [b1] "x"(b[1]));
        sums[0] = first;
        sums[1] = second;
        return;
    }
#endif
    FOR_EACH_UNROLLED (i, count) {
        sums[i] = ivec_add_pairs(sums[i], a, b[i]);
    }
}
#endif

#endif
