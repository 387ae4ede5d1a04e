/* What the two depthwise kernels share. Both have channels in the lanes, and take square filters
 * at strides 1 and 2. They differ in the order that they walk memory, which decides the speed when
 * there is so little arithmetic per input.
 *
 * For each vector of channels they pack the bias, then the taps. If the channels are no multiple of
 * the lanes, the last vector overlaps the one before, so that it is still a whole one. */
#ifndef CONVOY_KERNELS_DIRECT_DEPTHWISE_H
#define CONVOY_KERNELS_DIRECT_DEPTHWISE_H

#include "kernels/define.h"
#include "kernels/padding.h"

/* Otherwise two or more vectors of channels share each cache line. */
#define FILLS_A_LINE (sizeof(vec) == CACHE_LINE)

/* Where the vector that holds `channel`, a multiple of LANES, really starts. */
static inline size_t vector_start(size_t channel, size_t channels) {
    return channels < LANES ? 0 : size_min(channel, channels - LANES);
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
    float *to = packed;
    for (size_t first = 0; first < filter->channels; first += LANES, to += (1 + taps) * LANES) {
        for (size_t lane = 0; lane < size_min(LANES, filter->channels); lane++) {
            const size_t channel = vector_start(first, filter->channels) + lane;
            to[lane] = bias ? ((const float *)bias)[channel] : 0;
            for (size_t tap = 0; tap < taps; tap++) {
                to[(1 + tap) * LANES + lane] = ((const float *)weights)[channel * taps + tap];
            }
        }
    }
}

static inline const char *refuses_as_depthwise(const convoy_conv_shape *shape) {
    if (!is_depthwise(shape)) {
        return "each group must have one input and one output channel";
    }
    if (shape->filter_height != shape->filter_width) {
        return "the filter must be square";
    }
    return shape->stride_y != shape->stride_x || shape->stride_x > 2
               ? "the stride must be 1x1 or 2x2"
               : NULL;
}

static inline bool is_dilated(const convoy_conv_shape *shape) {
    return shape->dilation_y > 1 || shape->dilation_x > 1;
}

/* The time to bring in the input of one output vector, at two cycles for each cache line. */
static inline double fetch_cycles(const convoy_conv_shape *shape) {
    return 2.0 * (double)(shape->stride_y * shape->stride_x * sizeof(vec)) / CACHE_LINE;
}

enum {
    CACHE_SETS = 64 /* in the first level of any recent x86 */
};

/* How many cache sets one vector of channels falls in, along a row of the input. */
static inline size_t sets_used(const struct conv_problem *problem) {
    const size_t step = problem->shape.dilation_x * problem->input_stride * sizeof(float);
    const size_t power_of_two = step & -step;
    return CACHE_SETS / size_min(divide_up(power_of_two, CACHE_LINE), CACHE_SETS);
}

#endif
