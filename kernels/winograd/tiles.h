/* The two-dimensional Winograd transforms of one tile, with channels in the lanes. */
#ifndef CONVOY_KERNELS_WINOGRAD_TILES_H
#define CONVOY_KERNELS_WINOGRAD_TILES_H

#include "kernels/define.h"
#include "kernels/winograd/transforms.h"

/* Steps count floats. A tile's points go row by row, `point_step` apart. */
struct input_tile {
    const float *image;
    size_t corner; /* the offset of its top left pixel, wrapped around if that is in the padding */
    size_t row_step, column_step;
    unsigned rows_inside, columns_inside; /* a bit for each that is not padding */
    size_t channels;
    float *values; /* written in whole vectors */
    size_t point_step;
};

struct output_tile {
    const float *products, *bias; /* both read in whole vectors */
    size_t point_step;
    size_t channels;
    struct store store; /* at the top left pixel */
    size_t row_step, column_step;
    size_t rows, columns; /* that lie inside the output, after the pool */
    size_t pool_height, pool_width;
};

struct tile_transforms {
    struct winograd_form form;
    void (*input)(const struct input_tile *tile);
    void (*output)(const struct output_tile *tile);
};

/* Outputs and taps along each axis. */
#define TILE_FORMS(X) X(2, 3) X(4, 3) X(6, 3) X(2, 5) X(3, 5) X(4, 5)

#define TILE_TRANSFORMS(outputs, taps) SIMD_NAME(convoy_tile_transforms_##outputs##_##taps)
#define DECLARE_TILE_TRANSFORMS(outputs, taps)                                                     \
    extern const struct tile_transforms TILE_TRANSFORMS(outputs, taps);
TILE_FORMS(DECLARE_TILE_TRANSFORMS)

#endif
