/* GridSample, which reads an image at the points that a second tensor gives. */
#include "kernels/tensor/indexing.h"
#include "model/ops/op.h"

/* Along each axis; 0 for an unknown mode. The names with "bi" are those before opset 20. */
static size_t taps_of(const struct node *node) {
    static const char *const modes[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const size_t taps[] = {2, 2, 1, 4, 4};
    const int mode = convoy_choice_attribute(node, "mode", modes);
    return mode < 0 ? 0 : taps[mode];
}

/* An enum grid_padding, or -1. */
static int padding_of(const struct node *node) {
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    return convoy_choice_attribute(node, "padding_mode", paddings);
}

static const char *refuses(const struct node *node) {
    if (!taps_of(node)) {
        return "its mode is not linear, nearest or cubic";
    }
    return padding_of(node) < 0 ? "its padding_mode is not zeros, border or reflection" : NULL;
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *image = &node->inputs[0]->shape, *grid = &node->inputs[1]->shape;
    if (image->rank < 3 || grid->rank != image->rank || grid->dims[0] != image->dims[0] ||
        dim_from_end(grid, 0) != image->rank - 2) {
        return FAIL(CONVOY_INVALID, "a grid of %s does not fit an image of %s",
                    convoy_shape_text(grid).text, convoy_shape_text(image).text);
    }
    if (image->rank - 2 > GRID_MAX_AXES) {
        return FAIL(CONVOY_UNSUPPORTED, "only 1-D, 2-D and 3-D images are supported");
    }
    struct shape *shape = &node->outputs[0]->shape;
    *shape = *image;
    for (size_t axis = 2; axis < image->rank; axis++) {
        if (image->dims[axis] == 0 || image->dims[axis] > GRID_MAX_SIZE) {
            return FAIL(CONVOY_UNSUPPORTED, "an image's axes must have 1 to %d pixels, not %zu",
                        GRID_MAX_SIZE, image->dims[axis]);
        }
        shape->dims[axis] = grid->dims[axis - 1];
    }
    return CONVOY_OK;
}

/* The image stays where it is if its channels are dense, as they are in one head of attention. */
static convoy_status image_view(struct planner *planner, struct value *image, struct view *view) {
    TRY(convoy_strided_view(planner, image, view));
    bool stays = view->strides[1] == 1 || view->shape.dims[1] == 1;
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        stays &= view->strides[axis] >= 0;
    }
    return stays
               ? CONVOY_OK
               : convoy_ordered_view(planner, image, convoy_channels_last(view->shape.rank), view);
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct value *output = node->outputs[0];
    const struct shape *shape = &output->shape;
    struct view image, grid;
    TRY(image_view(planner, node->inputs[0], &image));
    TRY(convoy_ordered_view(planner, node->inputs[1], convoy_row_major(), &grid));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, shape, convoy_channels_last(shape->rank),
                        &output->view));
    output->exclusive = true;
    struct grid_sample_params params = {.batch = shape->dims[0],
                                        .points = dims_product(shape, 2, shape->rank),
                                        .channels = shape->dims[1],
                                        .batch_stride = (size_t)image.strides[0],
                                        .axes = shape->rank - 2,
                                        .taps = taps_of(node),
                                        .padding = (enum grid_padding)padding_of(node),
                                        .align_corners =
                                            convoy_int_attribute(node, "align_corners", 0) != 0};
    uint64_t operations = 2 * shape_count(shape);
    for (size_t axis = 0; axis < params.axes; axis++) {
        params.sizes[axis] = image.shape.dims[2 + axis];
        params.strides[axis] = (size_t)image.strides[2 + axis];
        operations *= params.taps;
    }
    return convoy_emit(planner, (struct call){.kernel = KERNEL(grid_sample),
                                              PARAMS(params),
                                              .a = &image,
                                              .b = &grid,
                                              .out = &output->view,
                                              .operations = operations});
}

const struct op convoy_grid_sample_ops[] = {
    OP("GridSample", infer, lower, 2, 2, "align_corners:i mode:s padding_mode:s",
       .floats = ALL_OPERANDS, .refuses = refuses),
    {0},
};
