/* The inner loop of the row kernels: a filter row sliding along input rows.
 *
 * The lanes are output channels, and each of a tile's pixels has one sum. The filter row's taps
 * stay in registers while each input is broadcast once and used by every pixel whose window holds
 * it. So a single vector of output channels keeps the FMA units busy, where the GEMM tile would
 * need a load for each FMA. */
#ifndef CONVOY_KERNELS_ROWS_SLIDE_H
#define CONVOY_KERNELS_ROWS_SLIDE_H

#include "kernels/define.h"

/* With at most LANES / 2 output channels, each takes two neighbouring lanes, and one 64-bit
 * broadcast feeds both. Either way, a vector of sums is then k0 k0' k1 k1' ... for two pixels. */
enum lane_use {
    ONE_PIXEL,
    PIXEL_PAIRS,   /* for one input channel: the two floats are neighbouring pixels */
    CHANNEL_PAIRS, /* for an even number: they are neighbouring channels, added up at the end */
    LANE_USE_COUNT
};

/* A tile has 8, 10, 12 or 14 sums. */
enum {
    MIN_SLIDE_SUMS = 8,
    MAX_SLIDE_SUMS = 14
};

/* Fills `lines` lines of sums. Steps count floats. */
struct slide {
    const float *input; /* [row][pixel][channel], padded so that every read is inside it */
    size_t row_step, channels;
    size_t filter_rows;   /* line i reads rows i to i + filter_rows - 1 */
    const float *weights; /* [filter row][input channel or pair][tap][lane] */
    size_t weight_step;   /* from line to line; 0 when they share their weights */
    size_t lines, tiles;
    vec *sums; /* [line][tile][pixel or pair] */
};

typedef void slide_fn(const struct slide *slide);

/* For 3 or 5 taps. */
#define convoy_slide_function SIMD_NAME(convoy_slide_function)
slide_fn *convoy_slide_function(size_t taps, size_t sums, enum lane_use use);

static inline size_t slide_tile_pixels(size_t sums, enum lane_use use) {
    return use == PIXEL_PAIRS ? 2 * sums : sums;
}

#endif
