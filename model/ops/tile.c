/* Tile. It broadcasts over a new axis before each repeated one, so it only changes the view. */
#include "model/ops/op.h"

static convoy_status infer_tile(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    struct shape *shape = &node->outputs[0]->shape;
    TRY(convoy_read_dims(node, 1, shape));
    if (shape->rank != input->rank) {
        return FAIL(CONVOY_INVALID, "it has %zu repeats for %zu axes", shape->rank, input->rank);
    }
    for (size_t axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = size_mul(shape->dims[axis], input->dims[axis]);
    }
    return CONVOY_OK;
}

/* False if the view has no room for the axis. One of size 1 needs none. */
static bool append_axis(struct view *view, size_t size, ptrdiff_t stride) {
    if (size > 1 && view->shape.rank == MAX_RANK) {
        return false;
    }
    if (size > 1) {
        view->strides[view->shape.rank] = stride;
        view->shape.dims[view->shape.rank++] = size;
    }
    return true;
}

/* For more axes than a view has room for. Each repeated axis takes a copy. */
static convoy_status tile_axis_by_axis(struct planner *planner, const struct value *input,
                                       struct value *output) {
    struct value tiled = {.type = input->type, .shape = input->shape, .view = input->view};
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        const size_t repeats = output->shape.dims[axis] / input->shape.dims[axis];
        if (repeats > 1) {
            const size_t inner = dims_product(&tiled.shape, axis, tiled.shape.rank);
            struct view dense;
            TRY(convoy_ordered_view(planner, &tiled, convoy_row_major(), &dense));
            tiled.view =
                (struct view){.buffer = dense.buffer,
                              .offset = dense.offset,
                              .shape = {3, {dims_product(&tiled.shape, 0, axis), repeats, inner}},
                              .strides = {(ptrdiff_t)inner, 0, 1}};
            tiled.shape.dims[axis] *= repeats;
        }
    }
    output->view = tiled.view;
    return CONVOY_OK;
}

static convoy_status lower_tile(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    struct view view;
    TRY(convoy_strided_view(planner, input, &view));
    output->view = (struct view){.buffer = view.buffer, .offset = view.offset};
    for (size_t axis = 0; axis < view.shape.rank; axis++) {
        const size_t size = view.shape.dims[axis];
        if (!append_axis(&output->view, output->shape.dims[axis] / size, 0) ||
            !append_axis(&output->view, size, view.strides[axis])) {
            return tile_axis_by_axis(planner, input, output);
        }
    }
    return CONVOY_OK;
}

const struct op convoy_tile_ops[] = {
    OP("Tile", infer_tile, lower_tile, 2, 2, "", .fixed = OPERAND(1), .traits = MOVES_ELEMENTS),
    {0},
};
