/* Tables, and sums and products of two 8-bit tensors. */
#include "model/ops/int8/step.h"

static convoy_status table_view(struct planner *planner, const struct table *table,
                                struct view *view) {
    uint8_t *bytes = convoy_new_constant(planner, TABLE_BYTES / sizeof(float), view);
    for (size_t i = 0; bytes && i < TABLE_BYTES; i++) {
        bytes[i] = byte_at(table, i);
    }
    return bytes ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* The result takes its slot if `leader` is an image. Otherwise it lies in memory like that. */
static convoy_status place_result(struct planner *planner, const struct value *leader,
                                  struct value *result) {
    if (result->slot.joint && convoy_is_image(leader)) {
        return convoy_fill_slot(planner, result);
    }
    const bool leads = same_shape(&leader->shape, &result->shape);
    const struct order order = leads ? convoy_natural_order(leader) : convoy_row_major();
    result->exclusive = true;
    return leads && leader->type == result->type
               ? convoy_elementwise_view(planner, leader, &result->shape, order, &result->view)
               : convoy_new_view(planner, result->type, &result->shape, order, &result->view);
}

static convoy_status look_up_floats(struct planner *planner, const struct node *node) {
    const struct table *table = node->int8->table;
    const bool plain = table->plain.scale > 0;
    struct value *output = node->outputs[0];
    struct view view, numbers, *out = &output->view;
    TRY(convoy_packed_view(planner, node->inputs[0], &view));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &view.shape, convoy_memory_order(&view), out));
    output->exclusive = true;
    float *floats = convoy_new_constant(planner, plain ? 2 : TABLE_BYTES, &numbers);
    if (!floats) {
        return CONVOY_OUT_OF_MEMORY;
    }
    const size_t count = shape_count(&output->shape);
    if (!plain) {
        memcpy(floats, table->entries, sizeof table->entries);
        const struct float_table_params params = {count};
        return convoy_emit(planner, (struct call){.kernel = KERNEL(float_table),
                                                  PARAMS(params),
                                                  .a = &view,
                                                  .c = &numbers,
                                                  .out = out});
    }
    struct view zero_point = numbers;
    convoy_view_narrow(&zero_point, 0, 1, 1);
    floats[0] = table->plain.scale;
    *(uint8_t *)&floats[1] = (uint8_t)table->plain.zero_point;
    const struct quantize_params params = {.axis = {1, 1, count}, .type = CONVOY_UINT8};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(dequantize),
                                              PARAMS(params),
                                              .a = &view,
                                              .b = &numbers,
                                              .c = &zero_point,
                                              .out = out,
                                              .operations = count});
}

static convoy_status lower_table(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    if (output->type == CONVOY_FLOAT32) {
        planner->operators = node->int8->operators ? planner->operators : "DequantizeLinear";
        return look_up_floats(planner, node);
    }
    if (output->type == input->type && changes_no_byte(node->int8->table)) {
        output->exclusive = convoy_may_overwrite(planner, input);
        return convoy_stored_view(planner, input, &output->view);
    }
    struct view view, table;
    TRY(convoy_strided_view(planner, input, &view));
    TRY(place_result(planner, input, output));
    TRY(table_view(planner, node->int8->table, &table));
    const struct table_params params = {convoy_walk(&output->view, &view, NULL)};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(table_int8),
                                              PARAMS(params),
                                              .a = &view,
                                              .c = &table,
                                              .out = &output->view});
}

static convoy_status lower_binary(struct planner *planner, struct node *node) {
    const struct int8_step *step = node->int8;
    struct value *a = node->inputs[0], *b = node->inputs[1], *output = node->outputs[0];
    const bool b_leads = same_shape(&b->shape, &output->shape) && !b->data &&
                         (!same_shape(&a->shape, &output->shape) || a->data ||
                          (convoy_may_overwrite(planner, b) && !convoy_may_overwrite(planner, a)));
    struct view left, right, table, *out = &output->view;
    TRY(place_result(planner, b_leads ? b : a, output));
    TRY(convoy_operand_view(planner, a, out, &left));
    TRY(convoy_operand_view(planner, b, out, &right));
    TRY(step->table ? table_view(planner, step->table, &table) : CONVOY_OK);
    const struct binary_int8_params params = {.walk = convoy_walk(out, &left, &right),
                                              .numbers = step->numbers,
                                              .multiplies = node->op == &convoy_int8_mul_op};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(binary_int8),
                                              PARAMS(params),
                                              .a = &left,
                                              .b = &right,
                                              .c = step->table ? &table : NULL,
                                              .out = out,
                                              .operations = shape_count(&out->shape)});
}

const struct op convoy_table_op = {.name = "Requantize", .lower = lower_table};
const struct op convoy_int8_add_op = {.name = "QLinearAdd", .lower = lower_binary};
const struct op convoy_int8_mul_op = {.name = "QLinearMul", .lower = lower_binary};
