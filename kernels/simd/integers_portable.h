/* The integer operations in the compiler's vector types, with the multiplications in SSE2's or
 * NEON's own instructions where the target has those. See integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_PORTABLE_H
#define CONVOY_KERNELS_SIMD_INTEGERS_PORTABLE_H

#include "kernels/simd/integers_bytewise.h"

typedef int32_t signed_ivec __attribute__((vector_size(4 * LANES)));

ALWAYS_INLINE ivec ivec_load_first_bytes(const uint8_t *from, size_t count) {
    ivec value = {0};
    for (size_t i = 0; i < count; i++) {
        value[i] = from[i];
    }
    return value;
}

ALWAYS_INLINE ivec ivec_load_bytes(const uint8_t *from) {
    uint8_t bytes __attribute__((vector_size(LANES)));
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, ivec);
}

ALWAYS_INLINE ivec ivec_load_pairs(const uint8_t *a, const uint8_t *b) {
    return ivec_load_bytes(a) | ivec_load_bytes(b) << 16;
}

ALWAYS_INLINE ivec ivec_load_quads(const uint8_t *a, const uint8_t *b, const uint8_t *c,
                                   const uint8_t *d) {
    return ivec_load_pairs(a, c) | ivec_load_pairs(b, d) << 8;
}

ALWAYS_INLINE wvec wvec_load_bytes(const uint8_t *from) {
    uint8_t bytes __attribute__((vector_size(2 * LANES)));
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, wvec);
}

/* The signed number of `bits` bits that starts at bit `first` of each lane. */
ALWAYS_INLINE ivec signed_field(ivec value, unsigned first, unsigned bits) {
    return (ivec)((signed_ivec)(value << (32 - first - bits)) >> (32 - bits));
}

ALWAYS_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
#if defined(SIMD_NEON) && defined(__aarch64__)
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sum +
           (ivec)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#elif defined(__SSE2__) && LANES == 4
    typedef short halves __attribute__((vector_size(16)));
    return sum + (ivec)__builtin_ia32_pmaddwd128((halves)a, (halves)b);
#else
    return sum + signed_field(a, 0, 16) * signed_field(b, 0, 16) +
           signed_field(a, 16, 16) * signed_field(b, 16, 16);
#endif
}

#if HAS_DOT_PRODUCTS
ALWAYS_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
#if defined(SIMD_NEON) && defined(__aarch64__)
    return (ivec)vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
#else
    for (unsigned bit = 0; bit < 32; bit += 8) {
        sum += (QUAD_CENTER ? signed_field(a, bit, 8) : a >> bit & 0xFF) * signed_field(b, bit, 8);
    }
    return sum;
#endif
}
#endif

ALWAYS_INLINE vec vec_of_ivec(ivec value) {
    return __builtin_convertvector((signed_ivec)value, vec);
}

ALWAYS_INLINE vec vec_round(vec value) {
    return (value + vec_broadcast(ROUNDING_BIAS)) - vec_broadcast(ROUNDING_BIAS);
}

ALWAYS_INLINE ivec round_to_bytes(const vec values[4], const struct byte_limits *limits) {
    typedef uint8_t quarter __attribute__((vector_size(LANES)));
    quarter quarters[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        const vec limited =
            vec_clamp(values[i], vec_broadcast(limits->low), vec_broadcast(limits->high));
        const ivec whole = (ivec)(limited + vec_broadcast(ROUNDING_BIAS)) + limits->zero_points;
        quarters[i] = __builtin_convertvector(whole, quarter);
    }
    return ivec_load(quarters);
}

#if defined(SIMD_NEON) && defined(__aarch64__)
/* Each narrowing saturates, so the limits can wait for the bytes. */
ALWAYS_INLINE ivec round_bounded_to_bytes(const vec values[4], const struct byte_limits *limits) {
    int16x8_t halves[2];
    FOR_EACH_UNROLLED (i, 2) {
        const int16x4_t first = vqmovn_s32(vcvtnq_s32_f32(values[2 * i]));
        halves[i] = vqaddq_s16(vqmovn_high_s32(first, vcvtnq_s32_f32(values[2 * i + 1])),
                               (int16x8_t)ivec_broadcast(limits->zero_points));
    }
    const uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(halves[0]), halves[1]);
    return (ivec)vminq_u8(vmaxq_u8(bytes, (uint8x16_t)ivec_broadcast(limits->mins)),
                          (uint8x16_t)ivec_broadcast(limits->maxes));
}

/* A look-up takes 64 entries, and leaves the bytes whose index lies outside them. */
ALWAYS_INLINE ivec look_up_bytes(ivec bytes, const uint8_t table[TABLE_BYTES]) {
    uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table), (uint8x16_t)bytes);
    FOR_EACH_UNROLLED (i, 3) {
        const uint8_t first = (uint8_t)(64 * (i + 1));
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), (uint8x16_t)bytes - first);
    }
    return (ivec)found;
}
#endif

#endif
