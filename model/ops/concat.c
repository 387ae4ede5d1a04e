/* Concat. It copies as little as it can: see model/plan/slots.c, and convoy_store. */
#include "model/ops/op.h"

static const char *refuses_concat(const struct node *node) {
    return node->opset < 4 && !convoy_attribute(node, "axis")
               ? "the default axis of opsets before 4 is not supported"
               : NULL;
}

static convoy_status infer_concat(struct graph *graph, struct node *node) {
    (void)graph;
    if (!convoy_attribute(node, "axis")) {
        return FAIL(CONVOY_INVALID, "it has no axis");
    }
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    struct value *output = node->outputs[0];
    output->shape = node->inputs[0]->shape;
    for (size_t i = 1; i < node->input_count; i++) {
        const struct value *part = node->inputs[i];
        struct shape others = part->shape;
        others.dims[axis] = output->shape.dims[axis];
        if (onnx_type(part) != onnx_type(output) || !same_shape(&others, &output->shape)) {
            return FAIL(CONVOY_INVALID, "%s %s does not join %s %s along axis %zu",
                        convoy_type_name(onnx_type(part)), convoy_shape_text(&part->shape).text,
                        convoy_type_name(onnx_type(output)),
                        convoy_shape_text(&node->inputs[0]->shape).text, axis);
        }
        output->shape.dims[axis] += part->shape.dims[axis];
    }
    return CONVOY_OK;
}

/* The shuffle is spelled Reshape to [N, 2, C / 2, ...], Transpose, Reshape. */
bool convoy_feeds_shuffle(const struct node *concat) {
    const struct shape *shape = &concat->outputs[0]->shape;
    const struct node *reshape = only_reader(concat->outputs[0]);
    if (concat->input_count != 2 || concat->outputs[0]->type != CONVOY_FLOAT32 || shape->rank < 3 ||
        !same_shape(&concat->inputs[0]->shape, &concat->inputs[1]->shape) ||
        concat->inputs[0]->shape.dims[1] == shape->dims[1] || !reshape ||
        !is_op(reshape, "Reshape")) {
        return false;
    }
    const struct shape *halves = &reshape->outputs[0]->shape;
    const struct node *transpose = only_reader(reshape->outputs[0]);
    if (halves->rank != shape->rank + 1 || halves->dims[1] != 2 ||
        halves->dims[2] * 2 != shape->dims[1] || !transpose || !is_op(transpose, "Transpose")) {
        return false;
    }
    const struct ints order = convoy_ints_attribute(transpose, "perm");
    return order.count > 2 && int_at(order, 1) == 2 && int_at(order, 2) == 1;
}

/* Stores the result with its channels already interleaved, so that the shuffle is only a view. */
static convoy_status interleave(struct planner *planner, struct node *node) {
    struct view a, b, *out = &node->outputs[0]->view;
    TRY(convoy_image_view(planner, node->inputs[0], &a));
    TRY(convoy_image_view(planner, node->inputs[1], &b));
    struct shape halves = {a.shape.rank + 1, {a.shape.dims[0], 2}};
    memcpy(halves.dims + 2, a.shape.dims + 1, (a.shape.rank - 1) * sizeof(size_t));
    struct order order = convoy_row_major();
    convoy_order_move(&order, 2, halves.rank - 1);
    convoy_order_move(&order, 1, halves.rank - 1);
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &halves, order, out));
    const struct interleave_params params = {.pixels = shape_count(&a.shape) / a.shape.dims[1],
                                             .channels = a.shape.dims[1],
                                             .a_stride = convoy_pixel_stride(&a),
                                             .b_stride = convoy_pixel_stride(&b)};
    return convoy_emit(
        planner,
        (struct call){.kernel = KERNEL(interleave), PARAMS(params), .a = &a, .b = &b, .out = out});
}

/* The order of the largest input, unless only the caller reads the result. */
static struct order result_order(const struct node *node, size_t axis) {
    const struct value *largest = node->inputs[0];
    for (size_t i = 1; i < node->input_count; i++) {
        if (node->inputs[i]->shape.dims[axis] > largest->shape.dims[axis]) {
            largest = node->inputs[i];
        }
    }
    return is_only_an_output(node->outputs[0]) ? convoy_row_major() : convoy_natural_order(largest);
}

static convoy_status lower_concat(struct planner *planner, struct node *node) {
    size_t axis;
    TRY(convoy_read_axis(node, &axis));
    if (convoy_feeds_shuffle(node) &&
        (convoy_is_image(node->inputs[0]) || convoy_is_image(node->inputs[1]))) {
        return interleave(planner, node);
    }
    struct value *output = node->outputs[0];
    TRY(axis == 1 && output->slot.joint ? convoy_fill_slot(planner, output)
                                        : convoy_new_view(planner, output->type, &output->shape,
                                                          result_order(node, axis), &output->view));
    for (size_t i = 0, first = 0; i < node->input_count; i++) {
        struct value *input = node->inputs[i];
        const size_t size = input->shape.dims[axis];
        const bool own_slot = axis == 1 && slot_is_within(input, output, first);
        if (size && !(own_slot && input->slot.filled)) {
            struct view part = output->view;
            convoy_view_narrow(&part, axis, first, size);
            TRY(convoy_store(planner, input, &part));
            input->slot.filled |= own_slot;
        }
        first += size;
    }
    return CONVOY_OK;
}

const struct op convoy_concat_ops[] = {
    OP("Concat", infer_concat, lower_concat, 1, VARIADIC, "axis:i", .traits = MOVES_ELEMENTS,
       .refuses = refuses_concat),
    {0},
};
