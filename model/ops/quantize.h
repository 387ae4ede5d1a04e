/* What operators and passes need to know about QuantizeLinear and DequantizeLinear. */
#ifndef CONVOY_MODEL_OPS_QUANTIZE_H
#define CONVOY_MODEL_OPS_QUANTIZE_H

#include "model/ops/op.h"

/* An integer stands for (integer - zero_point) * scale. */
struct quantization {
    float scale;
    int32_t zero_point;
};

/* A scale that is known or given while loading must be positive and finite. */
convoy_status convoy_check_scale(const struct value *scale);

/* A zero point has this type by ONNX's number, and the shape of its scale. Either may be null. */
convoy_status convoy_check_zero_point(const struct value *zero_point, const struct value *scale,
                                      int type);

/* Whether the node is one of the two operators, with one scale and one zero point that are known
 * while loading. */
bool convoy_as_quantization(const struct node *node, struct quantization *quantization);

/* Folds a Transpose of a constant that has only its encoding, and keeps that form. The
 * axis of the scales becomes `new_axis`. */
convoy_status convoy_transpose_encoded(struct graph *graph, struct node *node, size_t new_axis);

#endif
