/* The scalar set's dot product of four 16-bit inputs and four weights: a quad.
 *
 * Arm's cores from the Cortex-M4 up widen every other byte of a word in one instruction, and do two
 * 16-bit multiply-adds in another. So a quad of bytes lies in memory in the order 0 2 1 3. A wide
 * quad has 16-bit weights, in their own order. */
#ifndef CONVOY_KERNELS_SIMD_QUADS_H
#define CONVOY_KERNELS_SIMD_QUADS_H

#include "kernels/simd/simd.h"

enum {
    QUAD = 4
};

static inline size_t place_in_quads(size_t tap) {
    return tap - tap % QUAD + tap % 2 * 2 + tap / 2 % 2;
}

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)

struct quad {
    uint32_t pairs[2];
};

/* `weights` and `inputs` lie on 4-byte boundaries. */
ALWAYS_INLINE struct quad load_quad(const int8_t *weights) {
    uint32_t bytes;
    memcpy(&bytes, __builtin_assume_aligned(weights, 4), sizeof bytes);
    struct quad quad;
    __asm__("sxtb16 %0, %1" : "=r"(quad.pairs[0]) : "r"(bytes));
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(quad.pairs[1]) : "r"(bytes));
    return quad;
}

ALWAYS_INLINE struct quad load_wide_quad(const int16_t *weights) {
    struct quad quad;
    memcpy(&quad, __builtin_assume_aligned(weights, 4), sizeof quad);
    return quad;
}

ALWAYS_INLINE uint32_t add_quad(uint32_t sum, const int16_t *inputs, struct quad quad) {
    UNROLLED
    for (size_t i = 0; i < 2; i++) {
        uint32_t pair;
        memcpy(&pair, __builtin_assume_aligned(inputs + 2 * i, 4), sizeof pair);
        __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(pair), "r"(quad.pairs[i]));
    }
    return sum;
}

#else

struct quad {
    int32_t weights[QUAD];
};

ALWAYS_INLINE struct quad load_quad(const int8_t *weights) {
    return (struct quad){{weights[0], weights[2], weights[1], weights[3]}};
}

ALWAYS_INLINE struct quad load_wide_quad(const int16_t *weights) {
    return (struct quad){{weights[0], weights[1], weights[2], weights[3]}};
}

ALWAYS_INLINE uint32_t add_quad(uint32_t sum, const int16_t *inputs, struct quad quad) {
    UNROLLED
    for (size_t i = 0; i < QUAD; i++) {
        sum += (uint32_t)(inputs[i] * quad.weights[i]);
    }
    return sum;
}

#endif

#endif
