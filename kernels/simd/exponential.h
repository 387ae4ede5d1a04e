/* An exponential that is short enough to inline. SLEEF's is correct to the last place, but costs a
 * call for each vector. */
#ifndef CONVOY_KERNELS_SIMD_EXPONENTIAL_H
#define CONVOY_KERNELS_SIMD_EXPONENTIAL_H

#include "kernels/simd/simd.h"

/* The coefficients go from the highest power down. */
ALWAYS_INLINE vec vec_polynomial(const float *coefficients, size_t count, vec x) {
    vec sum = vec_broadcast(coefficients[0]);
    UNROLLED
    for (size_t i = 1; i < count; i++) {
        sum = vec_fma(sum, x, vec_broadcast(coefficients[i]));
    }
    return sum;
}

/* The power is the product of the two, which the caller can fold into a multiply-add. */
struct power_of_two {
    vec whole, fraction;
};

/* 2^(scale * x) for a constant `scale`, to about two units in the last place beside the error of
 * that product. It is 0 below 2^-126.5 and infinite above 2^127.5, and a NaN stays one. */
ALWAYS_INLINE struct power_of_two vec_exp2_parts(vec x, float scale) {
    /* A minimax fit to 2^f for f from -1/2 to 1/2. */
    static const float fit[] = {0.0013264739F, 0.00967151672F, 0.0555073358F,
                                0.240222424F,  0.693147004F,   1};
    /* Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the lowest bits. With a
     * float's exponent bias added too, a shift turns those bits into the power itself. */
    const vec rounder = vec_broadcast(0x1.8p23F + 127);
    const float to_zero = -127 / scale, to_infinity = 128 / scale;
    x = vec_clamp(x, vec_broadcast(scale > 0 ? to_zero : to_infinity),
                  vec_broadcast(scale > 0 ? to_infinity : to_zero));
    const vec rounded = vec_fma(x, vec_broadcast(scale), rounder);
    const vec fraction = vec_fma(x, vec_broadcast(scale), rounder - rounded);
    return (struct power_of_two){
        .whole = vec_of_bits((vec_mask)((vec_bits)vec_bits_of(rounded) << 23)),
        .fraction = vec_polynomial(fit, sizeof fit / sizeof *fit, fraction),
    };
}

#define LOG2_E 1.44269504F

ALWAYS_INLINE vec vec_inline_exp(vec x) {
    const struct power_of_two power = vec_exp2_parts(x, LOG2_E);
    return power.whole * power.fraction;
}

#endif
