/* The two-dimensional Winograd transform of a layer's filters, and how the result is laid out:
 *
 *     [panel][transformed tap][strip][input channel][channel in strip]
 *
 * A panel is the output channels that go through the output transform together. A strip is those
 * that one register tile holds. */
#ifndef CONVOY_KERNELS_WINOGRAD_FILTERS_H
#define CONVOY_KERNELS_WINOGRAD_FILTERS_H

#include "kernels/gemm/panels.h"
#include "kernels/winograd/axis.h"
#include "kernels/winograd/products.h"

/* A group's input channels, padded with zeros. */
static inline size_t padded_depth(const struct conv_filter *filter) {
    return round_up(filter->channels / filter->groups, DEPTH_MULTIPLE);
}

static inline struct panel_layout winograd_panels(const struct conv_filter *filter) {
    enum {
        USUAL_WIDTH = 64,
        WIDEST = 96
    };
    const size_t channels = filter->out_channels / filter->groups;
    const size_t panels = channels <= WIDEST ? 1 : divide_up(channels, USUAL_WIDTH);
    const size_t width = round_up(divide_up(channels, panels), CACHE_LINE / sizeof(float));
    return lay_out_panels(filter, width / LANES, false);
}

struct strips {
    size_t count, vectors, last_vectors;
};

/* Of nearly equal width, since a narrow last strip would be bound by its loads. */
static inline struct strips strips_of(size_t panel_channels) {
    const size_t total = divide_up(panel_channels, LANES);
    const size_t count = total <= GEMM_MAX_VECTORS ? 1 : divide_up(total, GEMM_BEST_VECTORS);
    const size_t vectors = divide_up(total, count);
    return (struct strips){count, vectors, total - (count - 1) * vectors};
}

/* `weights` are in ONNX's order. */
#define convoy_pack_winograd SIMD_NAME(convoy_pack_winograd)
void convoy_pack_winograd(struct tile_axis axis, const struct conv_filter *filter,
                          const float *weights, float *packed);

#endif
