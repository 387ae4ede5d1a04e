/* The kernels for 8-bit tensors, other than convolutions. tensor.h says how a kernel is declared.
 * None fuses a multiplication with an addition, so all instruction sets give the same bits. */
#ifndef CONVOY_KERNELS_TENSOR_QUANTIZED_H
#define CONVOY_KERNELS_TENSOR_QUANTIZED_H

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
