/* Tables, and sums and products of two 8-bit tensors. */
#include "model/ops/int8/step.h"

bool convoy_as_rescaling(const struct table *table, struct byte_range from, struct byte_range *to) {
    const struct byte_range range = {byte_at(table, from.zero_point), byte_at(table, from.min),
                                     byte_at(table, from.max)};
    bool same = table->slope > 0 && is_moderate(table->slope) && range.min <= range.max;
    for (int i = from.min; same && i <= from.max; i++) {
        const float steps = (float)(i - from.zero_point) * table->slope;
        same = round_into(range, steps) + range.zero_point == byte_at(table, (size_t)i);
    }
    *to = same ? range : *to;
    return same;
}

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

/* The caller gets NCHW, and bytes are cheaper to transpose than floats. */
static bool gives_planes(const struct node *node) {
    enum {
        FEWEST_CHANNELS = 8
    };
    const struct value *input = node->inputs[0];
    return node->int8->table->plain.scale > 0 && is_only_an_output(node->outputs[0]) &&
           convoy_is_image(input) && !convoy_is_in_order(input, convoy_row_major()) &&
           input->shape.dims[1] >= FEWEST_CHANNELS;
}

static convoy_status dequantize_planes(struct planner *planner, const struct node *node) {
    const struct quantization plain = node->int8->table->plain;
    const struct shape *shape = &node->outputs[0]->shape;
    struct view view, *out = &node->outputs[0]->view;
    TRY(convoy_image_view(planner, node->inputs[0], &view));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, shape, convoy_row_major(), out));
    const struct planes_params params = {.batch = shape->dims[0],
                                         .channels = shape->dims[1],
                                         .pixels = dims_product(shape, 2, shape->rank),
                                         .stride = convoy_pixel_stride(&view),
                                         .scale = plain.scale,
                                         .zero_point = (uint32_t)plain.zero_point};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(dequantize_planes),
                                              PARAMS(params),
                                              .a = &view,
                                              .out = out,
                                              .operations = shape_count(shape)});
}

static convoy_status look_up_bytes(struct planner *planner, const struct node *node) {
    const struct table *table = node->int8->table;
    struct value *input = node->inputs[0], *output = node->outputs[0];
    struct view view, entries;
    TRY(convoy_stored_view(planner, input, &view));
    if (convoy_view_reshape(&view, &input->shape)) {
        TRY(place_result(planner, input, output));
    } else { /* as a flattened image */
        TRY(convoy_new_view(planner, output->type, &view.shape, convoy_memory_order(&view),
                            &output->view));
    }
    struct table_params params = {
        convoy_walk(&output->view, &view, NULL),
        {.a_scale = table->slope, .a_zero_point = table->input_zero_point}};
    const bool rescales = convoy_as_rescaling(
        table, (struct byte_range){table->input_zero_point, 0, UINT8_MAX}, &params.numbers.range);
    TRY(rescales ? CONVOY_OK : table_view(planner, table, &entries));
    return convoy_emit(planner, (struct call){.kernel = KERNEL(table_int8),
                                              PARAMS(params),
                                              .a = &view,
                                              .c = rescales ? NULL : &entries,
                                              .out = &output->view});
}

static convoy_status lower_table(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    if (output->type == CONVOY_FLOAT32) {
        planner->operators = node->int8->operators ? planner->operators : "DequantizeLinear";
        return gives_planes(node) ? dequantize_planes(planner, node)
                                  : look_up_floats(planner, node);
    }
    if (output->type != input->type || !changes_no_byte(node->int8->table)) {
        return look_up_bytes(planner, node);
    }
    output->exclusive = convoy_may_overwrite(planner, input);
    return convoy_stored_view(planner, input, &output->view);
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
