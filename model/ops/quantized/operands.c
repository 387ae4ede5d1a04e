#include "model/ops/quantized/operands.h"

convoy_status convoy_infer_by_expanding(struct graph *graph, struct node *node) {
    (void)graph;
    for (size_t i = 0; i < node->output_count; i++) {
        node->outputs[i]->type = CONVOY_FLOAT32; /* so that a float16 result stays one */
    }
    return CONVOY_OK;
}

convoy_status convoy_check_bytes(const struct value *integers) {
    if (!integers) {
        return FAIL(CONVOY_INVALID, "one of its quantised inputs is missing");
    }
    const int type = onnx_type(integers);
    if (type != CONVOY_UINT8 && type != CONVOY_INT8) {
        return FAIL(integers->foreign_type ? CONVOY_UNSUPPORTED : CONVOY_INVALID,
                    "its input \"%s\" is %s, not uint8 or int8", integers->name,
                    convoy_type_name(type));
    }
    return CONVOY_OK;
}

static convoy_status read_numbers(struct graph *graph, struct node *node, struct quantized *given,
                                  int type) {
    if (!given->scale) {
        return FAIL(CONVOY_INVALID, "one of its scales is missing");
    }
    TRY(convoy_check_scale(given->scale));
    TRY(convoy_check_zero_point(given->zero_point, given->scale, type));
    if (shape_count(&given->scale->shape) != 1) {
        return CONVOY_OK;
    }
    const struct shape scalar = {0};
    TRY(convoy_add_reshape(graph, node, scalar, &given->scale));
    return given->zero_point ? convoy_add_reshape(graph, node, scalar, &given->zero_point)
                             : CONVOY_OK;
}

static convoy_status check_single(const struct value *scale) {
    if (scale->shape.rank) {
        return FAIL(CONVOY_INVALID, "its scale \"%s\" has the shape %s, but must be one number",
                    scale->name, convoy_shape_text(&scale->shape).text);
    }
    return CONVOY_OK;
}

convoy_status convoy_read_quantized(struct graph *graph, struct node *node,
                                    struct quantized *given) {
    TRY(convoy_check_bytes(given->integers));
    return read_numbers(graph, node, given, onnx_type(given->integers));
}

convoy_status convoy_read_per_tensor(struct graph *graph, struct node *node,
                                     struct quantized *given) {
    TRY(convoy_read_quantized(graph, node, given));
    return check_single(given->scale);
}

convoy_status convoy_add_dequantize(struct graph *graph, struct node *node, struct quantized given,
                                    int64_t axis, struct value **floats) {
    return convoy_add_node(graph, node,
                           NODE("DequantizeLinear", {given.integers, given.scale, given.zero_point},
                                .attributes = {INT_ATTRIBUTE("axis", axis)}),
                           floats);
}

convoy_status convoy_read_result(struct graph *graph, struct node *node, size_t first,
                                 struct quantized *result) {
    *result = (struct quantized){NULL, operand(node, first), operand(node, first + 1)};
    const struct value *zero_point = result->zero_point;
    TRY(zero_point ? convoy_check_bytes(zero_point) : CONVOY_OK);
    TRY(read_numbers(graph, node, result, zero_point ? onnx_type(zero_point) : 0));
    return check_single(result->scale);
}

convoy_status convoy_add_result(struct graph *graph, struct node *node, size_t first,
                                const struct value *like, struct value **value) {
    struct quantized result;
    TRY(convoy_read_result(graph, node, first, &result));
    const int type = onnx_type(result.zero_point ? result.zero_point : like);
    return convoy_add_node(graph, node,
                           NODE("QuantizeLinear", {*value, result.scale, result.zero_point},
                                .attributes = {INT_ATTRIBUTE("output_dtype", type)}),
                           value);
}

static convoy_status move_channels(struct graph *graph, struct node *node, bool to_end,
                                   struct value **image) {
    const int64_t rank = (int64_t)(*image)->shape.rank;
    if (rank < 3 || !convoy_int_attribute(node, "channels_last", is_op(node, "NhwcMaxPool"))) {
        return CONVOY_OK;
    }
    int64_t order[MAX_RANK] = {0};
    for (int64_t axis = 1; axis < rank; axis++) {
        order[axis] = to_end ? axis + 1 : axis - 1;
    }
    order[to_end ? rank - 1 : 1] = to_end ? 1 : rank - 1;
    return convoy_add_node(
        graph, node,
        NODE("Transpose", {*image}, .attributes = {INTS_ATTRIBUTE("perm", order, (size_t)rank)}),
        image);
}

convoy_status convoy_add_channels_first(struct graph *graph, struct node *node,
                                        struct value **image) {
    return move_channels(graph, node, false, image);
}

convoy_status convoy_add_channels_last(struct graph *graph, struct node *node,
                                       struct value **image) {
    return move_channels(graph, node, true, image);
}
