#include "model/ops/indices.h"

convoy_status convoy_check_indices(const struct value *indices, const size_t *sizes,
                                   size_t length) {
    if (!is_index_type(indices->type) || indices->foreign_type) {
        return FAIL(CONVOY_INVALID, "its indices must be integers");
    }
    const size_t count = shape_count(&indices->shape);
    for (size_t k = 0; count && k < length; k++) {
        if (sizes[k] == 0) {
            return FAIL(CONVOY_INVALID, "it picks from an empty axis");
        }
        for (size_t i = k; indices->data && i < count; i += length) {
            const int64_t index =
                load_integer(indices->data, (ptrdiff_t)i, indices->type == CONVOY_INT64);
            if (position_of_index(index, sizes[k]) >= sizes[k]) {
                return FAIL(CONVOY_INVALID, "index %" PRId64 " is out of range for an axis of %zu",
                            index, sizes[k]);
            }
        }
    }
    return CONVOY_OK;
}

static convoy_status misfit(const struct node *node) {
    return FAIL(CONVOY_INVALID, "indices of %s do not fit data of %s",
                convoy_shape_text(&node->inputs[1]->shape).text,
                convoy_shape_text(&node->inputs[0]->shape).text);
}

convoy_status convoy_check_element_indices(const struct node *node) {
    const struct shape *data = &node->inputs[0]->shape, *picks = &node->inputs[1]->shape;
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    bool fits = picks->rank == data->rank;
    for (size_t i = 0; fits && i < data->rank; i++) {
        fits = i == axis || picks->dims[i] <= data->dims[i];
    }
    return fits ? convoy_check_indices(node->inputs[1], &data->dims[axis], 1) : misfit(node);
}

convoy_status convoy_read_slices(const struct node *node, struct slices *slices) {
    const struct shape *data = &node->inputs[0]->shape, *picks = &node->inputs[1]->shape;
    const size_t batch_axes = (size_t)convoy_int_attribute(node, "batch_dims", 0);
    const size_t length = dim_from_end(picks, 0);
    if (batch_axes >= size_min(data->rank, picks->rank) || length > data->rank - batch_axes ||
        memcmp(data->dims, picks->dims, batch_axes * sizeof *data->dims) != 0) {
        return misfit(node);
    }
    const size_t indexed = batch_axes + length, inner = dims_product(data, indexed, data->rank);
    *slices = (struct slices){.batch_axes = batch_axes,
                              .tuple_length = length,
                              .table = {2, {dims_product(data, 0, indexed), inner}},
                              .picked = {2, {dims_product(picks, 0, picks->rank - 1), inner}},
                              .shape = *picks};
    struct shape *shape = &slices->shape;
    TRY(convoy_check_rank(--shape->rank + data->rank - indexed));
    for (size_t axis = indexed; axis < data->rank; axis++) {
        shape->dims[shape->rank++] = data->dims[axis];
    }
    return convoy_check_indices(node->inputs[1], data->dims + batch_axes, length);
}

convoy_status convoy_plan_slice_indices(struct planner *planner, const struct node *node,
                                        const struct slices *slices, struct view *out) {
    const struct shape *data = &node->inputs[0]->shape;
    struct value *tuples = node->inputs[1];
    const size_t count = slices->picked.dims[0];
    struct flatten_indices_params params = {.count = count,
                                            .per_batch =
                                                count / dims_product(data, 0, slices->batch_axes),
                                            .length = slices->tuple_length,
                                            .wide = tuples->type == CONVOY_INT64};
    memcpy(params.dims, data->dims + slices->batch_axes, params.length * sizeof *params.dims);
    const struct tensor_kernel *kernel = KERNEL(flatten_indices);
    if (tuples->data) { /* as in an assignment to a slice, which needs no step for this */
        const struct operands now = {.inputs = {tuples->data},
                                     .output = convoy_new_constant(planner, count, out)};
        TRY(now.output ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
        kernel->run[ISA_GENERIC](&params, &now, 0, count);
        return CONVOY_OK;
    }
    struct view view;
    TRY(convoy_ordered_view(planner, tuples, convoy_row_major(), &view));
    TRY(convoy_new_view(planner, CONVOY_INT32, &(struct shape){1, {count}}, convoy_row_major(),
                        out));
    return convoy_emit(planner,
                       (struct call){.kernel = kernel, PARAMS(params), .a = &view, .out = out});
}

struct lookup convoy_lookup(const struct view *elements, const struct view *table, size_t axis,
                            const struct view *indices) {
    struct view still = *table;
    still.strides[axis] = 0;
    return (struct lookup){.walk = convoy_walk(elements, &still, indices),
                           .size = table->shape.dims[axis],
                           .stride = table->strides[axis],
                           .type = table->buffer->type,
                           .wide = indices->buffer->type == CONVOY_INT64};
}

convoy_status convoy_emit_gather_elements(struct planner *planner, const struct view *table,
                                          size_t axis, const struct view *indices,
                                          const struct view *out) {
    const struct lookup params = convoy_lookup(out, table, axis, indices);
    return convoy_emit(planner, (struct call){.kernel = KERNEL(gather_elements),
                                              PARAMS(params),
                                              .a = table,
                                              .b = indices,
                                              .out = out});
}
