/* The small matrix products between Winograd's transforms:
 *
 *     products[row][channel] = sum over k of values[row][k] * weights[k][channel]
 *
 * A layer has thousands of them, often only 16 or 32 deep, where the setup and the epilogue of
 * gemm.h would cost as much as the arithmetic. These have the same register tiles, and neither. */
#ifndef CONVOY_KERNELS_WINOGRAD_PRODUCTS_H
#define CONVOY_KERNELS_WINOGRAD_PRODUCTS_H

#include "kernels/gemm/gemm.h"

enum {
    DEPTH_MULTIPLE = LANES > 1 ? 4 : 1 /* the loop over k is unrolled this far */
};

/* What a series of products has in common. Steps count floats. */
struct product_series {
    size_t depth;
    size_t value_step, product_step; /* from row to row */
    /* A prefetch of later weights, which runs on from each product to the next. The address is an
     * integer because it may pass the end of its buffer. */
    uintptr_t upcoming;
    size_t upcoming_step; /* in bytes, for each k of each register tile */
};

typedef void product_fn(struct product_series *series, const float *values, const float *weights,
                        float *products, size_t tiles);

/* Some rows, cut into register tiles whose heights differ by one at most. */
struct row_tiling {
    product_fn *tall, *low;
    size_t tall_tiles, low_tiles, tall_rows;
};

/* For weights that are `vectors` wide. */
#define convoy_tile_rows SIMD_NAME(convoy_tile_rows)
struct row_tiling convoy_tile_rows(size_t rows, size_t vectors);

static inline void multiply_rows(struct product_series *series, const struct row_tiling *tiling,
                                 const float *values, const float *weights, float *products) {
    if (tiling->tall_tiles > 0) {
        tiling->tall(series, values, weights, products, tiling->tall_tiles);
    }
    if (tiling->low_tiles > 0) {
        tiling->low(series, values + tiling->tall_rows * series->value_step, weights,
                    products + tiling->tall_rows * series->product_step, tiling->low_tiles);
    }
}

#endif
