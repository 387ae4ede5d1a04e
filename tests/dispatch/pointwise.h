/* The parts of a plain 1x1 kernel, for the plugins that get the rest wrong. */
#ifndef CONVOY_TESTS_DISPATCH_POINTWISE_H
#define CONVOY_TESTS_DISPATCH_POINTWISE_H

#include "convoy/kernel.h"

#include <string.h>

static inline const char *refuses(const convoy_kernel_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const bool pointwise = shape->filter_height * shape->filter_width * shape->groups == 1 &&
                           shape->stride_y * shape->stride_x == 1 &&
                           problem->out_height == shape->height &&
                           problem->out_width == shape->width;
    return pointwise ? NULL : "it is not pointwise";
}

static inline size_t packed_bytes(const convoy_kernel_problem *problem) {
    return problem->shape.out_channels * (1 + problem->shape.channels) * sizeof(float);
}

static inline size_t scratch_bytes(const convoy_kernel_problem *problem) {
    (void)problem;
    return sizeof(float);
}

static inline void pack(const convoy_kernel_problem *problem, const float *weights,
                        const float *bias, void *packed) {
    const size_t bias_bytes = problem->shape.out_channels * sizeof(float);
    memcpy(packed, bias, bias_bytes);
    memcpy((char *)packed + bias_bytes, weights, packed_bytes(problem) - bias_bytes);
}

static inline float one_output(const convoy_conv_shape *shape, const float *packed,
                               const float *input, size_t pixel, size_t out) {
    const float *weights = packed + shape->out_channels + out * shape->channels;
    float sum = packed[out];
    for (size_t in = 0; in < shape->channels; in++) {
        sum += weights[in] * input[pixel * shape->channels + in];
    }
    return sum;
}

#endif
