/* Sums and maxima of many values, for reductions, pools and softmax.
 *
 * Rounding errors build up in a long sum of floats. So a sum is cut into blocks of at most
 * SUM_BLOCK values for each lane, and the blocks' totals are added in double precision. */
#ifndef CONVOY_KERNELS_TENSOR_MERGE_H
#define CONVOY_KERNELS_TENSOR_MERGE_H

#include "core/size.h"
#include "kernels/simd/simd.h"

#include <math.h>
#include <stdbool.h>

enum {
    SUM_BLOCK = 256,
    STRIP_VECTORS = 4, /* independent sums, which hide the latency of an addition */
    STRIP_FLOATS = STRIP_VECTORS * LANES
};

ALWAYS_INLINE vec merge(vec a, vec b, bool maximum) {
    if (maximum) {
        return vec_max(a, b);
    }
    return a + b;
}

/* The value that changes no result. */
ALWAYS_INLINE float neutral_value(bool maximum) {
    return maximum ? -INFINITY : 0;
}

/* A grid of pixels to merge, channel by channel. The steps count floats. */
struct patch {
    size_t rows, row_step;
    size_t columns, column_step;
};

/* Pixels along one line. */
static inline struct patch line_patch(size_t count, size_t step) {
    return (struct patch){.rows = 1, .columns = count, .column_step = step};
}

/* Merges `vectors` vectors of channels, of which the last has `last_lanes` lanes in use. */
ALWAYS_INLINE void merge_vectors(const float *from, struct patch patch, float *to, size_t vectors,
                                 size_t last_lanes, bool maximum, float divisor) {
    vec merged[STRIP_VECTORS];
    UNROLLED
    for (size_t i = 0; i < STRIP_VECTORS; i++) {
        merged[i] = vec_broadcast(neutral_value(maximum));
    }
    for (size_t row = 0; row < patch.rows; row++) {
        for (size_t column = 0; column < patch.columns; column++) {
            const float *pixel = from + row * patch.row_step + column * patch.column_step;
            UNROLLED
            for (size_t i = 0; i < vectors; i++) {
                const size_t lanes = i + 1 < vectors ? LANES : last_lanes;
                merged[i] = merge(merged[i], vec_load_first(pixel + i * LANES, lanes), maximum);
            }
        }
    }
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        vec_store_first(to + i * LANES, merged[i] / (maximum ? 1 : divisor),
                        i + 1 < vectors ? LANES : last_lanes);
    }
}

/* merge_patch for a maximum, or a sum of at most SUM_BLOCK pixels. */
ALWAYS_INLINE void merge_block(const float *from, struct patch patch, float *to, size_t channels,
                               bool maximum, float divisor) {
    size_t i = 0;
    for (; i + STRIP_FLOATS <= channels; i += STRIP_FLOATS) {
        merge_vectors(from + i, patch, to + i, STRIP_VECTORS, LANES, maximum, divisor);
    }
    if (channels - i >= (size_t)2 * LANES) {
        merge_vectors(from + i, patch, to + i, 2, LANES, maximum, divisor);
        i += (size_t)2 * LANES;
    }
    if (channels - i >= LANES) {
        merge_vectors(from + i, patch, to + i, 1, LANES, maximum, divisor);
        i += LANES;
    }
    if (i < channels) {
        merge_vectors(from + i, patch, to + i, 1, channels - i, maximum, divisor);
    }
}

#define convoy_long_patch_sum SIMD_NAME(convoy_long_patch_sum)
void convoy_long_patch_sum(const float *from, struct patch patch, float *to, size_t channels,
                           float divisor);

/* For each channel, the maximum of the patch, or its sum over `divisor`. */
ALWAYS_INLINE void merge_patch(const float *from, struct patch patch, float *to, size_t channels,
                               bool maximum, float divisor) {
    if (maximum || patch.rows * patch.columns <= SUM_BLOCK) {
        merge_block(from, patch, to, channels, maximum, divisor);
    } else {
        convoy_long_patch_sum(from, patch, to, channels, divisor);
    }
}

/* For a dense array of `pixels` x `channels`: the same as merge_patch, but it fills the lanes even
 * when the channels are few. */
#define convoy_merge_pixels SIMD_NAME(convoy_merge_pixels)
void convoy_merge_pixels(const float *from, size_t pixels, float *to, size_t channels, bool maximum,
                         float divisor);

/* The maximum or the sum of adjacent floats. */
#define convoy_row_maximum SIMD_NAME(convoy_row_maximum)
float convoy_row_maximum(const float *row, size_t count);
#define convoy_row_sum SIMD_NAME(convoy_row_sum)
float convoy_row_sum(const float *row, size_t count);

#endif
