/* Operators on integers that have no kernel of their own. Models mostly use them on shapes, so
 * each is simply rewritten through the integer operators that do. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

static convoy_status with_zero(struct graph *graph, struct node *node, const char *op) {
    struct value *x = node->inputs[0], *zero;
    TRY(convoy_add_scalar(graph, x->type, 0, &zero));
    return convoy_replace_node(graph, node, NODE(op, {zero, x}));
}

static convoy_status expand_sign(struct graph *graph, struct node *node) {
    struct value *x = node->inputs[0], *low, *high;
    TRY(convoy_add_scalar(graph, x->type, x->type == CONVOY_UINT8 ? 0 : -1, &low));
    TRY(convoy_add_scalar(graph, x->type, 1, &high));
    return convoy_replace_node(graph, node, NODE("Clip", {x, low, high}));
}

static convoy_status expand_abs(struct graph *graph, struct node *node) {
    struct value *x = node->inputs[0], *negated;
    if (x->type == CONVOY_UINT8) {
        return convoy_replace_node(graph, node, NODE("Identity", {x}));
    }
    TRY(convoy_add_node(graph, node, NODE("Neg", {x}), &negated));
    return convoy_replace_node(graph, node, NODE("Max", {x, negated}));
}

/* Null for a limit that is absent or empty. */
static convoy_status clip_limit(struct graph *graph, const struct node *node, size_t index,
                                struct value **limit) {
    const struct value *given = operand(node, index);
    *limit = NULL;
    return given && value_bytes(given)
               ? convoy_add_constant(graph, given->type, &(struct shape){0}, given->data, limit)
               : CONVOY_OK;
}

static convoy_status expand_clip(struct graph *graph, struct node *node) {
    if (node->proto->n_attribute) {
        return FAIL(CONVOY_INVALID, "its limits are floats, but its input is not");
    }
    struct value *low, *high, *raised;
    TRY(clip_limit(graph, node, 1, &low));
    TRY(clip_limit(graph, node, 2, &high));
    TRY(convoy_add_node(graph, node, NODE("Max", {node->inputs[0], low}), &raised));
    return convoy_replace_node(graph, node, NODE("Min", {raised, high}));
}

/* Applies an operator that takes `axes` along one axis. */
static convoy_status along(struct graph *graph, struct node *node, const char *op, int64_t axis,
                           struct value **value) {
    return convoy_add_node(
        graph, node,
        NODE(op, {*value},
             .attributes = {INTS_ATTRIBUTE("axes", &axis, 1), INT_ATTRIBUTE("keepdims", 0)}),
        value);
}

/* The sum over k of a[..., m, k, 1] * b[..., 1, k, n]. A vector lacks the axis m or n. */
static convoy_status expand_matmul(struct graph *graph, struct node *node) {
    struct value *a = node->inputs[0], *b = node->inputs[1], *product;
    const bool has_rows = a->shape.rank > 1, has_columns = b->shape.rank > 1;
    if (has_columns) {
        TRY(along(graph, node, "Unsqueeze", -1, &a));
    }
    if (has_columns && has_rows) {
        TRY(along(graph, node, "Unsqueeze", -3, &b));
    }
    TRY(convoy_add_node(graph, node, NODE("Mul", {a, b}), &product));
    TRY(along(graph, node, "ReduceSum", has_columns ? -2 : -1, &product));
    return convoy_replace_node(graph, node, NODE("Identity", {product}));
}

static convoy_status transpose_if(struct graph *graph, struct node *node, const char *attribute,
                                  struct value **value) {
    const size_t rank = (*value)->shape.rank;
    if (rank < 2 || !convoy_int_attribute(node, attribute, 0)) {
        return CONVOY_OK;
    }
    int64_t perm[MAX_RANK];
    for (size_t i = 0; i < rank; i++) {
        perm[i] = (int64_t)(i + 2 < rank ? i : 2 * rank - 3 - i);
    }
    return convoy_add_node(
        graph, node,
        NODE("Transpose", {*value}, .attributes = {INTS_ATTRIBUTE("perm", perm, rank)}), value);
}

static convoy_status scale_by(struct graph *graph, struct node *node, const char *attribute,
                              struct value **value) {
    const float scale = convoy_float_attribute(node, attribute, 1);
    if (scale != truncf(scale)) {
        return FAIL(CONVOY_UNSUPPORTED, "on integers its %s must be whole, not %g", attribute,
                    scale);
    }
    struct value *factor;
    TRY(convoy_add_scalar(graph, (*value)->type, scale, &factor));
    return convoy_add_node(graph, node, NODE("Mul", {*value, factor}), value);
}

static convoy_status expand_gemm(struct graph *graph, struct node *node) {
    struct value *a = node->inputs[0], *b = node->inputs[1], *c = operand(node, 2), *product;
    TRY(transpose_if(graph, node, "transA", &a));
    TRY(transpose_if(graph, node, "transB", &b));
    TRY(convoy_add_node(graph, node, NODE("MatMul", {a, b}), &product));
    TRY(scale_by(graph, node, "alpha", &product));
    if (c) {
        TRY(scale_by(graph, node, "beta", &c));
    }
    return convoy_replace_node(graph, node, NODE("Sum", {product, c}));
}

convoy_status convoy_expand_integers(struct graph *graph, struct node *node) {
    if (node->inputs[0]->type == CONVOY_FLOAT32) {
        return CONVOY_OK;
    }
    if (is_op(node, "Neg") || is_op(node, "Relu")) {
        return with_zero(graph, node, is_op(node, "Neg") ? "Sub" : "Max");
    }
    if (is_op(node, "Abs") || is_op(node, "Sign")) {
        return (is_op(node, "Abs") ? expand_abs : expand_sign)(graph, node);
    }
    if (is_op(node, "Clip")) {
        return expand_clip(graph, node);
    }
    return (is_op(node, "Gemm") ? expand_gemm : expand_matmul)(graph, node);
}
