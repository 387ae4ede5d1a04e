/* Makes a table of each DequantizeLinear, and moves tables past the nodes that read them. */
#include "dispatch/dispatcher.h"
#include "kernels/tensor/window.h"
#include "model/passes/int8/int8.h"

/* Null unless the value is only another form of some unsigned bytes. */
static struct node *sinking_table(const struct value *value) {
    struct node *node = table_behind(value);
    return node && (value->type != CONVOY_UINT8 || changes_no_byte(node->int8->table)) &&
                   node->inputs[0]->type == CONVOY_UINT8
               ? node
               : NULL;
}

static convoy_status replace_by_table(struct graph *graph, struct node *node,
                                      const struct node *origin, const struct int8_step *step,
                                      struct value *bytes) {
    TRY(convoy_add_table(graph, node, origin, step, bytes, node->outputs[0]));
    convoy_remove_node(graph, node);
    return CONVOY_OK;
}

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
    return replace_by_table(graph, node, node, &step, bytes);
}

/* Functions of one tensor. */

/* The bytes that a table's input comes from, through `count` more tables. Null if there are fewer.
 */
static struct value *ancestor(const struct node *table, size_t count) {
    while (table && count--) {
        table = table_behind(table->inputs[0]);
    }
    return table && table->inputs[0]->type == CONVOY_UINT8 ? table->inputs[0] : NULL;
}

/* The nearest bytes of which both are functions, or null. */
static struct value *common_source(const struct node *a, const struct node *b) {
    for (size_t i = 0; i < FARTHEST && ancestor(a, i); i++) {
        for (size_t j = 0; j < FARTHEST; j++) {
            if (ancestor(a, i) == ancestor(b, j)) {
                return ancestor(a, i);
            }
        }
    }
    return NULL;
}

/* The tables from `source` up to `*last`, as one. `*last` becomes the first that has operators. */
static convoy_status step_from(struct graph *graph, const struct value *source,
                               const struct node **last, struct int8_step *step) {
    const struct node *node = *last;
    *step = *node->int8;
    while (node->inputs[0] != source) {
        node = node->inputs[0]->producer;
        struct int8_step earlier = *node->int8;
        TRY(convoy_append_table(graph, &earlier, step));
        *step = earlier;
        *last = node->int8->operators ? node : *last;
    }
    return CONVOY_OK;
}

enum {
    MOST_OPERANDS = 3 /* as Clip has */
};

/* Null unless the node is a function of one tensor of bytes, and of single constants. */
static struct value *only_source(const struct node *node) {
    const struct value *result = node->outputs[0];
    const struct node *tables[MOST_OPERANDS];
    size_t count = 0;
    if (!(convoy_is_unary(node) || convoy_is_arithmetic(node)) || result->type != CONVOY_FLOAT32 ||
        node->input_count > MOST_OPERANDS) {
        return NULL;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        const struct value *input = node->inputs[i];
        if (input && !(input->data && shape_count(&input->shape) <= 1)) {
            tables[count] = sinking_table(input);
            if (!tables[count++] || input->type != CONVOY_FLOAT32 ||
                !same_shape(&input->shape, &result->shape)) {
                return NULL;
            }
        }
    }
    return count == 1 || count == 2 ? common_source(tables[0], tables[count - 1]) : NULL;
}

/* Runs the node on every entry, with the generic kernels so that the CPU makes no difference. */
static convoy_status evaluate(struct graph *graph, const struct node *node,
                              struct value *operands[MOST_OPERANDS], struct table *table) {
    struct value result = {
        .name = node->name, .known = true, .type = CONVOY_FLOAT32, .shape = {1, {TABLE_BYTES}}};
    struct node copy = {.proto = node->proto,
                        .name = node->name,
                        .op = node->op,
                        .opset = node->opset,
                        .inputs = operands,
                        .outputs = (struct value *[]){&result},
                        .input_count = node->input_count,
                        .output_count = 1};
    convoy_dispatcher generic = *graph->options->dispatcher;
    generic.isa = ISA_GENERIC;
    TRY(convoy_fold(&graph->heap, &copy, &generic));
    memcpy(table->entries, result.data, sizeof table->entries);
    return CONVOY_OK;
}

static convoy_status apply_function(struct graph *graph, struct node *node, struct value *source) {
    struct table *table = convoy_heap_allocate(&graph->heap, 1, sizeof *table);
    if (!table) {
        return CONVOY_OUT_OF_MEMORY;
    }
    struct int8_step step = {.table = table};
    struct value values[MOST_OPERANDS], *operands[MOST_OPERANDS] = {0};
    const struct node *origin = node;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct value *input = node->inputs[i];
        if (!input) {
            continue;
        }
        operands[i] = &values[i];
        values[i] = (struct value){
            .type = input->type, .shape = {1, {shape_count(&input->shape)}}, .data = input->data};
        step.varies |= input->data && input->varies;
        if (!input->data) {
            struct int8_step before;
            const struct node *first = input->producer;
            TRY(step_from(graph, source, &first, &before));
            values[i].shape.dims[0] = TABLE_BYTES;
            values[i].data = before.table->entries;
            step.varies |= before.varies;
            table->slope = before.table->slope;
            table->input_zero_point = before.table->input_zero_point;
            if (before.operators && before.operators != step.operators) {
                origin = step.operators ? origin : first;
                TRY(convoy_name_operators(graph, &step, before.operators));
            }
        }
    }
    TRY(evaluate(graph, node, operands, table));
    TRY(convoy_name_operators(graph, &step, node->op->name));
    return replace_by_table(graph, node, origin, &step, source);
}

/* Nodes that pick elements. */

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
    struct value *source = only_source(node);
    if (source) {
        return apply_function(graph, node, source);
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
