/* The seven sums of weights and of inputs that product.h multiplies, in the order that it does. */
#ifndef CONVOY_KERNELS_STRASSEN_OPERANDS_H
#define CONVOY_KERNELS_STRASSEN_OPERANDS_H

#include "kernels/gemm/panels.h"
#include "kernels/prologue/load.h"
#include "kernels/strassen/product.h"

/* The parts of the packed weights, as offsets in bytes. The bias comes first. */
struct strassen_parts {
    size_t channel_scales, input_factors;
    size_t weights, bytes;
    size_t taps; /* of one product: half the input channels */
    size_t panels, panel_floats;
};

static inline struct strassen_parts strassen_parts_of(const struct conv_filter *filter) {
    struct strassen_parts parts = {.taps = round_up(divide_up(filter->channels, 2), TAPS_PER_TURN),
                                   .panels = divide_up(filter->out_channels, STRASSEN_PANEL)};
    parts.panel_floats = PRODUCTS * parts.taps * HALF_PANEL;
    reserve_part(&parts.bytes, parts.panels * STRASSEN_PANEL);
    parts.channel_scales = reserve_part(&parts.bytes, parts.panels * STRASSEN_PANEL);
    parts.input_factors = reserve_part(&parts.bytes, 2 * parts.taps + LANES);
    parts.weights = reserve_part(&parts.bytes, parts.panels * parts.panel_floats);
    return parts;
}

/* Fills all the parts but the bias, for a pointwise filter. */
#define convoy_pack_weight_sums SIMD_NAME(convoy_pack_weight_sums)
void convoy_pack_weight_sums(const struct conv_filter *filter, const float *weights, void *packed);

struct pixel_pair {
    struct load load;
    const float *input_factors;
    size_t channels, taps;
    const float *even, *odd;
    float *to;
};

#define convoy_sum_pixel_pair SIMD_NAME(convoy_sum_pixel_pair)
void convoy_sum_pixel_pair(const struct pixel_pair *pair);

#endif
