/* The kernels for 8-bit tensors, other than convolutions. tensor.h says how a kernel is declared.
 * None fuses a multiplication with an addition, so all instruction sets give the same bits. */
#ifndef CONVOY_KERNELS_TENSOR_QUANTIZED_H
#define CONVOY_KERNELS_TENSOR_QUANTIZED_H

#include "kernels/int8/requantization.h"
#include "kernels/tensor/tensor.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* ONNX's QuantizeLinear and DequantizeLinear. The second input has a scale for each position along
 * the axis, and the third, which may be null, a zero point. */
struct quantize_params {
    struct along axis;
    convoy_type type; /* of the integers: uint8 or int8, or int32 for dequantize */
    char unused[sizeof(size_t) - sizeof(convoy_type) % sizeof(size_t)];
};
DECLARE_TENSOR_KERNEL(quantize)
DECLARE_TENSOR_KERNEL(dequantize)

/* The rest read unsigned bytes. */

/* Dequantises an NHWC image, and gives it in NCHW. */
struct planes_params {
    size_t batch, channels, pixels;
    size_t stride; /* between the input's pixels */
    float scale;
    uint32_t zero_point;
};
DECLARE_TENSOR_KERNEL(dequantize_planes)

/* Replaces each byte of a dense tensor with its entry in the third input, a table of floats. */
struct float_table_params {
    size_t count;
};
DECLARE_TENSOR_KERNEL(float_table)

/* The numbers of a step on the bytes a and b. Less their zero points and times their scales, they
 * count steps of the result, which is then rounded into the range. */
struct rescaling {
    float a_scale, b_scale;
    uint8_t a_zero_point, b_zero_point;
    struct byte_range range;
    char unused[3];
};

/* Replaces each byte with its entry in the third input, a table of TABLE_BYTES bytes. Without one
 * it rescales the byte. The output may overwrite an input that is laid out like it. */
struct table_params {
    struct walk walk;
    struct rescaling numbers;
};
DECLARE_TENSOR_KERNEL(table_int8)

/* A sum rounds as a convolution's residual does. The third input is null, or a table for the
 * results. They may overwrite an input that is laid out like them. */
struct binary_int8_params {
    struct walk walk;
    struct rescaling numbers;
    bool multiplies; /* and has only an a_scale; otherwise it adds */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(binary_int8)

/* Takes a struct pool_params. A window of padding alone gives 0. */
DECLARE_TENSOR_KERNEL(max_pool_int8)

enum {
    MOST_AVERAGED_BYTES = INT32_MAX / UINT8_MAX
};

struct average_int8_params {
    struct pool_params pool;
    struct rescaling numbers;
    bool gives_floats; /* which are not rounded */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(average_pool_int8)

/* Along dense rows. Entry i of the second input is the exponential of 255 - i steps below zero. */
struct softmax_int8_params {
    size_t rows, size;
    struct rescaling numbers; /* a_scale is the result's steps in a probability of 1 */
    bool finds_maximum;       /* needless if no entry is too small to add up */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(softmax_int8)

#pragma GCC diagnostic pop

/* The nearest of the whole numbers from 0 to 255 to `steps + zero_point`. A tie in `steps` goes to
 * the even number, and NaN gives 0. */
static inline uint8_t nearest_code(float steps, int32_t zero_point) {
    const float lowest = (float)-zero_point, highest = (float)(UINT8_MAX - zero_point);
    steps = steps > lowest ? steps : lowest;
    steps = steps < highest ? steps : highest;
    /* Adding 1.5 * 2^23 rounds, and leaves the whole number in the lowest bits. */
    return (uint8_t)(bits_of_float(steps + 0x1.8p23F) + (uint32_t)zero_point);
}

#endif
