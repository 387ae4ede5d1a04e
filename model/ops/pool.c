/* MaxPool and AveragePool. The global pools are reductions: see reduce.c. */
#include "model/ops/window.h"

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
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
static struct choice choose(enum isa isa, const struct node *node, const struct windows *windows) {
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
            choice.cycles = choice.kernel->needs[isa](&choice.params).cycles +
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
    struct choice choice = choose(planner->isa, node, &windows);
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

static bool tiles(const struct window *window) {
    return (window->stride == window->taps || window->out_size == 1) &&
           window_reach(window) == window->taps && window->pad_before == 0 &&
           window->out_size == window->size / window->taps;
}

bool convoy_as_tiling_pool(const struct node *node, size_t *height, size_t *width) {
    struct windows windows;
    if (!is_op(node, "MaxPool") || convoy_slide_windows(node, NULL, &windows) != CONVOY_OK ||
        !tiles(&windows.y) || !tiles(&windows.x)) {
        return false;
    }
    *height = windows.y.taps;
    *width = windows.x.taps;
    return true;
}

#define POOL(name, attributes, traits_)                                                            \
    OP(name, infer, lower, 1, 1, WINDOW_ATTRIBUTES " ceil_mode:i " attributes,                     \
       .floats = ALL_OPERANDS, .traits = (traits_), .refuses = convoy_refuses_volumes)

const struct op convoy_pool_ops[] = {
    POOL("MaxPool", "storage_order:i", WIDENS_BYTES),
    POOL("AveragePool", "count_include_pad:i", 0),
    {0},
};
