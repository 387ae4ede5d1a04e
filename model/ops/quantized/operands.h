/* The operands of quantised operators, which come as integers, a scale and a zero point. Each such
 * operator is replaced by DequantizeLinear, its float form and QuantizeLinear, so that it runs
 * just like the same layer of a QDQ model. */
#ifndef CONVOY_MODEL_OPS_QUANTIZED_OPERANDS_H
#define CONVOY_MODEL_OPS_QUANTIZED_OPERANDS_H

#include "model/ops/quantize.h"
#include "model/passes/rewrite.h"

struct quantized {
    struct value *integers, *scale, *zero_point; /* the last may be null */
};

/* Three inputs in a row. */
static inline struct quantized quantized_at(const struct node *node, size_t first) {
    return (struct quantized){operand(node, first), operand(node, first + 1),
                              operand(node, first + 2)};
}

/* The `infer` of a node that is always expanded. Its replacement gives the output its shape. */
convoy_status convoy_infer_by_expanding(struct graph *graph, struct node *node);

/* It must be there, and be uint8 or int8. */
convoy_status convoy_check_bytes(const struct value *integers);

/* Checks all three. A scale of one element, and its zero point, become scalars. */
convoy_status convoy_read_quantized(struct graph *graph, struct node *node,
                                    struct quantized *given);

/* The same, where only one scale for the whole tensor is allowed. */
convoy_status convoy_read_per_tensor(struct graph *graph, struct node *node,
                                     struct quantized *given);

/* Adds a DequantizeLinear before the node. Several scales lie along `axis`. */
convoy_status convoy_add_dequantize(struct graph *graph, struct node *node, struct quantized given,
                                    int64_t axis, struct value **floats);

/* Checks the result's scale and zero point, which are the node's inputs from `first` on, and gives
 * them as scalars. */
convoy_status convoy_read_result(struct graph *graph, struct node *node, size_t first,
                                 struct quantized *result);

/* Adds the QuantizeLinear that those describe. Without a zero point it gives the type of `like`. */
convoy_status convoy_add_result(struct graph *graph, struct node *node, size_t first,
                                const struct value *like, struct value **value);

/* Where the node has `channels_last`, these transpose an image to ONNX's order, and back. */
convoy_status convoy_add_channels_first(struct graph *graph, struct node *node,
                                        struct value **image);
convoy_status convoy_add_channels_last(struct graph *graph, struct node *node,
                                       struct value **image);

/* Adds what DynamicQuantizeLinear does to `x`. */
convoy_status convoy_add_dynamic_quantize(struct graph *graph, struct node *node, struct value *x,
                                          struct quantized *result);

/* Adds a MatMulInteger. Gives its sums as floats, and the scale that they count in. */
convoy_status convoy_add_integer_product(struct graph *graph, struct node *node, struct quantized a,
                                         struct quantized b, struct value **sums,
                                         struct value **scale);

#endif
