/* What the normalisations share with each other, and with the pass that finds them spelled out. */
#ifndef CONVOY_MODEL_OPS_NORM_H
#define CONVOY_MODEL_OPS_NORM_H

#include "kernels/tensor/norms.h"
#include "model/ops/op.h"

static inline float norm_epsilon(const struct node *node) {
    return convoy_float_attribute(node, "epsilon", 1e-5F);
}

/* A constant of `count` scales and then `count` shifts: the node's operands 1 and 2, followed by
 * what it absorbed. Each of their elements serves an equal share of neighbours. What it absorbed
 * has `channels` elements, which repeat. */
convoy_status convoy_norm_table(struct planner *planner, const struct node *node, size_t count,
                                size_t channels, struct view *table);

/* Normalises the rows of `input` into the node's result, or one of its further outputs. */
convoy_status convoy_emit_row_norm(struct planner *planner, const struct row_norm_params *params,
                                   const struct view *input, const struct view *table,
                                   const struct view *out);

/* Replaces `node` with `norm` over the axes of `x` that are `chosen`. Transposes, which cost
 * nothing, make those the last. `norm` is an operator that takes `axis` and `attribute`. */
convoy_status convoy_replace_with_norm(struct graph *graph, struct node *node, const char *norm,
                                       ConvoyOnnx__Attribute attribute, struct value *x,
                                       const bool *chosen);

#endif
