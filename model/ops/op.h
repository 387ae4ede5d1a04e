/* An operator is one row in its family's table, under model/ops. */
#ifndef CONVOY_MODEL_OPS_OP_H
#define CONVOY_MODEL_OPS_OP_H

#include "core/error.h"
#include "model/passes/fusion.h"
#include "model/plan/planner.h"

#include <inttypes.h>

/* Sets of a node's inputs, by position. */
#define OPERAND(index) (1U << (index))
#define OPERANDS_FROM(index) (~0U << (index))
#define ALL_OPERANDS OPERANDS_FROM(0)

#define VARIADIC SIZE_MAX

enum op_trait {
    MANY_OUTPUTS = 1 << 0, /* otherwise only the first can be read */
    READS_ANY_TYPE = 1 << 1,
    READS_ONLY_SHAPE = 1 << 2,
    MOVES_ELEMENTS = 1 << 3, /* and never computes with them, so it folds constants of any type */
    JUMPS = 1 << 4,          /* a tiny change of an input can change the result by a whole step */
    PACKS_WEIGHTS = 1 << 5, /* only `lower` reads the elements of operand 1, to make its own copy */
    COMMUTES = 1 << 6,      /* patterns match its two operands in either order */
    /* An operand of bool, uint8 or int8 is refused, unless the operator moves elements or has one
     * of these. The first says that it handles them itself. */
    TAKES_BYTES = 1 << 7,
    WIDENS_BYTES = 1 << 8 /* its first operand goes through float32: see convoy_widen_bytes */
};

/* Where a file may name an operator. "com.microsoft" is ONNX Runtime's own domain. */
enum op_domains {
    ONNX_DOMAIN,
    MICROSOFT_DOMAIN,
    BOTH_DOMAINS
};

/* A row starts {name, infer, lower, min_inputs, max_inputs, attributes}, and names the rest. */
#define OP(name_, infer_, lower_, min_, max_, ...)                                                 \
    {                                                                                              \
        .name = (name_), .infer = (infer_), .lower = (lower_), .min_inputs = (min_),               \
        .max_inputs = (max_), .attributes = __VA_ARGS__                                            \
    }

struct op {
    const char *name;
    /* Checks the node, and gives its outputs a shape, and a type if that is not the first input's.
     * May give them data too, and must if there is neither `lower` nor `expand`. */
    convoy_status (*infer)(struct graph *graph, struct node *node);
    /* Gives the outputs their views. Called only if some output has elements. */
    convoy_status (*lower)(struct planner *planner, struct node *node);
    size_t min_inputs, max_inputs;
    /* "axis:i perm:I": i, f, s and t are an integer, a float, a string and a tensor; capitals are
     * lists. Any other attribute could change the node's meaning, so it is refused. */
    const char *attributes;
    unsigned floats; /* operands that must be float32 */
    unsigned fixed;  /* operands that must be known while loading */
    unsigned traits;
    enum op_domains domains;
    int variant; /* tells apart the operators that share their functions */
    /* For an operator that a convolution can apply: its kind, and the defaults of the attributes
     * `alpha` and `beta`. */
    struct activation activation;
    /* Null, or why the node's attributes alone rule it out. This works even where no shapes are
     * known, so that one message can list everything. */
    const char *(*refuses)(const struct node *node);
    /* The operands that cannot affect the result, going by the attributes alone. They count as
     * left out. Null means none. */
    unsigned (*ignores)(const struct node *node);
    /* Called after `infer`, if it is not null. May replace the node with others that compute the
     * same: see model/passes/rewrite.h. */
    convoy_status (*expand)(struct graph *graph, struct node *node);
    /* Whether `lower` packs operand 1 into one convolution that is the same for every input shape,
     * and does not read it if the node is_already_packed. Null means no. */
    bool (*can_share)(const struct node *node);
    /* The fusion_kind bits that `lower` honours for this node. Null means none. */
    unsigned (*absorbs)(const struct node *node);
};

/* Each table ends with a row that has no name. */
extern const struct op convoy_activation_ops[], convoy_arithmetic_ops[], convoy_concat_ops[],
    convoy_constant_ops[], convoy_conv_ops[], convoy_conv_transpose_ops[], convoy_dense_ops[],
    convoy_pad_ops[], convoy_pool_ops[], convoy_reduce_ops[], convoy_reshape_ops[],
    convoy_resize_ops[], convoy_slice_ops[];
extern const struct op convoy_attention_ops[], convoy_group_norm_ops[], convoy_layer_norm_ops[];
extern const struct op convoy_range_ops[], convoy_tile_ops[], convoy_gather_ops[],
    convoy_scatter_ops[], convoy_ranking_ops[], convoy_running_sum_ops[], convoy_grid_sample_ops[],
    convoy_if_ops[];

extern const struct op convoy_qlinear_ops[], convoy_quantized_layer_ops[],
    convoy_dynamic_quantize_ops[], convoy_integer_conv_ops[], convoy_integer_matmul_ops[];

/* Gives one output of an If. It is in no table, so a file cannot name it. */
extern const struct op convoy_if_output_op;

extern const struct op convoy_cast_ops[], convoy_logic_ops[], convoy_einsum_ops[],
    convoy_affine_grid_ops[], convoy_quantize_ops[];

/* Walks all the tables. Null past the end. */
const struct op *convoy_op_at(size_t index);

/* Null for an operator that convoy lacks. */
const struct op *convoy_op_of(const ConvoyOnnx__Node *proto);

/* Sets node->op, if the operator is known and the node is well formed for it. */
convoy_status convoy_find_op(struct node *node);

/* Puts the node's name and operator before the last error, and returns `status`. */
convoy_status convoy_blame_node(const struct node *node, convoy_status status);

static inline bool is_op(const struct node *node, const char *name) {
    return *node->op->name == *name && strcmp(node->op->name, name) == 0;
}

/* Null if the node leaves that input out. */
static inline struct value *operand(const struct node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

/* Whether models for other shapes will use the node's packed weights. */
static inline bool shares_weights(const struct node *node) {
    return node->outputs[0]->varies && node->op->can_share && node->op->can_share(node);
}

/* Whether other inputs of the model could change one of the node's constants. */
static inline bool has_varying_constants(const struct node *node) {
    bool varies = false;
    for (size_t i = 0; i < node->input_count; i++) {
        varies |= node->inputs[i] && node->inputs[i]->data && node->inputs[i]->varies;
    }
    return varies;
}

static inline bool in_set(unsigned set, size_t index) {
    return set >> size_min(index, 31) & 1;
}

/* Null if the node lacks it. */
const ConvoyOnnx__Attribute *convoy_attribute(const struct node *node, const char *name);

int64_t convoy_int_attribute(const struct node *node, const char *name, int64_t absent);
float convoy_float_attribute(const struct node *node, const char *name, float absent);
const char *convoy_text_attribute(const struct node *node, const char *name, const char *absent);

/* The position of a string attribute among `choices`, which end with null. The first is the
 * default, and -1 means none of them. */
int convoy_choice_attribute(const struct node *node, const char *name, const char *const *choices);

/* A list of integers. Many moved from an attribute to an input in some opset. */
struct ints {
    bool given, narrow;
    size_t count;
    const void *data;
};

static inline int64_t int_at(struct ints ints, size_t index) {
    return ints.narrow ? ((const int32_t *)ints.data)[index] : ((const int64_t *)ints.data)[index];
}

struct ints convoy_ints_attribute(const struct node *node, const char *name);

/* From the attribute `name`, or else from the fixed operand at `index`. */
convoy_status convoy_read_ints(const struct node *node, const char *name, size_t index,
                               struct ints *ints);

/* The same, for the dimensions of a shape. */
convoy_status convoy_read_dims(const struct node *node, size_t index, struct shape *shape);

/* A negative axis counts from the end. */
convoy_status convoy_resolve_axis(int64_t axis, size_t rank, size_t *resolved);

/* The attribute `axis` of a node's first input. The default is 0. */
convoy_status convoy_read_axis(const struct node *node, size_t *axis);

struct axes {
    size_t count;
    size_t at[MAX_RANK];
    bool has[MAX_RANK];
};

/* Refuses repeats. A list that was not given means all the axes. */
convoy_status convoy_resolve_axes(struct ints ints, size_t rank, struct axes *axes);

/* For an output like the first input. */
convoy_status convoy_infer_same(struct graph *graph, struct node *node);

/* For inputs that must all have the first one's type. */
convoy_status convoy_check_same_types(const struct node *node);

/* For an output of the shape to which all the inputs broadcast. */
convoy_status convoy_infer_broadcast(struct node *node);

/* Adds a Cast before `user`, to any of ONNX's types. */
convoy_status convoy_add_cast(struct graph *graph, struct node *user, int type,
                              struct value **value);

/* Runs a node of one output on a float32 copy of its first operand. A result of that operand's type
 * is then rounded, and clamped to the type's range. The conversions are a DequantizeLinear and a
 * QuantizeLinear, so they vanish where the node has an 8-bit form. */
convoy_status convoy_widen_bytes(struct graph *graph, struct node *node);

/* The `expand` of operators whose kernels take only floats, but which ONNX allows on integers. */
convoy_status convoy_expand_integers(struct graph *graph, struct node *node);

/* False in a branch of an If, unless inference has found that the If takes it. */
bool convoy_is_taken(const struct node *node);

/* Whether a Concat of two equal halves is followed by a shuffle that interleaves their channels. */
bool convoy_feeds_shuffle(const struct node *concat);

/* Whether it is a function of one value, or broadcast arithmetic. */
bool convoy_is_unary(const struct node *node);
bool convoy_is_arithmetic(const struct node *node);

/* Whether it is a Pad with a constant, or a Resize that picks the nearest pixel. */
bool convoy_as_constant_pad(const struct node *node, float *fill);
bool convoy_picks_nearest(const struct node *node);

/* For a reduction or a global pool: whether it combines all the pixels of each channel. */
bool convoy_reduces_pixels(const struct node *node);

/* Marks the axes, of MAX_RANK, that a softmax spans. */
convoy_status convoy_softmax_axes(const struct node *node, bool *chosen);

/* Steps that several families use. Each makes `out`. */

convoy_status convoy_plan_binary(struct planner *planner, enum binary_op op, struct value *a,
                                 struct value *b, struct clamp clamp, struct view *out);

/* An operand of an elementwise step, broadcast to the shape of its result. */
convoy_status convoy_operand_view(struct planner *planner, struct value *value,
                                  const struct view *out, struct view *view);

/* Picks slices along one axis. `indices` is dense. */
convoy_status convoy_plan_gather(struct planner *planner, struct value *value, size_t axis,
                                 const struct view *indices, struct view *out);

#endif
