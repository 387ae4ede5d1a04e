/* Operators that pick parts of a tensor by their indices. */
#include "model/ops/indices.h"

static convoy_status infer_gather(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *data = &node->inputs[0]->shape, *picks = &node->inputs[1]->shape;
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    TRY(convoy_check_rank(data->rank - 1 + picks->rank));
    TRY(convoy_check_indices(node->inputs[1], &data->dims[axis], 1));
    struct shape *shape = &node->outputs[0]->shape;
    for (size_t i = 0; i < data->rank; i++) {
        const size_t added = i == axis ? picks->rank : 1;
        memcpy(shape->dims + shape->rank, i == axis ? picks->dims : &data->dims[i],
               added * sizeof(size_t));
        shape->rank += added;
    }
    return CONVOY_OK;
}

convoy_status convoy_plan_gather(struct planner *planner, struct value *value, size_t axis,
                                 const struct view *indices, struct view *out) {
    const struct order order = convoy_natural_order(value);
    struct shape shape = value->shape;
    shape.dims[axis] = shape_count(&indices->shape);
    struct view view;
    TRY(convoy_ordered_view(planner, value, order, &view));
    TRY(convoy_new_view(planner, value->type, &shape, order, out));
    struct gather_params params = {.axis = convoy_view_along(&view, axis),
                                   .count = shape.dims[axis],
                                   .wide = indices->buffer->type == CONVOY_INT64};
    params.axis.inner *= type_bytes(value->type);
    return convoy_emit(
        planner,
        (struct call){
            .kernel = KERNEL(gather), PARAMS(params), .a = &view, .b = indices, .out = out});
}

static convoy_status lower_gather(struct planner *planner, struct node *node) {
    struct value *data = node->inputs[0];
    struct view view, *out = &node->outputs[0]->view;
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    const struct value *indices = node->inputs[1];
    if (indices->data && shape_count(&indices->shape) == 1) {
        const int64_t index = load_integer(indices->data, 0, indices->type == CONVOY_INT64);
        TRY(convoy_strided_view(planner, data, out));
        convoy_view_narrow(out, axis, position_of_index(index, data->shape.dims[axis]), 1);
        return CONVOY_OK;
    }
    TRY(convoy_ordered_view(planner, node->inputs[1], convoy_row_major(), &view));
    return convoy_plan_gather(planner, data, axis, &view, out);
}

static convoy_status infer_gather_elements(struct graph *graph, struct node *node) {
    (void)graph;
    node->outputs[0]->shape = node->inputs[1]->shape;
    return convoy_check_element_indices(node);
}

static convoy_status lower_gather_elements(struct planner *planner, struct node *node) {
    struct value *data = node->inputs[0], *output = node->outputs[0];
    struct view table, indices;
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    TRY(convoy_strided_view(planner, data, &table));
    TRY(convoy_strided_view(planner, node->inputs[1], &indices));
    TRY(convoy_new_view(planner, data->type, &output->shape, convoy_memory_order(&table),
                        &output->view));
    output->exclusive = true;
    return convoy_emit_gather_elements(planner, &table, axis, &indices, &output->view);
}

static convoy_status infer_gather_slices(struct graph *graph, struct node *node) {
    (void)graph;
    struct slices slices;
    TRY(convoy_read_slices(node, &slices));
    node->outputs[0]->shape = slices.shape;
    return CONVOY_OK;
}

static convoy_status lower_gather_slices(struct planner *planner, struct node *node) {
    struct slices slices;
    struct view view, indices;
    TRY(convoy_read_slices(node, &slices));
    TRY(convoy_plan_slice_indices(planner, node, &slices, &indices));
    TRY(convoy_ordered_view(planner, node->inputs[0], convoy_row_major(), &view));
    convoy_view_reshape(&view, &slices.table);
    struct value table = temporary(&view);
    return convoy_plan_gather(planner, &table, 0, &indices, &node->outputs[0]->view);
}

const struct op convoy_gather_ops[] = {
    OP("Gather", infer_gather, lower_gather, 2, 2, "axis:i", .traits = MOVES_ELEMENTS),
    OP("GatherElements", infer_gather_elements, lower_gather_elements, 2, 2, "axis:i",
       .traits = MOVES_ELEMENTS),
    OP("GatherND", infer_gather_slices, lower_gather_slices, 2, 2, "batch_dims:i",
       .traits = MOVES_ELEMENTS),
    {0},
};
