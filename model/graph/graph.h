/* A model while it is being loaded: values, and the nodes that compute them. All of it lives in
 * the graph's heap, and is gone once there is a plan. */
#ifndef CONVOY_MODEL_GRAPH_GRAPH_H
#define CONVOY_MODEL_GRAPH_GRAPH_H

#include "convoy/model_quantization.h"
#include "model/graph/shape.h"
#include "model/graph/types.h"
#include "model/heap.h"
#include "model/plan/view.h"
#include "model/read/files.h"
#include "model/read/protobuf.h"

/* The data of an empty tensor, which is a constant like any other. */
#define NO_ELEMENTS ((const void *)"")

/* The data of a constant whose elements are gone, because nothing needs them any more. */
extern const char convoy_released_data;
#define RELEASED_DATA ((const void *)&convoy_released_data)

/* The data of a constant that exists only as its `encoding` so far. */
extern const char convoy_encoded_data;
#define ENCODED_DATA ((const void *)&convoy_encoded_data)

/* Where a constant's elements are. */
enum home {
    HOME_GRAPH,     /* anywhere that lasts as long as the graph */
    HOME_OWN_BLOCK, /* in a block of the graph's heap that no other value refers to */
    HOME_FILE,      /* in a mapped file */
    HOME_BLUEPRINT  /* which outlasts the plan, so the plan needs no copy */
};

enum {
    NEWEST_OPSET = 29
};

/* Whether some node needs a value's data while the model is loading. */
enum demand {
    DEMAND_NONE,
    DEMAND_INDIRECT, /* what is computed from it is needed */
    DEMAND_DIRECT
};

/* One place where a value is read. */
struct use {
    struct value *value; /* null while it reads nothing */
    struct node *node;   /* null for an output of the graph */
    struct use *next, **link;
};

/* Some channels of an NHWC image that several values share: see model/plan/slots.c. */
struct slot {
    struct joint *joint; /* null: the value has no slot */
    size_t first;        /* channel */
    bool filled;         /* the steps so far leave the value there */
};

struct value {
    const char *name;
    struct node *producer; /* null for an input or an initializer */
    struct use *uses;
    size_t readers; /* the length of that list */

    bool known; /* whether the type and the shape are; false below a node that was refused */
    convoy_type type;
    int foreign_type; /* ONNX's number, if the constant is held as another type: see types.h */
    bool half;        /* the model calls this float32 a float16 */
    bool widened;     /* the model calls it a float64, which it made from a float16 */
    struct shape shape;
    const void *data; /* a constant's elements, row-major; null if it is computed at run time */
    enum home home;
    const float *given_floats; /* of a float32 input, if the caller gave them; runs may differ */
    struct encoding *encoding; /* null unless it is a constant that DequantizeLinear gave */
    bool varies; /* with the inputs of a reshapable graph, even if it is a constant for these */
    bool needed_later; /* even when no node reads it any more */
    bool only_widens;  /* it is convoy_widen_bytes's scale of 1, and none of the model's */

    const ConvoyOnnx__Tensor *initializer; /* read only if something uses it */
    bool sparse;                           /* that initializer is */
    enum demand demand;
    const void *note; /* for one pass's own use */

    /* Set by planning. Taken in row-major sequence, its elements are the value's; but after a
     * Reshape its shape may be another. */
    struct view view;
    bool exclusive;     /* its producer gave it a buffer that no other value sees into */
    bool channels_last; /* a guess made before planning: it comes from a convolution */
    struct slot slot;
};

/* The integers behind a dequantised constant. An 8-bit layer takes its weights from here, so their
 * floats, four times the size, are worked out only for a reader that needs them. */
struct encoding {
    struct value integers; /* uint8, int8 or int32 */
    const float *scales;
    const int32_t *zero_points;
    size_t count; /* of each: 1, or one for each position along the axis */
    size_t axis;
};

/* One integer less its zero point. `position` is the element's along the axis, or 0. */
static inline int64_t encoded_steps(const struct encoding *encoding, size_t index,
                                    size_t position) {
    const void *data = encoding->integers.data;
    const convoy_type type = encoding->integers.type;
    const int64_t integer = type == CONVOY_INT32  ? ((const int32_t *)data)[index]
                            : type == CONVOY_INT8 ? ((const int8_t *)data)[index]
                                                  : ((const uint8_t *)data)[index];
    return integer - encoding->zero_points[position];
}

static inline size_t value_bytes(const struct value *value) {
    return shape_count(&value->shape) * type_bytes(value->type);
}

/* The value's type by ONNX's number, with float32 for float16. */
static inline int onnx_type(const struct value *value) {
    return value->foreign_type ? value->foreign_type : (int)value->type;
}

/* Takes any of ONNX's types. */
static inline void set_type(struct value *value, int type) {
    value->type = convoy_holding_type(type);
    value->foreign_type = is_tensor_type(type) ? 0 : type;
    value->half = type == CONVOY_FLOAT16;
    value->widened = false;
}

/* The type of the caller's buffer, for an input or output of the graph. */
static inline convoy_type outside_type(const struct value *value) {
    return value->half ? CONVOY_FLOAT16 : value->type;
}

/* Null unless one node reads the value, once, and it is not an output of the graph. */
static inline struct node *only_reader(const struct value *value) {
    return value->readers == 1 ? value->uses->node : NULL;
}

/* Whether the value is an output of the graph, and no node reads it. */
static inline bool is_only_an_output(const struct value *value) {
    return value->readers == 1 && !value->uses->node;
}

/* A layer's convolution in the first of the models that share its packed weights. */
struct shared_conv {
    convoy_conv *conv;   /* null until that model has been planned */
    size_t packed_steps; /* as in its struct fusion or struct int8_layer */
};

/* The values that a fused node reads besides its inputs. */
enum fused_use {
    USE_RESIDUAL,
    USE_GATE,
    FUSED_USES
};

struct node {
    const ConvoyOnnx__Node *proto;
    const char *name;             /* its first output's, if the file gives it none */
    const struct op *op;          /* null if it was refused */
    const struct op *original_op; /* null unless a pass has given it an 8-bit operator */
    int64_t opset;
    struct value **inputs; /* null where an optional one is left out */
    struct value **outputs;
    size_t input_count, output_count;
    /* Its inputs and then its outputs, as they were before any convoy_rewire_node. */
    struct value **original_values;
    struct use *uses; /* one for each input, and then those of enum fused_use */

    /* In a branch of an If, it runs only if that bool equals `taken_if`. Null elsewhere. */
    const struct value *decision;
    bool taken_if;

    bool scheduled;
    struct node *previous, *next;
    const void *note;           /* for one pass's own use */
    const char *why_exact;      /* null unless its convolution must have an exact kernel */
    struct fusion *fusion;      /* what it took over from its neighbours, or null */
    struct int8_step *int8;     /* the numbers of an 8-bit operator, or null */
    struct shared_conv *shared; /* null unless models of other shapes will use its packed weights */
};

/* Whether its weights were packed for an earlier model, and so have no elements in this graph. */
static inline bool is_already_packed(const struct node *node) {
    return node->shared && node->shared->conv;
}

/* An input of the model: one that is not also an initializer. */
struct input {
    struct value *value;
    const ConvoyOnnx__TensorType *declared; /* null if it is not a tensor */
    const convoy_tensor *given;             /* by the caller, or null */
    size_t given_index;                     /* among the caller's tensors */
};

struct graph {
    struct heap heap;
    struct files files;
    const convoy_model_options *options; /* with a dispatcher */
    struct refusals *refusals;           /* null unless the caller wants them one by one */
    int64_t opset;
    bool reshapable; /* other inputs could give it other shapes */

    /* What the file defines. Passes add others, and take nodes off the schedule. */
    struct value *values;
    struct node **nodes; /* in the order in which they were first scheduled */
    size_t value_count, node_count;

    struct input *inputs;
    struct value **outputs;
    size_t input_count, output_count;
    const convoy_tensor_quantization *quantizations; /* of both; a scale of zero means none */

    /* The schedule: each node comes after those that it reads from. */
    struct node *first, *last;
};

/* Links the nodes by their values' names, and schedules them. */
convoy_status convoy_graph_build(struct graph *graph, const ConvoyOnnx__Model *model);

/* The same from `graph->files`, which has either a path or the model's bytes. */
convoy_status convoy_read_graph(struct graph *graph, const ConvoyOnnx__Model **model);

/* Removes the inputs that nothing reads and that callers need not pass. */
void convoy_drop_unused_inputs(struct graph *graph);

/* Gives the inputs their types and shapes, and data to those that are needed while loading.
 * Finds out whether the graph is reshapable. */
convoy_status convoy_graph_bind_inputs(struct graph *graph);

/* The edits below keep the use lists and the schedule true. Most passes need only the larger
 * steps in model/passes/rewrite.h. */

/* Gives a zeroed node its arrays, which start null. */
convoy_status convoy_init_node(struct graph *graph, struct node *node, size_t input_count,
                               size_t output_count);

/* Makes `use` read `value`, or nothing if that is null. */
void convoy_set_use(struct use *use, struct value *value);

void convoy_set_input(struct node *node, size_t index, struct value *value);

/* Gives a node another first input and first output. Passes may change a node of the file only
 * through this, because a blueprint is later made from the nodes as they were. */
convoy_status convoy_rewire_node(struct graph *graph, struct node *node, struct value *input,
                                 struct value *output);

/* Gives each of the graph's outputs a use. */
convoy_status convoy_use_outputs(struct graph *graph);

/* Schedules the node just before `next`, or last if that is null. Moves it if it was scheduled. */
void convoy_schedule(struct graph *graph, struct node *node, struct node *next);

/* The node stops reading its inputs, and leaves the schedule. Its arrays stay as they were. */
void convoy_remove_node(struct graph *graph, struct node *node);

/* Whether anything reads a result that the node still produces. */
bool convoy_is_read(const struct node *node);

/* The memory of constants. */

/* Works out the floats of a constant that has only its encoding. Accepts null and any value. */
convoy_status convoy_decode_data(struct graph *graph, struct value *value);

/* The same, and copies elements that lie unaligned in a file. */
convoy_status convoy_align_data(struct graph *graph, struct value *value);

/* Gives a value the float32 form of its elements, from float16s at any alignment. */
convoy_status convoy_widen_halves(struct heap *heap, const void *halves, struct value *value);

/* Copies the elements to `room`, and releases their old memory. */
void convoy_move_data(struct graph *graph, struct value *value, void *room, enum home home);

/* Gives `value` the same elements as `source`, which its producer reads, without a copy. */
void convoy_share_data(struct value *value, struct value *source);

/* For a constant that nothing will read again: frees its memory, unless others refer to that. */
void convoy_release_data(struct graph *graph, struct value *value);

#endif
