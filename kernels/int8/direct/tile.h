/* The register tile of direct.c. A step multiplies a few inputs of each pixel, the same in every
 * lane, by a few weights of each channel:
 *
 *     with dot products   four bytes by four bytes
 *     otherwise           two 16-bit numbers by two */
#ifndef CONVOY_KERNELS_INT8_DIRECT_TILE_H
#define CONVOY_KERNELS_INT8_DIRECT_TILE_H

#include "kernels/int8/direct/band.h"

/* With six pixels, compilers for NEON load too many inputs ahead, and spill sums. */
enum {
    TILE_PIXELS = SIMD_ISA == ISA_NEON ? 4 : 6,
    TILE_VECTORS = REGISTERS >= 32 ? 4 : 2,
    STEP_TAPS = HAS_DOT_PRODUCTS ? 4 : 2
};

/* Writes the sums of `count` pixels from `first`, with TILE_VECTORS vectors for each. */
void INT8_NAME(convoy_sum_products)(struct products *products, size_t first, size_t count,
                                    ivec *sums);

/* Stores as many of the band's pixels as it can straight from the registers, and returns how many
 * that is. It may be none. */
size_t INT8_NAME(convoy_store_products)(struct products *products, const struct byte_band *band,
                                        const struct byte_store *store);

#endif
