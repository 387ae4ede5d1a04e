/* Which taps a tile loads together, when it has too few output channels to fill its lanes. A span
 * is that many neighbouring inputs: two for a paired panel (see gemm.h), and a whole vector for dot
 * products (see dot.h).
 *
 * A filter's taps go in the order in which a dense NHWC window lies in memory. That falls into runs
 * of neighbours, and each run into spans. Where they don't divide it, the last span overlaps the
 * one before, and the taps that it repeats have weights of zero. */
#ifndef CONVOY_KERNELS_DIRECT_SPANS_H
#define CONVOY_KERNELS_DIRECT_SPANS_H

#include "kernels/gemm/panels.h"

static inline size_t run_length(const struct conv_filter *filter) {
    if (filter->groups > 1) {
        return filter->channels / filter->groups;
    }
    return filter->channels * (filter->dilation_x == 1 ? filter->width : 1);
}

static inline size_t span_count(const struct conv_filter *filter, size_t span) {
    return filter_depth(filter) / run_length(filter) * divide_up(run_length(filter), span);
}

/* Whether some span has the last channel of one pixel and the first of the next. */
static inline bool spans_cross_pixels(const struct conv_filter *filter, size_t span) {
    return run_length(filter) > filter->channels && filter->channels % span != 0;
}

static inline size_t first_tap_of_span(const struct conv_filter *filter, size_t span,
                                       size_t index) {
    const size_t length = run_length(filter), per_run = divide_up(length, span);
    return index / per_run * length + size_min(index % per_run * span, length - span);
}

/* Each group's panel has a row for each span, and that has `span` lanes for each channel. */
static inline void pack_spans(const struct panel_layout *panels, const struct conv_filter *filter,
                              size_t span, const float *weights, float *packed) {
    const size_t depth = filter_depth(filter), length = run_length(filter);
    const size_t inputs = filter->channels / filter->groups, positions = depth / inputs;
    const size_t channels = panels->group_channels;
    for (size_t tap = 0; tap < depth; tap++) {
        const size_t index = tap / length * divide_up(length, span) + tap % length / span;
        const size_t within = tap - first_tap_of_span(filter, span, index);
        const float *weight = weights + tap % inputs * positions + tap / inputs;
        for (size_t group = 0; group < filter->groups; group++) {
            float *row = packed + (group * span_count(filter, span) + index) * panels->group_slots;
            for (size_t channel = 0; channel < channels; channel++, weight += depth) {
                const size_t lane =
                    panels->paired ? paired_lane(channel, channels) : channel * span;
                row[lane + within] = *weight;
            }
        }
    }
}

#endif
