/* Operators that combine all the values along some axes: reductions, global pools and softmax. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

#include <float.h>

/* An operator's variant is a merge_op, or this. */
enum {
    REDUCE_MEAN = -1
};

static bool is_global_pool(const struct node *node) {
    return node->op->max_inputs == 1;
}

static convoy_status reduced_axes(const struct node *node, struct axes *axes) {
    const size_t rank = node->inputs[0]->shape.rank;
    struct ints ints;
    TRY(convoy_read_ints(node, "axes", 1, &ints));
    ints.given = ints.count || convoy_int_attribute(node, "noop_with_empty_axes", 0);
    TRY(convoy_resolve_axes(ints, rank, axes));
    if (is_global_pool(node)) {
        axes->has[0] = axes->has[1] = false;
    }
    return CONVOY_OK;
}

bool convoy_reduces_pixels(const struct node *node) {
    const size_t rank = node->inputs[0]->shape.rank;
    struct axes axes;
    bool pixels = rank > 2 && reduced_axes(node, &axes) == CONVOY_OK;
    for (size_t axis = 0; pixels && axis < rank; axis++) {
        pixels = axes.has[axis] == (axis >= 2);
    }
    return pixels;
}

static convoy_status infer_reduce(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    struct shape *shape = &node->outputs[0]->shape;
    struct axes axes;
    TRY(reduced_axes(node, &axes));
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (!axes.has[axis] || convoy_int_attribute(node, "keepdims", 1)) {
            shape->dims[shape->rank++] = axes.has[axis] ? 1 : input->dims[axis];
        }
    }
    return CONVOY_OK;
}

/* The value's own order, changed as little as it takes to make the chosen axes neighbours. */
static struct order gather_axes(const struct value *value, const bool *chosen,
                                struct along *along) {
    const struct order natural = convoy_natural_order(value);
    const struct shape *shape = &value->shape;
    size_t last = 0;
    for (size_t i = 0; i < shape->rank; i++) {
        last = chosen[natural.axes[i]] && shape->dims[natural.axes[i]] != 1 ? i : last;
    }
    struct order order = natural;
    *along = (struct along){1, 1, 1};
    for (size_t i = 0; i < shape->rank; i++) {
        const size_t axis = natural.axes[i];
        if (i > last) {
            along->inner *= shape->dims[axis];
        } else if (chosen[axis]) {
            along->size *= shape->dims[axis];
            convoy_order_move(&order, axis, last);
        } else {
            along->outer *= shape->dims[axis];
        }
    }
    return order;
}

static struct integer_reduce_params integer_params(const struct node *node, struct along axis) {
    const bool wide = node->inputs[0]->type == CONVOY_INT64;
    struct integer_reduce_params params = {
        .axis = axis, .op = BINARY_ADD, .mean = node->op->variant == REDUCE_MEAN, .wide = wide};
    if (node->op->variant == MERGE_MAX) {
        params.op = BINARY_MAX;
        params.start = wide ? INT64_MIN : INT32_MIN;
    } else if (node->op->variant == MERGE_MIN) {
        params.op = BINARY_MIN;
        params.start = wide ? INT64_MAX : INT32_MAX;
    } else if (node->op->variant == MERGE_PRODUCT) {
        params.op = BINARY_MUL;
        params.start = 1;
    }
    return params;
}

static convoy_status lower_reduce(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0];
    struct axes axes;
    TRY(reduced_axes(node, &axes));
    const bool mean = node->op->variant == REDUCE_MEAN;
    struct reduce_params params = {.op = mean ? MERGE_SUM : (enum merge_op)node->op->variant};
    const struct order order = gather_axes(input, axes.has, &params.axis);
    params.divisor = mean ? (float)params.axis.size : 1;
    struct shape kept = input->shape;
    for (size_t axis = 0; axis < kept.rank; axis++) {
        kept.dims[axis] = axes.has[axis] ? 1 : kept.dims[axis];
    }
    struct view view, *out = &node->outputs[0]->view;
    TRY(params.axis.size ? convoy_ordered_view(planner, input, order, &view)
                         : convoy_stored_view(planner, input, &view));
    TRY(convoy_new_view(planner, input->type, &kept, order, out));
    node->outputs[0]->exclusive = true;
    if (input->type != CONVOY_FLOAT32) {
        const struct integer_reduce_params integers = integer_params(node, params.axis);
        return convoy_emit(planner, (struct call){.kernel = KERNEL(integer_reduce),
                                                  PARAMS(integers),
                                                  .a = &view,
                                                  .out = out,
                                                  .operations = shape_count(&input->shape)});
    }
    return convoy_emit(planner, (struct call){.kernel = KERNEL(reduce),
                                              PARAMS(params),
                                              .a = &view,
                                              .out = out,
                                              .operations = shape_count(&input->shape)});
}

/* The reductions that ONNX defines through others. */

/* Reduces `*value` over the node's axes. Unless `keep_axes` is set, it gets the node's shape. */
static convoy_status add_reduction(struct graph *graph, struct node *node, const char *op,
                                   bool keep_axes, struct value **value) {
    struct axes axes;
    TRY(reduced_axes(node, &axes));
    int64_t list[MAX_RANK];
    for (size_t i = 0; i < axes.count; i++) {
        list[i] = (int64_t)axes.at[i];
    }
    const int64_t keepdims = keep_axes || convoy_int_attribute(node, "keepdims", 1);
    return convoy_add_node(graph, node,
                           NODE(op, {*value},
                                .attributes = {INTS_ATTRIBUTE("axes", list, axes.count),
                                               INT_ATTRIBUTE("keepdims", keepdims),
                                               INT_ATTRIBUTE("noop_with_empty_axes", 1)}),
                           value);
}

static convoy_status replace_by_sum(struct graph *graph, struct node *node,
                                    const struct new_node *terms) {
    struct value *value;
    TRY(convoy_add_node(graph, node, terms, &value));
    TRY(add_reduction(graph, node, "ReduceSum", false, &value));
    return convoy_replace_node(graph, node, NODE("Identity", {value}));
}

static convoy_status expand_sum_square(struct graph *graph, struct node *node) {
    struct value *x = node->inputs[0];
    return x->type == CONVOY_FLOAT32 ? CONVOY_OK : replace_by_sum(graph, node, NODE("Mul", {x, x}));
}

static convoy_status expand_l1(struct graph *graph, struct node *node) {
    return replace_by_sum(graph, node, NODE("Abs", {node->inputs[0]}));
}

static convoy_status expand_l2(struct graph *graph, struct node *node) {
    struct value *value = node->inputs[0], *half;
    TRY(add_reduction(graph, node, "ReduceSumSquare", false, &value));
    if (value->type == CONVOY_FLOAT32) {
        return convoy_replace_node(graph, node, NODE("Sqrt", {value}));
    }
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 0.5, &half));
    return convoy_replace_node(graph, node, NODE("Pow", {value, half}));
}

static convoy_status expand_log_sum(struct graph *graph, struct node *node) {
    struct value *value = node->inputs[0];
    TRY(add_reduction(graph, node, "ReduceSum", false, &value));
    return convoy_replace_node(graph, node, NODE("Log", {value}));
}

/* The maximum is taken out first, so that no exponential overflows. It is made finite, because
 * Inf - Inf would be NaN. */
static convoy_status expand_log_sum_exp(struct graph *graph, struct node *node) {
    struct value *shift = node->inputs[0], *value;
    TRY(add_reduction(graph, node, "ReduceMax", true, &shift));
    TRY(convoy_add_node(
        graph, node,
        NODE("Clip", {shift},
             .attributes = {FLOAT_ATTRIBUTE("min", -FLT_MAX), FLOAT_ATTRIBUTE("max", FLT_MAX)}),
        &shift));
    TRY(convoy_add_node(graph, node, NODE("Sub", {node->inputs[0], shift}), &value));
    TRY(convoy_add_node(graph, node, NODE("Exp", {value}), &value));
    TRY(add_reduction(graph, node, "ReduceLogSum", false, &value));
    if (shift->shape.rank != value->shape.rank) {
        TRY(add_reduction(graph, node, "ReduceMax", false, &shift));
    }
    return convoy_replace_node(graph, node, NODE("Add", {value, shift}));
}

/* Before opset 13, a softmax spans every axis from the given one on. */
convoy_status convoy_softmax_axes(const struct node *node, bool *chosen) {
    const size_t rank = node->inputs[0]->shape.rank;
    const bool flattens = node->opset < 13;
    size_t first;
    TRY(convoy_resolve_axis(convoy_int_attribute(node, "axis", flattens ? 1 : -1), rank, &first));
    for (size_t axis = 0; axis < MAX_RANK; axis++) {
        chosen[axis] = axis == first || (flattens && axis > first && axis < rank);
    }
    return CONVOY_OK;
}

static convoy_status infer_softmax(struct graph *graph, struct node *node) {
    bool chosen[MAX_RANK];
    TRY(convoy_softmax_axes(node, chosen));
    return convoy_infer_same(graph, node);
}

static convoy_status lower_softmax(struct planner *planner, struct node *node) {
    enum {
        OPERATIONS_PER_VALUE = 5
    };
    struct value *input = node->inputs[0];
    bool chosen[MAX_RANK];
    TRY(convoy_softmax_axes(node, chosen));
    struct softmax_params params = {.logarithm = node->op->variant};
    const struct order order = gather_axes(input, chosen, &params.axis);
    struct view view, *out = &node->outputs[0]->view;
    TRY(convoy_ordered_view(planner, input, order, &view));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &input->shape, order, out));
    return convoy_emit(
        planner, (struct call){.kernel = KERNEL(softmax),
                               PARAMS(params),
                               .a = &view,
                               .out = out,
                               .operations = OPERATIONS_PER_VALUE * shape_count(&input->shape)});
}

#define REDUCE(name, lower, ...)                                                                   \
    OP(name, infer_reduce, lower, 1, 2, "axes:I keepdims:i noop_with_empty_axes:i",                \
       .fixed = OPERAND(1), __VA_ARGS__)
#define GLOBAL_POOL(name, reduction)                                                               \
    OP(name, infer_reduce, lower_reduce, 1, 1, "", .floats = OPERAND(0), .variant = (reduction))
#define SOFTMAX(name, logarithm)                                                                   \
    OP(name, infer_softmax, lower_softmax, 1, 1, "axis:i", .floats = OPERAND(0),                   \
       .variant = (logarithm))

const struct op convoy_reduce_ops[] = {
    REDUCE("ReduceMean", lower_reduce, .variant = REDUCE_MEAN),
    REDUCE("ReduceSum", lower_reduce, .variant = MERGE_SUM),
    REDUCE("ReduceMax", lower_reduce, .variant = MERGE_MAX, .traits = WIDENS_BYTES),
    REDUCE("ReduceMin", lower_reduce, .variant = MERGE_MIN, .traits = WIDENS_BYTES),
    REDUCE("ReduceProd", lower_reduce, .variant = MERGE_PRODUCT),
    REDUCE("ReduceSumSquare", lower_reduce, .variant = MERGE_SQUARES, .expand = expand_sum_square),
    REDUCE("ReduceL1", NULL, .expand = expand_l1),
    REDUCE("ReduceL2", NULL, .expand = expand_l2),
    REDUCE("ReduceLogSum", NULL, .floats = OPERAND(0), .expand = expand_log_sum),
    REDUCE("ReduceLogSumExp", NULL, .floats = OPERAND(0), .expand = expand_log_sum_exp),
    GLOBAL_POOL("GlobalAveragePool", REDUCE_MEAN),
    GLOBAL_POOL("GlobalMaxPool", MERGE_MAX),
    SOFTMAX("Softmax", false),
    SOFTMAX("LogSoftmax", true),
    {0},
};
