/* A matrix product that gives some of its work to the CPU's adders, by Winograd's identity of 1968:
 *
 *     x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1
 *
 * The last two terms are summed beforehand, one for each pixel and one for each output channel. So
 * two taps cost one multiply-add and two additions. Of every four taps the first two go this way
 * and the others plainly, which takes three quarters of the time where the adders are units of
 * their own.
 *
 * Adding an input to a weight loses the smaller one's digits, so both must have been scaled to
 * about the same size. papers/inner.md has the details. */
#ifndef CONVOY_KERNELS_INNER_PRODUCT_H
#define CONVOY_KERNELS_INNER_PRODUCT_H

#include "kernels/gemm/gemm.h"

enum {
    TAP_GROUP = 4
};

/* A tile keeps two rows of weights, two inputs and two additions in registers beside its sums.
 * Narrower tiles only finish a layer's last few channels, and are not worth more sizes. */
#define INNER_TILE_PIXELS(vectors) ((vectors) == 4 ? 5 : 7)

/* What turns a sum over scaled inputs and weights into the true one. */
struct pixel_terms {
    float correction; /* minus the sum of x0 x1 */
    float scale;
};

struct inner_product {
    /* Without its tables of offsets: taps are neighbours, and come in whole groups. */
    struct gemm gemm;
    size_t input_stride;
    const struct pixel_terms *pixel_terms;
    const float *channel_corrections, *channel_scales; /* like the bias */
};

#define convoy_inner_product SIMD_NAME(convoy_inner_product)
void convoy_inner_product(const struct inner_product *product);

#endif
