/* CumSum. */
#include "kernels/tensor/indexing.h"
#include "model/ops/op.h"

static convoy_status summed_axis(const struct node *node, size_t *axis) {
    struct ints given;
    TRY(convoy_read_ints(node, "axis", 1, &given));
    if (given.count != 1) {
        return FAIL(CONVOY_INVALID, "its axis must be one number");
    }
    return convoy_resolve_axis(int_at(given, 0), node->inputs[0]->shape.rank, axis);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    size_t axis;
    TRY(summed_axis(node, &axis));
    return convoy_infer_same(graph, node);
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    const struct order order = convoy_natural_order(input);
    struct view view;
    size_t axis;
    TRY(summed_axis(node, &axis));
    TRY(convoy_ordered_view(planner, input, order, &view));
    TRY(convoy_new_view(planner, input->type, &input->shape, order, &output->view));
    output->exclusive = true;
    const struct running_sum_params params = {
        .axis = convoy_view_along(&view, axis),
        .type = input->type,
        .exclusive = convoy_int_attribute(node, "exclusive", 0) != 0,
        .reverse = convoy_int_attribute(node, "reverse", 0) != 0};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(running_sum),
                                              PARAMS(params),
                                              .a = &view,
                                              .out = &output->view,
                                              .operations = shape_count(&input->shape)});
}

const struct op convoy_running_sum_ops[] = {
    OP("CumSum", infer, lower, 2, 2, "exclusive:i reverse:i", .fixed = OPERAND(1)),
    {0},
};
