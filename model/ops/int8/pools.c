/* Pools and the softmax of 8-bit tensors. */
#include "model/ops/int8/step.h"

/* The result's view keeps every axis, even where a reduction drops some. */
static convoy_status pool_views(struct planner *planner, const struct node *node, struct view *view,
                                struct pool_params *pool) {
    struct value *output = node->outputs[0];
    TRY(convoy_image_view(planner, node->inputs[0], view));
    struct shape shape = view->shape;
    for (size_t axis = 2; axis < shape.rank; axis++) {
        shape.dims[axis] = output->shape.rank == shape.rank ? output->shape.dims[axis] : 1;
    }
    output->exclusive = !output->slot.joint;
    TRY(output->slot.joint ? convoy_fill_slot(planner, output)
                           : convoy_new_view(planner, output->type, &shape,
                                             convoy_channels_last(shape.rank), &output->view));
    *pool = node->int8->pool;
    pool->input_gap = convoy_pixel_stride(view) - pool->channels;
    pool->output_gap = convoy_pixel_stride(&output->view) - pool->channels;
    return CONVOY_OK;
}

static convoy_status lower_pool(struct planner *planner, struct node *node) {
    const struct value *output = node->outputs[0];
    struct average_int8_params params = {.numbers = node->int8->numbers,
                                         .gives_floats = output->type == CONVOY_FLOAT32};
    struct view view;
    TRY(pool_views(planner, node, &view, &params.pool));
    const struct window *y = &params.pool.y, *x = &params.pool.x;
    const size_t taps = size_min(y->taps, y->size) * size_min(x->taps, x->size);
    const bool averages = node->op == &convoy_int8_average_op;
    return convoy_emit(
        planner,
        (struct call){.kernel = averages ? KERNEL(average_pool_int8) : KERNEL(max_pool_int8),
                      .params = &params,
                      .params_bytes = averages ? sizeof params : sizeof params.pool,
                      .a = &view,
                      .out = &output->view,
                      .operations = shape_count(&output->shape) * taps});
}

/* The step's b_scale is that of its input. */
static convoy_status lower_softmax(struct planner *planner, struct node *node) {
    const double scale = node->int8->numbers.b_scale, widest_range = 60;
    struct value *input = node->inputs[0], *output = node->outputs[0];
    bool chosen[MAX_RANK];
    TRY(convoy_softmax_axes(node, chosen));
    struct softmax_int8_params params = {.size = 1,
                                         .numbers = node->int8->numbers,
                                         .finds_maximum = scale * UINT8_MAX > widest_range};
    struct order order = convoy_natural_order(input);
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        if (chosen[axis]) {
            convoy_order_move(&order, axis, input->shape.rank - 1);
            params.size *= input->shape.dims[axis];
        }
    }
    params.rows = shape_count(&input->shape) / params.size;
    struct view view, table;
    TRY(convoy_ordered_view(planner, input, order, &view));
    TRY(convoy_elementwise_view(planner, input, &input->shape, order, &output->view));
    output->exclusive = true;
    float *exponentials = convoy_new_constant(planner, TABLE_BYTES, &table);
    if (!exponentials) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (int i = 0; i < TABLE_BYTES; i++) {
        exponentials[i] = (float)exp((i - UINT8_MAX) * scale);
    }
    return convoy_emit(planner, (struct call){.kernel = KERNEL(softmax_int8),
                                              PARAMS(params),
                                              .a = &view,
                                              .b = &table,
                                              .out = &output->view,
                                              .operations = 2 * shape_count(&input->shape)});
}

const struct op convoy_int8_max_pool_op = {.name = "QLinearMaxPool", .lower = lower_pool};
const struct op convoy_int8_average_op = {.name = "QLinearAveragePool", .lower = lower_pool};
const struct op convoy_int8_softmax_op = {.name = "QLinearSoftmax", .lower = lower_softmax};
