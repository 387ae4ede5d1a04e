/* The arithmetic for choosing scales. They are powers of two, so they round nothing. */
#ifndef CONVOY_KERNELS_POINTWISE_POWERS_H
#define CONVOY_KERNELS_POINTWISE_POWERS_H

#include "kernels/simd/exponential.h"

/* The largest input of a pixel, and the largest weight of a channel, become 1 to 2 times this. */
#define SCALED_SIZE 2.0F

#define EXPONENT_BITS 0x7F800000U
#define SIGN_BIT 0x80000000U

ALWAYS_INLINE vec magnitude(vec value) {
    return (vec)((vec_bits)value & ~SIGN_BIT);
}

/* Rounds a magnitude down to a power of two, within the range that `reciprocal` can take. */
ALWAYS_INLINE vec power_below(vec size) {
    return vec_clamp((vec)((vec_bits)size & EXPONENT_BITS), vec_broadcast(0x1p-125F),
                     vec_broadcast(0x1p126F));
}

ALWAYS_INLINE vec reciprocal(vec power_of_two) {
    return (vec)(0x7F000000U - (vec_bits)power_of_two);
}

/* Lane i takes lane i ^ distance. */
ALWAYS_INLINE vec exchange(vec value, int32_t distance) {
    int32_t lanes[LANES];
    UNROLLED
    for (int32_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = lane ^ distance;
    }
    return vec_shuffle(value, lanes);
}

/* Every lane gets the sum of itself and the lanes that are a multiple of `spacing` away. */
ALWAYS_INLINE vec sum_across(vec value, int32_t spacing) {
    UNROLLED
    for (unsigned round = 1; round <= trailing_zeros(LANES) - trailing_zeros((unsigned)spacing);
         round++) {
        value += exchange(value, LANES >> round);
    }
    return value;
}

ALWAYS_INLINE vec largest_across(vec value) {
    UNROLLED
    for (unsigned round = 1; round <= trailing_zeros(LANES); round++) {
        value = vec_max(value, exchange(value, LANES >> round));
    }
    return value;
}

#endif
