/* The scale and zero point of a quantised model's inputs and outputs. */
#ifndef CONVOY_MODEL_QUANTIZATION_H
#define CONVOY_MODEL_QUANTIZATION_H

#include "convoy/model.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An integer stands for (integer - zero_point) * scale. Later releases may append fields. */
typedef struct convoy_tensor_quantization {
    convoy_type type; /* of the integers: CONVOY_UINT8 or CONVOY_INT8 */
    float scale;
    int32_t zero_point;
} convoy_tensor_quantization;

/* For an 8-bit input or output, these say what its integers mean. For a float one, they give the
 * integers that the model rounds it to, or makes it from; its buffer still holds floats.
 *
 * The result lasts as long as `model`. It is null if the index is out of range, or the tensor is
 * not quantised with one scale and one zero point that are known while loading. It is also null for
 * the inputs of a QLinearMatMul whose right side is not one constant matrix. */
CONVOY_API const convoy_tensor_quantization *
convoy_model_input_quantization(const convoy_model *model, size_t index);
CONVOY_API const convoy_tensor_quantization *
convoy_model_output_quantization(const convoy_model *model, size_t index);

#ifdef __cplusplus
}
#endif

#endif
