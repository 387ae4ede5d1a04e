/* AffineGrid, which makes a grid for GridSample: evenly spaced points times each image's matrix. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *matrices = &node->inputs[0]->shape;
    struct shape image, *grid = &node->outputs[0]->shape;
    TRY(convoy_read_dims(node, 1, &image));
    const size_t axes = image.rank - 2;
    if ((axes != 2 && axes != 3) ||
        !same_shape(matrices, &(struct shape){3, {image.dims[0], axes, axes + 1}})) {
        return FAIL(CONVOY_INVALID, "matrices of %s do not fit an image of %s",
                    convoy_shape_text(matrices).text, convoy_shape_text(&image).text);
    }
    *grid = image;
    memcpy(grid->dims + 1, image.dims + 2, axes * sizeof *grid->dims);
    grid->dims[axes + 1] = axes;
    return CONVOY_OK;
}

/* From -1 to 1, which are the centres of the outermost pixels, or else their edges. */
static float coordinate(size_t pixel, size_t size, bool align_corners) {
    const size_t span = size - align_corners;
    return span ? (float)((2.0 * (double)pixel + 1 - (double)size) / (double)span) : 0;
}

/* One row for each pixel: (x, y, 1) or (x, y, z, 1). */
static convoy_status add_points(struct graph *graph, const struct node *node,
                                struct value **points) {
    const struct shape *grid = &node->outputs[0]->shape;
    const size_t axes = grid->rank - 2, count = dims_product(grid, 1, axes + 1);
    const bool align_corners = convoy_int_attribute(node, "align_corners", 0) != 0;
    float *rows = convoy_heap_allocate(&graph->heap, count, (axes + 1) * sizeof *rows), *at = rows;
    if (!rows) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t axis = axes, rest = i; axis > 0; rest /= grid->dims[axis--]) {
            *at++ = coordinate(rest % grid->dims[axis], grid->dims[axis], align_corners);
        }
        *at++ = 1;
    }
    return convoy_add_constant(graph, CONVOY_FLOAT32, &(struct shape){2, {count, axes + 1}}, rows,
                               points);
}

static convoy_status expand(struct graph *graph, struct node *node) {
    int64_t turn[] = {0, 2, 1};
    struct value *points, *matrices;
    TRY(add_points(graph, node, &points));
    TRY(convoy_add_node(graph, node,
                        NODE("Transpose", {node->inputs[0]},
                             .attributes = {INTS_ATTRIBUTE("perm", turn, COUNT_OF(turn))}),
                        &matrices));
    TRY(convoy_add_node(graph, node, NODE("MatMul", {points, matrices}), &points));
    TRY(convoy_add_reshape(graph, node, node->outputs[0]->shape, &points));
    return convoy_replace_node(graph, node, NODE("Identity", {points}));
}

const struct op convoy_affine_grid_ops[] = {
    OP("AffineGrid", infer, NULL, 2, 2, "align_corners:i", .floats = OPERAND(0),
       .fixed = OPERAND(1), .expand = expand),
    {0},
};
