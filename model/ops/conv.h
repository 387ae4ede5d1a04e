/* What float and 8-bit layers share: Conv, and Gemm and MatMul with constant weights. */
#ifndef CONVOY_MODEL_OPS_CONV_H
#define CONVOY_MODEL_OPS_CONV_H

#include "dispatch/conv.h"
#include "model/ops/op.h"

/* With margins, the shape is that of the node and a Pad before it together. */
convoy_status convoy_describe_conv(const struct node *node, struct margins pad,
                                   convoy_conv_shape *shape);

/* Kernels for a network's first layer read NCHW as it is. */
convoy_status convoy_conv_input_view(struct planner *planner, struct value *input,
                                     struct view *view, convoy_layout *layout);

/* Gives the result its view, and lays out the residual, which may be null, like that. */
convoy_status convoy_conv_result_views(struct planner *planner, struct value *result,
                                       struct value *residual, struct view *residual_view);

/* A product as a convolution. Each row is a row of the image, one pixel wide, so that chains of
 * layers can run in bands. */
static inline convoy_conv_shape pointwise_rows(size_t rows, size_t depth, size_t columns) {
    return (convoy_conv_shape){.batch = 1,
                               .channels = depth,
                               .height = rows,
                               .width = 1,
                               .out_channels = columns,
                               .filter_height = 1,
                               .filter_width = 1,
                               .groups = 1};
}

/* The rows of a product's left matrix, one after another. Unless other models share the weights, a
 * row may be in any order: `positions` says where each depth lies within it. */
convoy_status convoy_rows_view(struct planner *planner, struct value *matrix, size_t depth,
                               struct view *view, const size_t **positions);

#endif
