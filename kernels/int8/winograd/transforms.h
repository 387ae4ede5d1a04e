/* Winograd's F(2x2,3x3) and F(4x4,3x3) in whole numbers, the latter also at stride 2.
 * papers/int8.md derives them.
 *
 * The filter's transform is scaled up until it has no fractions, so the result is a multiple of the
 * true sum: 4, 900 or 36 times it. Transformed inputs and weights fit 16 bits. All else may wrap
 * around in 32, because only the result has to be right, and an odd factor divides out of a wrapped
 * number exactly. The factor 4 costs two bits, which is what limits a layer's depth. */
#ifndef CONVOY_KERNELS_INT8_WINOGRAD_TRANSFORMS_H
#define CONVOY_KERNELS_INT8_WINOGRAD_TRANSFORMS_H

#include "kernels/simd/integers.h"

enum {
    LARGEST_TILE = 4,
    LARGEST_PATCH = 9,
    SUM_BITS = 30,         /* that the sum of a window may have, with its sign */
    PANEL_SUMS = 2 * LANES /* the output channels that are computed together */
};

struct integer_tile {
    size_t side; /* of its outputs */
    size_t stride;
};

// clang-format off
#define TILE_2X2 {2, 1}
#define TILE_4X4 {4, 1}
#define TILE_4X4_STRIDE_2 {4, 2}
// clang-format on

/* With AVX-512 VNNI the direct kernel is faster at stride 2, and the fallback saves the room. */
#if LANES == 16 || defined(SIMD_GENERIC)
#define HAS_STRIDED_TILE 0
#else
#define HAS_STRIDED_TILE 1
#endif

/* A tile's inputs are its patch. Transformed, that has as many places as it had pixels. */
ALWAYS_INLINE size_t patch_side(struct integer_tile tile) {
    return (tile.side - 1) * tile.stride + 3;
}

ALWAYS_INLINE size_t patch_places(struct integer_tile tile) {
    return patch_side(tile) * patch_side(tile);
}

/* From 3x3 weights to one for each place. Each lane is a filter of its own. */
void SIMD_NAME(convoy_transform_integer_filters)(struct integer_tile tile, const wvec filters[9],
                                                 wvec *places);

/* The bytes under one tile. Each pixel's channels are read in whole wvecs. */
struct byte_patch {
    const uint8_t *corner;
    size_t row_step, pixel_step;
};

/* Writes [place][channels]. `channels` is a whole number of wvecs. */
void SIMD_NAME(convoy_transform_bytes)(struct integer_tile tile, struct byte_patch patch,
                                       size_t channels, uint16_t *places);

/* Tiles that lie side by side, and some vectors of a panel's channels. */
struct tile_run {
    const uint32_t *products; /* [tile][place][PANEL_SUMS] */
    const uint32_t *starts;   /* added to each channel's sums */
    uint32_t *sums;           /* [row][pixel][PANEL_SUMS] */
    size_t row_step;
    size_t tiles, vectors;
};

void SIMD_NAME(convoy_transform_products)(struct integer_tile tile, const struct tile_run *run);

#endif
