/* MaxPool and AveragePool. The global pools are reductions: see reduce.c. */
#include "model/ops/window.h"
#include "model/passes/rewrite.h"

static bool all_equal(struct ints ints, size_t first, int64_t number) {
    bool equal = true;
    for (size_t i = first; i < ints.count; i++) {
        equal &= int_at(ints, i) == number;
    }
    return equal;
}

/* PyTorch's LocalResponseNorm has a 3-D pool of Kx1x1, with no stride or padding. This gives its K,
 * and 0 for any other pool. */
static size_t depth_taps(const struct node *node) {
    const struct ints taps = convoy_ints_attribute(node, "kernel_shape");
    const bool fits = taps.count == 3 && int_at(taps, 0) > 0 && all_equal(taps, 1, 1) &&
                      all_equal(convoy_ints_attribute(node, "strides"), 0, 1) &&
                      all_equal(convoy_ints_attribute(node, "dilations"), 0, 1) &&
                      all_equal(convoy_ints_attribute(node, "pads"), 0, 0) &&
                      strcmp(convoy_text_attribute(node, "auto_pad", "NOTSET"), "NOTSET") == 0;
    return fits ? (size_t)int_at(taps, 0) : 0;
}

static const char *refuses(const struct node *node) {
    return depth_taps(node) ? NULL : convoy_refuses_volumes(node);
}

static convoy_status infer_along_depth(struct node *node) {
    struct shape *shape = &node->outputs[0]->shape;
    *shape = node->inputs[0]->shape;
    if (shape->rank != 5 || shape->dims[2] < depth_taps(node)) {
        return FAIL(CONVOY_INVALID, "a window of %zux1x1 does not fit its input of %s",
                    depth_taps(node), convoy_shape_text(shape).text);
    }
    shape->dims[2] -= depth_taps(node) - 1;
    return CONVOY_OK;
}

/* With its last two axes joined, such a pool is 2-D. */
static convoy_status expand(struct graph *graph, struct node *node) {
    int64_t taps[] = {(int64_t)depth_taps(node), 1};
    if (!taps[0]) {
        return CONVOY_OK;
    }
    struct value *x = node->inputs[0];
    const size_t *dims = x->shape.dims;
    TRY(convoy_add_reshape(graph, node,
                           (struct shape){4, {dims[0], dims[1], dims[2], dims[3] * dims[4]}}, &x));
    TRY(convoy_add_node(
        graph, node,
        NODE(node->op->name, {x}, .attributes = {INTS_ATTRIBUTE("kernel_shape", taps, 2)}), &x));
    TRY(convoy_add_reshape(graph, node, node->outputs[0]->shape, &x));
    return convoy_replace_node(graph, node, NODE("Identity", {x}));
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    if (depth_taps(node)) {
        return infer_along_depth(node);
    }
    struct windows windows;
    TRY(convoy_slide_windows(node, NULL, &windows));
    node->outputs[0]->shape = convoy_windowed_shape(node, node->inputs[0]->shape.dims[1], &windows);
    return CONVOY_OK;
}

struct choice {
    const struct tensor_kernel *kernel;
    bool separable;
    bool strided; /* the plain kernels in NHWC can read and write channel slices */
    struct pool_params params;
    struct order order; /* of the input and the output */
    double cycles;
};

/* The kernels take NHWC, but other layouts can pass for it. NCHW is a batch of images with one
 * channel, and a narrow image can have its two axes swapped. */
static struct choice in_layout(const struct node *node, const struct windows *windows, bool planar,
                               bool swapped) {
    const struct shape *shape = &node->inputs[0]->shape;
    struct choice choice = {
        .params = {.batch = shape->dims[0] * (planar ? shape->dims[1] : 1),
                   .channels = planar ? 1 : shape->dims[1],
                   .y = swapped ? windows->x : windows->y,
                   .x = swapped ? windows->y : windows->x,
                   .count_padding = convoy_int_attribute(node, "count_include_pad", 0) != 0},
        .order = planar ? convoy_row_major() : convoy_channels_last(shape->rank),
    };
    if (swapped) {
        convoy_order_move(&choice.order, 3, planar ? 2 : 1);
    }
    return choice;
}

/* Convolutions work in NHWC, so a result in any other layout is likely to be converted back. */
static double copy_cycles(const struct node *node, const struct choice *choice, bool nhwc) {
    const struct value *input = node->inputs[0], *output = node->outputs[0];
    const double to_slot = output->slot.joint && !choice->strided
                               ? MOVE_CYCLES * (double)shape_count(&output->shape)
                               : 0;
    if (choice->strided ? convoy_is_image(input) : convoy_is_in_order(input, choice->order)) {
        return to_slot;
    }
    return to_slot + TRANSPOSE_CYCLES * (double)shape_count(&input->shape) * (nhwc ? 1 : 4);
}

/* The cheapest pair of a layout and a kernel. */
static struct choice choose(const struct planner *planner, const struct node *node,
                            const struct windows *windows) {
    static const struct tensor_kernel kernels[2][2] = {
        {TENSOR_KERNEL(average_pool), TENSOR_KERNEL(separable_average_pool)},
        {TENSOR_KERNEL(max_pool), TENSOR_KERNEL(separable_max_pool)}};
    const struct value *input = node->inputs[0];
    struct choice best = {0};
    for (size_t layout = 0; layout < (input->shape.rank == 4 ? 4 : 2); layout++) {
        struct choice choice = in_layout(node, windows, layout % 2, layout / 2);
        for (size_t separable = 0; separable < 2; separable++) {
            choice.separable = separable;
            choice.kernel = &kernels[is_op(node, "MaxPool")][separable];
            choice.strided = layout == 0 && !separable;
            choice.cycles =
                convoy_tensor_code(planner, choice.kernel).needs(&choice.params).cycles +
                copy_cycles(node, &choice, layout == 0);
            best = !best.kernel || choice.cycles < best.cycles ? choice : best;
        }
    }
    return best;
}

/* The comparisons or additions for one output value. */
static size_t merges(const struct choice *choice) {
    const struct window *y = &choice->params.y, *x = &choice->params.x;
    const size_t rows = size_min(y->taps, y->size), columns = size_min(x->taps, x->size);
    return choice->separable ? rows * size_min(x->stride, x->size) + x->taps : rows * columns;
}

static size_t gap_of(const struct view *image) {
    const size_t stride = convoy_pixel_stride(image); /* zero for an empty image */
    return stride ? stride - image->shape.dims[1] : 0;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct value *output = node->outputs[0];
    struct windows windows;
    struct view view;
    TRY(convoy_slide_windows(node, NULL, &windows));
    struct choice choice = choose(planner, node, &windows);
    TRY(choice.strided ? convoy_image_view(planner, node->inputs[0], &view)
                       : convoy_ordered_view(planner, node->inputs[0], choice.order, &view));
    output->exclusive = !(choice.strided && output->slot.joint);
    TRY(output->exclusive
            ? convoy_new_view(planner, CONVOY_FLOAT32, &output->shape, choice.order, &output->view)
            : convoy_fill_slot(planner, output));
    if (choice.strided) {
        choice.params.input_gap = gap_of(&view);
        choice.params.output_gap = gap_of(&output->view);
    }
    return convoy_emit(planner,
                       (struct call){.kernel = choice.kernel,
                                     PARAMS(choice.params),
                                     .a = &view,
                                     .out = &output->view,
                                     .operations = shape_count(&output->shape) * merges(&choice)});
}

bool convoy_as_tiling_pool(const struct node *node, size_t *height, size_t *width) {
    struct windows windows;
    if (!is_op(node, "MaxPool") || convoy_slide_windows(node, NULL, &windows) != CONVOY_OK ||
        !window_tiles(&windows.y) || !window_tiles(&windows.x)) {
        return false;
    }
    *height = windows.y.taps;
    *width = windows.x.taps;
    return true;
}

#define POOL(name, attributes, traits_)                                                            \
    OP(name, infer, lower, 1, 1, WINDOW_ATTRIBUTES " ceil_mode:i " attributes,                     \
       .floats = ALL_OPERANDS, .traits = (traits_), .refuses = refuses, .expand = expand)

const struct op convoy_pool_ops[] = {
    POOL("MaxPool", "storage_order:i", WIDENS_BYTES),
    POOL("AveragePool", "count_include_pad:i", 0),
    {0},
};
