/* Use lists and the schedule. */
#include "model/graph/graph.h"

convoy_status convoy_init_node(struct graph *graph, struct node *node, size_t input_count,
                               size_t output_count) {
    const size_t use_bytes = (input_count + FUSED_USES) * sizeof *node->uses;
    node->uses = convoy_heap_allocate(
        &graph->heap, use_bytes + (input_count + output_count) * sizeof *node->inputs, 1);
    if (!node->uses) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < input_count + FUSED_USES; i++) {
        node->uses[i].node = node;
    }
    node->inputs = node->original_values = (struct value **)(node->uses + input_count + FUSED_USES);
    node->outputs = node->inputs + input_count;
    node->input_count = input_count;
    node->output_count = output_count;
    return CONVOY_OK;
}

void convoy_set_use(struct use *use, struct value *value) {
    if (use->value) {
        use->value->readers--;
        *use->link = use->next;
        if (use->next) {
            use->next->link = use->link;
        }
    }
    use->value = value;
    if (value) {
        value->readers++;
        use->link = &value->uses;
        use->next = value->uses;
        if (use->next) {
            use->next->link = &use->next;
        }
        value->uses = use;
    }
}

void convoy_set_input(struct node *node, size_t index, struct value *value) {
    node->inputs[index] = value;
    convoy_set_use(&node->uses[index], value);
}

convoy_status convoy_rewire_node(struct graph *graph, struct node *node, struct value *input,
                                 struct value *output) {
    struct value **values = convoy_heap_copy(
        &graph->heap, node->inputs, (node->input_count + node->output_count) * sizeof *values);
    if (!values) {
        return CONVOY_OUT_OF_MEMORY;
    }
    node->inputs = values;
    node->outputs = values + node->input_count;
    convoy_set_input(node, 0, input);
    node->outputs[0] = output;
    output->producer = node;
    return CONVOY_OK;
}

convoy_status convoy_use_outputs(struct graph *graph) {
    struct use *uses = convoy_heap_allocate(&graph->heap, graph->output_count, sizeof *uses);
    for (size_t i = 0; uses && i < graph->output_count; i++) {
        convoy_set_use(&uses[i], graph->outputs[i]);
    }
    return uses ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static void unschedule(struct graph *graph, struct node *node) {
    if (node->scheduled) {
        *(node->previous ? &node->previous->next : &graph->first) = node->next;
        *(node->next ? &node->next->previous : &graph->last) = node->previous;
        node->scheduled = false;
    }
}

void convoy_schedule(struct graph *graph, struct node *node, struct node *next) {
    unschedule(graph, node);
    node->next = next;
    node->previous = next ? next->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(next ? &next->previous : &graph->last) = node;
    node->scheduled = true;
}

void convoy_remove_node(struct graph *graph, struct node *node) {
    for (size_t i = 0; i < node->input_count + FUSED_USES; i++) {
        convoy_set_use(&node->uses[i], NULL);
    }
    unschedule(graph, node);
}

bool convoy_is_read(const struct node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->readers && node->outputs[i]->producer == node) {
            return true;
        }
    }
    return false;
}
