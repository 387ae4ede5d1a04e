/* Functions of each element by itself. They work in whatever order their input is in. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

/* An absent limit is no limit, so that infinities pass through. */
static float clip_limit(const struct node *node, const char *name, size_t index, float absent) {
    const struct value *limit = operand(node, index);
    return limit && shape_count(&limit->shape) ? *(const float *)limit->data
                                               : convoy_float_attribute(node, name, absent);
}

static struct unary_params params_of(const struct node *node) {
    struct unary_params params = {.op = (enum unary_op)node->op->variant};
    if (is_op(node, "Relu")) {
        params.beta = INFINITY;
    } else if (params.op == UNARY_CLAMP) {
        params.alpha = clip_limit(node, "min", 1, -INFINITY);
        params.beta = clip_limit(node, "max", 2, INFINITY);
    } else if (params.op == UNARY_LEAKY_RELU || params.op == UNARY_ELU) {
        params.alpha = convoy_float_attribute(node, "alpha", params.op == UNARY_ELU ? 1 : 0.01f);
    } else if (params.op == UNARY_HARD_SIGMOID || params.op == UNARY_HARD_SWISH) {
        params.alpha =
            convoy_float_attribute(node, "alpha", params.op == UNARY_HARD_SWISH ? 1.0f / 6 : 0.2f);
        params.beta = convoy_float_attribute(node, "beta", 0.5f);
    }
    return params;
}

static convoy_status infer_clip(struct graph *graph, struct node *node) {
    for (size_t i = 1; i < node->input_count; i++) {
        if (node->inputs[i] && shape_count(&node->inputs[i]->shape) > 1) {
            return FAIL(CONVOY_INVALID, "its limit \"%s\" is not a scalar", node->inputs[i]->name);
        }
    }
    TRY(convoy_check_same_types(node));
    return convoy_infer_same(graph, node);
}

/* The kernel's swish has no factor. */
static convoy_status expand_swish(struct graph *graph, struct node *node) {
    const float alpha = convoy_float_attribute(node, "alpha", 1);
    if (alpha == 1) {
        return CONVOY_OK;
    }
    struct value *x = node->inputs[0], *gate;
    TRY(convoy_add_scalar(graph, x->type, alpha, &gate));
    TRY(convoy_add_node(graph, node, NODE("Mul", {x, gate}), &gate));
    TRY(convoy_add_node(graph, node, NODE("Sigmoid", {gate}), &gate));
    return convoy_replace_node(graph, node, NODE("Mul", {x, gate}));
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    struct view view, *out = &output->view;
    TRY(convoy_packed_view(planner, input, &view));
    TRY(convoy_elementwise_view(planner, input, &view.shape, convoy_memory_order(&view), out));
    output->exclusive = true;
    struct unary_params params = params_of(node);
    params.count = shape_count(&input->shape);
    return convoy_emit(planner, (struct call){.kernel = KERNEL(unary),
                                              PARAMS(params),
                                              .a = &view,
                                              .out = out,
                                              .operations = params.count});
}

bool convoy_as_clamp(const struct node *node, struct clamp *clamp) {
    if (!is_op(node, "Relu") && !is_op(node, "Clip")) {
        return false;
    }
    const struct unary_params params = params_of(node);
    *clamp = (struct clamp){params.alpha, params.beta};
    return clamp->min <= clamp->max;
}

bool convoy_is_rising(const struct node *node) {
    return is_op(node, "Sigmoid") || is_op(node, "Tanh") ||
           ((is_op(node, "LeakyRelu") || is_op(node, "Elu") || is_op(node, "HardSigmoid")) &&
            params_of(node).alpha > 0);
}

#define ALSO_INTEGERS(name, op)                                                                    \
    OP(name, convoy_infer_same, lower, 1, 1, "", .variant = (op), .expand = convoy_expand_integers)
#define ROUNDING(name, op)                                                                         \
    OP(name, convoy_infer_same, lower, 1, 1, "", .floats = ALL_OPERANDS, .variant = (op),          \
       .traits = JUMPS)
#define UNARY(name, attributes, op)                                                                \
    OP(name, convoy_infer_same, lower, 1, 1, attributes, .floats = ALL_OPERANDS, .variant = (op))

const struct op convoy_activation_ops[] = {
    ALSO_INTEGERS("Relu", UNARY_CLAMP),
    OP("Clip", infer_clip, lower, 1, 3, "min:f max:f", .expand = convoy_expand_integers,
       .fixed = OPERANDS_FROM(1), .variant = UNARY_CLAMP),
    UNARY("LeakyRelu", "alpha:f", UNARY_LEAKY_RELU),
    UNARY("Elu", "alpha:f", UNARY_ELU),
    UNARY("HardSigmoid", "alpha:f beta:f", UNARY_HARD_SIGMOID),
    UNARY("HardSwish", "", UNARY_HARD_SWISH),
    UNARY("Sigmoid", "", UNARY_SIGMOID),
    OP("Swish", convoy_infer_same, lower, 1, 1, "alpha:f", .floats = ALL_OPERANDS,
       .variant = UNARY_SWISH, .expand = expand_swish),
    UNARY("Tanh", "", UNARY_TANH),
    UNARY("Softplus", "", UNARY_SOFTPLUS),
    UNARY("Exp", "", UNARY_EXP),
    UNARY("Log", "", UNARY_LOG),
    UNARY("Erf", "", UNARY_ERF),
    UNARY("Sqrt", "", UNARY_SQRT),
    UNARY("Reciprocal", "", UNARY_RECIPROCAL),
    ALSO_INTEGERS("Neg", UNARY_NEG),
    ALSO_INTEGERS("Abs", UNARY_ABS),
    ROUNDING("Floor", UNARY_FLOOR),
    ROUNDING("Ceil", UNARY_CEIL),
    {0},
};
