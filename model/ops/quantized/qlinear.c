/* The quantised operators without weights, all of them ONNX Runtime's. */
#include "model/ops/quantized/operands.h"
#include "model/ops/window.h"

/* "QLinearAdd" gives "Add". */
static const char *float_form(const struct node *node) {
    return node->op->name + strlen("QLinear");
}

static convoy_status dequantize(struct graph *graph, struct node *node, struct quantized given,
                                struct value **floats) {
    TRY(convoy_read_per_tensor(graph, node, &given));
    TRY(convoy_add_channels_first(graph, node, &given.integers));
    return convoy_add_dequantize(graph, node, given, 0, floats);
}

/* The inputs are: as many plain ones as the operator's variant says; quantised ones, three by
 * three; and the result's scale and zero point. */
static convoy_status expand(struct graph *graph, struct node *node) {
    const size_t plain = (size_t)node->op->variant, result_at = node->op->max_inputs - 2;
    struct new_node inner = {.op = float_form(node), .like = node};
    memcpy(inner.inputs, node->inputs, plain * sizeof *inner.inputs);
    for (size_t i = plain, first = plain; first < result_at; i++, first += 3) {
        TRY(dequantize(graph, node, quantized_at(node, first), &inner.inputs[i]));
    }
    if (is_op(node, "QLinearSoftmax")) { /* its axis is the last by default, in any opset */
        inner.like = NULL;
        inner.opset = convoy_int_attribute(node, "opset", 0);
        inner.attributes[0] =
            (ConvoyOnnx__Attribute)INT_ATTRIBUTE("axis", convoy_int_attribute(node, "axis", -1));
    }
    struct value *result;
    TRY(convoy_add_node(graph, node, &inner, &result));
    TRY(convoy_add_result(graph, node, result_at, node->inputs[plain], &result));
    TRY(convoy_add_channels_last(graph, node, &result));
    return convoy_replace_with_value(graph, node, result);
}

/* Here the result's scale and zero point come first. */
static convoy_status expand_concat(struct graph *graph, struct node *node) {
    const size_t count = node->input_count / 3;
    if (count == 0 || node->input_count % 3 != 2) {
        return FAIL(CONVOY_INVALID, "it has %zu inputs, but takes 2, and then 3 for each part",
                    node->input_count);
    }
    struct value **parts = convoy_heap_allocate(&graph->heap, count, sizeof *parts), *result;
    if (!parts) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(dequantize(graph, node, quantized_at(node, 2 + 3 * i), &parts[i]));
    }
    const struct new_node concat = {
        .op = "Concat", .like = node, .input_list = parts, .input_count = count};
    TRY(convoy_add_node(graph, node, &concat, &result));
    TRY(convoy_add_result(graph, node, 0, node->inputs[2], &result));
    return convoy_replace_with_value(graph, node, result);
}

static convoy_status expand_max_pool(struct graph *graph, struct node *node) {
    struct value *image = node->inputs[0];
    TRY(convoy_check_bytes(image));
    TRY(convoy_add_channels_first(graph, node, &image));
    TRY(convoy_add_node(graph, node, NODE("MaxPool", {image}, .like = node), &image));
    TRY(convoy_add_channels_last(graph, node, &image));
    return convoy_replace_with_value(graph, node, image);
}

#define MICROSOFT(name, min_inputs, max_inputs, ...)                                               \
    OP(name, convoy_infer_by_expanding, NULL, min_inputs, max_inputs, __VA_ARGS__,                 \
       .traits = READS_ANY_TYPE, .domains = MICROSOFT_DOMAIN)
#define QLINEAR(name, operands, ...)                                                               \
    MICROSOFT("QLinear" name, 2, 3 * (operands) + 2, __VA_ARGS__, .expand = expand)

const struct op convoy_qlinear_ops[] = {
    QLINEAR("Add", 2, ""),
    QLINEAR("Mul", 2, ""),
    QLINEAR("Sigmoid", 1, ""),
    QLINEAR("LeakyRelu", 1, "alpha:f"),
    QLINEAR("Softmax", 1, "axis:i opset:i"),
    QLINEAR("ReduceMean", 1, "axes:I keepdims:i"),
    QLINEAR("GlobalAveragePool", 1, "channels_last:i"),
    QLINEAR("AveragePool", 1, WINDOW_ATTRIBUTES " ceil_mode:i count_include_pad:i channels_last:i",
            .refuses = convoy_refuses_volumes),
    MICROSOFT("QLinearWhere", 3, 9, "", .variant = 1, .expand = expand),
    MICROSOFT("QLinearConcat", 5, VARIADIC, "axis:i", .expand = expand_concat),
    MICROSOFT("NhwcMaxPool", 1, 1, WINDOW_ATTRIBUTES " ceil_mode:i",
              .refuses = convoy_refuses_volumes, .expand = expand_max_pool),
    {0},
};
