/* What the two depthwise kernels share. Both have channels in the lanes, and take square filters
 * at strides 1 and 2. They differ in the order that they walk memory, which decides the speed when
 * there is so little arithmetic per input. */
#ifndef CONVOY_KERNELS_DIRECT_DEPTHWISE_H
#define CONVOY_KERNELS_DIRECT_DEPTHWISE_H

#include "kernels/define.h"
#include "kernels/padding.h"

/* Their plan is the problem itself. For each vector of channels they pack the bias, then the taps.
 */

/* A few output rows of one image. Positions wrap around above or left of it. */
struct strip {
    const float *image;
    struct store store; /* at its first pixel */
    size_t top, left;   /* of the first window */
    size_t channels, input_stride, width, out_width;
    size_t rows_inside; /* a bit for each input row that is not padding */
    size_t rows;        /* of output */
};

static inline size_t strip_count(const struct conv_problem *problem, size_t rows) {
    return problem->shape.batch * divide_up(problem->out_height, rows);
}

static inline struct strip strip_at(const struct conv_problem *problem,
                                    const struct operands *operands, size_t rows, size_t index) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t per_image = divide_up(problem->out_height, rows);
    const size_t image = index / per_image;
    const size_t row = index % per_image * rows;
    const size_t top = row * shape->stride_y - shape->pad_top;
    const size_t input_rows = input_span(rows, shape->stride_y, shape->filter_height, 1);
    const size_t pixel = (image * problem->out_height + row) * problem->out_width;
    return (struct strip){
        .image = input_image(problem, operands, image),
        .store = store_at(problem_store(problem, operands), pixel, 0),
        .top = top,
        .left = -shape->pad_left,
        .channels = shape->channels,
        .input_stride = problem->input_stride,
        .width = shape->width,
        .out_width = problem->out_width,
        .rows_inside = positions_inside(top, input_rows, 1, shape->height),
        .rows = size_min(rows, problem->out_height - row),
    };
}

static inline void activate_strip(const struct strip *strip) {
    activate_stored(&strip->store, 0,
                    pixel_run(&strip->store, strip->rows * strip->out_width, strip->channels));
}

static inline size_t packed_bytes(const struct conv_kernel *self,
                                  const struct conv_filter *filter) {
    (void)self;
    return divide_up(filter->channels, LANES) * (1 + filter_depth(filter)) * sizeof(vec);
}

static inline void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                        const void *weights, const void *bias, void *packed) {
    (void)self;
    const size_t taps = filter_depth(filter);
    const float *weight = weights;
    for (size_t channel = 0; channel < filter->channels; channel++) {
        float *lane = (float *)packed + channel / LANES * (1 + taps) * LANES + channel % LANES;
        lane[0] = bias ? ((const float *)bias)[channel] : 0;
        for (size_t tap = 0; tap < taps; tap++) {
            lane[(1 + tap) * LANES] = *weight++;
        }
    }
}

static inline void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                              const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

static inline const char *refuses_as_depthwise(const convoy_conv_shape *shape) {
    if (shape->groups != shape->channels || shape->out_channels != shape->channels) {
        return "each group must have one input and one output channel";
    }
    if (shape->filter_height != shape->filter_width) {
        return "the filter must be square";
    }
    if (shape->stride_y != shape->stride_x || shape->stride_x > 2) {
        return "the stride must be 1x1 or 2x2";
    }
    return shape->dilation_y > 1 || shape->dilation_x > 1 ? "the dilation must be 1" : NULL;
}

static inline unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

#endif
