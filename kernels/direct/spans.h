/* Which taps share the two lanes of a paired panel (see gemm.h).
 *
 * A filter's taps go in the order in which a dense NHWC window lies in memory. That falls into runs
 * of neighbours, and each run into pairs. A run of odd length ends in a pair that repeats the tap
 * before its last, with a weight of zero. */
#ifndef CONVOY_KERNELS_DIRECT_PAIRS_H
#define CONVOY_KERNELS_DIRECT_PAIRS_H

#include "kernels/gemm/panels.h"

static inline size_t run_length(const struct conv_filter *filter) {
    if (filter->groups > 1) {
        return filter->channels / filter->groups;
    }
    return filter->channels * (filter->dilation_x == 1 ? filter->width : 1);
}

static inline size_t tap_pairs(const struct conv_filter *filter) {
    return filter_depth(filter) / run_length(filter) * divide_up(run_length(filter), 2);
}

/* Whether some pair has the last channel of one pixel and the first of the next. */
static inline bool pairs_span_pixels(const struct conv_filter *filter) {
    return run_length(filter) > filter->channels && filter->channels % 2 == 1;
}

/* The first of a pair's two taps. */
static inline size_t first_tap_of_pair(const struct conv_filter *filter, size_t pair) {
    const size_t length = run_length(filter), per_run = divide_up(length, 2);
    return pair / per_run * length + size_min(pair % per_run * 2, length - 2);
}

static inline void pack_pairs(const struct panel_layout *panels, const struct conv_filter *filter,
                              const float *weights, float *packed) {
    const size_t depth = filter_depth(filter), length = run_length(filter);
    const size_t inputs = filter->channels / filter->groups, positions = depth / inputs;
    for (size_t tap = 0; tap < depth; tap++) {
        const size_t pair = tap / length * divide_up(length, 2) + tap % length / 2;
        const size_t half = tap - first_tap_of_pair(filter, pair);
        const float *weight = weights + tap % inputs * positions + tap / inputs;
        for (size_t group = 0; group < filter->groups; group++) {
            float *row = packed + (group * tap_pairs(filter) + pair) * panels->group_slots;
            for (size_t channel = 0; channel < panels->group_channels; channel++, weight += depth) {
                row[paired_lane(channel, panels->group_channels) + half] = *weight;
            }
        }
    }
}

#endif
