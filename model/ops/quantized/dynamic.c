/* DynamicQuantizeLinear, which finds a scale and a zero point in each run. */
#include "model/ops/quantized/operands.h"

/* The smallest or the largest of zero and all the elements. */
static convoy_status add_extreme(struct graph *graph, struct node *node, struct value *x,
                                 const char *reduction, struct value **extreme) {
    struct value *zero;
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 0, &zero));
    TRY(convoy_add_node(
        graph, node, NODE(reduction, {x}, .attributes = {INT_ATTRIBUTE("keepdims", 0)}), extreme));
    return convoy_add_node(graph, node, NODE(reduction + strlen("Reduce"), {*extreme, zero}),
                           extreme);
}

/* A tensor of zeros gets the scale 1. */
static convoy_status add_scale(struct graph *graph, struct node *node, struct value *low,
                               struct value *high, struct value **scale) {
    struct value *zero, *one, *steps, *is_zero;
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 0, &zero));
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 1, &one));
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, UINT8_MAX, &steps));
    TRY(convoy_add_node(graph, node, NODE("Sub", {high, low}), scale));
    TRY(convoy_add_node(graph, node, NODE("Div", {*scale, steps}), scale));
    TRY(convoy_add_node(graph, node, NODE("Equal", {*scale, zero}), &is_zero));
    return convoy_add_node(graph, node, NODE("Where", {is_zero, one, *scale}), scale);
}

convoy_status convoy_add_dynamic_quantize(struct graph *graph, struct node *node, struct value *x,
                                          struct quantized *result) {
    struct value *low, *high, *below_zero;
    TRY(add_extreme(graph, node, x, "ReduceMin", &low));
    TRY(add_extreme(graph, node, x, "ReduceMax", &high));
    TRY(add_scale(graph, node, low, high, &result->scale));
    TRY(convoy_add_node(graph, node, NODE("Neg", {low}), &below_zero));
    TRY(convoy_add_node(graph, node, NODE("QuantizeLinear", {below_zero, result->scale}),
                        &result->zero_point));
    return convoy_add_node(graph, node,
                           NODE("QuantizeLinear", {x, result->scale, result->zero_point}),
                           &result->integers);
}

static convoy_status expand(struct graph *graph, struct node *node) {
    if (node->output_count != 3) {
        return FAIL(CONVOY_INVALID, "it has %zu outputs, not 3", node->output_count);
    }
    struct quantized result;
    TRY(convoy_add_dynamic_quantize(graph, node, node->inputs[0], &result));
    TRY(convoy_take_over_output(graph, node, 1, result.scale));
    TRY(convoy_take_over_output(graph, node, 2, result.zero_point));
    return convoy_replace_with_value(graph, node, result.integers);
}

const struct op convoy_dynamic_quantize_ops[] = {
    OP("DynamicQuantizeLinear", convoy_infer_by_expanding, NULL, 1, 1, "", .floats = OPERAND(0),
       .traits = MANY_OUTPUTS, .expand = expand),
    {0},
};
