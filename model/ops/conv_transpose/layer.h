/* One ConvTranspose node, and the methods that can compute it. */
#ifndef CONVOY_MODEL_OPS_CONV_TRANSPOSE_LAYER_H
#define CONVOY_MODEL_OPS_CONV_TRANSPOSE_LAYER_H

#include "model/ops/window.h"

struct layer {
    const struct node *node;
    struct fusion fusion;
    struct window y, x; /* `pad_before` is how many pixels are cut from the start of the result */
    const struct planner *planner;
    size_t batch, groups;
    size_t in_group, out_group; /* channels in one group */
};

struct method {
    /* A rough cost, which includes converting the input and the result between layouts. */
    double (*cycles)(const struct layer *layer);
    convoy_status (*lower)(struct planner *planner, const struct layer *layer);
};

extern const struct method convoy_by_phases, convoy_by_scattering_pixels,
    convoy_by_scattering_planes;

/* What the methods share. */

static inline bool layer_is_depthwise(const struct layer *layer) {
    return layer->in_group == 1 && layer->out_group == 1;
}

static inline float bias_of(const struct layer *layer, size_t channel) {
    const float *bias = operand(layer->node, 2) ? layer->node->inputs[2]->data : NULL;
    return fused_bias(&layer->fusion, channel, bias ? bias[channel] : 0);
}

/* Which of the node's weights is meant. `in` and `out` count within the group. */
struct weight {
    size_t group, in, out, row, column;
};

typedef size_t place_fn(const struct layer *layer, const struct weight *weight);

/* Writes each weight, times the fused scale, to the index that `place` gives. */
void convoy_arrange_weights(const struct layer *layer, place_fn *place, float *to);

/* A 1x1 convolution of the layer's input, with `copies` of each output channel. */
convoy_conv_shape convoy_widened_shape(const struct layer *layer, size_t copies);

/* Convolves the input into `out`, whose channels go in the order [group][copy][channel]. The bias
 * and the clamp are applied only if the convolution `finishes` the result. */
convoy_status convoy_convolve_copies(struct planner *planner, const struct layer *layer,
                                     const convoy_conv_shape *shape, place_fn *place, bool finishes,
                                     const struct view *out);

/* The rough cost of convoy_convolve_copies, for this many output pixels and filter taps. */
double convoy_copies_cycles(const struct layer *layer, double pixels, double taps, double copies);

/* The rough cost of converting the input and the result, for a method that works in NCHW or NHWC.
 */
double convoy_layout_cycles(const struct layer *layer, bool planar);

#endif
