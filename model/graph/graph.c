/* From the file's lists of names to a linked, scheduled graph, in linear time. */
#include "model/graph/graph.h"

#include "core/error.h"
#include "model/read/constant.h"

/* A hash table of values by name, never more than half full. */
struct names {
    struct value **slots;
    size_t capacity;
};

static struct value **slot_for(const struct names *names, const char *name) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (const char *at = name; *at; at++) {
        hash = (hash ^ (uint8_t)*at) * 0x100000001B3U;
    }
    size_t index = hash % names->capacity;
    while (names->slots[index] && strcmp(names->slots[index]->name, name) != 0) {
        index = (index + 1) % names->capacity;
    }
    return &names->slots[index];
}

/* A value without a name is one that nothing can read. */
static convoy_status define(struct graph *graph, const struct names *names, const char *name,
                            struct value **value) {
    struct value **slot = slot_for(names, name);
    if (*slot) {
        return FAIL(CONVOY_INVALID, "the value \"%s\" is defined twice", name);
    }
    *value = convoy_heap_allocate(&graph->heap, 1, sizeof **value);
    if (!*value) {
        return CONVOY_OUT_OF_MEMORY;
    }
    (*value)->name = name;
    *slot = *name ? *value : NULL;
    return CONVOY_OK;
}

static convoy_status define_initializers(struct graph *graph, const struct names *names,
                                         const ConvoyOnnx__Graph *proto) {
    for (size_t i = 0; i < proto->n_initializer; i++) {
        struct value *value;
        TRY(define(graph, names, text_of(proto->initializer[i]->name), &value));
        const convoy_status status =
            convoy_read_constant(&graph->heap, graph->path, proto->initializer[i], value);
        if (status != CONVOY_OK) {
            return FAIL(status, "initializer \"%s\": %s", value->name, convoy_last_error());
        }
    }
    return CONVOY_OK;
}

static convoy_status define_inputs(struct graph *graph, const struct names *names,
                                   const ConvoyOnnx__Graph *proto) {
    for (size_t i = 0; i < proto->n_input; i++) {
        const ConvoyOnnx__ValueInfo *info = proto->input[i];
        const struct value *initializer = *slot_for(names, text_of(info->name));
        if (!initializer || !initializer->known) {
            struct input *input = &graph->inputs[graph->input_count++];
            input->declared = info->type ? info->type->tensor_type : NULL;
            TRY(define(graph, names, text_of(info->name), &input->value));
        }
    }
    return CONVOY_OK;
}

static convoy_status define_node(struct graph *graph, const struct names *names,
                                 const ConvoyOnnx__Node *proto, struct node *node) {
    node->proto = proto;
    node->name = text_of(proto->name);
    if (!*node->name && proto->n_output) {
        node->name = proto->output[0];
    }
    node->input_count = proto->n_input;
    node->output_count = proto->n_output;
    node->inputs =
        convoy_heap_allocate(&graph->heap, proto->n_input + proto->n_output, sizeof *node->inputs);
    if (!node->inputs) {
        return CONVOY_OUT_OF_MEMORY;
    }
    node->outputs = node->inputs + proto->n_input;
    for (size_t i = 0; i < proto->n_output; i++) {
        TRY(define(graph, names, proto->output[i], &node->outputs[i]));
        node->outputs[i]->producer = node;
    }
    return CONVOY_OK;
}

static convoy_status link_node(const struct names *names, struct node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const char *name = node->proto->input[i];
        node->inputs[i] = *slot_for(names, name);
        if (node->inputs[i]) {
            node->inputs[i]->readers++;
        } else if (*name) {
            return FAIL(CONVOY_INVALID, "node \"%s\" (%s) reads \"%s\", which nothing defines",
                        node->name, text_of(node->proto->op_type), name);
        }
    }
    return CONVOY_OK;
}

static convoy_status link_outputs(struct graph *graph, const struct names *names,
                                  const ConvoyOnnx__Graph *proto) {
    for (size_t i = 0; i < graph->output_count; i++) {
        const char *name = text_of(proto->output[i]->name);
        graph->outputs[i] = *slot_for(names, name);
        if (!graph->outputs[i]) {
            return FAIL(CONVOY_INVALID, "nothing defines the output \"%s\"", name);
        }
        graph->outputs[i]->readers++;
    }
    return graph->output_count ? CONVOY_OK : FAIL(CONVOY_INVALID, "the graph has no outputs");
}

/* A depth-first search without recursion, which keeps a sorted file's order. */
struct visit {
    struct node *caller;
    size_t next_input;
    bool begun, scheduled;
};

static convoy_status schedule_from(struct graph *graph, struct node *nodes, struct visit *visits,
                                   struct node *node) {
    while (node) {
        struct visit *visit = &visits[node - nodes];
        visit->begun = true;
        if (visit->next_input == node->input_count) {
            visit->scheduled = true;
            node->position = graph->node_count++;
            graph->schedule[node->position] = node;
            node = visit->caller;
            continue;
        }
        const struct value *input = node->inputs[visit->next_input++];
        struct visit *source = input && input->producer ? &visits[input->producer - nodes] : NULL;
        if (source && !source->scheduled) {
            if (source->begun) {
                return FAIL(CONVOY_INVALID, "the graph has a cycle through \"%s\"", input->name);
            }
            source->caller = node;
            node = input->producer;
        }
    }
    return CONVOY_OK;
}

static convoy_status add_nodes(struct graph *graph, const struct names *names,
                               const ConvoyOnnx__Graph *proto, int64_t opset) {
    const size_t count = proto->n_node;
    struct node *nodes = convoy_heap_allocate(&graph->heap, count, sizeof *nodes);
    struct visit *visits = convoy_heap_allocate(&graph->heap, count, sizeof *visits);
    graph->schedule = convoy_heap_allocate(&graph->heap, count, sizeof *graph->schedule);
    if (!nodes || !visits || !graph->schedule) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        nodes[i].opset = opset;
        TRY(define_node(graph, names, proto->node[i], &nodes[i]));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(link_node(names, &nodes[i]));
    }
    for (size_t i = 0; i < count; i++) {
        if (!visits[i].scheduled) {
            TRY(schedule_from(graph, nodes, visits, &nodes[i]));
        }
    }
    return CONVOY_OK;
}

/* Zero if the model imports only other domains. */
static int64_t default_opset(const ConvoyOnnx__Model *model) {
    for (size_t i = 0; i < model->n_opset_import; i++) {
        if (is_default_domain(model->opset_import[i]->domain)) {
            return model->opset_import[i]->version;
        }
    }
    return 0;
}

convoy_status convoy_graph_build(struct graph *graph, const ConvoyOnnx__Model *model) {
    const ConvoyOnnx__Graph *proto = model->graph;
    if (!model->n_opset_import) {
        return FAIL(CONVOY_INVALID, "the model names no operator set: it may be truncated");
    }
    size_t value_count = proto->n_initializer + proto->n_input;
    for (size_t i = 0; i < proto->n_node; i++) {
        value_count += proto->node[i]->n_output;
    }
    struct names names = {.capacity = 2 * value_count + 1};
    names.slots = convoy_heap_allocate(&graph->heap, names.capacity, sizeof *names.slots);
    graph->inputs = convoy_heap_allocate(&graph->heap, proto->n_input, sizeof *graph->inputs);
    graph->outputs = convoy_heap_allocate(&graph->heap, proto->n_output, sizeof *graph->outputs);
    graph->output_count = proto->n_output;
    if (!names.slots || !graph->inputs || !graph->outputs) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(define_initializers(graph, &names, proto));
    TRY(define_inputs(graph, &names, proto));
    TRY(add_nodes(graph, &names, proto, default_opset(model)));
    return link_outputs(graph, &names, proto);
}
