/* Passes over one whole image, for what a convolution's kernel does not do itself. */
#ifndef CONVOY_KERNELS_PASSES_PASSES_H
#define CONVOY_KERNELS_PASSES_PASSES_H

#include "kernels/kernel.h"

/* How a caller's image lies in memory. */
struct image_layout {
    size_t pixels, channels;
    convoy_layout order;
    size_t stride;  /* from pixel to pixel, in NHWC */
    bool is_signed; /* its bytes have their top bits flipped on the way */
};

struct conv_passes {
    /* Copy between a caller's image and a dense NHWC one. */
    void (*gather)(struct image_layout layout, const void *image, void *dense);
    void (*scatter)(struct image_layout layout, const void *dense, void *image);
    /* Applies the problem's prologue to a dense NHWC image, in place. */
    void (*prologue)(const struct conv_problem *problem, const struct operands *operands,
                     float *dense);
    /* The problem's max-pool, between dense NHWC images. */
    void (*pool)(const struct conv_problem *problem, const void *from, void *to);
    /* Applies an epilogue to the output that `kernel_part` left in `operands`. */
    void (*finish)(const struct epilogue *epilogue, const struct conv_problem *kernel_part,
                   const struct operands *operands);
};

DECLARE_PER_ISA(const struct conv_passes, convoy_conv_passes)
DECLARE_PER_ISA(const struct conv_passes, convoy_byte_passes) /* for 8-bit layers */

#endif
