/* From the file's lists of names to a linked, scheduled graph, in linear time. */
#include "core/error.h"
#include "dispatch/dispatcher.h"
#include "model/graph/names.h"

#include <inttypes.h>

struct builder {
    struct graph *graph;
    struct flat_graph flat;
    struct names names;
};

static convoy_status define(const struct builder *b, const struct scope *scope, const char *name,
                            struct value **value) {
    *value = &b->graph->values[b->graph->value_count++];
    return convoy_define_name(&b->names, scope, name, *value);
}

static convoy_status define_initializers(const struct builder *b, const ConvoyOnnx__Graph *proto) {
    for (size_t i = 0; i < proto->n_initializer; i++) {
        struct value *value;
        TRY(define(b, &b->flat.main, text_of(proto->initializer[i]->name), &value));
        value->initializer = proto->initializer[i];
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        const ConvoyOnnx__Tensor *values = proto->sparse_initializer[i]->values;
        struct value *value;
        TRY(define(b, &b->flat.main, values ? text_of(values->name) : "", &value));
        value->initializer = values;
        value->sparse = true;
    }
    return CONVOY_OK;
}

static convoy_status define_inputs(const struct builder *b, const ConvoyOnnx__Graph *proto) {
    for (size_t i = 0; i < proto->n_input; i++) {
        const ConvoyOnnx__ValueInfo *info = proto->input[i];
        const struct value *namesake =
            convoy_named_value(&b->names, &b->flat.main, text_of(info->name));
        if (!namesake || !namesake->initializer) {
            struct input *input = &b->graph->inputs[b->graph->input_count++];
            input->declared = info->type ? info->type->tensor_type : NULL;
            TRY(define(b, &b->flat.main, text_of(info->name), &input->value));
        }
    }
    return CONVOY_OK;
}

/* An If's output reads its inputs 1 and 2 in the branches. */
static const struct scope *scope_of_input(const struct flat_node *flat, size_t index) {
    return flat->branches[0] && index > 0 ? flat->branches[index - 1] : flat->scope;
}

static convoy_status define_node(const struct builder *b, struct flat_node *flat) {
    struct node *node = &flat->node;
    const ConvoyOnnx__Node *proto = node->proto;
    size_t input_count = proto->n_input;
    while (input_count && !flat->branches[0] &&
           convoy_is_left_out(&b->names, flat->scope, proto->input[input_count - 1])) {
        input_count--;
    }
    TRY(convoy_init_node(b->graph, node, input_count, proto->n_output));
    for (size_t i = 0; i < proto->n_output; i++) {
        TRY(define(b, flat->scope, proto->output[i], &node->outputs[i]));
        node->outputs[i]->producer = node;
    }
    return CONVOY_OK;
}

static convoy_status link_node(const struct names *names, struct flat_node *flat) {
    struct node *node = &flat->node;
    const struct scope *branch = flat->branches[0];
    if (flat->scope->decider) {
        node->decision = flat->scope->decider->outputs[0];
        node->taken_if = flat->scope->taken_if;
    }
    if (branch) {
        convoy_set_input(node, 0, branch->decider->outputs[0]);
    }
    for (size_t i = branch ? 1 : 0; i < node->input_count; i++) {
        const char *name = node->proto->input[i];
        convoy_set_input(node, i, convoy_named_value(names, scope_of_input(flat, i), name));
        if (!node->inputs[i] && (branch || !convoy_is_left_out(names, flat->scope, name))) {
            return FAIL(CONVOY_INVALID, "node \"%s\" (%s) reads \"%s\", which nothing defines",
                        node->name, branch ? "If" : text_of(node->proto->op_type), name);
        }
    }
    return CONVOY_OK;
}

static convoy_status link_outputs(const struct builder *b, const ConvoyOnnx__Graph *proto) {
    struct graph *graph = b->graph;
    for (size_t i = 0; i < graph->output_count; i++) {
        const char *name = text_of(proto->output[i]->name);
        graph->outputs[i] = convoy_named_value(&b->names, &b->flat.main, name);
        if (!graph->outputs[i]) {
            return FAIL(CONVOY_INVALID, "nothing defines the output \"%s\"", name);
        }
    }
    return graph->output_count ? convoy_use_outputs(graph)
                               : FAIL(CONVOY_INVALID, "the graph has no outputs");
}

/* A depth-first search without recursion, which keeps a sorted file's order. The visits are a
 * stack, and a node has a note while it is on it. */
struct visit {
    struct node *caller;
    size_t next; /* 0 for the decision that it waits for, and then one more than an input's index */
};

static convoy_status schedule_from(struct graph *graph, struct visit *visits, struct node *node) {
    struct visit *visit = visits;
    *visit = (struct visit){0};
    while (node) {
        node->note = visit;
        if (visit->next > node->input_count) {
            graph->nodes[graph->node_count++] = node;
            convoy_schedule(graph, node, NULL);
            node->note = NULL;
            node = visit->caller;
            visit -= node != NULL;
            continue;
        }
        const struct value *needed = visit->next ? node->inputs[visit->next - 1] : node->decision;
        visit->next++;
        if (needed && needed->producer && !needed->producer->scheduled) {
            if (needed->producer->note) {
                return FAIL(CONVOY_INVALID, "the graph has a cycle through \"%s\"",
                            *needed->name ? needed->name : needed->producer->name);
            }
            *++visit = (struct visit){.caller = node};
            node = needed->producer;
        }
    }
    return CONVOY_OK;
}

static convoy_status add_nodes(const struct builder *b) {
    struct graph *graph = b->graph;
    struct visit *visits = convoy_heap_allocate(&graph->heap, b->flat.node_count, sizeof *visits);
    graph->nodes = convoy_heap_allocate(&graph->heap, b->flat.node_count, sizeof *graph->nodes);
    if (!visits || !graph->nodes) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (struct flat_node *flat = b->flat.first; flat; flat = flat->next) {
        TRY(define_node(b, flat));
    }
    for (struct flat_node *flat = b->flat.first; flat; flat = flat->next) {
        TRY(link_node(&b->names, flat));
    }
    for (struct flat_node *flat = b->flat.first; flat; flat = flat->next) {
        if (!flat->node.scheduled) {
            TRY(schedule_from(graph, visits, &flat->node));
        }
    }
    return CONVOY_OK;
}

static convoy_status read_opset(struct graph *graph, const ConvoyOnnx__Model *model) {
    enum {
        FIRST_IR_WITH_IMPORTS = 3
    };
    if (!model->n_opset_import) {
        graph->opset = 1;
        return model->has_ir_version && model->ir_version < FIRST_IR_WITH_IMPORTS
                   ? CONVOY_OK
                   : FAIL(CONVOY_INVALID, "the model names no operator set: it may be truncated");
    }
    graph->opset = convoy_imported_opset(model->opset_import, model->n_opset_import);
    if (graph->opset > NEWEST_OPSET) {
        convoy_log(&graph->options->dispatcher->log, CONVOY_LOG_WARNING,
                   "the model uses opset %" PRId64 ", but the newest that convoy knows is %d; an "
                   "operator that has changed since then runs with its old meaning",
                   graph->opset, NEWEST_OPSET);
    }
    return CONVOY_OK;
}

convoy_status convoy_graph_build(struct graph *graph, const ConvoyOnnx__Model *model) {
    const ConvoyOnnx__Graph *proto = model->graph;
    TRY(read_opset(graph, model));
    struct builder b = {.graph = graph};
    TRY(convoy_flatten(graph, model, &b.flat));
    const size_t value_count =
        proto->n_initializer + proto->n_sparse_initializer + proto->n_input + b.flat.output_count;
    TRY(convoy_create_names(&graph->heap, &b.flat, value_count, &b.names));
    graph->values = convoy_heap_allocate(&graph->heap, value_count, sizeof *graph->values);
    graph->inputs = convoy_heap_allocate(&graph->heap, proto->n_input, sizeof *graph->inputs);
    graph->outputs = convoy_heap_allocate(&graph->heap, proto->n_output, sizeof *graph->outputs);
    graph->output_count = proto->n_output;
    if (!graph->values || !graph->inputs || !graph->outputs) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(define_initializers(&b, proto));
    TRY(define_inputs(&b, proto));
    TRY(add_nodes(&b));
    return link_outputs(&b, proto);
}
