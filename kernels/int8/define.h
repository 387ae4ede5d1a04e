/* What every source that defines 8-bit kernels needs. They follow kernel.h, and besides:
 *
 *   - `pack` gets int16_t weights, with their zero points taken off, and a `struct integer_bias`.
 *     A kernel that packs them into bytes must refuse `wide_weights`.
 *   - Each takes on EXTRA_EPILOGUE, by writing through store.h. None is asked for a prologue, or to
 *     pool under a table. A pool may take the largest of the sums.
 *   - Each gives exactly the sums of requantization.h, or refuses the layer. */
#ifndef CONVOY_KERNELS_INT8_DEFINE_H
#define CONVOY_KERNELS_INT8_DEFINE_H

#include "kernels/define.h"
#include "kernels/int8/store.h"

/* DEFINE_KERNEL. In a build for dot products, the label gets "_vnni" or "_sdot" appended. The last
 * arguments are its family and any other fields. */
#define DEFINE_INT8_KERNEL(label, kernel_variant, ...)                                             \
    DEFINE_EXPANDED_KERNEL(WITH_FEATURE(label), kernel_variant, .family = __VA_ARGS__,             \
                           .type = ELEMENT_INT8, .features = SIMD_FEATURES, .exact = true)
#define DEFINE_EXPANDED_KERNEL(...) DEFINE_KERNEL(__VA_ARGS__)

/* Cost estimates count the cycles of a Zen 4 core, which takes AVX-512 in two halves. */
#define CYCLES_PER_VECTOR (LANES > 8 ? 1.9 : 1.0)
#define CYCLES_PER_DOT (HAS_DOT_PRODUCTS ? 0.5 : IS_FALLBACK ? 0.8 : 0.64)

/* For a kernel that packs its weights into bytes. */
static inline const char *refusal_of_wide_weights(const struct conv_problem *problem) {
    return problem->quantized.wide_weights ? "less their zero points, the weights do not fit bytes"
                                           : NULL;
}

/* What a channel's sum starts from, in a kernel that multiplies `input - center` by the weights.
 * This spares it taking the zero point off each input. */
static inline uint32_t starting_sum(const struct conv_filter *filter, const int16_t *weights,
                                    const struct integer_bias *bias, size_t channel, int center) {
    const size_t depth = filter_depth(filter);
    uint32_t total = 0;
    for (size_t i = 0; i < depth; i++) {
        total += (uint32_t)weights[channel * depth + i];
    }
    return (bias->values ? (uint32_t)bias->values[channel] : 0) +
           total * (uint32_t)(center - bias->input_zero_point);
}

static inline const uint8_t *input_bytes(const struct conv_problem *problem,
                                         const struct operands *operands, size_t image) {
    return (const uint8_t *)operands->inputs[CONV_INPUT] + image * input_image_step(problem);
}

#endif
