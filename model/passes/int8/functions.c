/* Makes a table of a node that is a function of one tensor of bytes, even by several routes, as in
 * Mul(x, Sigmoid(x)). */
#include "dispatch/dispatcher.h"
#include "model/passes/int8/int8.h"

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

struct value *convoy_only_source(const struct node *node) {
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

convoy_status convoy_apply_function(struct graph *graph, struct node *node, struct value *source) {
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
    return convoy_replace_by_table(graph, node, origin, &step, source);
}
