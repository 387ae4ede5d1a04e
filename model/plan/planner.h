/* What an operator uses to turn its node into steps.
 *
 * Steps name buffers, which get their places only at the end, once their lifetimes are known. A
 * buffer is overwritten only by the last step that reads it. */
#ifndef CONVOY_MODEL_PLAN_PLANNER_H
#define CONVOY_MODEL_PLAN_PLANNER_H

#include "dispatch/target.h"
#include "model/graph/graph.h"
#include "model/plan/plan.h"

struct buffer {
    struct place place;
    convoy_type type;
    size_t bytes;
    const void *data; /* of a constant */
    bool owned;       /* the plan already keeps `data` alive */

    struct buffer *host; /* a buffer that this one is a part of, `place.offset` bytes in */
    size_t uses;         /* as an operand; counted only for finding chains */
    bool used, placed;
    size_t first_step, last_step;
    struct buffer *older, *next_live;
};

/* A step whose places are still offsets into buffers. */
struct draft {
    struct step step;
    struct buffer *buffers[STEP_OPERANDS];
    const char *tensor_kernel; /* its name; null for a convolution */
    struct draft *next;
};

struct planner {
    struct model_plan *plan;
    convoy_dispatcher *dispatcher;
    bool folding; /* the plan is to run once, now */
    enum isa isa;
    size_t threads;               /* the most that a step may use */
    struct heap heap;             /* for what planning alone needs */
    struct node *node;            /* the one being planned */
    const char *name, *operators; /* for its steps */
    struct buffer *newest_buffer;
    struct draft *first_draft, *last_draft;
    size_t draft_count;
};

/* Whole graphs. */

convoy_status convoy_plan_graph(struct graph *graph, convoy_dispatcher *dispatcher,
                                struct model_plan *plan);

/* Computes, now, a node whose inputs are all constants. The results go in `heap`. */
convoy_status convoy_fold(struct heap *heap, struct node *node, convoy_dispatcher *dispatcher);

/* Replaces the steps of chains of convolutions with those of their bands, where that pays. */
convoy_status convoy_band_chains(struct planner *planner);

/* Sets the convolutions' CONV_NEXT_WEIGHTS, if the weights are too many to stay in the cache. */
void convoy_link_next_weights(struct planner *planner);

/* Gives each buffer its place, and the plan its steps. */
convoy_status convoy_place_buffers(struct planner *planner);

/* Lays the arena out again with more effort, and keeps the result if it is smaller. */
convoy_status convoy_tighten_arena(struct planner *planner);

/* Buffers and views. */

/* Null if memory runs out. */
struct buffer *convoy_new_buffer(struct planner *planner, enum region region, convoy_type type,
                                 size_t bytes);

/* A dense buffer in the arena. */
convoy_status convoy_new_view(struct planner *planner, convoy_type type, const struct shape *shape,
                              struct order order, struct view *view);

/* A zeroed constant of `count` 32-bit words, for the caller to fill. Null if memory runs out. */
void *convoy_new_constant(struct planner *planner, size_t count, struct view *view);

/* The value's view as it is. After a Reshape, that may have another shape than the value. */
convoy_status convoy_stored_view(struct planner *planner, struct value *value, struct view *view);

/* A view of the value's own shape. Copies only if no strides can describe it. */
convoy_status convoy_strided_view(struct planner *planner, struct value *value, struct view *view);

/* The value, dense in this order. Copies only if it isn't already. */
convoy_status convoy_ordered_view(struct planner *planner, struct value *value, struct order order,
                                  struct view *view);

/* The value as an NHWC image, or some channels of one. Copies only if it is neither. */
convoy_status convoy_image_view(struct planner *planner, struct value *value, struct view *view);

/* Whether convoy_image_view would need no copy. */
bool convoy_is_image(const struct value *value);

/* Whether the node being planned may write over the value, because nothing will read it again. */
bool convoy_may_overwrite(const struct planner *planner, const struct value *value);

/* The value, dense in any order and shape. That is enough for an elementwise function. */
convoy_status convoy_packed_view(struct planner *planner, struct value *value, struct view *view);

/* A dense buffer for a result that is computed element by element from `source`: the
 * source's own if nothing else will read it, which halves the traffic through the caches. */
convoy_status convoy_elementwise_view(struct planner *planner, const struct value *source,
                                      const struct shape *shape, struct order order,
                                      struct view *view);

/* The order that the value is in, or would be cheapest to bring it into. */
struct order convoy_natural_order(const struct value *value);

/* Whether convoy_ordered_view would need no copy. */
bool convoy_is_in_order(const struct value *value, struct order order);

/* A value that is not in the graph: one that an operator makes on the way to its result. */
static inline struct value temporary(const struct view *view) {
    return (struct value){.type = view->buffer->type, .shape = view->shape, .view = *view};
}

/* Slots, in which values are computed where a Concat wants them. */

convoy_status convoy_assign_slots(struct planner *planner, struct graph *graph);

/* Makes the value's slot its view. The caller must add the steps that fill it. */
convoy_status convoy_fill_slot(struct planner *planner, struct value *value);

/* The pixel stride of a value's slot. */
size_t convoy_slot_stride(const struct value *value);

/* Whether the slot of `part` lies in that of `whole`, from its channel `first` on. */
static inline bool slot_is_within(const struct value *part, const struct value *whole,
                                  size_t first) {
    return part->slot.joint && part->slot.joint == whole->slot.joint &&
           part->slot.first == whole->slot.first + first;
}

/* Steps. */

struct tensor_kernel {
    const char *name;
    task_fn *run[ISA_COUNT];
    tensor_needs_fn *needs[ISA_COUNT];
};

#define TENSOR_KERNEL(name)                                                                        \
    { #name, PER_ISA(convoy_##name), PER_ISA(convoy_##name##_needs) }
#define KERNEL(name) (&(const struct tensor_kernel)TENSOR_KERNEL(name))

/* The build of a kernel that the planner's steps use. */
struct tensor_code convoy_tensor_code(const struct planner *planner,
                                      const struct tensor_kernel *kernel);

struct call {
    const struct tensor_kernel *kernel;
    const void *params;
    size_t params_bytes;
    const struct view *a, *b, *c, *d, *out;
    uint64_t operations;
    uint64_t flops; /* only of products of matrices */
};

#define PARAMS(object) .params = &(object), .params_bytes = sizeof(object)

void convoy_append_draft(struct planner *planner, struct draft *draft);

/* Appends a draft whose operands are set, and gives it the convolution's job and a scratch. */
convoy_status convoy_append_conv_draft(struct planner *planner, struct draft *draft,
                                       const convoy_conv *conv);

/* Adds a step that runs a tensor kernel, on as many threads as its work pays for. */
convoy_status convoy_emit(struct planner *planner, struct call call);

/* A convolution's operands. Only the first two are always there. */
struct conv_views {
    const struct view *input, *out;
    const struct view *residual, *scales;
    size_t input_stride, output_stride; /* between pixels; zero for dense images */
    struct prologue prologue;
    bool unrelated_pixels;                        /* as in conv_problem */
    const struct conv_quantization *quantization; /* null for floats */
};

/* `shape` states its groups. Fills in the dispatcher and the name of `options`. */
convoy_status convoy_emit_conv(struct planner *planner, const convoy_conv_shape *shape,
                               const void *weights, const void *bias, convoy_conv_options options,
                               struct conv_views views);

/* Makes the convolution that was just emitted write over its residual, instead of to its own
 * output. False, with nothing changed, if it cannot. */
bool convoy_write_over_residual(struct planner *planner);

/* Makes `to` hold the value. Where it can, it places the value's buffer inside that of `to`, so
 * that the value is computed there. Otherwise it copies. */
convoy_status convoy_store(struct planner *planner, struct value *value, const struct view *to);

/* The value in another type, dense in whatever order it is in. With `as_half`, a float32 result is
 * rounded to float16's precision. */
convoy_status convoy_plan_cast(struct planner *planner, struct value *value, convoy_type type,
                               bool as_half, struct view *out);

/* Always copies. The two have one shape. */
convoy_status convoy_emit_copy(struct planner *planner, const struct view *from,
                               const struct view *to);

#endif
