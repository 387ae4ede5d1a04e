/* What a convolution kernel is asked to do. */
#ifndef CONVOY_KERNELS_PROBLEM_H
#define CONVOY_KERNELS_PROBLEM_H

#include "convoy/conv.h"
#include "kernels/element.h"
#include "kernels/epilogue/epilogue.h"
#include "kernels/int8/requantization.h"
#include "kernels/prologue/prologue.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The dispatcher refuses a padded input image, an output image or a set of weights that spans more
 * elements than this. So offsets within one fit 32 bits, and kernels' sizes cannot overflow. */
#define MAX_IMAGE_FLOATS ((size_t)INT32_MAX)

/* The part of a convolution's shape that stays the same for every image. */
struct conv_filter {
    size_t channels, out_channels, groups;
    size_t height, width;
    size_t stride_y, stride_x, dilation_y, dilation_x;
};

static inline struct conv_filter filter_of(const convoy_conv_shape *shape) {
    return (struct conv_filter){
        .channels = shape->channels,
        .out_channels = shape->out_channels,
        .groups = shape->groups,
        .height = shape->filter_height,
        .width = shape->filter_width,
        .stride_y = shape->stride_y,
        .stride_x = shape->stride_x,
        .dilation_y = shape->dilation_y,
        .dilation_x = shape->dilation_x,
    };
}

/* The multiply-adds behind one output value. */
static inline size_t filter_depth(const struct conv_filter *filter) {
    return filter->channels / filter->groups * filter->height * filter->width;
}

static inline size_t conv_depth(const convoy_conv_shape *shape) {
    const struct conv_filter filter = filter_of(shape);
    return filter_depth(&filter);
}

/* The data caches that one core can use, in bytes. Blocking and cost estimates follow them. */
struct caches {
    size_t first_level, second_level, last_level;
};

/* What else cost estimates need to know about the CPU. */
struct core {
    bool separate_adders; /* vector additions run beside two multiply-adds a cycle, as on AMD's Zen
                           */
};

/* A validated convolution: max_pool(epilogue(convolution(prologue(input)) + bias)). */
struct conv_problem {
    convoy_conv_shape shape;      /* no zero strides, dilations or groups */
    size_t out_height, out_width; /* before the pool */
    enum element_type type;       /* of the input, the residual and most outputs */
    convoy_layout input_layout;
    /* Elements from one pixel to the next. More than the channels means that the image is a slice
     * of one with more channels. An NCHW image is always dense. */
    size_t input_stride, output_stride;
    struct prologue prologue;
    struct epilogue epilogue;       /* a residual never comes together with a pool */
    size_t pool_height, pool_width; /* 1 and 1 without a pool; at most the output's size */
    size_t threads;                 /* that will share the tasks */
    bool cold_output; /* the output and the residual are probably not in the second-level cache */
    bool unrelated_pixels; /* they are a matrix's rows, which may be the samples of a batch */
    struct caches caches;
    struct core core;
    struct quantized_form quantized; /* all false unless the type is ELEMENT_INT8 */
};

static inline size_t output_element_bytes(const struct conv_problem *problem) {
    return element_bytes(problem->quantized.gives_sums ? ELEMENT_INT32 : problem->type);
}

static inline bool has_pool(const struct conv_problem *problem) {
    return problem->pool_height * problem->pool_width > 1;
}

static inline bool has_padding(const convoy_conv_shape *shape) {
    return shape->pad_top + shape->pad_bottom + shape->pad_left + shape->pad_right > 0;
}

static inline bool is_depthwise(const convoy_conv_shape *shape) {
    return shape->groups == shape->channels && shape->out_channels == shape->channels;
}

/* Whether data of this size stays in the second-level cache beside a layer's input and output. */
static inline bool stays_near(const struct conv_problem *problem, size_t bytes) {
    return bytes <= problem->caches.second_level / 2;
}

static inline size_t pooled_height(const struct conv_problem *problem) {
    return problem->out_height / problem->pool_height;
}

static inline size_t pooled_width(const struct conv_problem *problem) {
    return problem->out_width / problem->pool_width;
}

/* Elements from one image of a batch to the next. */
static inline size_t input_image_step(const struct conv_problem *problem) {
    return problem->shape.height * problem->shape.width * problem->input_stride;
}

static inline size_t output_image_step(const struct conv_problem *problem) {
    return pooled_height(problem) * pooled_width(problem) * problem->output_stride;
}

/* 2 x the direct algorithm's multiply-adds, whatever a kernel really does. */
static inline uint64_t nominal_flops(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    return (uint64_t)2 * shape->batch * problem->out_height * problem->out_width *
           shape->out_channels * conv_depth(shape);
}

#endif
