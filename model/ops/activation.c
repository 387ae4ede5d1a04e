/* Functions of each element by itself. They work in whatever order their input is in. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

/* An absent limit is no limit, so that infinities pass through. */
static float clip_limit(const struct node *node, const char *name, size_t index, float absent) {
    const struct value *limit = operand(node, index);
    return limit && shape_count(&limit->shape) ? *(const float *)limit->data
                                               : convoy_float_attribute(node, name, absent);
}

static int gelu_form(const struct node *node) {
    static const char *const forms[] = {"none", "tanh", NULL};
    return convoy_choice_attribute(node, "approximate", forms);
}

static const char *refuses_gelu(const struct node *node) {
    return gelu_form(node) < 0 ? "its approximation is unknown" : NULL;
}

static struct unary_params params_of(const struct node *node) {
    const struct activation defaults = node->op->activation;
    struct unary_params params = {.op = (enum unary_op)node->op->variant};
    if (params.op == UNARY_CLAMP) {
        params.activation.alpha = clip_limit(node, "min", 1, defaults.alpha);
        params.activation.beta = clip_limit(node, "max", 2, defaults.beta);
    } else {
        const char *alpha = params.op == UNARY_SHRINK ? "lambd" : "alpha";
        const char *beta = params.op == UNARY_SHRINK ? "bias"
                           : params.op == UNARY_ELU  ? "gamma"
                                                     : "beta";
        params.activation = (struct activation){
            gelu_form(node) > 0 ? CONVOY_ACTIVATION_GELU_TANH : defaults.kind,
            convoy_float_attribute(node, alpha, defaults.alpha),
            convoy_float_attribute(node, beta, defaults.beta),
        };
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
    *clamp = (struct clamp){params.activation.alpha, params.activation.beta};
    return clamp->min <= clamp->max;
}

bool convoy_as_activation(const struct node *node, struct activation *activation) {
    if (node->op->activation.kind == CONVOY_ACTIVATION_NONE) {
        return false;
    }
    *activation = params_of(node).activation;
    /* In a convolution's options, two zeros would ask for the usual alpha and beta. */
    return node->op->activation.beta == 0 || activation->alpha != 0 || activation->beta != 0;
}

bool convoy_is_rising(const struct node *node) {
    struct activation activation;
    if (convoy_as_activation(node, &activation)) {
        return activation_never_falls(activation);
    }
    return is_op(node, "Tanh") || (is_op(node, "Elu") && params_of(node).activation.alpha > 0);
}

bool convoy_is_unary(const struct node *node) {
    return node->op->lower == lower;
}

#define ANY_TYPE(name, attributes, ...)                                                            \
    OP(name, convoy_infer_same, lower, 1, 1, attributes, .variant = __VA_ARGS__)
#define UNARY(name, attributes, ...) ANY_TYPE(name, attributes, __VA_ARGS__, .floats = ALL_OPERANDS)
#define FUSED(name, ...)                                                                           \
    UNARY_ACTIVATION, .activation = {.kind = CONVOY_ACTIVATION_##name, __VA_ARGS__}

/* A convolution absorbs the rows that name a kind of activation. By itself, a FUSED one runs that
 * same code. Sigmoid, Swish and Mish then use SLEEF, which keeps every digit of a result that is
 * nearly zero. */
const struct op convoy_activation_ops[] = {
    ANY_TYPE("Relu", "", UNARY_CLAMP, .activation = {.alpha = 0, .beta = INFINITY},
             .traits = TAKES_BYTES, .expand = convoy_expand_integers),
    OP("Clip", infer_clip, lower, 1, 3, "min:f max:f", .fixed = OPERANDS_FROM(1),
       .variant = UNARY_CLAMP, .activation = {.alpha = -INFINITY, .beta = INFINITY},
       .traits = TAKES_BYTES, .expand = convoy_expand_integers),
    UNARY("LeakyRelu", "alpha:f", FUSED(LEAKY_RELU, .alpha = 0.01f)),
    UNARY("HardSigmoid", "alpha:f beta:f", FUSED(HARD_SIGMOID, .alpha = 0.2f, .beta = 0.5f)),
    UNARY("HardSwish", "", FUSED(HARD_SWISH, .alpha = 1.0f / 6, .beta = 0.5f)),
    UNARY("Sigmoid", "", UNARY_SIGMOID, .activation.kind = CONVOY_ACTIVATION_SIGMOID),
    UNARY("Swish", "alpha:f", UNARY_SWISH, .activation.kind = CONVOY_ACTIVATION_SWISH,
          .expand = expand_swish),
    UNARY("Gelu", "approximate:s", FUSED(GELU, ), .refuses = refuses_gelu),
    UNARY("Elu", "alpha:f", UNARY_ELU, .activation = {.alpha = 1, .beta = 1}),
    UNARY("Selu", "alpha:f gamma:f", UNARY_ELU,
          .activation = {.alpha = 1.67326319f, .beta = 1.05070102f}),
    UNARY("Celu", "alpha:f", UNARY_CELU, .activation = {.alpha = 1}),
    UNARY("Mish", "", UNARY_MISH, .activation.kind = CONVOY_ACTIVATION_MISH),
    UNARY("Softsign", "", UNARY_SOFTSIGN),
    UNARY("ThresholdedRelu", "alpha:f", UNARY_THRESHOLD, .activation = {.alpha = 1},
          .traits = JUMPS),
    UNARY("Shrink", "lambd:f bias:f", UNARY_SHRINK, .activation = {.alpha = 0.5f}, .traits = JUMPS),
    UNARY("Tanh", "", UNARY_TANH),
    UNARY("Softplus", "", UNARY_SOFTPLUS),
    UNARY("Exp", "", UNARY_EXP),
    UNARY("Log", "", UNARY_LOG),
    UNARY("Expm1", "", UNARY_EXPM1),
    UNARY("Log1p", "", UNARY_LOG1P),
    UNARY("Erf", "", UNARY_ERF),
    UNARY("Sqrt", "", UNARY_SQRT),
    UNARY("Reciprocal", "", UNARY_RECIPROCAL),
    ANY_TYPE("Neg", "", UNARY_NEG, .traits = TAKES_BYTES, .expand = convoy_expand_integers),
    ANY_TYPE("Abs", "", UNARY_ABS, .traits = TAKES_BYTES, .expand = convoy_expand_integers),
    UNARY("Floor", "", UNARY_FLOOR, .traits = JUMPS),
    UNARY("Ceil", "", UNARY_CEIL, .traits = JUMPS),
    UNARY("Round", "", UNARY_ROUND, .traits = JUMPS),
    ANY_TYPE("Sign", "", UNARY_SIGN, .traits = TAKES_BYTES | JUMPS,
             .expand = convoy_expand_integers),
    UNARY("Sin", "", UNARY_SIN),
    UNARY("Cos", "", UNARY_COS),
    UNARY("Tan", "", UNARY_TAN),
    UNARY("Asin", "", UNARY_ASIN),
    UNARY("Acos", "", UNARY_ACOS),
    UNARY("Atan", "", UNARY_ATAN),
    UNARY("Sinh", "", UNARY_SINH),
    UNARY("Cosh", "", UNARY_COSH),
    UNARY("Asinh", "", UNARY_ASINH),
    UNARY("Acosh", "", UNARY_ACOSH),
    UNARY("Atanh", "", UNARY_ATANH),
    {0},
};
