/* Bringing weights and inputs to the same size, as product.h needs them.
 *
 * Each input channel, output channel and pixel gets a factor of its own. All are powers of two, so
 * they round nothing. */
#ifndef CONVOY_KERNELS_INNER_SCALING_H
#define CONVOY_KERNELS_INNER_SCALING_H

#include "kernels/gemm/panels.h"
#include "kernels/inner/product.h"
#include "kernels/prologue/load.h"

/* The parts of the packed weights, as offsets in bytes. The bias comes first. */
struct inner_parts {
    size_t channel_corrections, channel_scales; /* for each output channel */
    size_t input_factors;                       /* for each input channel, in whole vectors */
    size_t weights, bytes;
};

static inline size_t inner_taps(const struct conv_filter *filter) {
    return round_up(filter->channels, TAP_GROUP);
}

static inline struct inner_parts inner_parts_of(const struct panel_layout *panels,
                                                const struct conv_filter *filter) {
    struct inner_parts parts = {.bytes = panels->slots * sizeof(float)};
    parts.channel_corrections = reserve_part(&parts.bytes, panels->slots);
    parts.channel_scales = reserve_part(&parts.bytes, panels->slots);
    parts.input_factors = reserve_part(&parts.bytes, round_up(filter->channels, LANES));
    parts.weights = reserve_part(&parts.bytes, panels->slots * inner_taps(filter));
    return parts;
}

/* Fills all the parts but the bias, for a pointwise filter. */
#define convoy_pack_scaled SIMD_NAME(convoy_pack_scaled)
void convoy_pack_scaled(const struct panel_layout *panels, const struct conv_filter *filter,
                        const float *weights, void *packed);

struct pixels_to_scale {
    struct load load;
    const float *input_factors;
    size_t channels;
    const float *from;
    size_t from_stride, count;
    float *to; /* written in whole vectors */
    size_t to_stride;
    struct pixel_terms *terms;
};

#define convoy_scale_pixels SIMD_NAME(convoy_scale_pixels)
void convoy_scale_pixels(const struct pixels_to_scale *pixels);

#endif
