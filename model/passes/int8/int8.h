/* Turning DequantizeLinear -> operator -> QuantizeLinear into steps on unsigned bytes.
 *
 * A DequantizeLinear is a function of one byte, and so a table. Such tables sink through the graph
 * until a QuantizeLinear makes bytes of them again:
 *
 *     sink.c        Reshape(Table(x))         ->  Table(Reshape(x))
 *     functions.c   Sigmoid(Table(x))         ->  Table(x), with other entries
 *     round.c       Quantize(Table(x))        ->  a table from bytes to bytes, or nothing
 *     layers.c      Quantize(Conv(Table(x)))  ->  an 8-bit layer on x
 *     raise.c       tables from bytes to bytes join, and rise towards steps that can apply them
 *     absorb.c      those steps take them over, with pads, residuals and pools
 *
 * A table that is still read as floats stays, as the step that dequantises. Signed bytes are a
 * table of unsigned ones too, so they exist only where something needs them as they are. */
#ifndef CONVOY_MODEL_PASSES_INT8_INT8_H
#define CONVOY_MODEL_PASSES_INT8_INT8_H

#include "model/ops/int8/step.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

enum {
    FARTHEST = 8 /* nodes that a search looks through; keeps the passes linear */
};

/* Null unless a Table gives the value. */
static inline struct node *table_behind(const struct value *value) {
    struct node *node = value->producer;
    return !value->data && node && node->op == &convoy_table_op ? node : NULL;
}

/* Null unless the value is only another form of some unsigned bytes. */
static inline struct node *sinking_table(const struct value *value) {
    struct node *node = table_behind(value);
    return node && (value->type != CONVOY_UINT8 || changes_no_byte(node->int8->table)) &&
                   node->inputs[0]->type == CONVOY_UINT8
               ? node
               : NULL;
}

/* Null unless a Table gives the value, and only dequantises. */
static inline struct node *dequantizer_of(const struct value *value) {
    struct node *node = table_behind(value);
    return node && node->int8->table->plain.scale > 0 ? node : NULL;
}

static inline bool is_int8_layer(const struct node *node) {
    return node->op == &convoy_int8_conv_op || node->op == &convoy_int8_dense_op;
}

static inline bool is_int8_binary(const struct node *node) {
    return node->op == &convoy_int8_add_op || node->op == &convoy_int8_mul_op;
}

static inline struct byte_range whole_range(struct quantization quantization) {
    return (struct byte_range){(uint8_t)quantization.zero_point, 0, UINT8_MAX};
}

/* Editing the graph. */

/* Adds a Table before `user`, or last. It is named after `origin`, and `step` is copied. */
convoy_status convoy_add_table(struct graph *graph, struct node *user, const struct node *origin,
                               const struct int8_step *step, struct value *input,
                               struct value *output);

/* The same in place of `node`, whose result it gives. */
convoy_status convoy_replace_by_table(struct graph *graph, struct node *node,
                                      const struct node *origin, const struct int8_step *step,
                                      struct value *input);

/* Gives the node another operator and a copy of `step`. It stays the same node, since other models
 * may share its packed weights. */
convoy_status convoy_make_int8(struct graph *graph, struct node *node, const struct op *op,
                               const struct int8_step *step, struct value *input,
                               struct value *output);

/* Appends to a step's operators. Either text may be null. */
convoy_status convoy_name_operators(struct graph *graph, struct int8_step *step, const char *more);

/* Makes `step` apply the table of `later` too, after its own if it has one. */
convoy_status convoy_append_table(struct graph *graph, struct int8_step *step,
                                  const struct int8_step *later);

bool convoy_never_falls(const struct table *table);

/* Functions. */

/* Null unless the node is a function of one tensor of bytes, and of single constants. */
struct value *convoy_only_source(const struct node *node);

/* Replaces such a node with a table of those bytes. */
convoy_status convoy_apply_function(struct graph *graph, struct node *node, struct value *source);

/* Operators that pick elements. */

/* Whether each result is an element of the first input, in a place that is known while loading. */
bool convoy_only_moves(const struct node *node);

/* Whether the node is a pool, or a reduction of each image's pixels, that takes maxima, or means.
 * Its gaps are left zero. */
bool convoy_as_max_pool(const struct node *node, struct pool_params *pool);
bool convoy_as_average(const struct node *node, struct pool_params *pool);

/* For a node that only moves elements, takes maxima, or pads with `fill`: makes it do that to
 * `*bytes`, which becomes its first result. Its old results lose their producer. */
convoy_status convoy_move_bytes(struct graph *graph, struct node *node, uint8_t fill,
                                struct value **bytes);

/* Roundings. */

convoy_status convoy_rewrite_quantize(struct graph *graph, struct node *node,
                                      struct quantization to);

/* Whether a layer on dequantised bytes gives the value, and could round it as it stores it. */
bool convoy_layer_can_round(const struct value *value, struct quantization to);

/* Makes it do so. `*value` becomes the bytes. */
convoy_status convoy_round_layer(struct graph *graph, struct quantization to, struct value **value);

#endif
