/* Taking parts of tensors. */
#include "model/ops/op.h"

static int64_t clamped(int64_t value, int64_t low, int64_t high) {
    value = value > high ? high : value;
    return value < low ? low : value;
}

static void slice_axis(struct view *view, size_t axis, int64_t start, int64_t end, int64_t step) {
    const int64_t size = (int64_t)view->shape.dims[axis];
    step = clamped(step, -size - 1, size + 1);
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    start = clamped(start, 0, step > 0 ? size : size - 1);
    end = step > 0 ? clamped(end, 0, size) : clamped(end, -1, size - 1);
    const int64_t length = size ? clamped(step > 0 ? end - start : start - end, 0, size) : 0;
    const size_t count = divide_up((size_t)length, (size_t)(step > 0 ? step : -step));
    convoy_view_narrow(view, axis, (size_t)start, count);
    view->strides[axis] *= count > 1 ? step : 1;
}

static convoy_status apply_slice(const struct node *node, struct view *view) {
    struct ints starts, ends, given_axes, steps;
    struct axes axes;
    TRY(convoy_read_ints(node, "starts", 1, &starts));
    TRY(convoy_read_ints(node, "ends", 2, &ends));
    TRY(convoy_read_ints(node, "axes", 3, &given_axes));
    TRY(convoy_read_ints(node, "steps", 4, &steps));
    TRY(convoy_resolve_axes(given_axes, view->shape.rank, &axes));
    if (!starts.given || ends.count != starts.count || axes.count < starts.count ||
        (given_axes.given && axes.count != starts.count) ||
        (steps.given && steps.count != starts.count)) {
        return FAIL(CONVOY_INVALID, "it needs starts, ends, axes and steps of one length");
    }
    for (size_t i = 0; i < starts.count; i++) {
        const int64_t step = steps.given ? int_at(steps, i) : 1;
        if (step == 0) {
            return FAIL(CONVOY_INVALID, "a step is 0");
        }
        slice_axis(view, axes.at[i], int_at(starts, i), int_at(ends, i), step);
    }
    return CONVOY_OK;
}

static convoy_status infer_slice(struct graph *graph, struct node *node) {
    (void)graph;
    struct view view = {.shape = node->inputs[0]->shape};
    TRY(apply_slice(node, &view));
    node->outputs[0]->shape = view.shape;
    return CONVOY_OK;
}

static convoy_status lower_slice(struct planner *planner, struct node *node) {
    TRY(convoy_strided_view(planner, node->inputs[0], &node->outputs[0]->view));
    return apply_slice(node, &node->outputs[0]->view);
}

convoy_status convoy_read_axis(const struct node *node, size_t *axis) {
    return convoy_resolve_axis(convoy_int_attribute(node, "axis", 0), node->inputs[0]->shape.rank,
                               axis);
}

static convoy_status infer_split(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    const size_t parts = node->output_count;
    size_t axis;
    struct ints sizes;
    TRY(convoy_read_axis(node, &axis));
    TRY(convoy_read_ints(node, "split", 1, &sizes));
    const size_t whole = input->dims[axis], share = divide_up(whole, parts);
    const bool may_be_uneven = convoy_attribute(node, "num_outputs") != NULL;
    bool fits = sizes.count ? sizes.count == parts : may_be_uneven || whole % parts == 0;
    fits &= convoy_int_attribute(node, "num_outputs", (int64_t)parts) == (int64_t)parts;
    size_t left = whole;
    for (size_t i = 0; fits && i < parts; i++) {
        const size_t size = sizes.count ? (size_t)int_at(sizes, i) : size_min(share, left);
        node->outputs[i]->shape = *input;
        node->outputs[i]->shape.dims[axis] = size;
        fits = size <= left;
        left -= size;
    }
    if (!fits || left) {
        return FAIL(CONVOY_INVALID, "an axis of %zu does not split into its %zu outputs", whole,
                    parts);
    }
    return CONVOY_OK;
}

static convoy_status lower_split(struct planner *planner, struct node *node) {
    size_t axis;
    struct view whole;
    TRY(convoy_read_axis(node, &axis));
    TRY(convoy_strided_view(planner, node->inputs[0], &whole));
    for (size_t i = 0, first = 0; i < node->output_count; i++) {
        struct value *part = node->outputs[i];
        if (part->shape.dims[axis]) {
            part->view = whole;
            part->slot.filled = axis == 1 && node->inputs[0]->slot.filled &&
                                slot_is_within(part, node->inputs[0], first);
            convoy_view_narrow(&part->view, axis, first, part->shape.dims[axis]);
            first += part->shape.dims[axis];
        }
    }
    return CONVOY_OK;
}

const struct op convoy_slice_ops[] = {
    OP("Slice", infer_slice, lower_slice, 1, 5, "starts:I ends:I axes:I", .fixed = OPERANDS_FROM(1),
       .traits = MOVES_ELEMENTS),
    OP("Split", infer_split, lower_split, 1, 2, "axis:i split:I num_outputs:i", .fixed = OPERAND(1),
       .traits = MANY_OUTPUTS | MOVES_ELEMENTS),
    {0},
};
