#include "model/passes/rewrite.h"

#include "model/ops/op.h"
#include "model/passes/passes.h"

/* Attributes are read from a node's message, so a new node gets one too. */
struct message {
    ConvoyOnnx__Node proto;
    ConvoyOnnx__Attribute attributes[NEW_NODE_ATTRIBUTES], *list[NEW_NODE_ATTRIBUTES];
};

static const ConvoyOnnx__Node *write_message(struct heap *heap, const struct new_node *added) {
    struct message *message = convoy_heap_allocate(heap, 1, sizeof *message);
    if (!message) {
        return NULL;
    }
    message->proto = (ConvoyOnnx__Node){.op_type = (char *)added->op, .attribute = message->list};
    if (added->like) {
        message->proto.attribute = added->like->proto->attribute;
        message->proto.n_attribute = added->like->proto->n_attribute;
        return &message->proto;
    }
    for (size_t i = 0; i < NEW_NODE_ATTRIBUTES && added->attributes[i].name; i++) {
        ConvoyOnnx__Attribute *copy = message->list[i] = &message->attributes[i];
        *copy = added->attributes[i];
        if (copy->n_ints) {
            copy->ints = convoy_heap_copy(heap, copy->ints, copy->n_ints * sizeof *copy->ints);
            if (!copy->ints) {
                return NULL;
            }
        }
        message->proto.n_attribute++;
    }
    return &message->proto;
}

static convoy_status insert(struct graph *graph, struct node *user, const struct new_node *added,
                            struct value *result) {
    const struct node *like = added->op ? NULL : added->like;
    const ConvoyOnnx__Node *proto = like ? like->proto : write_message(&graph->heap, added);
    struct node *node = convoy_heap_allocate(&graph->heap, 1, sizeof *node);
    if (!proto || !node) {
        return CONVOY_OUT_OF_MEMORY;
    }
    *node = (struct node){.proto = proto,
                          .name = added->name ? added->name : user->name,
                          .op = convoy_op_of(proto),
                          .opset = like           ? like->opset
                                   : added->opset ? added->opset
                                                  : NEWEST_OPSET};
    struct value *const *inputs = added->input_list ? added->input_list : added->inputs;
    size_t input_count = added->input_list ? added->input_count : NEW_NODE_INPUTS;
    while (input_count && !inputs[input_count - 1]) {
        input_count--;
    }
    TRY(convoy_init_node(graph, node, input_count, 1));
    for (size_t i = 0; i < input_count; i++) {
        convoy_set_input(node, i, inputs[i]);
    }
    node->outputs[0] = result;
    result->producer = node;
    convoy_schedule(graph, node, user);
    return convoy_infer_node(graph, node);
}

/* A pass may use a constant again after a first reader has folded, so its memory is kept.
 * It may have made the constant from a shape, so it counts as varying. */
static convoy_status new_value(struct graph *graph, const char *name, struct value **value) {
    const struct value fresh = {.name = name, .varies = graph->reshapable, .needed_later = true};
    *value = convoy_heap_copy(&graph->heap, &fresh, sizeof fresh);
    return *value ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_add_node(struct graph *graph, struct node *user, const struct new_node *added,
                              struct value **result) {
    TRY(new_value(graph, user->outputs[0]->name, result));
    return insert(graph, user, added, *result);
}

/* A removed node's `next` is free, so it links the nodes whose inputs are still to be looked at. */
static void remove_with_producers(struct graph *graph, struct node *node) {
    convoy_remove_node(graph, node);
    node->next = NULL;
    for (struct node *pending = node; (node = pending) != NULL;) {
        pending = node->next;
        for (size_t i = 0; i < node->input_count; i++) {
            struct node *producer = node->inputs[i] ? node->inputs[i]->producer : NULL;
            if (producer && producer->scheduled && !convoy_is_read(producer)) {
                convoy_remove_node(graph, producer);
                producer->next = pending;
                pending = producer;
            }
        }
    }
}

convoy_status convoy_replace_node(struct graph *graph, struct node *node,
                                  const struct new_node *replacement) {
    TRY(insert(graph, node, replacement, node->outputs[0]));
    remove_with_producers(graph, node);
    return CONVOY_OK;
}

/* No Identity is left between the two, where it would hide a pattern. */
convoy_status convoy_replace_with_value(struct graph *graph, struct node *node,
                                        struct value *value) {
    const struct node *last = value->producer;
    if (value->data || !last || !last->scheduled) {
        return convoy_replace_node(graph, node, NODE("Identity", {value}));
    }
    const struct new_node again = {
        .like = last, .input_list = last->inputs, .input_count = last->input_count};
    TRY(convoy_replace_node(graph, node, &again));
    convoy_remove_node(graph, value->producer);
    return CONVOY_OK;
}

convoy_status convoy_take_over_output(struct graph *graph, struct node *node, size_t index,
                                      struct value *value) {
    return insert(graph, node, NODE("Identity", {value}), node->outputs[index]);
}

convoy_status convoy_add_value(struct graph *graph, const struct value *like, convoy_type type,
                               struct value **value) {
    TRY(new_value(graph, like->name, value));
    (*value)->known = true;
    (*value)->type = type;
    (*value)->shape = like->shape;
    return CONVOY_OK;
}

convoy_status convoy_add_constant(struct graph *graph, convoy_type type, const struct shape *shape,
                                  const void *elements, struct value **constant) {
    TRY(new_value(graph, "a constant", constant));
    struct value *value = *constant;
    value->known = true;
    value->type = type;
    value->shape = *shape;
    value->data = convoy_heap_copy(&graph->heap, elements, value_bytes(value));
    return value->data ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_add_scalar(struct graph *graph, convoy_type type, double number,
                                struct value **constant) {
    union {
        float real;
        int32_t narrow;
        int64_t wide;
    } element = {.wide = 0};
    convoy_set_element((int)type, number, &element, 0);
    return convoy_add_constant(graph, type, &(struct shape){0}, &element, constant);
}

convoy_status convoy_add_reshape(struct graph *graph, struct node *user, struct shape shape,
                                 struct value **value) {
    if (same_shape(&(*value)->shape, &shape)) {
        return CONVOY_OK;
    }
    int64_t dims[MAX_RANK];
    for (size_t axis = 0; axis < shape.rank; axis++) {
        dims[axis] = (int64_t)shape.dims[axis];
    }
    struct value *given;
    TRY(convoy_add_constant(graph, CONVOY_INT64, &(struct shape){1, {shape.rank}}, dims, &given));
    return convoy_add_node(
        graph, user,
        NODE("Reshape", {*value, given}, .attributes = {INT_ATTRIBUTE("allowzero", 1)}), value);
}
