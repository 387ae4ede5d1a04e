/* The tile for one to four output channels, as in the last layer of a mask or an image. GEMM's tile
 * would leave most of its lanes idle. Here the lanes run along the taps instead, so each output is
 * a dot product, whose lanes are added up at the end.
 *
 * It takes a `struct gemm` in which a tap is a vector of neighbouring inputs. For each of those the
 * weights have one vector for each channel. */
#ifndef CONVOY_KERNELS_DIRECT_DOT_H
#define CONVOY_KERNELS_DIRECT_DOT_H

#include "kernels/gemm/gemm.h"

enum {
    DOT_MAX_CHANNELS = 4
};

#define convoy_dot_products SIMD_NAME(convoy_dot_products)
void convoy_dot_products(const struct gemm *gemm);

/* Estimates one such call. */
#define convoy_dot_cycles SIMD_NAME(convoy_dot_cycles)
double convoy_dot_cycles(size_t channels, size_t pixels, size_t taps);

#endif
