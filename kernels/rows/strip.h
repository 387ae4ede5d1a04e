/* The steps before and after the slide, for one strip of output rows.
 *
 * In the Winograd forms they transform down the columns. An NHWC row is one run of floats, so the
 * input transform fills every lane however few the channels. In the direct form they only copy. */
#ifndef CONVOY_KERNELS_ROWS_STRIP_H
#define CONVOY_KERNELS_ROWS_STRIP_H

#include "kernels/define.h"
#include "kernels/winograd/transforms.h"

/* Sizes and steps count floats. */
struct strip_input {
    const float *image;
    size_t image_step, image_height;
    size_t top; /* the first row, wrapped around if that is in the padding */
    size_t rows;
    size_t left, pad; /* where lines start in a padded row, and where the image does */
    float *lines;
    size_t line_step; /* whole vectors, all of which are written */
};

struct strip_output {
    const vec *sums;
    size_t line_vectors;
    const float *bias;        /* a whole vector; for pairs of pixels, the channels twice over */
    const int32_t *unpairing; /* for pairs: the shuffle from k0 k0' k1 k1' to k0 k1 k0' k1' */
    size_t channels;
    struct store store; /* at the first pixel */
    size_t row_step;
    size_t rows, columns; /* after the pool */
};

enum {
    MAX_STRIP_POOL = 3
};

/* With four lanes, pairs would serve only layers of one or two output channels. */
#define HAS_PAIRS (LANES > 4)

typedef void strip_output_fn(const struct strip_output *strip);

struct strip_steps {
    struct winograd_form form; /* with one tap, the transforms change nothing: the direct form */
    void (*input)(const struct strip_input *strip);
    /* By whether vectors hold pairs of pixels, and by the pool's side less one. Null where the
     * pool's windows would straddle two strips or two pairs. */
    strip_output_fn *output[2][MAX_STRIP_POOL];
};

#define STRIP_STEPS(outputs, taps) SIMD_NAME(convoy_strip_steps_##outputs##_##taps)
extern const struct strip_steps STRIP_STEPS(6, 1), STRIP_STEPS(4, 3), STRIP_STEPS(6, 3),
    STRIP_STEPS(4, 5), STRIP_STEPS(6, 5);

#endif
