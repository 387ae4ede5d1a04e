/* Operators that combine all the values along some axes: reductions, global pools and softmax. */
#include "model/ops/op.h"

enum reduction {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX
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

static convoy_status lower_reduce(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0];
    struct axes axes;
    TRY(reduced_axes(node, &axes));
    struct reduce_params params = {.maximum = node->op->variant == REDUCE_MAX};
    const struct order order = gather_axes(input, axes.has, &params.axis);
    params.divisor = node->op->variant == REDUCE_MEAN ? (float)params.axis.size : 1;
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
        const struct integer_reduce_params integers = {.axis = params.axis,
                                                       .maximum = params.maximum,
                                                       .mean = node->op->variant == REDUCE_MEAN,
                                                       .wide = input->type == CONVOY_INT64};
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

/* Before opset 13, a softmax spans every axis from the given one on. */
static convoy_status softmax_axes(const struct node *node, bool *chosen) {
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
    TRY(softmax_axes(node, chosen));
    return convoy_infer_same(graph, node);
}

static convoy_status lower_softmax(struct planner *planner, struct node *node) {
    enum {
        OPERATIONS_PER_VALUE = 5
    };
    struct value *input = node->inputs[0];
    bool chosen[MAX_RANK];
    TRY(softmax_axes(node, chosen));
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

#define REDUCE(name, reduction)                                                                    \
    OP(name, infer_reduce, lower_reduce, 1, 2, "axes:I keepdims:i noop_with_empty_axes:i",         \
       .fixed = OPERAND(1), .variant = (reduction))
#define GLOBAL_POOL(name, reduction)                                                               \
    OP(name, infer_reduce, lower_reduce, 1, 1, "", .floats = OPERAND(0), .variant = (reduction))
#define SOFTMAX(name, logarithm)                                                                   \
    OP(name, infer_softmax, lower_softmax, 1, 1, "axis:i", .floats = OPERAND(0),                   \
       .variant = (logarithm))

const struct op convoy_reduce_ops[] = {
    REDUCE("ReduceMean", REDUCE_MEAN),
    REDUCE("ReduceSum", REDUCE_SUM),
    REDUCE("ReduceMax", REDUCE_MAX),
    GLOBAL_POOL("GlobalAveragePool", REDUCE_MEAN),
    GLOBAL_POOL("GlobalMaxPool", REDUCE_MAX),
    SOFTMAX("Softmax", false),
    SOFTMAX("LogSoftmax", true),
    {0},
};
