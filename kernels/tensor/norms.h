/* Normalisations whose statistics come from the data itself. tensor.h has the conventions. Each
 * output may overwrite an input that is laid out like it. */
#ifndef CONVOY_KERNELS_TENSOR_NORMS_H
#define CONVOY_KERNELS_TENSOR_NORMS_H

#include "kernels/tensor/tensor.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* What a row is divided by. */
enum row_measure {
    ROW_DEVIATION, /* the root of its variance plus epsilon; and its mean is subtracted first */
    ROW_RMS,       /* the root of its mean square plus epsilon */
    ROW_L1,        /* the sum of its magnitudes; a row of zeros stays one */
    ROW_L2         /* its length, likewise */
};

enum row_result {
    GIVES_ROWS,
    GIVES_MEANS,  /* one float for each row */
    GIVES_FACTORS /* one float for each row: the reciprocal of its measure */
};

/* activation(clamp(normalised * scale + shift)) for each row, into a dense output. The second input
 * holds `scales` scales, and then as many shifts. Each serves `run` neighbouring values. After the
 * last, which is always at the end of a row, they start again. */
struct row_norm_params {
    size_t rows, size;
    size_t input_stride; /* between rows */
    size_t scales, run;
    enum row_measure measure;
    enum row_result result;
    float epsilon;
    struct clamp clamp;
    struct activation activation;
};
DECLARE_TENSOR_KERNEL(row_norm)

/* GroupNormalization in NHWC takes two kernels, so that threads can share the pixels of an image.
 * `moments` sums each channel over each chunk of pixels, and writes
 * [image][chunk][moment][channel]. `group_norm` takes the image, then the scales followed by the
 * shifts, and then those moments. */
enum moment {
    MOMENT_PIVOT, /* the chunk's first value. The sums are of differences from it, which are small
                   */
    MOMENT_SUM,
    MOMENT_SQUARES,
    MOMENTS
};

enum {
    CHUNK_PIXELS = 128
};

struct group_norm_params {
    size_t batch, pixels, channels, groups;
    size_t input_stride; /* between pixels; the output is dense */
    float epsilon;
    struct clamp clamp;
    struct activation activation;
};
DECLARE_TENSOR_KERNEL(moments)
DECLARE_TENSOR_KERNEL(group_norm)

/* x / (bias + scale * sum of squares) ^ exponent in dense NHWC. The sum is over a channel, and
 * those up to `before` and `after` it. */
struct response_norm_params {
    size_t pixels, channels;
    size_t before, after;
    float bias, scale, exponent;
    char unused[4];
};
DECLARE_TENSOR_KERNEL(response_norm)

#pragma GCC diagnostic pop

#endif
