/* Which positions of a padded image are inside it, and which are padding. */
#ifndef CONVOY_KERNELS_PADDING_H
#define CONVOY_KERNELS_PADDING_H

#include "core/size.h"
#include "kernels/problem.h"

/* A stretch along one axis: some padding, some of the image, and padding for the rest. */
struct overlap {
    size_t before, inside;
    size_t source; /* where in the image the inside part starts */
};

/* For `length` positions from `start`, which counts from the padding's outer edge. */
static inline struct overlap overlap_of(size_t start, size_t length, size_t pad, size_t extent) {
    const size_t first = size_max(start, pad);
    const size_t end = size_min(start + length, pad + extent);
    if (first >= end) {
        return (struct overlap){.before = length};
    }
    return (struct overlap){.before = first - start, .inside = end - first, .source = first - pad};
}

/* The input positions that `outputs` consecutive outputs read along one axis. */
static inline size_t input_span(size_t outputs, size_t stride, size_t taps, size_t dilation) {
    return (outputs - 1) * stride + (taps - 1) * dilation + 1;
}

/* How many of `count` positions, `stride` apart from `first`, lie before `limit`. */
static inline size_t positions_before(size_t limit, size_t first, size_t count, size_t stride) {
    return first < limit ? size_min(count, divide_up(limit - first, stride)) : 0;
}

/* Taps that fall inside the image along one axis, summed over the first `outputs` positions. */
static inline uint64_t taps_inside(size_t outputs, size_t stride, size_t taps, size_t dilation,
                                   size_t pad, size_t extent) {
    uint64_t inside = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        inside += positions_before(pad + extent, tap * dilation, outputs, stride) -
                  positions_before(pad, tap * dilation, outputs, stride);
    }
    return inside;
}

/* The arithmetic of a kernel that skips the padding, and the outputs that a pool drops. */
static inline uint64_t operations_inside(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    return 2 * shape->batch * shape->out_channels * (shape->channels / shape->groups) *
           taps_inside(pooled_height(problem) * problem->pool_height, shape->stride_y,
                       shape->filter_height, shape->dilation_y, shape->pad_top, shape->height) *
           taps_inside(pooled_width(problem) * problem->pool_width, shape->stride_x,
                       shape->filter_width, shape->dilation_x, shape->pad_left, shape->width);
}

/* A bit for each of `count` positions along one axis that lies inside the image. Above or left of
 * it, `first` has wrapped around. */
static inline unsigned positions_inside(size_t first, size_t count, size_t dilation,
                                        size_t extent) {
    if (first < extent && first + (count - 1) * dilation < extent) {
        return (1U << count) - 1;
    }
    unsigned inside = 0;
    for (size_t i = 0; i < count; i++) {
        inside |= (unsigned)(first + i * dilation < extent) << i;
    }
    return inside;
}

#endif
