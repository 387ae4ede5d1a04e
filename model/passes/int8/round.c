/* Hands the rounding of a QuantizeLinear to the step that computes its input from bytes. Rounding
 * never falls, so on the way there it can change places with clamps, maxima and moves. */
#include "model/passes/int8/int8.h"

struct rounding {
    struct graph *graph;
    struct node *node;
    struct quantization to; /* unsigned */
};

static uint8_t rounded(struct quantization to, float number) {
    return nearest_code(number / to.scale, to.zero_point);
}

/* Whether the value is dequantised bytes: those of a tensor or of a constant. */
static bool as_dequantized(const struct value *value, struct quantization *from) {
    const struct encoding *encoding = value->encoding;
    if (dequantizer_of(value)) {
        *from = value->producer->int8->table->plain;
        return true;
    }
    if (!encoding || encoding->count > 1 || encoding->integers.type == CONVOY_INT32) {
        return false;
    }
    const int32_t flip = encoding->integers.type == CONVOY_INT8 ? 128 : 0;
    *from = (struct quantization){encoding->scales[0], encoding->zero_points[0] + flip};
    return true;
}

/* Replaces such a value with its unsigned bytes. */
static convoy_status take_bytes(struct graph *graph, struct value **value, bool *varies) {
    const struct value *floats = *value;
    if (!floats->data) {
        *varies |= floats->producer->int8->varies;
        *value = floats->producer->inputs[0];
        return CONVOY_OK;
    }
    const struct value *integers = &floats->encoding->integers;
    *varies |= floats->varies;
    TRY(convoy_add_constant(graph, CONVOY_UINT8, &floats->shape, integers->data, value));
    for (size_t i = 0; integers->type == CONVOY_INT8 && i < value_bytes(integers); i++) {
        ((uint8_t *)(*value)->data)[i] ^= 0x80;
    }
    return CONVOY_OK;
}

/* Null unless the node is a sum, difference, product or softmax of dequantised bytes. */
static const struct op *as_arithmetic(const struct node *node, struct quantization to,
                                      struct rescaling *numbers) {
    struct quantization a, b;
    if (!operand(node, 0) || !as_dequantized(node->inputs[0], &a)) {
        return NULL;
    }
    *numbers = (struct rescaling){.a_zero_point = (uint8_t)a.zero_point, .range = whole_range(to)};
    const struct op *op = NULL;
    if (is_op(node, "Softmax")) {
        op = &convoy_int8_softmax_op;
        numbers->a_scale = 1 / to.scale;
        numbers->b_scale = a.scale;
        return to.scale > 1e-10 ? op : NULL;
    }
    if (node->input_count != 2 || !node->inputs[1] || !as_dequantized(node->inputs[1], &b)) {
        return NULL;
    }
    numbers->b_zero_point = (uint8_t)b.zero_point;
    if (is_op(node, "Mul")) {
        op = &convoy_int8_mul_op;
        numbers->a_scale = a.scale * b.scale / to.scale;
    } else if (is_op(node, "Add") || is_op(node, "Sum") || is_op(node, "Sub")) {
        op = &convoy_int8_add_op;
        numbers->a_scale = a.scale / to.scale;
        numbers->b_scale = (is_op(node, "Sub") ? -b.scale : b.scale) / to.scale;
    }
    return is_moderate(numbers->a_scale) && is_moderate(numbers->b_scale) ? op : NULL;
}

static bool commutes_with_rounding(const struct node *node) {
    struct clamp clamp;
    struct pool_params pool;
    float fill;
    return convoy_as_clamp(node, &clamp) || convoy_as_max_pool(node, &pool) ||
           convoy_as_constant_pad(node, &fill) ||
           (convoy_only_moves(node) && !(node->op->traits & MANY_OUTPUTS));
}

/* Whether some step on bytes, within `reach` nodes, would take over the rounding of the value. */
static bool comes_from_bytes(const struct value *value, struct quantization to, size_t reach) {
    const struct node *node = value->producer;
    struct rescaling numbers;
    if (table_behind(value)) {
        return true;
    }
    if (value->data || !node || !only_reader(value) || !reach) {
        return false;
    }
    if (node->op == &convoy_int8_average_op) {
        return is_moderate(node->int8->numbers.a_scale / to.scale);
    }
    for (size_t i = 0; is_op(node, "Concat") && i < node->input_count; i++) {
        if (comes_from_bytes(node->inputs[i], to, reach - 1)) {
            return true;
        }
    }
    return commutes_with_rounding(node)
               ? comes_from_bytes(node->inputs[0], to, reach - 1)
               : as_arithmetic(node, to, &numbers) || convoy_layer_can_round(value, to);
}

/* Puts `*bytes` through a table that gives unsigned bytes, unless that changes none. */
static convoy_status add_byte_table(const struct rounding *r, struct node *user,
                                    const struct node *origin, struct int8_step step,
                                    struct value **bytes) {
    if (changes_no_byte(step.table)) {
        return CONVOY_OK;
    }
    struct value *input = *bytes;
    step.table = convoy_heap_copy(&r->graph->heap, step.table, sizeof *step.table);
    step.varies |= has_varying_constants(r->node);
    TRY(convoy_add_value(r->graph, input, CONVOY_UINT8, bytes));
    return convoy_add_table(r->graph, user, origin, &step, input, *bytes);
}

static convoy_status round_table(const struct rounding *r, struct node *user,
                                 struct value **value) {
    const struct node *floats = (*value)->producer;
    struct int8_step step = *floats->int8;
    struct table table = {.slope = step.table->slope / r->to.scale,
                          .input_zero_point = step.table->input_zero_point};
    for (size_t i = 0; i < TABLE_BYTES; i++) {
        table.entries[i] = rounded(r->to, step.table->entries[i]);
    }
    step.table = &table;
    *value = floats->inputs[0];
    return add_byte_table(r, user, step.operators ? floats : user, step, value);
}

static convoy_status clamp_bytes(const struct rounding *r, struct node *node, struct clamp clamp,
                                 struct value **bytes) {
    const float low = rounded(r->to, clamp.min), high = rounded(r->to, clamp.max);
    struct table table = {.slope = 1};
    for (int i = 0; i < TABLE_BYTES; i++) {
        table.entries[i] = fminf(fmaxf((float)i, low), high);
    }
    const struct int8_step step = {
        .operators = node->op->name, .table = &table, .varies = has_varying_constants(node)};
    return add_byte_table(r, node, node, step, bytes);
}

static convoy_status round_arithmetic(const struct rounding *r, const struct op *op,
                                      struct rescaling numbers, struct value **value) {
    struct node *node = (*value)->producer;
    struct int8_step step = {.numbers = numbers, .varies = has_varying_constants(r->node)};
    struct value *inputs[] = {node->inputs[0], operand(node, 1)};
    TRY(take_bytes(r->graph, &inputs[0], &step.varies));
    TRY(inputs[1] ? take_bytes(r->graph, &inputs[1], &step.varies) : CONVOY_OK);
    TRY(convoy_add_value(r->graph, *value, CONVOY_UINT8, value));
    TRY(convoy_make_int8(r->graph, node, op, &step, inputs[0], *value));
    if (inputs[1]) {
        convoy_set_input(node, 1, inputs[1]);
    }
    return CONVOY_OK;
}

static convoy_status round_floats(const struct rounding *r, struct node *user,
                                  struct value **value) {
    struct value *zero_point;
    TRY(convoy_add_scalar(r->graph, CONVOY_UINT8, r->to.zero_point, &zero_point));
    return convoy_add_node(
        r->graph, user,
        NODE("QuantizeLinear", {*value, r->node->inputs[1], zero_point}, .name = r->node->name),
        value);
}

/* Replaces a value that `user` reads with its rounded form. */
static convoy_status round_value(const struct rounding *r, struct node *user, size_t reach,
                                 struct value **value) {
    if (!comes_from_bytes(*value, r->to, reach)) {
        return round_floats(r, user, value);
    }
    if (table_behind(*value)) {
        return round_table(r, user, value);
    }
    struct node *node = (*value)->producer;
    if (commutes_with_rounding(node)) {
        struct clamp clamp;
        float fill = 0;
        convoy_as_constant_pad(node, &fill);
        *value = node->inputs[0];
        TRY(round_value(r, node, reach - 1, value));
        return convoy_as_clamp(node, &clamp)
                   ? clamp_bytes(r, node, clamp, value)
                   : convoy_move_bytes(r->graph, node, rounded(r->to, fill), value);
    }
    struct rescaling numbers;
    const struct op *op = as_arithmetic(node, r->to, &numbers);
    if (op) {
        return round_arithmetic(r, op, numbers, value);
    }
    if (node->op != &convoy_int8_average_op && !is_op(node, "Concat")) {
        TRY(convoy_round_layer(r->graph, r->to, value));
        (*value)->producer->int8->varies |= has_varying_constants(r->node);
        return CONVOY_OK;
    }
    TRY(convoy_add_value(r->graph, *value, CONVOY_UINT8, value));
    TRY(convoy_rewire_node(r->graph, node, node->inputs[0], *value));
    if (node->op == &convoy_int8_average_op) {
        node->int8->numbers.a_scale /= r->to.scale;
        node->int8->numbers.range = whole_range(r->to);
        return CONVOY_OK;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        struct value *part = node->inputs[i];
        TRY(round_value(r, node, reach - 1, &part));
        convoy_set_input(node, i, part);
    }
    return CONVOY_OK;
}

/* The node's own result becomes a table of the unsigned bytes, which sinks through its readers. */
convoy_status convoy_rewrite_quantize(struct graph *graph, struct node *node,
                                      struct quantization to) {
    struct value *value = node->inputs[0], *result = node->outputs[0];
    const int lowest = result->type == CONVOY_INT8 ? INT8_MIN : 0;
    const struct rounding r = {graph, node, {to.scale, to.zero_point - lowest}};
    if ((!lowest || is_only_an_output(result)) && !comes_from_bytes(value, r.to, FARTHEST)) {
        return CONVOY_OK;
    }
    struct table *table = convoy_heap_allocate(&graph->heap, 1, sizeof *table);
    for (int i = 0; table && i < TABLE_BYTES; i++) {
        table->entries[i] = (float)(lowest + i);
        table->slope = 1;
    }
    TRY(round_value(&r, node, FARTHEST, &value));
    return convoy_replace_by_table(graph, node, node, &(struct int8_step){.table = table}, value);
}
