/* A model while it is being loaded: values, and the nodes that compute them. All of it lives in
 * the graph's heap, and is gone once there is a plan. */
#ifndef CONVOY_MODEL_GRAPH_GRAPH_H
#define CONVOY_MODEL_GRAPH_GRAPH_H

#include "model/graph/shape.h"
#include "model/heap.h"
#include "model/plan/view.h"
#include "model/read/protobuf.h"

/* The data of an empty tensor, which is a constant like any other. */
#define NO_ELEMENTS ((const void *)"")

/* Whether some node needs a value's data while the model is loading. */
enum demand {
    DEMAND_NONE,
    DEMAND_INDIRECT, /* what is computed from it is needed */
    DEMAND_DIRECT
};

struct value {
    const char *name;
    struct node *producer; /* null for an input or an initializer */

    bool known; /* whether the type and the shape are; false below a node that was refused */
    convoy_type type;
    int foreign_type; /* ONNX's number, if the file's type is not a convoy_type */
    struct shape shape;
    const void *data; /* a constant's elements, row-major; null if it is computed at run time */

    enum demand demand;
    size_t readers;      /* being an output of the graph counts as one */
    struct node *reader; /* one of them, unless it is the graph */

    /* Set by planning. Taken in row-major sequence, its elements are the value's; but after a
     * Reshape its shape may be another. */
    struct view view;
    bool exclusive; /* its producer gave it a buffer that no other value sees into */
};

static inline size_t value_bytes(const struct value *value) {
    return shape_count(&value->shape) * type_bytes(value->type);
}

struct node {
    const ConvoyOnnx__Node *proto;
    const char *name;    /* its first output's, if the file gives it none */
    const struct op *op; /* null if it was refused */
    int64_t opset;
    struct value **inputs; /* null where an optional one is left out */
    struct value **outputs;
    size_t input_count, output_count;
    size_t position;       /* in the graph's schedule */
    struct fusion *fusion; /* what it took over from its neighbours, or null */
};

/* An input of the model: one that is not also an initializer. */
struct input {
    struct value *value;
    const ConvoyOnnx__TensorType *declared; /* null if it is not a tensor */
    const convoy_tensor *given;             /* by the caller, or null */
    size_t given_index;                     /* among the caller's tensors */
};

struct graph {
    struct heap heap;
    const char *path; /* null for a model from memory */
    struct input *inputs;
    struct value **outputs;
    size_t input_count, output_count;
    /* Each node comes after those it reads from. Passes leave null where they remove one. */
    struct node **schedule;
    size_t node_count;
};

/* Links the nodes by their values' names and schedules them. Initializers become constants. */
convoy_status convoy_graph_build(struct graph *graph, const ConvoyOnnx__Model *model);

/* Gives the inputs their types and shapes, and data to those that are needed while loading. */
convoy_status convoy_graph_bind_inputs(struct graph *graph, const convoy_tensor *given,
                                       size_t given_count);

/* Finds each node's operator, binds the inputs, infers every shape and folds constants.
 * CONVOY_UNSUPPORTED lists all the nodes that cannot run. */
convoy_status convoy_graph_infer(struct graph *graph, const convoy_model_options *options);

/* Drops the nodes that no output needs, and fuses what it can of the rest. */
convoy_status convoy_graph_fuse(struct graph *graph);

#endif
