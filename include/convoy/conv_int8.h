/* One 8-bit convolution, as ONNX's QLinearConv defines it. It gives the same bytes on every kernel,
 * CPU and thread count. The handle is conv.h's, and so are the functions that describe, reshape
 * and destroy it. */
#ifndef CONVOY_CONV_INT8_H
#define CONVOY_CONV_INT8_H

#include "convoy/conv.h"
#include "convoy/model.h" /* only for convoy_type */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An integer stands for (integer - zero point) * scale. Each type is CONVOY_UINT8 or CONVOY_INT8,
 * each zero point is a value of its type, and each scale is positive and finite.
 * Start from `{.size = sizeof(convoy_conv_quantization)}`. */
typedef struct convoy_conv_quantization {
    size_t size;
    convoy_type input_type, weight_type, output_type;
    float input_scale, output_scale;
    int32_t input_zero_point, output_zero_point;
    const float *weight_scales;
    size_t weight_scale_count; /* 1, or out_channels */
    const int32_t *weight_zero_points;
    size_t weight_zero_point_count; /* the same, or 0 if they are all zero */
} convoy_conv_quantization;

/* Each output is made from a sum in 32 bits, which wrap around:
 *
 *     sum    = bias + the sum over its taps of (input - zero point) * (weight - zero point)
 *     output = round(sum * (input_scale * weight_scale / output_scale)) + zero point
 *
 * The second line is computed in float, rounds a tie to even, and saturates. Padding holds the
 * input's zero point.
 *
 * `weights` is ordered as for convoy_conv_create, and `bias` is in steps of input_scale *
 * weight_scale. `options` may ask for layouts, a pool, a kernel, and a clamp in real units, which a
 * reshape must repeat. A residual or an activation is CONVOY_UNSUPPORTED. In all else this is like
 * convoy_conv_create. */
CONVOY_API convoy_status convoy_conv_create_int8(const convoy_conv_shape *shape,
                                                 const void *weights, const int32_t *bias,
                                                 const convoy_conv_quantization *quantization,
                                                 const convoy_conv_options *options,
                                                 convoy_conv **conv);

/* convoy_conv_run, on bytes of the input's and the output's types. Each of the two is
 * CONVOY_INVALID for the other's convolutions. */
CONVOY_API convoy_status convoy_conv_run_int8(const convoy_conv *conv, const void *input,
                                              void *output, void *scratch);

#ifdef __cplusplus
}
#endif

#endif
