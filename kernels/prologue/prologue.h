/* The prologue is what a convolution does to each input value as it reads it. It saves a pass over
 * the image for the two steps that often come just before a pointwise layer. Padding stays zero.
 *
 * load.h carries it out. Its numbers are a run's CONV_SCALES operand. */
#ifndef CONVOY_KERNELS_PROLOGUE_PROLOGUE_H
#define CONVOY_KERNELS_PROLOGUE_PROLOGUE_H

#include "kernels/epilogue/epilogue.h"

enum prologue_kind {
    PROLOGUE_NONE,
    /* x * scale[image][channel], as in squeeze-and-excite. */
    PROLOGUE_GATE,
    /* clamp(x * scale[channel] + shift[channel]), as in BatchNormalization and Relu. The shifts
     * follow the scales. */
    PROLOGUE_NORMALIZE
};

struct prologue {
    enum prologue_kind kind;
    struct clamp clamp;
};

/* The size of the CONV_SCALES operand. */
static inline size_t prologue_floats(struct prologue prologue, size_t batch, size_t channels) {
    return prologue.kind == PROLOGUE_GATE        ? batch * channels
           : prologue.kind == PROLOGUE_NORMALIZE ? 2 * channels
                                                 : 0;
}

#endif
