/* The quantised operators with weights: QLinearConv, QLinearMatMul and ONNX Runtime's QGemm. */
#include "model/ops/quantized/operands.h"
#include "model/ops/window.h"

#include <float.h>

/* Where the inputs start. */
enum {
    INPUT = 0,
    WEIGHTS = 3,
    RESULT = 6,
    CONV_BIAS = 8,
    GEMM_BIAS = 6,
    GEMM_RESULT = 7
};

/* A dead channel's scale can be so small that the product is no valid scale. */
static convoy_status multiply_scales(struct graph *graph, struct node *node, struct value *a,
                                     struct value *b, struct value **product) {
    struct value *least, *most;
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, FLT_MIN, &least));
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, FLT_MAX, &most));
    TRY(convoy_add_node(graph, node, NODE("Mul", {a, b}), product));
    return convoy_add_node(graph, node, NODE("Clip", {*product, least, most}), product);
}

/* A bias counts in steps of the product of the two scales. Null stays null. */
static convoy_status dequantize_bias(struct graph *graph, struct node *node, struct value *x_scale,
                                     struct value *w_scale, struct value **bias) {
    if (!*bias) {
        return CONVOY_OK;
    }
    if (onnx_type(*bias) != CONVOY_INT32) {
        return FAIL(CONVOY_INVALID, "its bias \"%s\" is %s, not int32", (*bias)->name,
                    convoy_type_name(onnx_type(*bias)));
    }
    struct value *scale;
    TRY(multiply_scales(graph, node, x_scale, w_scale, &scale));
    if (!scale->shape.rank || dim_from_end(&(*bias)->shape, 0) == scale->shape.dims[0]) {
        return convoy_add_dequantize(graph, node, (struct quantized){*bias, scale, NULL}, -1, bias);
    }
    if (!is_op(node, "QGemm") || dim_from_end(&(*bias)->shape, 0) != 1) {
        return FAIL(CONVOY_INVALID, "a bias of %s does not fit %zu output channels",
                    convoy_shape_text(&(*bias)->shape).text, scale->shape.dims[0]);
    }
    TRY(convoy_add_cast(graph, node, CONVOY_FLOAT32, bias));
    return convoy_add_node(graph, node, NODE("Mul", {*bias, scale}), bias);
}

/* Gives `layer` the floats of the input, the weights and the bias. The weights' output channels lie
 * along `axis`. */
static convoy_status dequantize_operands(struct graph *graph, struct node *node, int64_t axis,
                                         struct value *bias, struct new_node *layer) {
    struct quantized x = quantized_at(node, INPUT), w = quantized_at(node, WEIGHTS);
    TRY(convoy_read_per_tensor(graph, node, &x));
    TRY(convoy_read_quantized(graph, node, &w));
    TRY(convoy_add_channels_first(graph, node, &x.integers));
    TRY(convoy_add_dequantize(graph, node, x, 0, &layer->inputs[0]));
    TRY(convoy_add_dequantize(graph, node, w, axis, &layer->inputs[1]));
    layer->inputs[2] = bias;
    return dequantize_bias(graph, node, x.scale, w.scale, &layer->inputs[2]);
}

static convoy_status expand_conv(struct graph *graph, struct node *node) {
    struct new_node conv = {.op = "Conv", .like = node};
    struct value *result;
    TRY(dequantize_operands(graph, node, 0, operand(node, CONV_BIAS), &conv));
    TRY(convoy_add_node(graph, node, &conv, &result));
    TRY(convoy_add_result(graph, node, RESULT, node->inputs[INPUT], &result));
    TRY(convoy_add_channels_last(graph, node, &result));
    return convoy_replace_with_value(graph, node, result);
}

/* Its alpha scales the bias too. Without a scale for the result, that stays float. */
static convoy_status expand_gemm(struct graph *graph, struct node *node) {
    const float alpha = convoy_float_attribute(node, "alpha", 1);
    const int64_t turn_b = convoy_int_attribute(node, "transB", 0);
    struct new_node gemm = {
        .op = "Gemm",
        .attributes = {FLOAT_ATTRIBUTE("alpha", alpha), FLOAT_ATTRIBUTE("beta", alpha),
                       INT_ATTRIBUTE("transA", convoy_int_attribute(node, "transA", 0)),
                       INT_ATTRIBUTE("transB", turn_b)}};
    struct value *result;
    TRY(dequantize_operands(graph, node, !turn_b, operand(node, GEMM_BIAS), &gemm));
    TRY(convoy_add_node(graph, node, &gemm, &result));
    TRY(operand(node, GEMM_RESULT) || operand(node, GEMM_RESULT + 1)
            ? convoy_add_result(graph, node, GEMM_RESULT, node->inputs[INPUT], &result)
            : CONVOY_OK);
    return convoy_replace_with_value(graph, node, result);
}

/* Whether it is a dense layer, as the 8-bit kernels take them. */
static bool has_constant_matrix(const struct node *node) {
    bool constant = true;
    for (size_t i = INPUT + 1; i < node->input_count; i++) {
        constant &= node->inputs[i]->data != NULL;
    }
    return constant && shape_count(&node->inputs[INPUT + 1]->shape) == 1 &&
           node->inputs[WEIGHTS]->shape.rank == 2 && node->inputs[WEIGHTS + 1]->shape.rank < 2;
}

/* It rounds as a dense layer does, after one multiplication, so that both give the same bits. That
 * leaves nothing for the QuantizeLinear to round. */
static convoy_status add_rounded_product(struct graph *graph, struct node *node,
                                         struct value **floats) {
    struct quantized y;
    struct value *ratio;
    TRY(convoy_read_result(graph, node, RESULT, &y));
    TRY(convoy_add_integer_product(graph, node, quantized_at(node, INPUT),
                                   quantized_at(node, WEIGHTS), floats, &ratio));
    TRY(convoy_add_node(graph, node, NODE("Div", {ratio, y.scale}), &ratio));
    TRY(convoy_add_node(graph, node, NODE("Mul", {*floats, ratio}), floats));
    TRY(convoy_add_node(graph, node, NODE("Round", {*floats}), floats));
    return convoy_add_node(graph, node, NODE("Mul", {*floats, y.scale}), floats);
}

static convoy_status expand_matmul(struct graph *graph, struct node *node) {
    struct value *result;
    if (has_constant_matrix(node)) {
        struct new_node product = {.op = "MatMul"};
        TRY(dequantize_operands(graph, node, 1, NULL, &product));
        TRY(convoy_add_node(graph, node, &product, &result));
    } else {
        TRY(add_rounded_product(graph, node, &result));
    }
    TRY(convoy_add_result(graph, node, RESULT, node->inputs[INPUT], &result));
    return convoy_replace_with_value(graph, node, result);
}

#define LAYER(name, min_inputs, max_inputs, ...)                                                   \
    OP(name, convoy_infer_by_expanding, NULL, min_inputs, max_inputs, __VA_ARGS__,                 \
       .traits = READS_ANY_TYPE)

const struct op convoy_quantized_layer_ops[] = {
    LAYER("QLinearConv", 8, 9, WINDOW_ATTRIBUTES " group:i channels_last:i",
          .fixed = OPERANDS_FROM(1), .domains = BOTH_DOMAINS, .refuses = convoy_refuses_volumes,
          .expand = expand_conv),
    LAYER("QLinearMatMul", 8, 8, "", .expand = expand_matmul),
    LAYER("QGemm", 6, 9, "alpha:f transA:i transB:i", .domains = MICROSOFT_DOMAIN,
          .expand = expand_gemm),
    {0},
};
