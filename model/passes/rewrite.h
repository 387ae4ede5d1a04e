/* Adding and replacing nodes. A new node's shape is inferred at once, and it folds if its inputs
 * are constants.
 *
 *     struct value *negated;
 *     TRY(convoy_add_node(graph, node, NODE("Neg", {x}), &negated));
 *     return convoy_replace_node(graph, node, NODE("Max", {x, negated})); */
#ifndef CONVOY_MODEL_PASSES_REWRITE_H
#define CONVOY_MODEL_PASSES_REWRITE_H

#include "model/graph/graph.h"

enum {
    NEW_NODE_INPUTS = 8,
    NEW_NODE_ATTRIBUTES = 4
};

/* A node with one output, in the meaning of the newest opset. */
struct new_node {
    const char *op;
    struct value *inputs[NEW_NODE_INPUTS]; /* null leaves one out */
    ConvoyOnnx__Attribute attributes[NEW_NODE_ATTRIBUTES];
    /* Instead of `attributes`, that node's. Without an `op`, its operator and opset too. */
    const struct node *like;
    int64_t opset;                   /* of `op`, if not the newest */
    struct value *const *input_list; /* instead of `inputs`, for any number of them */
    size_t input_count;
    const char *name; /* null: that of the node which it serves or replaces */
};

/* NODE("Elu", {x}, .attributes = {FLOAT_ATTRIBUTE("alpha", 2)}) */
#define NODE(op_, ...) (&(const struct new_node){.op = (op_), .inputs = __VA_ARGS__})
#define NODE_LIKE(node, ...) (&(const struct new_node){.like = (node), .inputs = __VA_ARGS__})

/* Names and texts are not copied, so they must be literals. Lists are copied. */
#define FLOAT_ATTRIBUTE(name_, value)                                                              \
    { .name = (name_), .f = (value) }
#define INT_ATTRIBUTE(name_, value)                                                                \
    { .name = (name_), .i = (value) }
#define TEXT_ATTRIBUTE(name_, value)                                                               \
    { .name = (name_), .s = (value) }
#define INTS_ATTRIBUTE(name_, values, count)                                                       \
    { .name = (name_), .ints = (values), .n_ints = (count) }

/* Schedules the new node just before `user`, the node that it will help to replace. */
convoy_status convoy_add_node(struct graph *graph, struct node *user, const struct new_node *added,
                              struct value **result);

/* The new node takes over the first output of `node`, whose type and shape it must give. Then
 * `node` is removed, and so is every node that only it needed. */
convoy_status convoy_replace_node(struct graph *graph, struct node *node,
                                  const struct new_node *replacement);

/* The same for a value that convoy_add_node has just given, and that nothing reads yet. */
convoy_status convoy_replace_with_value(struct graph *graph, struct node *node,
                                        struct value *value);

/* Makes `value` one of the other outputs of a node that is about to be replaced. */
convoy_status convoy_take_over_output(struct graph *graph, struct node *node, size_t index,
                                      struct value *value);

/* A value with the name and the shape of `like`, for a pass that gives it a producer itself. */
convoy_status convoy_add_value(struct graph *graph, const struct value *like, convoy_type type,
                               struct value **value);

/* Copies the elements. */
convoy_status convoy_add_constant(struct graph *graph, convoy_type type, const struct shape *shape,
                                  const void *elements, struct value **constant);

convoy_status convoy_add_scalar(struct graph *graph, convoy_type type, double number,
                                struct value **constant);

/* Adds a Reshape before `user`, unless the value has that shape already. */
convoy_status convoy_add_reshape(struct graph *graph, struct node *user, struct shape shape,
                                 struct value **value);

#endif
