/* Each fused activation: its vector code, its definition, and a row in the list at the end.
 *
 * One loop for each serves every kernel. It runs over outputs that were just stored and are still
 * in the cache, so the kernels' many register tiles need no code for any of them. */
#include "kernels/epilogue/activation.h"

#include "core/size.h"
#include "kernels/epilogue/gelu_table.h"
#include "kernels/simd/exponential.h"

#include <math.h>

/* Applies to x the factor 1 / (1 + 2^(scale * t)). */
ALWAYS_INLINE vec logistic_gate(vec x, vec t, float scale) {
    const struct power_of_two power = vec_exp2_parts(t, scale);
    return x / vec_fma(power.fraction, power.whole, vec_broadcast(1));
}

#define VECTOR_FORM(name)                                                                          \
    ALWAYS_INLINE vec name(vec x, vec alpha MAYBE_UNUSED, vec beta MAYBE_UNUSED)
#define DEFINITION(name)                                                                           \
    MAYBE_UNUSED static double name##_reference(double x, double alpha MAYBE_UNUSED,               \
                                                double beta MAYBE_UNUSED)

VECTOR_FORM(sigmoid) {
    return logistic_gate(vec_broadcast(1), x, -LOG2_E);
}

DEFINITION(sigmoid) {
    return 1 / (1 + exp(-x));
}

VECTOR_FORM(swish) {
    return logistic_gate(x, x, -LOG2_E);
}

DEFINITION(swish) {
    return x / (1 + exp(-x));
}

VECTOR_FORM(hard_sigmoid) {
    return vec_clamp(vec_fma(x, alpha, beta), vec_zero(), vec_broadcast(1));
}

DEFINITION(hard_sigmoid) {
    const double line = alpha * x + beta;
    return line < 0 ? 0 : line > 1 ? 1 : line;
}

VECTOR_FORM(hard_swish) {
    return x * hard_sigmoid(x, alpha, beta);
}

DEFINITION(hard_swish) {
    return x * hard_sigmoid_reference(x, alpha, beta);
}

#if defined(SIMD_AVX512)
VECTOR_FORM(gelu) {
    return gelu_by_table(x);
}
#else
/* GELU is max(x, 0) less |x| times the normal distribution's tail beyond |x|. The polynomial is a
 * minimax fit to the tail's base-2 logarithm, weighted by how much that moves the result. */
VECTOR_FORM(gelu) {
    static const float log_tail[] = {2.38602424e-05F,
                                     -0.000689329987F,
                                     0.00782347005F,
                                     -0.0530276187F,
                                     -0.459041536F,
                                     -1.15112185F,
                                     -1};
    const vec distance = vec_min(vec_broadcast(14), vec_max(-x, x)); /* there the tail is 0 */
    const struct power_of_two tail =
        vec_exp2_parts(vec_polynomial(log_tail, COUNT_OF(log_tail), distance), 1);
    return vec_fma(-distance * tail.fraction, tail.whole, vec_max(vec_zero(), x));
}
#endif

DEFINITION(gelu) {
    return x * erfc(-x / sqrt(2)) / 2;
}

/* (1 + tanh(u)) / 2 is the sigmoid of 2u, and 1.5957... is 2 * sqrt(2 / pi). */
VECTOR_FORM(gelu_tanh) {
    const vec cubic = x * vec_fma(x * x, vec_broadcast(0.044715F), vec_broadcast(1));
    return logistic_gate(x, cubic, -1.59576912F * LOG2_E);
}

DEFINITION(gelu_tanh) {
    return x / (1 + exp(-2 * sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x)));
}

/* tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2). From x = 20 on, that is 1. Few networks use
 * Mish, so its loops call one copy, to keep the library small. */
static NEVER_INLINE vec mish(vec x, vec alpha MAYBE_UNUSED, vec beta MAYBE_UNUSED) {
    const struct power_of_two power = vec_exp2_parts(vec_min(vec_broadcast(20), x), LOG2_E);
    const vec e = power.fraction * power.whole, n = e * (e + 2);
    return x * (n / (n + 2));
}

DEFINITION(mish) {
    return x * tanh(log1p(exp(x)));
}

VECTOR_FORM(leaky_relu) {
    return vec_fma(vec_min(vec_zero(), x), alpha, vec_max(vec_zero(), x));
}

DEFINITION(leaky_relu) {
    return x < 0 ? alpha * x : x;
}

/* X(kind, name, function, when it never falls, whether each channel has its own alpha) */
#define ACTIVATIONS(X)                                                                             \
    X(SWISH, swish, swish, false, false)                                                           \
    X(HARD_SWISH, hard_swish, hard_swish, false, false)                                            \
    X(SIGMOID, sigmoid, sigmoid, true, false)                                                      \
    X(HARD_SIGMOID, hard_sigmoid, hard_sigmoid, alpha >= 0, false)                                 \
    X(GELU, gelu, gelu, false, false)                                                              \
    X(GELU_TANH, gelu_tanh, gelu_tanh, false, false)                                               \
    X(LEAKY_RELU, leaky_relu, leaky_relu, alpha >= 0, false)                                       \
    X(MISH, mish, mish, false, false)                                                              \
    X(PRELU, prelu, leaky_relu, false, true)

typedef vec vector_form(vec x, vec alpha, vec beta);

/* Null `slopes` means that all channels share `alpha`. */
ALWAYS_INLINE void activate_run(vector_form *function, vec alpha, vec beta, const float *slopes,
                                float *values, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec_store(values + i,
                  function(vec_load(values + i), slopes ? vec_load(slopes + i) : alpha, beta));
    }
    if (i < count) {
        const vec rest = vec_load_first(values + i, count - i);
        vec_store_first(values + i, function(rest, slopes ? vec_load(slopes + i) : alpha, beta),
                        count - i);
    }
}

ALWAYS_INLINE void activate_block(vector_form *function, const struct activation *activation,
                                  const float *slopes, float *values, struct pixel_block block) {
    const vec alpha = vec_broadcast(activation->alpha), beta = vec_broadcast(activation->beta);
    if (!slopes && block.column_step == block.channels) { /* a row is one run of floats */
        block.channels *= block.columns;
        block.columns = 1;
    }
    for (size_t row = 0; row < block.rows; row++) {
        for (size_t column = 0; column < block.columns; column++) {
            activate_run(function, alpha, beta, slopes,
                         values + row * block.row_step + column * block.column_step,
                         block.channels);
        }
    }
}

#define CASE(kind, name, function, rising, per_channel)                                            \
    case CONVOY_ACTIVATION_##kind:                                                                 \
        activate_block(function, activation, (per_channel) ? slopes : NULL, values, *block);       \
        break;

void SIMD_NAME(convoy_activate)(const struct activation *activation, const float *slopes,
                                float *values, const struct pixel_block *block) {
    switch (activation->kind) {
        ACTIVATIONS(CASE)
    case CONVOY_ACTIVATION_NONE:
        break;
    }
}

/* The facts are the same for every set, so one build holds them. A plugin may lack that one. */
#if defined(SIMD_GENERIC) || defined(CONVOY_KIT_KIT_H)

#define NEVER_FALLS(kind, name, function, rising, per_channel)                                     \
    static bool name##_never_falls(float alpha MAYBE_UNUSED) {                                     \
        return rising;                                                                             \
    }
#define FACTS(kind, name, function, rising, per_channel)                                           \
    [CONVOY_ACTIVATION_##kind] = {#name, per_channel, function##_reference, name##_never_falls},

ACTIVATIONS(NEVER_FALLS)

const struct activation_facts *convoy_activation_facts(convoy_activation kind) {
    static const struct activation_facts facts[] = {ACTIVATIONS(FACTS)};
    return kind != CONVOY_ACTIVATION_NONE && (size_t)kind < COUNT_OF(facts) ? &facts[kind] : NULL;
}

#endif
