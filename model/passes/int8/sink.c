/* Makes a table of each DequantizeLinear, and moves tables past the nodes that read them. */
#include "kernels/tensor/window.h"
#include "model/passes/int8/int8.h"

/* The same integers, or 128 more if they are signed. */
static convoy_status unsigned_form(struct graph *graph, struct node *user, struct value **value) {
    struct value *given = *value;
    const struct node *source = sinking_table(given);
    if (source || given->type == CONVOY_UINT8) {
        *value = source ? source->inputs[0] : given;
        return CONVOY_OK;
    }
    struct table *flip = convoy_heap_allocate(&graph->heap, 1, sizeof *flip);
    for (int i = 0; flip && i < TABLE_BYTES; i++) {
        flip->entries[i] = (float)(i ^ 0x80);
    }
    TRY(convoy_add_value(graph, given, CONVOY_UINT8, value));
    return convoy_add_table(graph, user, user, &(struct int8_step){.table = flip}, given, *value);
}

static convoy_status rewrite_dequantize(struct graph *graph, struct node *node,
                                        struct quantization from, bool varies) {
    struct value *bytes = node->inputs[0];
    from.zero_point += bytes->type == CONVOY_INT8 ? 128 : 0;
    TRY(unsigned_form(graph, node, &bytes));
    struct table table = {
        .plain = from, .slope = from.scale, .input_zero_point = (uint8_t)from.zero_point};
    for (int i = 0; i < TABLE_BYTES; i++) {
        table.entries[i] = (float)(i - from.zero_point) * from.scale;
    }
    const struct int8_step step = {.table = convoy_heap_copy(&graph->heap, &table, sizeof table),
                                   .varies = varies};
    return convoy_replace_by_table(graph, node, node, &step, bytes);
}

static bool always_has_taps(const struct window *window) {
    bool has_taps = true;
    for (size_t i = 0; has_taps && i < window->out_size; i++) {
        has_taps = span_at(window, i, false).taps > 0;
    }
    return has_taps;
}

/* `fill` is the byte for a Pad. */
static bool can_pass(const struct node *node, const struct table *table, uint8_t *fill) {
    struct pool_params pool;
    float constant;
    if (convoy_as_constant_pad(node, &constant)) {
        for (size_t i = 0; i < TABLE_BYTES; i++) {
            *fill = (uint8_t)i;
            if (table->entries[i] == constant) {
                return true;
            }
        }
        return false;
    }
    return convoy_only_moves(node) ||
           (convoy_as_max_pool(node, &pool) && convoy_never_falls(table) &&
            always_has_taps(&pool.y) && always_has_taps(&pool.x));
}

static convoy_status pass(struct graph *graph, struct node *node, const struct node *table,
                          uint8_t fill) {
    struct value *const *results = node->outputs, *bytes = table->inputs[0];
    struct node *next = node->next;
    TRY(convoy_move_bytes(graph, node, fill, &bytes));
    for (size_t i = 0; i < (node->op->traits & MANY_OUTPUTS ? node->output_count : 1); i++) {
        const struct node *origin = table->int8->operators ? table : node;
        TRY(results[i]->data ? CONVOY_OK
                             : convoy_add_table(graph, next, origin, table->int8,
                                                i ? node->outputs[i] : bytes, results[i]));
    }
    return CONVOY_OK;
}

static bool has_one_table(const struct node *concat, const struct table *table) {
    for (size_t i = 0; i < concat->input_count; i++) {
        const struct node *own = sinking_table(concat->inputs[i]);
        for (size_t j = 0; j < TABLE_BYTES; j++) {
            if (!own || own->int8->table->entries[j] != table->entries[j]) {
                return false;
            }
        }
    }
    return true;
}

static convoy_status pass_concat(struct graph *graph, struct node *node, const struct node *table) {
    struct int8_step step = *table->int8;
    struct value *result = node->outputs[0], *bytes;
    TRY(convoy_add_value(graph, result, CONVOY_UINT8, &bytes));
    TRY(convoy_rewire_node(graph, node, node->inputs[0], bytes));
    for (size_t i = 0; i < node->input_count; i++) {
        const struct node *own = node->inputs[i]->producer;
        step.varies |= own->int8->varies;
        convoy_set_input(node, i, own->inputs[0]);
    }
    return convoy_add_table(graph, node->next, node, &step, bytes, result);
}

convoy_status convoy_sink_tables(struct graph *graph, struct node *node) {
    struct quantization numbers;
    if (convoy_as_quantization(node, &numbers)) {
        const convoy_type type = node->inputs[0]->type;
        return type == CONVOY_FLOAT32 ? convoy_rewrite_quantize(graph, node, numbers)
               : type == CONVOY_INT32
                   ? CONVOY_OK
                   : rewrite_dequantize(graph, node, numbers, has_varying_constants(node));
    }
    struct value *source = convoy_only_source(node);
    if (source) {
        return convoy_apply_function(graph, node, source);
    }
    const struct node *table = operand(node, 0) ? sinking_table(node->inputs[0]) : NULL;
    if (!table) {
        return CONVOY_OK;
    }
    const struct table *entries = table->int8->table;
    struct int8_step average = {.numbers = {.a_scale = entries->plain.scale,
                                            .a_zero_point = (uint8_t)entries->plain.zero_point},
                                .varies = table->int8->varies};
    if (entries->plain.scale > 0 && is_moderate(entries->plain.scale) &&
        convoy_as_average(node, &average.pool)) {
        return convoy_make_int8(graph, node, &convoy_int8_average_op, &average, table->inputs[0],
                                node->outputs[0]);
    }
    if (is_op(node, "Concat")) {
        return has_one_table(node, entries) ? pass_concat(graph, node, table) : CONVOY_OK;
    }
    uint8_t fill = 0;
    return can_pass(node, entries, &fill) ? pass(graph, node, table, fill) : CONVOY_OK;
}
