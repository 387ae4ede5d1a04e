/* Operators that find the largest or smallest values along an axis. */
#include "model/ops/indices.h"

/* Fills `out`, a new view of int64 that has the input's shape but for `params.count` along the
 * axis.
 */
static convoy_status plan_positions(struct planner *planner, struct value *input, size_t axis,
                                    struct ranking_params params, struct view *out) {
    enum {
        FEW_LINES = 7, /* would leave most lanes empty */
        LONG_ROW = 512 /* fills them better by itself */
    };
    struct value widened = {.type = CONVOY_FLOAT32, .shape = input->shape};
    if (is_byte_type(input->type)) {
        TRY(convoy_plan_cast(planner, input, CONVOY_FLOAT32, false, &widened.view));
        input = &widened;
    }
    struct shape shape = input->shape;
    struct order order = convoy_natural_order(input);
    const bool in_rows = convoy_dense_view(NULL, &shape, order).strides[axis] <= FEW_LINES;
    const bool across = input->type == CONVOY_FLOAT32 && params.count == 1 &&
                        shape_count(&shape) / shape.dims[axis] > FEW_LINES &&
                        !(in_rows && shape.dims[axis] >= LONG_ROW);
    if (in_rows || !across) {
        convoy_order_move(&order, axis, shape.rank - 1);
    }
    struct view view;
    TRY(convoy_ordered_view(planner, input, order, &view));
    params.axis = convoy_view_along(&view, axis);
    params.type = input->type;
    shape.dims[axis] = params.count;
    TRY(convoy_new_view(planner, CONVOY_INT64, &shape, order, out));
    return convoy_emit(planner,
                       (struct call){.kernel = across ? KERNEL(arg_extreme) : KERNEL(top_k),
                                     PARAMS(params),
                                     .a = &view,
                                     .out = out,
                                     .operations = shape_count(&input->shape)});
}

static convoy_status infer_arg(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    struct value *output = node->outputs[0];
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    if (input->dims[axis] == 0) {
        return FAIL(CONVOY_INVALID, "it picks from an empty axis");
    }
    output->type = CONVOY_INT64;
    for (size_t i = 0; i < input->rank; i++) {
        if (i != axis || convoy_int_attribute(node, "keepdims", 1)) {
            output->shape.dims[output->shape.rank++] = i == axis ? 1 : input->dims[i];
        }
    }
    return CONVOY_OK;
}

static convoy_status lower_arg(struct planner *planner, struct node *node) {
    const struct ranking_params params = {
        .count = 1,
        .smallest = is_op(node, "ArgMin"),
        .last_wins = convoy_int_attribute(node, "select_last_index", 0) != 0};
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    return plan_positions(planner, node->inputs[0], axis, params, &node->outputs[0]->view);
}

static convoy_status top_k_axis(const struct node *node, size_t *axis) {
    return convoy_resolve_axis(convoy_int_attribute(node, "axis", -1), node->inputs[0]->shape.rank,
                               axis);
}

/* Up to opset 9, k is an attribute. */
static convoy_status read_k(const struct node *node, int64_t *k) {
    if (convoy_attribute(node, "k")) {
        *k = convoy_int_attribute(node, "k", 0);
        return CONVOY_OK;
    }
    struct ints given;
    TRY(convoy_read_ints(node, "k", 1, &given));
    if (given.count != 1) {
        return FAIL(CONVOY_INVALID, "its k must be one number");
    }
    *k = int_at(given, 0);
    return CONVOY_OK;
}

static convoy_status infer_top_k(struct graph *graph, struct node *node) {
    (void)graph;
    struct shape shape = node->inputs[0]->shape;
    size_t axis;
    int64_t k;
    TRY(top_k_axis(node, &axis));
    TRY(read_k(node, &k));
    if (node->output_count != 2) {
        return FAIL(CONVOY_INVALID, "it must have two outputs");
    }
    if ((uint64_t)k > shape.dims[axis]) {
        return FAIL(CONVOY_INVALID, "a k of %" PRId64 " does not fit an axis of %zu", k,
                    shape.dims[axis]);
    }
    shape.dims[axis] = (size_t)k;
    node->outputs[0]->shape = node->outputs[1]->shape = shape;
    node->outputs[1]->type = CONVOY_INT64;
    return CONVOY_OK;
}

/* The results are sorted even if they need not be. */
static convoy_status lower_top_k(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *values = node->outputs[0];
    struct view table, *positions = &node->outputs[1]->view;
    size_t axis;
    TRY(top_k_axis(node, &axis));
    const struct ranking_params params = {.count = values->shape.dims[axis],
                                          .smallest = !convoy_int_attribute(node, "largest", 1)};
    TRY(plan_positions(planner, input, axis, params, positions));
    if (!values->readers && !planner->folding) {
        return CONVOY_OK;
    }
    TRY(convoy_strided_view(planner, input, &table));
    TRY(convoy_new_view(planner, input->type, &values->shape, convoy_memory_order(positions),
                        &values->view));
    return convoy_emit_gather_elements(planner, &table, axis, positions, &values->view);
}

#define ARG(name)                                                                                  \
    OP(name, infer_arg, lower_arg, 1, 1, "axis:i keepdims:i select_last_index:i",                  \
       .traits = JUMPS | TAKES_BYTES)

const struct op convoy_ranking_ops[] = {
    ARG("ArgMax"),
    ARG("ArgMin"),
    OP("TopK", infer_top_k, lower_top_k, 1, 2, "axis:i k:i largest:i sorted:i", .fixed = OPERAND(1),
       .traits = JUMPS | TAKES_BYTES | MANY_OUTPUTS),
    {0},
};
