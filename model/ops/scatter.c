/* Operators that copy a tensor, and write updates into it where indices say. */
#include "model/ops/indices.h"
#include "model/passes/rewrite.h"

enum scatter_operand {
    DATA,
    INDICES,
    UPDATES
};

enum reduction {
    REPLACE,
    ADD,
    MULTIPLY,
    MAXIMUM,
    MINIMUM,
    MEAN
};

/* -1 for an unknown one. */
static int reduction_of(const struct node *node) {
    static const char *const names[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    return convoy_choice_attribute(node, "reduction", names);
}

static const char *refuses_scatter(const struct node *node) {
    return reduction_of(node) < 0 ? "its reduction is not none, add, mul, max, min or mean" : NULL;
}

static convoy_status infer_scatter(struct graph *graph, struct node *node) {
    const struct value *data = node->inputs[DATA], *updates = node->inputs[UPDATES];
    struct slices slices = {.shape = node->inputs[INDICES]->shape};
    TRY(is_op(node, "ScatterND") ? convoy_read_slices(node, &slices)
                                 : convoy_check_element_indices(node));
    if (updates->type != data->type) {
        return FAIL(CONVOY_INVALID, "it mixes %s with %s", convoy_type_name(data->type),
                    convoy_type_name(updates->type));
    }
    if (!same_shape(&updates->shape, &slices.shape)) {
        return FAIL(CONVOY_INVALID, "its updates are %s, but its indices need %s",
                    convoy_shape_text(&updates->shape).text, convoy_shape_text(&slices.shape).text);
    }
    return convoy_infer_same(graph, node);
}

/* Adds `updates` into `*data` at the node's indices. */
static convoy_status add_sums(struct graph *graph, struct node *node, struct value *updates,
                              struct value **data) {
    const int64_t axis = convoy_int_attribute(node, "axis", 0);
    return convoy_add_node(
        graph, node,
        NODE(node->op->name, {*data, node->inputs[INDICES], updates},
             .attributes = {TEXT_ATTRIBUTE("reduction", "add"), INT_ATTRIBUTE("axis", axis)}),
        data);
}

/* Ones of the type and shape of `like`. */
static convoy_status add_ones(struct graph *graph, struct node *node, const struct value *like,
                              struct value **ones) {
    int64_t dims[MAX_RANK];
    for (size_t axis = 0; axis < like->shape.rank; axis++) {
        dims[axis] = (int64_t)like->shape.dims[axis];
    }
    struct value *one, *shape;
    TRY(convoy_add_scalar(graph, like->type, 1, &one));
    TRY(convoy_add_constant(graph, CONVOY_INT64, &(struct shape){1, {like->shape.rank}}, dims,
                            &shape));
    return convoy_add_node(graph, node, NODE("Expand", {one, shape}), ones);
}

/* One scatter adds up the values, and another counts them. Integers are rounded down. */
static convoy_status add_means(struct graph *graph, struct node *node, struct value *updates,
                               struct value **data) {
    struct value *counts, *ones, *rest;
    TRY(add_ones(graph, node, *data, &counts));
    TRY(add_ones(graph, node, updates, &ones));
    TRY(add_sums(graph, node, ones, &counts));
    TRY(add_sums(graph, node, updates, data));
    if (updates->type != CONVOY_FLOAT32) {
        TRY(convoy_add_node(graph, node, NODE("Mod", {*data, counts}), &rest));
        TRY(convoy_add_node(graph, node, NODE("Sub", {*data, rest}), data));
    }
    return convoy_add_node(graph, node, NODE("Div", {*data, counts}), data);
}

/* The kernel computes no means, and nothing in bytes. */
static convoy_status expand_scatter(struct graph *graph, struct node *node) {
    struct value *data = node->inputs[DATA], *updates = node->inputs[UPDATES];
    const convoy_type type = data->type;
    const int reduction = reduction_of(node);
    if (reduction != MEAN && (reduction == REPLACE || !is_byte_type(type))) {
        return CONVOY_OK;
    }
    if (type != CONVOY_FLOAT32) {
        TRY(convoy_add_cast(graph, node, CONVOY_INT64, &data));
        TRY(convoy_add_cast(graph, node, CONVOY_INT64, &updates));
    }
    TRY(reduction == MEAN
            ? add_means(graph, node, updates, &data)
            : convoy_add_node(graph, node, NODE_LIKE(node, {data, node->inputs[INDICES], updates}),
                              &data));
    if (type != CONVOY_FLOAT32) {
        TRY(convoy_add_cast(graph, node, (int)type, &data));
    }
    return convoy_replace_node(graph, node, NODE("Identity", {data}));
}

/* The result starts as the data: in the data's own buffer, if nothing else will read that. */
static convoy_status start_result(struct planner *planner, struct node *node, struct order order) {
    struct value *data = node->inputs[DATA], *output = node->outputs[0];
    struct view view;
    TRY(convoy_strided_view(planner, data, &view));
    TRY(convoy_elementwise_view(planner, data, &data->shape, order, &output->view));
    output->exclusive = true;
    return output->view.buffer == view.buffer ? CONVOY_OK
                                              : convoy_emit_copy(planner, &view, &output->view);
}

static convoy_status emit_scatter(struct planner *planner, const struct node *node,
                                  const struct view *updates, const struct view *table, size_t axis,
                                  const struct view *indices) {
    static const enum merge_op ops[MEAN] = {[ADD] = MERGE_SUM,
                                            [MULTIPLY] = MERGE_PRODUCT,
                                            [MAXIMUM] = MERGE_MAX,
                                            [MINIMUM] = MERGE_MIN};
    const int reduction = reduction_of(node);
    const struct scatter_params params = {.lookup = convoy_lookup(updates, table, axis, indices),
                                          .op = ops[reduction],
                                          .replace = reduction == REPLACE};
    return convoy_emit(
        planner, (struct call){.kernel = KERNEL(scatter_elements),
                               PARAMS(params),
                               .a = updates,
                               .b = indices,
                               .out = table,
                               .operations = params.replace ? 0 : shape_count(&updates->shape)});
}

static convoy_status lower_elements(struct planner *planner, struct node *node) {
    TRY(start_result(planner, node, convoy_natural_order(node->inputs[DATA])));
    if (shape_count(&node->inputs[UPDATES]->shape) == 0) {
        return CONVOY_OK;
    }
    size_t axis;
    struct view indices, updates;
    TRY(convoy_read_axis(node, &axis));
    TRY(convoy_strided_view(planner, node->inputs[INDICES], &indices));
    TRY(convoy_strided_view(planner, node->inputs[UPDATES], &updates));
    return emit_scatter(planner, node, &updates, &node->outputs[0]->view, axis, &indices);
}

/* The same, with each slice's index broadcast over its elements. */
static convoy_status lower_slices(struct planner *planner, struct node *node) {
    TRY(start_result(planner, node, convoy_row_major()));
    if (shape_count(&node->inputs[UPDATES]->shape) == 0) {
        return CONVOY_OK;
    }
    struct slices slices;
    struct view table = node->outputs[0]->view, indices, updates;
    TRY(convoy_read_slices(node, &slices));
    TRY(convoy_plan_slice_indices(planner, node, &slices, &indices));
    TRY(convoy_ordered_view(planner, node->inputs[UPDATES], convoy_row_major(), &updates));
    convoy_view_reshape(&table, &slices.table);
    convoy_view_reshape(&updates, &slices.picked);
    indices.shape = slices.picked;
    indices.strides[1] = 0;
    return emit_scatter(planner, node, &updates, &table, 0, &indices);
}

#define SCATTER(name, lower, attributes)                                                           \
    OP(name, infer_scatter, lower, 3, 3, attributes, .traits = TAKES_BYTES,                        \
       .refuses = refuses_scatter, .expand = expand_scatter)

const struct op convoy_scatter_ops[] = {
    SCATTER("ScatterND", lower_slices, "reduction:s"),
    SCATTER("ScatterElements", lower_elements, "axis:i reduction:s"),
    SCATTER("Scatter", lower_elements, "axis:i"), /* its name before opset 11 */
    {0},
};
