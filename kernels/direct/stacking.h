/* How the direct kernels, for floats and for bytes, see an image as rows to cut into bands. */
#ifndef CONVOY_KERNELS_DIRECT_STACKING_H
#define CONVOY_KERNELS_DIRECT_STACKING_H

#include "kernels/padding.h"

/* When rows are independent, a batch is one tall image, and tiles can span its small images. When
 * pixels are too, it is one column of them, and a band can have any number. */
static inline void stack_rows(struct conv_problem *problem) {
    convoy_conv_shape *shape = &problem->shape;
    const size_t height = shape->batch * shape->height;
    const size_t widest =
        size_max(shape->width * problem->input_stride, problem->out_width * problem->output_stride);
    if (shape->filter_height > 1 || shape->stride_y > 1 || has_pool(problem) ||
        has_padding(shape) || problem->input_layout == CONVOY_NCHW) {
        return;
    }
    if (problem->prologue.kind != PROLOGUE_GATE && size_mul(height, widest) <= MAX_IMAGE_FLOATS) {
        problem->out_height = shape->height = height;
        shape->batch = 1;
    }
    if (shape->filter_width == 1 && shape->stride_x == 1) {
        problem->out_height = shape->height *= shape->width;
        problem->out_width = shape->width = 1;
    }
}

/* After stack_rows. */
static inline bool is_pointwise(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    return shape->width * shape->filter_height * shape->stride_y == 1 && !has_padding(shape) &&
           problem->input_layout == CONVOY_NHWC;
}

static inline size_t band_input_rows(const struct conv_problem *problem, size_t rows) {
    const convoy_conv_shape *shape = &problem->shape;
    return input_span(rows * problem->pool_height, shape->stride_y, shape->filter_height,
                      shape->dilation_y);
}

#endif
