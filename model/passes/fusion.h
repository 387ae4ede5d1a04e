/* What a node takes over from its neighbours. In the order in which they apply:
 *
 *     max_pool(activation(clamp(scale * node(pad(prologue(input))) + shift + residual))) */
#ifndef CONVOY_MODEL_PASSES_FUSION_H
#define CONVOY_MODEL_PASSES_FUSION_H

#include "kernels/epilogue/activation.h"
#include "kernels/prologue/prologue.h"
#include "model/graph/graph.h"

#include <math.h>

enum fusion_kind {
    FUSE_PAD = 1 << 0,
    FUSE_CHANNELS = 1 << 1, /* a scale and a shift for each position along axis 1 */
    FUSE_COLUMNS = 1 << 2,  /* the same along the last axis of a row-major result */
    FUSE_RESIDUAL = 1 << 3,
    FUSE_CLAMP = 1 << 4,
    FUSE_ACTIVATION = 1 << 5,
    FUSE_POOL = 1 << 6,
    FUSE_SLOPES = 1 << 7 /* the activation may have a slope for each channel */
};

/* Zeros around an image. */
struct margins {
    size_t top, left, bottom, right;
};

struct fusion {
    struct value *input, *result; /* stand in for the node's first input and its output */
    struct prologue prologue;
    struct value *gate;  /* the numbers of a PROLOGUE_GATE */
    float *input_scales; /* those of a PROLOGUE_NORMALIZE */
    struct margins pad;
    float *scale, *shift; /* each may be null */
    struct value *residual;
    struct order residual_order; /* what fused_order was where the residual joined */
    /* If it looked through Transposes and Reshapes: the order of the result's axes in memory. */
    bool rearranged;
    struct order order;
    struct clamp clamp;
    struct activation activation;
    float *slopes;       /* for each channel, if the activation has them */
    size_t packed_steps; /* how many of the absorbed nodes went into scale, shift and slopes */
    size_t pool_height, pool_width; /* zero without a pool */
    const char *operators;          /* "Conv+Add+Relu" */
};

/* The node's fusion, or one that changes nothing. */
static inline struct fusion fusion_of(const struct node *node) {
    return node->fusion ? *node->fusion
                        : (struct fusion){.input = node->inputs[0],
                                          .result = node->outputs[0],
                                          .clamp = NO_CLAMP};
}

/* The part of a fusion that a convolution's options carry. */
static inline convoy_conv_options fused_options(const struct fusion *fusion) {
    return (convoy_conv_options){
        .clamp = has_clamp(fusion->clamp),
        .clamp_min = fusion->clamp.min,
        .clamp_max = fusion->clamp.max,
        .pool_height = fusion->pool_height,
        .pool_width = fusion->pool_width,
        .activation = fusion->activation.kind,
        .activation_alpha = fusion->activation.alpha,
        .activation_beta = fusion->activation.beta,
        .activation_slopes = fusion->slopes,
    };
}

/* For a node with FUSE_COLUMNS: the order in which its result is dense. */
static inline struct order fused_order(const struct fusion *fusion) {
    return fusion->rearranged ? fusion->order : convoy_row_major();
}

/* Gives the result of such a node its view. Nothing else sees into `out`, the node's own output. */
void convoy_set_fused_view(const struct fusion *fusion, const struct view *out);

/* One channel's bias, with the scale and the shift folded in. */
static inline float fused_bias(const struct fusion *fusion, size_t channel, float bias) {
    return bias * (fusion->scale ? fusion->scale[channel] : 1) +
           (fusion->shift ? fusion->shift[channel] : 0);
}

/* The operators' own answers to whether a node is one of the steps above. */

struct affine {
    float scale, shift;
};

/* Whether the node only scales and shifts `input`, by constants that vary along `axis` at most. */
bool convoy_is_affine(const struct node *node, const struct value *input, size_t axis);
struct affine convoy_affine_at(const struct node *node, const struct value *input, size_t channel);

/* Whether the node is a PRelu of `input`, with constant slopes that vary by channel at most. */
bool convoy_has_channel_slopes(const struct node *node, const struct value *input);

/* Whether it is a function of one value that never falls, and is not a clamp. */
bool convoy_is_rising(const struct node *node);

/* Whether it is a Conv that treats each pixel alone: one group, a 1x1 filter and no padding. */
bool convoy_is_pointwise(const struct node *node);

/* Whether it is a Transpose, Reshape or the like whose result is another view of all of `view`,
 * which then becomes that. */
bool convoy_as_view(const struct node *node, struct view *view);

bool convoy_as_clamp(const struct node *node, struct clamp *clamp);
bool convoy_as_activation(const struct node *node, struct activation *activation);
bool convoy_as_tiling_pool(const struct node *node, size_t *height, size_t *width);
/* `fill` has the bits of the element that the Pad must put around the image. */
bool convoy_as_margins(const struct node *node, int64_t fill, struct margins *margins);

#endif
