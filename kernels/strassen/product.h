/* A matrix product by one level of Strassen's algorithm, in Winograd's form. Each matrix is cut in
 * four, and seven products of sums stand in for the eight products of quarters:
 *
 *     inputs    A11 A12    even pixels; the first and the second half of the input channels
 *               A21 A22    odd pixels
 *     weights   B11 B12    the first half of the input channels; the left and right half of a panel
 *               B21 B22    the second half
 *
 * papers/strassen.md has the formulas. */
#ifndef CONVOY_KERNELS_STRASSEN_PRODUCT_H
#define CONVOY_KERNELS_STRASSEN_PRODUCT_H

#include "kernels/gemm/gemm.h"

enum {
    PRODUCTS = 7,
    TILE_PAIRS = 6,
    TILE_VECTORS = 2,
    HALF_PANEL = TILE_VECTORS * LANES, /* output channels */
    STRASSEN_PANEL = 2 * HALF_PANEL,
    TAPS_PER_TURN = 4
};

struct strassen_product {
    /* Without its tables of offsets. `pixels` counts pairs, and `taps` those of one product, which
     * come in whole turns. */
    struct gemm gemm;
    size_t pixels;
    size_t input_stride; /* from pair to pair, whose seven operands each start on a whole vector */
    const float *channel_scales; /* like the bias */
};

#define convoy_strassen_product SIMD_NAME(convoy_strassen_product)
void convoy_strassen_product(const struct strassen_product *product);

#endif
