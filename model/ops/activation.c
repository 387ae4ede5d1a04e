/* Functions of each element by itself. They work in whatever order their input is in. */
#include "model/ops/op.h"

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
    return convoy_infer_same(graph, node);
}

static convoy_status lower(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    struct value *input = fusion.input;
    struct view view, *out = &fusion.result->view;
    TRY(convoy_packed_view(planner, input, &view));
    TRY(convoy_elementwise_view(planner, input, &view.shape, convoy_memory_order(&view), out));
    fusion.result->exclusive = true;
    struct unary_params params = params_of(node);
    if (fusion.gate) {
        params.op = params.op == UNARY_SIGMOID ? UNARY_SWISH : UNARY_HARD_SWISH;
    }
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

static unsigned absorbs_gate(const struct node *node) {
    (void)node;
    return FUSE_GATE;
}

#define GATE(name, attributes, op)                                                                 \
    OP(name, convoy_infer_same, lower, 1, 1, attributes, .floats = ALL_OPERANDS, .variant = (op),  \
       .absorbs = absorbs_gate)
#define UNARY(name, attributes, op)                                                                \
    OP(name, convoy_infer_same, lower, 1, 1, attributes, .floats = ALL_OPERANDS, .variant = (op))

const struct op convoy_activation_ops[] = {
    UNARY("Relu", "", UNARY_CLAMP),
    OP("Clip", infer_clip, lower, 1, 3, "min:f max:f", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .variant = UNARY_CLAMP),
    UNARY("LeakyRelu", "alpha:f", UNARY_LEAKY_RELU),
    UNARY("Elu", "alpha:f", UNARY_ELU),
    GATE("HardSigmoid", "alpha:f beta:f", UNARY_HARD_SIGMOID),
    UNARY("HardSwish", "", UNARY_HARD_SWISH),
    GATE("Sigmoid", "", UNARY_SIGMOID),
    UNARY("Tanh", "", UNARY_TANH),
    UNARY("Softplus", "", UNARY_SOFTPLUS),
    UNARY("Exp", "", UNARY_EXP),
    UNARY("Log", "", UNARY_LOG),
    UNARY("Erf", "", UNARY_ERF),
    UNARY("Sqrt", "", UNARY_SQRT),
    UNARY("Reciprocal", "", UNARY_RECIPROCAL),
    UNARY("Neg", "", UNARY_NEG),
    UNARY("Abs", "", UNARY_ABS),
    UNARY("Floor", "", UNARY_FLOOR),
    UNARY("Ceil", "", UNARY_CEIL),
    {0},
};
