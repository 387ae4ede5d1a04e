/* The multiplications of the 8-bit Winograd kernels: for each place of a patch, one product of the
 * matrices [tiles][input channels] and [input channels][a panel's output channels]. */
#ifndef CONVOY_KERNELS_INT8_WINOGRAD_PRODUCTS_H
#define CONVOY_KERNELS_INT8_WINOGRAD_PRODUCTS_H

#include "kernels/int8/winograd/transforms.h"

enum {
    TILES_TOGETHER = REGISTERS > 16 ? 8 : 6, /* in registers */
    DEPTH_STEP = 4                           /* input channels in one turn of the inner loop */
};

struct integer_products {
    const uint16_t *inputs; /* [tile][place][channel] */
    size_t tile_step, place_step;
    const int16_t *weights; /* [place][depth / 2][vectors x LANES output channels][2] */
    uint32_t *products;     /* [tile][place][PANEL_SUMS] */
    size_t tiles, places, depth, vectors;
};

/* Prefetches the weights that follow its own. */
void INT8_NAME(convoy_multiply_integer_tiles)(const struct integer_products *job);

#endif
