/* What makes a convolution an 8-bit one. kernels/int8/requantization.h defines its result. */
#ifndef CONVOY_DISPATCH_QUANTIZED_H
#define CONVOY_DISPATCH_QUANTIZED_H

#include "dispatch/problem.h"

/* With this, a layer's weights are int16_t, from -255 to 255 with their zero points taken off, and
 * its bias is int32_t. Zero points and limits are those of the unsigned form: 128 more than a
 * signed image's own. */
struct conv_quantization {
    struct quantized_form form;
    struct requantization numbers;
    const float *scales;  /* for each output channel; may be null if it gives sums */
    const float *shifts;  /* the same, if it has shifts */
    const uint8_t *table; /* if it has one */
};

/* Makes a valid request one for an 8-bit layer. It may have layouts, a residual and a pool; clamps
 * and activations are in the numbers instead. One that gives sums has a dense NHWC output. */
convoy_status convoy_quantize_request(struct conv_request *request, struct quantized_form form);

/* Whether `count` weights need the form's `wide_weights`. */
bool convoy_are_wide(const int16_t *weights, size_t count);

/* Whether no entry is below the one before. */
bool convoy_table_rises(const uint8_t table[TABLE_BYTES]);

/* Fills the zeroed memory that lay_out_numbers describes. */
void convoy_pack_numbers(const struct conv_problem *problem,
                         const struct conv_quantization *quantization, void *packed);

#endif
