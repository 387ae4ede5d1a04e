/* What the pooling kernels share. */
#ifndef CONVOY_KERNELS_TENSOR_WINDOW_H
#define CONVOY_KERNELS_TENSOR_WINDOW_H

#include "core/size.h"
#include "kernels/tensor/tensor.h"

/* The part of one window that lies inside the image, along one axis. */
struct span {
    size_t first, taps;
    size_t counted; /* by an average */
};

/* How many of the taps from `start` lie before `end`. Both count from the start of the padding. */
static inline size_t taps_before(const struct window *window, size_t start, size_t end) {
    if (start >= end) {
        return 0;
    }
    return start + (window->taps - 1) * window->dilation < end
               ? window->taps
               : divide_up(end - start, window->dilation);
}

static inline struct span span_at(const struct window *window, size_t out, bool count_padding) {
    const size_t start = out * window->stride;
    const size_t end = window->pad_before + window->size;
    const size_t skipped = taps_before(window, start, window->pad_before);
    const size_t taps = taps_before(window, start, end) - skipped;
    return (struct span){
        .first = taps ? start + skipped * window->dilation - window->pad_before : 0,
        .taps = taps,
        .counted = count_padding ? taps_before(window, start, end + window->pad_after) : taps,
    };
}

/* Either kind of kernel must fetch the whole input, besides its own work. */
static inline double pool_fetch_cycles(const struct pool_params *p) {
    return (double)(p->batch * p->y.size * p->x.size * p->channels) * MOVE_CYCLES / 2;
}

#endif
