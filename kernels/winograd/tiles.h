/* The two-dimensional Winograd transforms of one tile, with channels in the lanes.
 *
 * Each is a pass down the tile's columns and then a pass across its rows. The passes are separate
 * functions, so that a tile at the image's edge can take a shortened form along either axis. */
#ifndef CONVOY_KERNELS_WINOGRAD_TILES_H
#define CONVOY_KERNELS_WINOGRAD_TILES_H

#include "kernels/define.h"
#include "kernels/winograd/axis.h"

/* A tile's values or products, in whole vectors. Both passes work on them in place. Here and below,
 * steps count floats. */
struct tile_grid {
    float *first;
    size_t row_step, column_step;
    size_t rows, columns; /* the places in use */
    size_t channels;
};

/* An odd number of cache lines, so that a tile's places don't all fall into one cache set. */
static inline size_t spread_step(size_t floats) {
    const size_t line = CACHE_LINE / sizeof(float);
    return (divide_up(floats, line) | 1) * line;
}

struct input_tile {
    struct tile_grid values;
    const float *image;
    size_t corner; /* the offset of its top left pixel, wrapped around if that is in the padding */
    size_t row_step, column_step;
    unsigned rows_inside, columns_inside; /* a bit for each that is not padding */
};

struct output_tile {
    struct tile_grid products;
    const float *bias;  /* read in whole vectors */
    struct store store; /* at the top left pixel; its stride leads to the tile's next column */
    size_t row_step;
    size_t rows, columns; /* that lie inside the output, before the pool */
    size_t pool_height, pool_width;
    size_t ahead; /* from this tile's output to the one to prefetch */
};

struct axis_passes {
    struct tile_axis axis;
    void (*input_down)(const struct input_tile *tile);
    void (*input_across)(const struct tile_grid *values);
    void (*output_down)(const struct tile_grid *products);
    void (*output_across)(const struct output_tile *tile);
};

/* X(kernel, outputs, the form's taps, stride, how many forms). The first form is the whole one, and
 * each of the others drops one more pair of points. */
#define COMMON_FORMS(X)                                                                            \
    X(winograd_2x2_3x3, 2, 3, 1, 1)                                                                \
    X(winograd_4x4_3x3, 4, 3, 1, 2)

#define LARGER_FORMS(X)                                                                            \
    X(winograd_6x6_3x3, 6, 3, 1, 3)                                                                \
    X(winograd_2x2_5x5, 2, 5, 1, 1)                                                                \
    X(winograd_3x3_5x5, 3, 5, 1, 1)                                                                \
    X(winograd_4x4_5x5, 4, 5, 1, 2)

#if LANES == 1
#define TILE_FORMS(X) COMMON_FORMS(X)
#define PHASE_FORMS(X)
#elif defined(SIMD_GENERIC)
#define TILE_FORMS(X) COMMON_FORMS(X) LARGER_FORMS(X)
#define PHASE_FORMS(X)
#else
#define TILE_FORMS(X)                                                                              \
    COMMON_FORMS(X)                                                                                \
    LARGER_FORMS(X)                                                                                \
    X(winograd_2x2_3x3_stride2, 2, 2, 2, 1)                                                        \
    X(winograd_4x4_3x3_stride2, 4, 2, 2, 2)                                                        \
    X(winograd_5x5_3x3_stride2, 5, 2, 2, 2)

/* The same for phases.c, which uses only input_down and output_across. Each phase has stride 1. */
#define PHASE_FORMS(X)                                                                             \
    X(winograd_phases_7_2, 7, 2, 1, 2)                                                             \
    X(winograd_phases_6_3, 6, 3, 1, 1)                                                             \
    X(winograd_phases_7_4, 7, 4, 1, 1)
#endif

struct tile_transforms {
    size_t count;
    struct axis_passes forms[3];
};

#define TILE_TRANSFORMS(kernel) SIMD_NAME(convoy_transforms_of_##kernel)
#define DECLARE_TILE_TRANSFORMS(kernel, ...)                                                       \
    extern HIDDEN const struct tile_transforms TILE_TRANSFORMS(kernel);
TILE_FORMS(DECLARE_TILE_TRANSFORMS)
PHASE_FORMS(DECLARE_TILE_TRANSFORMS)

/* For compact.c: F(4, 3) as F(6, 3) is shortened to it, on the points 0, 1, -1, 2, -2 and infinity.
 */
DECLARE_TILE_TRANSFORMS(winograd_4x4_3x3_compact, )

#endif
