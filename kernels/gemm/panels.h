/* Cutting a layer's output channels into the panels that gemm.h draws. */
#ifndef CONVOY_KERNELS_GEMM_PANELS_H
#define CONVOY_KERNELS_GEMM_PANELS_H

#include "kernels/gemm/gemm.h"

struct panel_layout {
    bool paired;
    size_t width;          /* channels in a full panel */
    size_t group_channels; /* output channels in a group; no panel spans two groups */
    size_t per_group, count;
    size_t group_slots, slots; /* the lanes that hold a group's output channels, and all groups' */
};

struct panel {
    size_t group;
    size_t first_channel, channels;
    size_t first_slot; /* where its bias starts; its weights start at first_slot * taps */
};

/* Paired, a group is one panel, and must fit. */
static inline struct panel_layout lay_out_panels(const struct conv_filter *filter, size_t vectors,
                                                 bool paired) {
    const size_t group_channels = filter->out_channels / filter->groups;
    const size_t width =
        paired ? group_channels : size_min(vectors * LANES, round_up(group_channels, LANES));
    const size_t group_slots = gemm_vectors(group_channels, paired) * LANES;
    const size_t per_group = divide_up(group_channels, width);
    return (struct panel_layout){
        .paired = paired,
        .width = width,
        .group_channels = group_channels,
        .per_group = per_group,
        .count = filter->groups * per_group,
        .group_slots = group_slots,
        .slots = filter->groups * group_slots,
    };
}

static inline struct panel panel_at(const struct panel_layout *layout, size_t index) {
    const size_t group = index / layout->per_group;
    const size_t within = index % layout->per_group * layout->width;
    return (struct panel){
        .group = group,
        .first_channel = group * layout->group_channels + within,
        .channels = size_min(layout->width, layout->group_channels - within),
        .first_slot = group * layout->group_slots + within,
    };
}

/* The bias and then the panels, each with this many rows. */
static inline struct packed_parts panel_parts(const struct panel_layout *layout, size_t rows) {
    return lay_out_packed(layout->slots, layout->slots * rows);
}

/* Fills `packed` with layout->slots floats. `bias` may be null. */
#define convoy_pack_bias SIMD_NAME(convoy_pack_bias)
void convoy_pack_bias(const struct panel_layout *layout, const float *bias, float *packed);

/* Reorders ONNX's weights into unpaired panels whose taps go by filter row, column and input
 * channel. */
#define convoy_pack_panels SIMD_NAME(convoy_pack_panels)
void convoy_pack_panels(const struct panel_layout *layout, const struct conv_filter *filter,
                        const float *weights, float *packed);

/* The same for one panel. `weights` are the whole layer's, and `packed` is the panel's own place.
 */
#define convoy_pack_panel SIMD_NAME(convoy_pack_panel)
void convoy_pack_panel(struct panel panel, const struct conv_filter *filter, const float *weights,
                       float *packed);

/* Estimates one convoy_gemm call for every panel. */
#define convoy_gemm_cycles SIMD_NAME(convoy_gemm_cycles)
double convoy_gemm_cycles(const struct panel_layout *layout, size_t pixels, size_t taps);

static inline unsigned gemm_extras(const convoy_conv_shape *shape) {
    return EXTRA_STRIDES_AND_EPILOGUE | (conv_depth(shape) <= LONGEST_SUM ? EXTRA_POOL : 0);
}

static inline void fill_even_offsets(uint32_t *offsets, size_t count, size_t step) {
    for (size_t i = 0; i < count; i++) {
        offsets[i] = (uint32_t)(i * step);
    }
}

#endif
