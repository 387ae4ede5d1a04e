/* Joins the tables from bytes to bytes, and moves each towards a step that can apply it as it
 * stores its result, or at least ahead of an upsampling. */
#include "model/passes/int8/int8.h"

static bool keeps_every_element(const struct node *node) {
    return convoy_only_moves(node) && !(node->op->traits & MANY_OUTPUTS) &&
           shape_count(&node->outputs[0]->shape) >= shape_count(&node->inputs[0]->shape);
}

/* Whether a table for the value's only reader would cost no step of its own, or a smaller one. */
static bool welcomes_table(const struct value *value, size_t reach) {
    const struct node *node = value->producer;
    if (value->data || !node || !only_reader(value) || !reach) {
        return false;
    }
    if (keeps_every_element(node)) {
        return shape_count(&value->shape) > shape_count(&node->inputs[0]->shape) ||
               welcomes_table(node->inputs[0], reach - 1);
    }
    if (node->op == &convoy_int8_max_pool_op) { /* which a layer may absorb first */
        const struct node *before = node->inputs[0]->producer;
        return before && before->int8 && welcomes_table(node->inputs[0], reach - 1);
    }
    bool all_parts = is_op(node, "Concat");
    for (size_t i = 0; all_parts && i < node->input_count; i++) {
        all_parts = welcomes_table(node->inputs[i], reach - 1);
    }
    return all_parts || node->op == &convoy_table_op || is_int8_layer(node) || is_int8_binary(node);
}

static convoy_status raise_table(struct graph *graph, struct node *table, size_t reach) {
    struct value *input = table->inputs[0], *output = table->outputs[0];
    struct node *before = input->producer;
    if (!welcomes_table(input, reach) || (before->int8 && before->op != &convoy_table_op)) {
        return CONVOY_OK;
    }
    convoy_remove_node(graph, table);
    TRY(convoy_rewire_node(graph, before, before->inputs[0], output));
    if (before->op == &convoy_table_op) {
        before->name = before->int8->operators ? before->name : table->name;
        return convoy_append_table(graph, before->int8, table->int8);
    }
    for (size_t i = 0; i < (is_op(before, "Concat") ? before->input_count : 1); i++) {
        struct value *part;
        TRY(convoy_add_value(graph, before->inputs[i], output->type, &part));
        TRY(convoy_add_table(graph, before, table, table->int8, before->inputs[i], part));
        convoy_set_input(before, i, part);
        TRY(raise_table(graph, part->producer, reach - 1));
    }
    return CONVOY_OK;
}

convoy_status convoy_raise_tables(struct graph *graph, struct node *node) {
    return node->op == &convoy_table_op && node->outputs[0]->type != CONVOY_FLOAT32
               ? raise_table(graph, node, FARTHEST)
               : CONVOY_OK;
}
