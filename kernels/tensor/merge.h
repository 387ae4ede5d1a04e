/* Sums, extremes and products of many values, for reductions, pools and softmax.
 *
 * Rounding errors build up in a long sum of floats. So a sum is cut into blocks of at most
 * SUM_BLOCK values for each lane, and the blocks' totals are added in double precision. */
#ifndef CONVOY_KERNELS_TENSOR_MERGE_H
#define CONVOY_KERNELS_TENSOR_MERGE_H

#include "core/size.h"
#include "kernels/simd/simd.h"
#include "kernels/tensor/tensor.h"

#include <math.h>
#include <stdbool.h>

enum {
    SUM_BLOCK = 256,
    STRIP_VECTORS = 4, /* independent sums, which hide the latency of an addition */
    STRIP_FLOATS = STRIP_VECTORS * LANES
};

ALWAYS_INLINE bool is_sum(enum merge_op op) {
    return op == MERGE_SUM || op == MERGE_SQUARES;
}

/* What merges the partial results of `op`. */
ALWAYS_INLINE enum merge_op partial_op(enum merge_op op) {
    return is_sum(op) ? MERGE_SUM : op;
}

/* Takes more values into a partial result. */
ALWAYS_INLINE vec merge(vec partial, vec values, enum merge_op op) {
    switch (op) {
    case MERGE_MAX:
        return vec_max(partial, values);
    case MERGE_MIN:
        return vec_min(partial, values);
    case MERGE_PRODUCT:
        return partial * values;
    case MERGE_SQUARES:
        return vec_fma(values, values, partial);
    default:
        return partial + values;
    }
}

/* The value that changes no result. */
ALWAYS_INLINE float neutral_value(enum merge_op op) {
    if (op == MERGE_MAX || op == MERGE_MIN) {
        return op == MERGE_MAX ? -INFINITY : INFINITY;
    }
    return op == MERGE_PRODUCT ? 1 : 0;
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
                                 size_t last_lanes, enum merge_op op, float divisor) {
    vec merged[STRIP_VECTORS];
    UNROLLED
    for (size_t i = 0; i < STRIP_VECTORS; i++) {
        merged[i] = vec_broadcast(neutral_value(op));
    }
    for (size_t row = 0; row < patch.rows; row++) {
        for (size_t column = 0; column < patch.columns; column++) {
            const float *pixel = from + row * patch.row_step + column * patch.column_step;
            UNROLLED
            for (size_t i = 0; i < vectors; i++) {
                const size_t lanes = i + 1 < vectors ? LANES : last_lanes;
                merged[i] = merge(merged[i], vec_load_first(pixel + i * LANES, lanes), op);
            }
        }
    }
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        vec_store_first(to + i * LANES, merged[i] / (op == MERGE_SUM ? divisor : 1),
                        i + 1 < vectors ? LANES : last_lanes);
    }
}

/* merge_patch for anything but a sum of more than SUM_BLOCK pixels. */
ALWAYS_INLINE void merge_block(const float *from, struct patch patch, float *to, size_t channels,
                               enum merge_op op, float divisor) {
    size_t i = 0;
    for (; i + STRIP_FLOATS <= channels; i += STRIP_FLOATS) {
        merge_vectors(from + i, patch, to + i, STRIP_VECTORS, LANES, op, divisor);
    }
    if (channels - i >= (size_t)2 * LANES) {
        merge_vectors(from + i, patch, to + i, 2, LANES, op, divisor);
        i += (size_t)2 * LANES;
    }
    if (channels - i >= LANES) {
        merge_vectors(from + i, patch, to + i, 1, LANES, op, divisor);
        i += LANES;
    }
    if (i < channels) {
        merge_vectors(from + i, patch, to + i, 1, channels - i, op, divisor);
    }
}

/* merge_patch, not inlined. */
#define convoy_merge_patch SIMD_NAME(convoy_merge_patch)
void convoy_merge_patch(const float *from, struct patch patch, float *to, size_t channels,
                        enum merge_op op, float divisor);

/* Merges the patch for each channel. Only a MERGE_SUM is divided by `divisor`. */
ALWAYS_INLINE void merge_patch(const float *from, struct patch patch, float *to, size_t channels,
                               enum merge_op op, float divisor) {
    if (!is_sum(op) || patch.rows * patch.columns <= SUM_BLOCK) {
        merge_block(from, patch, to, channels, op, divisor);
    } else {
        convoy_merge_patch(from, patch, to, channels, op, divisor);
    }
}

/* For a dense array of `pixels` x `channels`: the same as merge_patch, but it fills the lanes even
 * when the channels are few. */
#define convoy_merge_pixels SIMD_NAME(convoy_merge_pixels)
void convoy_merge_pixels(const float *from, size_t pixels, float *to, size_t channels,
                         enum merge_op op, float divisor);

/* Each merges adjacent floats. */
#define convoy_merge_row SIMD_NAME(convoy_merge_row)
float convoy_merge_row(const float *row, size_t count, enum merge_op op);
#define convoy_row_maximum SIMD_NAME(convoy_row_maximum)
float convoy_row_maximum(const float *row, size_t count);
#define convoy_row_sum SIMD_NAME(convoy_row_sum)
float convoy_row_sum(const float *row, size_t count);

#endif
