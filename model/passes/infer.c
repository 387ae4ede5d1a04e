/* Shape inference and constant folding. Refusals are collected, so that one message lists all. */
#include "model/ops/op.h"

struct refusal {
    const char *text;
    struct refusal *next;
};

struct refusals {
    struct refusal *first, *last;
    size_t count;
};

/* Keeps the last error for the list if it is a refusal, and passes any other failure on. */
static convoy_status collect(struct graph *graph, struct refusals *refusals, convoy_status status) {
    if (status != CONVOY_UNSUPPORTED) {
        return status;
    }
    const char *text = convoy_heap_print(&graph->heap, "\n  %s", convoy_last_error());
    struct refusal *refusal = convoy_heap_allocate(&graph->heap, 1, sizeof *refusal);
    if (!text || !refusal) {
        return CONVOY_OUT_OF_MEMORY;
    }
    refusal->text = text;
    *(refusals->last ? &refusals->last->next : &refusals->first) = refusal;
    refusals->last = refusal;
    refusals->count++;
    return CONVOY_OK;
}

static convoy_status report(struct graph *graph, const struct refusals *refusals) {
    size_t length = 0;
    for (const struct refusal *refusal = refusals->first; refusal; refusal = refusal->next) {
        length += strlen(refusal->text);
    }
    char *list = convoy_heap_allocate(&graph->heap, length + 1, 1), *end = list;
    if (!list) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (const struct refusal *refusal = refusals->first; refusal; refusal = refusal->next) {
        end = stpcpy(end, refusal->text);
    }
    return FAIL(CONVOY_UNSUPPORTED, "the model has %zu unsupported part%s:%s", refusals->count,
                refusals->count == 1 ? "" : "s", list);
}

static convoy_status check_input_type(const struct input *input) {
    if (!input->declared) {
        return FAIL(CONVOY_UNSUPPORTED, "input \"%s\": it is not a tensor", input->value->name);
    }
    if (!is_working_type(input->declared->elem_type)) {
        return FAIL(CONVOY_UNSUPPORTED, "input \"%s\": it is %s, not float32, int32 or int64",
                    input->value->name, convoy_type_name(input->declared->elem_type));
    }
    return CONVOY_OK;
}

static convoy_status check_output_type(const struct value *output) {
    if (output->foreign_type) {
        return FAIL(CONVOY_UNSUPPORTED, "output \"%s\": it is %s, not float32, int32 or int64",
                    output->name, convoy_type_name(output->foreign_type));
    }
    return CONVOY_OK;
}

static void pass_demand_back(const struct node *node) {
    bool demanded = false;
    for (size_t i = 0; i < node->output_count; i++) {
        demanded |= node->outputs[i]->demand && !(node->op->traits & READS_ONLY_SHAPE);
    }
    for (size_t i = 0; i < node->input_count; i++) {
        struct value *input = node->inputs[i];
        if (input && in_set(node->op->fixed, i)) {
            input->demand = DEMAND_DIRECT;
        } else if (input && demanded && !input->demand) {
            input->demand = DEMAND_INDIRECT;
        }
    }
}

static convoy_status check_operand(const struct op *op, const struct value *input, size_t index) {
    const bool foreign = input->foreign_type && !(op->traits & READS_ANY_TYPE);
    if (foreign || (in_set(op->floats, index) && input->type != CONVOY_FLOAT32)) {
        return FAIL(CONVOY_UNSUPPORTED, "its input \"%s\" is %s, which is not supported here",
                    input->name,
                    convoy_type_name(foreign ? input->foreign_type : (int)input->type));
    }
    if (in_set(op->fixed, index) && !input->data) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "its input \"%s\" is computed at run time, but must be known while loading",
                    input->name);
    }
    return CONVOY_OK;
}

static size_t results(const struct node *node) {
    return node->op->traits & MANY_OUTPUTS ? node->output_count : 1;
}

static convoy_status infer_outputs(struct graph *graph, struct node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i]) {
            TRY(check_operand(node->op, node->inputs[i], i));
        }
    }
    const struct value *first = operand(node, 0);
    for (size_t i = 0; i < results(node); i++) {
        node->outputs[i]->type = first ? first->type : CONVOY_FLOAT32;
    }
    TRY(node->op->infer(graph, node));
    for (size_t i = 0; i < results(node); i++) {
        TRY(convoy_check_size(&node->outputs[i]->shape, node->outputs[i]->type));
    }
    for (size_t i = 0; i < results(node); i++) {
        node->outputs[i]->known = true;
        if (shape_count(&node->outputs[i]->shape) == 0) {
            node->outputs[i]->data = NO_ELEMENTS;
        }
    }
    return CONVOY_OK;
}

static bool all_constant(struct value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] && !values[i]->data) {
            return false;
        }
    }
    return true;
}

/* A node leaves the schedule once its results are constants. */
static convoy_status infer_node(struct graph *graph, struct node *node,
                                convoy_dispatcher *dispatcher) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && !node->inputs[i]->known) {
            return CONVOY_OK;
        }
    }
    TRY(infer_outputs(graph, node));
    if (node->op->lower && !all_constant(node->outputs, results(node))) {
        if (!all_constant(node->inputs, node->input_count)) {
            return CONVOY_OK;
        }
        const convoy_status status = convoy_fold(&graph->heap, node, dispatcher);
        for (size_t i = 0; status != CONVOY_OK && i < node->output_count; i++) {
            node->outputs[i]->known = false;
        }
        TRY(status);
    }
    graph->schedule[node->position] = NULL;
    return CONVOY_OK;
}

static convoy_status blamed(const struct node *node, convoy_status status) {
    return status == CONVOY_OK ? CONVOY_OK : convoy_blame_node(node, status);
}

static convoy_status find_ops(struct graph *graph, struct refusals *refusals) {
    for (size_t i = 0; i < graph->input_count; i++) {
        TRY(collect(graph, refusals, check_input_type(&graph->inputs[i])));
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node *node = graph->schedule[i];
        TRY(collect(graph, refusals, blamed(node, convoy_find_op(node))));
    }
    for (size_t i = graph->node_count; i-- > 0;) {
        if (graph->schedule[i]->op) {
            pass_demand_back(graph->schedule[i]);
        }
    }
    return CONVOY_OK;
}

static convoy_status infer_nodes(struct graph *graph, const convoy_model_options *options,
                                 struct refusals *refusals) {
    TRY(convoy_graph_bind_inputs(graph, options->inputs, options->input_count));
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node *node = graph->schedule[i];
        if (node->op) {
            TRY(collect(graph, refusals,
                        blamed(node, infer_node(graph, node, options->dispatcher))));
        }
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        TRY(collect(graph, refusals, check_output_type(graph->outputs[i])));
    }
    return CONVOY_OK;
}

convoy_status convoy_graph_infer(struct graph *graph, const convoy_model_options *options) {
    struct refusals refusals = {0};
    TRY(find_ops(graph, &refusals));
    const convoy_status status = infer_nodes(graph, options, &refusals);
    /* Nobody wants to mend a model's inputs first, only to learn that it cannot run anyway. */
    return refusals.count && status != CONVOY_OUT_OF_MEMORY ? report(graph, &refusals) : status;
}
