#include "model/graph/flatten.h"

#include "model/graph/functions.h"
#include "model/ops/op.h"

struct flattener {
    struct heap *heap;
    struct functions functions;
    struct flat_graph *flat;
};

/* Null if memory runs out. */
static const char *name_in(struct heap *heap, const struct scope *scope,
                           const ConvoyOnnx__Node *proto) {
    const char *name = text_of(proto->name);
    for (size_t i = 0; !*name && i < proto->n_output; i++) {
        name = proto->output[i];
    }
    return scope->path ? convoy_heap_print(heap, "%.400s/%s", scope->path, name) : name;
}

/* Null if memory runs out, or has run out for `proto`. */
static struct flat_node *append(const struct flattener *f, const struct scope *scope,
                                const ConvoyOnnx__Node *proto) {
    const char *name = proto ? name_in(f->heap, scope, proto) : NULL;
    struct flat_node *added = name ? convoy_heap_allocate(f->heap, 1, sizeof *added) : NULL;
    if (added) {
        added->node = (struct node){.proto = proto, .name = name, .opset = scope->opset};
        added->scope = scope;
        struct flat_graph *flat = f->flat;
        *(flat->last ? &flat->last->next : &flat->first) = added;
        flat->last = added;
        flat->node_count++;
        flat->output_count += proto->n_output;
    }
    return added;
}

/* The message of a node that the file does not have. */
struct message {
    ConvoyOnnx__Node proto;
    char *inputs[3], *output;
    ConvoyOnnx__Attribute attribute, *attributes;
};

static struct message *new_message(struct heap *heap, const char *op, const char *output) {
    struct message *message = convoy_heap_allocate(heap, 1, sizeof *message);
    if (message) {
        convoy_onnx__node__init(&message->proto);
        convoy_onnx__attribute__init(&message->attribute);
        message->output = (char *)output;
        message->attributes = &message->attribute;
        message->proto.op_type = (char *)op;
        message->proto.input = message->inputs;
        message->proto.attribute = &message->attributes;
        message->proto.output = &message->output;
        message->proto.n_output = 1;
    }
    return message;
}

/* As a node, a branch's initializer is read only if the branch is taken. */
static convoy_status add_initializer(const struct flattener *f, const struct scope *branch,
                                     const char *attribute, ConvoyOnnx__Tensor *tensor) {
    struct message *message = new_message(f->heap, "Constant", tensor ? text_of(tensor->name) : "");
    if (!message) {
        return CONVOY_OUT_OF_MEMORY;
    }
    message->proto.n_attribute = 1;
    message->attribute.name = (char *)attribute;
    message->attribute.t = tensor;
    return append(f, branch, &message->proto) ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* Finds the two branches, and leaves `head` with the other attributes and one nameless output. */
static convoy_status split_if(const ConvoyOnnx__Node *proto, ConvoyOnnx__Node *head,
                              const ConvoyOnnx__Graph *bodies[2]) {
    static const char *const names[] = {"then_branch", "else_branch"}, *const nameless = "";
    for (size_t i = 0; i < proto->n_attribute; i++) {
        ConvoyOnnx__Attribute *attribute = proto->attribute[i];
        const size_t side = strcmp(text_of(attribute->name), names[0]) != 0;
        if (strcmp(text_of(attribute->name), names[side]) == 0) {
            bodies[side] = attribute->g;
        } else {
            head->attribute[head->n_attribute++] = attribute;
        }
    }
    head->output = (char **)&nameless;
    head->n_output = 1;
    for (size_t side = 0; side < 2; side++) {
        if (!bodies[side] || bodies[side]->n_output != proto->n_output) {
            return FAIL(CONVOY_INVALID, "its %s must be a graph with as many outputs as it has",
                        names[side]);
        }
    }
    return CONVOY_OK;
}

static convoy_status add_if_output(const struct flattener *f, const struct scope branches[2],
                                   const ConvoyOnnx__Graph *const bodies[2], size_t index,
                                   const char *name) {
    struct message *message = new_message(f->heap, "Identity", name);
    struct flat_node *added = append(f, branches->outer, message ? &message->proto : NULL);
    if (!added) {
        return CONVOY_OUT_OF_MEMORY;
    }
    added->node.op = &convoy_if_output_op;
    message->proto.n_input = COUNT_OF(message->inputs);
    message->inputs[0] = (char *)"";
    for (size_t side = 0; side < 2; side++) {
        message->inputs[1 + side] = (char *)text_of(bodies[side]->output[index]->name);
        added->branches[side] = &branches[side];
    }
    return CONVOY_OK;
}

/* convoy_list_functions has bounded the depth. NOLINTBEGIN(misc-no-recursion) */
static convoy_status add_nodes(const struct flattener *f, const struct scope *scope,
                               ConvoyOnnx__Node *const *nodes, size_t count);

static convoy_status add_branch(const struct flattener *f, const struct scope *branch,
                                const ConvoyOnnx__Graph *body) {
    for (size_t i = 0; i < body->n_initializer; i++) {
        TRY(add_initializer(f, branch, "value", body->initializer[i]));
    }
    for (size_t i = 0; i < body->n_sparse_initializer; i++) {
        TRY(add_initializer(f, branch, "sparse_value", body->sparse_initializer[i]->values));
    }
    return add_nodes(f, branch, body->node, body->n_node);
}

static convoy_status add_if(const struct flattener *f, const struct scope *scope,
                            const ConvoyOnnx__Node *proto) {
    const ConvoyOnnx__Graph *bodies[2] = {NULL, NULL};
    ConvoyOnnx__Node *head = convoy_copy_without_attributes(f->heap, proto);
    struct scope *branches = convoy_heap_allocate(f->heap, 2, sizeof *branches);
    const char *name = name_in(f->heap, scope, proto);
    if (!head || !branches || !name) {
        return CONVOY_OUT_OF_MEMORY;
    }
    if (split_if(proto, head, bodies) != CONVOY_OK) {
        return convoy_blame_node(&(struct node){.proto = proto, .name = name}, CONVOY_INVALID);
    }
    struct flat_node *decider = append(f, scope, head);
    if (!decider) {
        return CONVOY_OUT_OF_MEMORY;
    }
    decider->node.name = name;
    for (size_t side = 0; side < 2; side++) {
        branches[side] = *scope;
        branches[side].outer = scope;
        branches[side].is_branch = true;
        branches[side].decider = &decider->node;
        branches[side].taken_if = side == 0;
        TRY(add_branch(f, &branches[side], bodies[side]));
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        TRY(add_if_output(f, branches, bodies, i, proto->output[i]));
    }
    return CONVOY_OK;
}

static convoy_status add_call(const struct flattener *f, const struct scope *scope,
                              const ConvoyOnnx__Node *call, const ConvoyOnnx__Function *function) {
    struct scope *body = convoy_heap_copy(f->heap, scope, sizeof *scope);
    const char *name = name_in(f->heap, scope, call);
    if (!body || !name) {
        return CONVOY_OUT_OF_MEMORY;
    }
    if (call->n_input > function->n_input || call->n_output > function->n_output) {
        return FAIL(CONVOY_INVALID, "node \"%s\" (%s) has more inputs or outputs than its function",
                    name, text_of(call->op_type));
    }
    const int64_t opset = convoy_imported_opset(function->opset_import, function->n_opset_import);
    body->outer = scope;
    body->is_branch = false;
    body->opset = opset ? opset : scope->opset;
    body->path = name;
    body->call = call;
    body->function = function;
    body->next_call = f->flat->calls;
    f->flat->calls = body;
    f->flat->parameter_count += function->n_input + function->n_output;
    return add_nodes(f, body, function->node, function->n_node);
}

static convoy_status add_nodes(const struct flattener *f, const struct scope *scope,
                               ConvoyOnnx__Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ConvoyOnnx__Node *proto = nodes[i];
        if (scope->call) {
            TRY(convoy_bind_attributes(f->heap, scope->function, scope->call, &proto));
        }
        const ConvoyOnnx__Function *function = convoy_called_function(&f->functions, proto);
        if (function) {
            TRY(add_call(f, scope, proto, function));
        } else if (is_default_domain(proto->domain) && strcmp(text_of(proto->op_type), "If") == 0) {
            TRY(add_if(f, scope, proto));
        } else if (!append(f, scope, proto)) {
            return CONVOY_OUT_OF_MEMORY;
        }
    }
    return CONVOY_OK;
}
/* NOLINTEND(misc-no-recursion) */

convoy_status convoy_flatten(struct graph *graph, const ConvoyOnnx__Model *model,
                             struct flat_graph *flat) {
    struct flattener f = {.heap = &graph->heap, .flat = flat};
    *flat = (struct flat_graph){.main.opset = graph->opset};
    TRY(convoy_list_functions(f.heap, model, &f.functions));
    return add_nodes(&f, &flat->main, model->graph->node, model->graph->n_node);
}
