/* The activations that a convolution can apply to its own output. activation.c defines them. */
#ifndef CONVOY_KERNELS_EPILOGUE_ACTIVATION_H
#define CONVOY_KERNELS_EPILOGUE_ACTIVATION_H

#include "convoy/conv.h"
#include "kernels/isa.h"

#include <stdbool.h>
#include <stddef.h>

struct activation {
    convoy_activation kind;
    float alpha, beta; /* convoy/conv.h says which kinds use them */
};

struct activation_facts {
    const char *name; /* as it is written after a SHAPE: "swish" */
    bool per_channel; /* `alpha` is a slope that each channel has for itself */
    /* The definition, in double precision. Kernels are checked against it. */
    double (*reference)(double x, double alpha, double beta);
    /* Whether a larger input never gives a smaller output, so that a max-pool may go first. */
    bool (*never_falls)(float alpha);
};

/* Null for CONVOY_ACTIVATION_NONE, and past the last kind. */
const struct activation_facts *convoy_activation_facts(convoy_activation kind);

static inline bool activation_never_falls(struct activation activation) {
    const struct activation_facts *facts = convoy_activation_facts(activation.kind);
    return !facts || facts->never_falls(activation.alpha);
}

static inline bool activation_has_slopes(struct activation activation) {
    const struct activation_facts *facts = convoy_activation_facts(activation.kind);
    return facts && facts->per_channel;
}

/* A rectangle of pixels in an NHWC image, and some of their channels. Steps count floats. */
struct pixel_block {
    size_t rows, row_step;
    size_t columns, column_step;
    size_t channels;
};

/* Applies an activation in place. `slopes` starts at the block's first channel, is read in whole
 * vectors, and is ignored unless the kind has a slope for each channel. */
typedef void activate_fn(const struct activation *activation, const float *slopes, float *values,
                         const struct pixel_block *block);
DECLARE_PER_ISA(activate_fn, convoy_activate)

#endif
