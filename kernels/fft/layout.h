/* What an FFT kernel derives from the filter alone: the size of a tile, the passes of its
 * transforms, and the packed weights. papers/fft.md has the mathematics.
 *
 * A row of a tile is folded: its second half becomes the imaginary part of its first. So a tile of
 * height x width real numbers is height x width/2 complex ones, before and after its transform.
 * In memory, a complex vector is a vector of real parts and then a vector of imaginary parts. */
#ifndef CONVOY_KERNELS_FFT_LAYOUT_H
#define CONVOY_KERNELS_FFT_LAYOUT_H

#include "kernels/kernel.h"

/* Planning is built once for all instruction sets, so a variant also describes its set. */
struct fft_variant {
    double reach; /* a tile is at least this many filters long */
    size_t lanes, largest_radix;
};

enum {
    MOST_FFT_PASSES = 12
};

/* A pass cuts each block of a line into `radix` blocks, of `leg` complex numbers each. */
struct fft_pass {
    uint32_t radix, blocks, leg;
};

/* The transform of one line of a tile. */
struct fft_line {
    size_t length;   /* in complex numbers: the product of the radices */
    size_t twiddles; /* floats into the packed weights, where the passes' factors lie in turn */
    size_t passes;
    struct fft_pass pass[MOST_FFT_PASSES];
};

/* A bundle is as many groups as fit one vector, or else one group. Its output channels fill one or
 * more output vectors. The packed weights are the bias, the twiddle factors and then the spectra of
 * the filters, as complex vectors of output channels:
 *
 *     [output vector][column][row][input channel of the group] */
struct fft_layout {
    size_t lanes;
    size_t height, width;
    struct fft_line row, column;
    size_t group_inputs, group_outputs;
    size_t bundles, bundle_groups, bundle_vectors;
    size_t spectra, vector_floats; /* where the spectra start, and one output vector's share */
    size_t bytes;
};

struct channel_range {
    size_t first, count;
};

/* The channels in vector `index` of a bundle, if a group has `per_group` of them in all `total`. */
struct channel_range convoy_fft_channels(const struct fft_layout *layout, size_t per_group,
                                         size_t total, size_t bundle, size_t index);

void convoy_fft_lay_out(const struct fft_variant *variant, const struct conv_filter *filter,
                        struct fft_layout *layout);

/* The members of struct conv_kernel. */
const char *convoy_fft_refuses(const struct conv_kernel *self, const struct conv_problem *problem);
size_t convoy_fft_packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter);

#endif
