/* Winograd's F(m, r): m outputs of an r-tap filter from n = m + r - 1 products,
 *
 *     outputs = output_transform(filter_transform(taps) * input_transform(inputs))
 *
 * Each product belongs to one interpolation point. In order, they are
 *
 *     0,  +p[0], -p[0],  +p[1], -p[1], ...,  and infinity when n is even.
 *
 * No matrix is written down: with n a constant, the compiler folds the coefficients that these
 * functions derive from the points. papers/winograd.md has the derivation. */
#ifndef CONVOY_KERNELS_WINOGRAD_TRANSFORMS_H
#define CONVOY_KERNELS_WINOGRAD_TRANSFORMS_H

#include "kernels/simd/simd.h"

#include <stdbool.h>

enum {
    MAX_POINTS = 10,
    MAX_PAIRS = 4,
    MAX_OUTPUTS = 7,
    MAX_TAPS = 5
};

struct winograd_form {
    size_t outputs, taps;
    /* A shortened form leaves out this many pairs of a longer form's points, and has two outputs
     * fewer for each. It works with the longer form's transformed filter. */
    size_t dropped_pairs;
};

ALWAYS_INLINE struct winograd_form shortened(struct winograd_form form, size_t pairs) {
    return (struct winograd_form){form.outputs - 2 * pairs, form.taps, pairs};
}

ALWAYS_INLINE size_t point_count(struct winograd_form form) {
    return form.outputs + form.taps - 1;
}

ALWAYS_INLINE size_t pair_count(struct winograd_form form) {
    return (point_count(form) - 1) / 2;
}

ALWAYS_INLINE bool has_infinity(struct winograd_form form) {
    return point_count(form) % 2 == 0;
}

/* Points near 1 and each other's reciprocals keep the rounding error low. With few bits each, they
 * also keep the input and output coefficients exact. */
ALWAYS_INLINE float pair_point(struct winograd_form form, size_t pair) {
    static const float by_pair_count[MAX_PAIRS][MAX_PAIRS] = {
        {1}, {0.625F, 1.5F}, {1, 2, 0.5F}, {1, 0.375F, 1.25F, 2.25F}};
    return by_pair_count[pair_count(form) + form.dropped_pairs - 1][pair];
}

/* sum + factor * value, without the multiplication when the constant `factor` is 1 or -1. */
ALWAYS_INLINE vec add_multiple(vec sum, float factor, vec value) {
    if (factor == 1 || factor == -1) {
        return factor == 1 ? sum + value : sum - value;
    }
    return vec_fma(vec_broadcast(factor), value, sum);
}

/* Takes the product of (z - p^2) over all pairs but `skipped`, and puts inputs[2k] for each z^k. */
ALWAYS_INLINE vec apply_pair_polynomial(struct winograd_form form, size_t skipped,
                                        const vec *inputs) {
    float coefficients[MAX_PAIRS + 1] = {1}; /* from the highest power down */
    const size_t degree = pair_count(form) - (skipped < pair_count(form));
    UNROLLED
    for (size_t factor = 0; factor < degree; factor++) {
        const float point = pair_point(form, factor + (factor >= skipped));
        UNROLLED
        for (size_t k = MAX_PAIRS; k > 0; k--) {
            coefficients[k] -= point * point * coefficients[k - 1];
        }
    }
    vec sum = inputs[2 * degree];
    UNROLLED
    for (size_t k = 1; k <= degree; k++) {
        sum = add_multiple(sum, coefficients[k], inputs[2 * (degree - k)]);
    }
    return sum;
}

/* The transformed filter was divided by the distances to the dropped points too. This undoes that.
 */
ALWAYS_INLINE vec restore_scale(struct winograd_form form, float point, vec value) {
    double scale = 1;
    UNROLLED
    for (size_t pair = 0; pair < form.dropped_pairs; pair++) {
        const double dropped = pair_point(form, pair_count(form) + pair);
        scale *= (double)point * point - dropped * dropped;
    }
    return value * (float)scale;
}

ALWAYS_INLINE void input_transform(struct winograd_form form, const vec *inputs, vec *values) {
    values[0] = restore_scale(form, 0, apply_pair_polynomial(form, MAX_PAIRS, inputs));
    UNROLLED
    for (size_t pair = 0; pair < pair_count(form); pair++) {
        const float point = pair_point(form, pair);
        const vec even = apply_pair_polynomial(form, pair, inputs + 2);
        const vec odd = apply_pair_polynomial(form, pair, inputs + 1);
        values[2 * pair + 1] = restore_scale(form, point, add_multiple(even, point, odd));
        values[2 * pair + 2] = restore_scale(form, point, add_multiple(even, -point, odd));
    }
    if (has_infinity(form)) {
        values[point_count(form) - 1] = apply_pair_polynomial(form, MAX_PAIRS, inputs + 1);
    }
}

/* Output k is the sum of the products, each times its point to the power k. */
ALWAYS_INLINE void output_transform(struct winograd_form form, const vec *products, vec *outputs) {
    const size_t points = point_count(form);
    UNROLLED
    for (size_t pair = 0; pair < pair_count(form); pair++) {
        const vec sum = products[2 * pair + 1] + products[2 * pair + 2];
        const vec difference = products[2 * pair + 1] - products[2 * pair + 2];
        float power = 1;
        UNROLLED
        for (size_t k = 0; k < form.outputs; k++) {
            const vec term = k % 2 ? difference : sum;
            if (pair > 0) {
                outputs[k] = add_multiple(outputs[k], power, term);
            } else if (k == 0) {
                outputs[k] = products[0] + term;
            } else if (k == form.outputs - 1 && has_infinity(form)) {
                outputs[k] = add_multiple(products[points - 1], power, term);
            } else {
                outputs[k] = term * power;
            }
            power *= pair_point(form, pair);
        }
    }
}

/* Vector instructions in one call of each, for the operation counts and cost estimates. */
static inline size_t input_transform_steps(struct winograd_form form) {
    const size_t pairs = pair_count(form);
    return pairs * (2 * pairs + (has_infinity(form) ? 2 : 1));
}

static inline size_t output_transform_steps(struct winograd_form form) {
    return pair_count(form) * (form.outputs + 2);
}

static inline double finite_point(struct winograd_form form, size_t index) {
    if (index == 0) {
        return 0;
    }
    const double point = pair_point(form, (index - 1) / 2);
    return index % 2 ? point : -point;
}

/* Row i evaluates the filter at point i, and carries the interpolation's division too. */
static inline void filter_matrix(struct winograd_form form, double matrix[MAX_POINTS][MAX_TAPS]) {
    const size_t points = point_count(form);
    const size_t finite = 2 * pair_count(form) + 1;
    for (size_t i = 0; i < finite; i++) {
        double term = 1;
        for (size_t other = 0; other < finite; other++) {
            term /= other == i ? 1 : finite_point(form, i) - finite_point(form, other);
        }
        for (size_t tap = 0; tap < form.taps; tap++) {
            matrix[i][tap] = term;
            term *= finite_point(form, i);
        }
    }
    for (size_t tap = 0; finite < points && tap < form.taps; tap++) {
        matrix[finite][tap] = tap == form.taps - 1;
    }
}

#endif
