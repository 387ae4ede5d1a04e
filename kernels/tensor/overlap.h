/* What the two kernels for transposed convolutions share. */
#ifndef CONVOY_KERNELS_TENSOR_OVERLAP_H
#define CONVOY_KERNELS_TENSOR_OVERLAP_H

#include "core/size.h"
#include "kernels/epilogue/store.h"
#include "kernels/tensor/tensor.h"

/* Partial vectors are avoided: a load would have to wait for the overlapping store before it. */
ALWAYS_INLINE void add_floats(float *restrict to, const float *restrict from,
                              const float *restrict weights, size_t count, bool weighted) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec value = vec_load(from + i);
        if (weighted) {
            value *= vec_load(weights + i);
        }
        vec_store(to + i, vec_load(to + i) + value);
    }
    for (; i + 4 <= count; i += 4) {
        UNROLLED
        for (size_t k = 0; k < 4; k++) {
            to[i + k] += weighted ? from[i + k] * weights[i + k] : from[i + k];
        }
    }
    UNROLLED
    for (size_t k = 0; k < 3; k++) {
        if (i + k < count) {
            to[i + k] += weighted ? from[i + k] * weights[i + k] : from[i + k];
        }
    }
}

/* The input pixels along one axis whose tap lands on some of the output, and where the first does.
 */
struct landing {
    size_t first, count;
    size_t first_output; /* counted from `start` */
};

static inline struct landing landing_of(const struct window *window, size_t tap, size_t start,
                                        size_t outputs) {
    const size_t offset = tap * window->dilation, low = start + window->pad_before;
    const size_t first = divide_up(size_max(low, offset) - offset, window->stride);
    const size_t end =
        size_min(divide_up(size_max(low + outputs, offset) - offset, window->stride), window->size);
    return (struct landing){first, size_max(end, first) - first,
                            first * window->stride + offset - low};
}

/* Each copy doubles the part that is filled. */
static inline void repeat_bias(const float *bias, size_t channels, float *to, size_t floats) {
    if (channels == 1 && *bias == 0) { /* the C library can clear memory without reading it first */
        memset(to, 0, floats * sizeof(float));
        return;
    }
    memcpy(to, bias, channels * sizeof(float));
    for (size_t done = channels; done < floats; done *= 2) {
        memcpy(to + done, to, size_min(done, floats - done) * sizeof(float));
    }
}

static inline void clamp_band(float *band, size_t floats, struct clamp clamp) {
    if (!has_clamp(clamp)) {
        return;
    }
    struct store store = plain_store(band, 0);
    store.clamp = clamp;
    for (size_t i = 0; i < floats; i += LANES) {
        store_sum(&store, i, floats - i, true, vec_load_up_to(band + i, floats - i));
    }
}

#endif
