/* Turning what a caller asks for into something that kernels can trust. */
#ifndef CONVOY_DISPATCH_PROBLEM_H
#define CONVOY_DISPATCH_PROBLEM_H

#include "kernels/kernel.h"

/* All that one convolution must do. */
struct conv_request {
    struct conv_problem problem; /* `threads` is the most that it may use */
    convoy_layout output_layout;
    struct team team;  /* zero means OpenMP's */
    bool all_threads;  /* uses them however small the work is: for checking kernels */
    bool rising_table; /* an 8-bit layer's table never falls, so a pool may go before it */
};

/* Validates the shape and the options' layouts and fusion. The request is for one thread. */
convoy_status convoy_make_request(const convoy_conv_shape *shape,
                                  const convoy_conv_options *options, struct conv_request *request);

/* Makes the input and the output slices of NHWC images whose pixels are this many elements apart. A
 * residual is laid out like the output. CONVOY_INVALID if a stride is too small or too large. */
convoy_status convoy_set_strides(struct conv_request *request, size_t input_stride,
                                 size_t output_stride);

/* The request for `rows` rows of one NHWC image's output, from `first_row` on. Its input starts at
 * the row `*first_input_row` of the whole one's. Rows count after the pool. Returns false if the
 * band sees nothing but padding, and so has no input. */
bool convoy_request_band(const struct conv_request *whole, size_t first_row, size_t rows,
                         struct conv_request *band, size_t *first_input_row);

/* The counts below are of dense images, whatever the strides. */

static inline size_t input_image_floats(const convoy_conv_shape *shape) {
    return shape->height * shape->width * shape->channels;
}

static inline size_t output_image_floats(const struct conv_problem *problem) {
    return problem->shape.out_channels * pooled_height(problem) * pooled_width(problem);
}

static inline size_t batch_input_floats(const struct conv_problem *problem) {
    return problem->shape.batch * input_image_floats(&problem->shape);
}

static inline size_t batch_output_floats(const struct conv_problem *problem) {
    return problem->shape.batch * output_image_floats(problem);
}

static inline size_t scale_floats(const struct conv_problem *problem) {
    return prologue_floats(problem->prologue, problem->shape.batch, problem->shape.channels);
}

static inline size_t weight_floats(const convoy_conv_shape *shape) {
    return shape->out_channels * conv_depth(shape);
}

enum {
    FUSION_TEXT_BYTES = 112
};

/* Names all but the shape and the strides: "nchw-in+clamp+pool2x2", or "plain". Any element type
 * but float32 comes first. Returns `text`. */
char *convoy_fusion_text(const struct conv_request *request, char text[FUSION_TEXT_BYTES]);

#endif
