/* Buffers, steps, and bringing values into the layouts that kernels need. */
#include "model/plan/planner.h"

#include "core/error.h"
#include "core/memory.h"
#include "dispatch/create.h"
#include "dispatch/cpu.h"

static struct buffer *new_buffer(struct planner *planner, enum region region, convoy_type type,
                                 size_t bytes) {
    struct buffer *buffer = convoy_heap_allocate(&planner->heap, 1, sizeof *buffer);
    if (buffer) {
        *buffer = (struct buffer){
            .place.region = region, .type = type, .bytes = bytes, .older = planner->newest_buffer};
        planner->newest_buffer = buffer;
    }
    return buffer;
}

convoy_status convoy_new_view(struct planner *planner, convoy_type type, const struct shape *shape,
                              struct order order, struct view *view) {
    TRY(convoy_check_size(shape, type));
    struct buffer *buffer =
        new_buffer(planner, REGION_ARENA, type, shape_count(shape) * type_bytes(type));
    *view = convoy_dense_view(buffer, shape, order);
    return buffer ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

void *convoy_new_constant(struct planner *planner, size_t count, struct view *view) {
    void *data = convoy_heap_allocate_aligned(&planner->plan->heap, count, sizeof(float));
    struct buffer *buffer =
        data ? new_buffer(planner, REGION_CONSTANT, CONVOY_FLOAT32, count * sizeof(float)) : NULL;
    if (!buffer) {
        return NULL;
    }
    buffer->data = data;
    buffer->owned = true;
    *view = convoy_dense_view(buffer, &(struct shape){1, {count}}, convoy_row_major());
    return data;
}

/* A constant gets its buffer when a step first wants it: most weights are packed instead. */
convoy_status convoy_stored_view(struct planner *planner, struct value *value, struct view *view) {
    if (!value->view.buffer) {
        struct buffer *buffer =
            new_buffer(planner, REGION_CONSTANT, value->type, value_bytes(value));
        if (!buffer) {
            return CONVOY_OUT_OF_MEMORY;
        }
        buffer->data = value->data;
        value->view = convoy_dense_view(buffer, &value->shape, convoy_row_major());
    }
    *view = value->view;
    return CONVOY_OK;
}

static struct draft *new_draft(struct planner *planner, const struct view *a, const struct view *b,
                               const struct view *out) {
    struct draft *draft = convoy_heap_allocate(&planner->heap, 1, sizeof *draft);
    if (!draft) {
        return NULL;
    }
    draft->step.input_shape = a->shape;
    draft->step.output_shape = out->shape;
    const struct view *views[STEP_OPERANDS] = {a, b, [STEP_OUTPUT] = out};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (views[i]) {
            struct buffer *buffer = draft->buffers[i] = views[i]->buffer;
            const size_t element = type_bytes(buffer->type);
            draft->step.places[i].offset = (size_t)views[i]->offset * element;
            draft->step.layer.bytes +=
                size_min(shape_count(&views[i]->shape) * element, buffer->bytes);
        }
    }
    draft->step.layer.name = planner->name;
    draft->step.layer.operators = planner->operators;
    *(planner->last_draft ? &planner->last_draft->next : &planner->first_draft) = draft;
    planner->last_draft = draft;
    planner->draft_count++;
    return draft;
}

static convoy_status add_scratch(struct planner *planner, struct draft *draft, size_t bytes) {
    if (bytes == 0) {
        return CONVOY_OK;
    }
    draft->buffers[STEP_SCRATCH] = new_buffer(planner, REGION_ARENA, CONVOY_FLOAT32, bytes);
    return draft->buffers[STEP_SCRATCH] ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_emit(struct planner *planner, struct call call) {
    const struct tensor_needs needs = call.kernel->needs[planner->isa](call.params);
    if (needs.tasks == 0) { /* the result is empty */
        return CONVOY_OK;
    }
    struct heap *heap = &planner->plan->heap;
    struct draft *draft = new_draft(planner, call.a, call.b, call.out);
    const void *params = convoy_heap_copy(heap, call.params, call.params_bytes);
    const char *kernel =
        convoy_heap_print(heap, "%s_%s", call.kernel->name, convoy_isa_name(planner->isa));
    if (!draft || !params || !kernel) {
        return CONVOY_OUT_OF_MEMORY;
    }
    struct step *step = &draft->step;
    step->job = (struct job){
        .run = call.kernel->run[planner->isa],
        .plan = params,
        .tasks = needs.tasks,
        .threads = threads_worth_starting(needs.cycles, size_min(planner->threads, needs.tasks)),
        .scratch_bytes = round_up(needs.scratch_bytes, CACHE_LINE),
    };
    step->plan_bytes = call.params_bytes;
    step->operations = call.operations;
    step->layer.kernel = kernel;
    step->layer.flops = call.flops;
    return add_scratch(planner, draft, job_scratch_bytes(&step->job));
}

convoy_status convoy_emit_conv(struct planner *planner, const convoy_conv_shape *shape,
                               const float *weights, const float *bias, convoy_conv_options options,
                               const struct view *input, const struct view *residual,
                               const struct view *out) {
    struct model_plan *plan = planner->plan;
    struct owned_conv *owned = convoy_heap_allocate(&plan->heap, 1, sizeof *owned);
    struct draft *draft = new_draft(planner, input, residual, out);
    if (!owned || !draft) {
        return CONVOY_OUT_OF_MEMORY;
    }
    owned->older = plan->convs;
    plan->convs = owned;
    options.size = sizeof options;
    options.dispatcher = planner->dispatcher;
    options.name = planner->name;
    options.residual = residual != NULL;
    const size_t weight_bytes = weight_floats(shape) * sizeof(float);
    TRY(convoy_heap_charge(&plan->heap, weight_bytes));
    TRY(convoy_conv_create_exact(shape, weights, bias, &options, planner->node->why_exact,
                                 &owned->conv));

    convoy_layer *layer = &draft->step.layer;
    layer->conv = owned->conv;
    layer->kernel = convoy_conv_kernel(owned->conv);
    layer->flops = nominal_flops(&owned->conv->plan.whole);
    layer->bytes += weight_bytes + shape->out_channels * sizeof(float);
    draft->step.operations = owned->conv->plan.operations;
    return add_scratch(planner, draft, convoy_conv_scratch_bytes(owned->conv));
}

/* The kernel transposes in registers when the source is dense along the next-to-last axis. */
static void pair_dense_axes(struct walk *walk) {
    const size_t rows = walk->rank - 2;
    for (size_t axis = 0; axis < rows; axis++) {
        if (walk->strides[1][axis] == 1 && walk->strides[1][rows + 1] > 1) {
            const struct walk before = *walk;
            walk->dims[axis] = before.dims[rows];
            walk->dims[rows] = before.dims[axis];
            for (size_t i = 0; i < WALK_OPERANDS; i++) {
                walk->strides[i][axis] = before.strides[i][rows];
                walk->strides[i][rows] = before.strides[i][axis];
            }
            return;
        }
    }
}

static convoy_status emit_one_copy(struct planner *planner, const struct view *from,
                                   const struct view *to) {
    struct copy_params params = {convoy_walk(to, from, NULL), type_bytes(to->buffer->type)};
    pair_dense_axes(&params.walk);
    return convoy_emit(planner,
                       (struct call){.kernel = KERNEL(copy), PARAMS(params), .a = from, .out = to});
}

/* Interleaving pixels while changing the layout, as from a DepthToSpace in NHWC to an NCHW output,
 * would transpose tiles only a few elements wide. It is faster to interleave first, keeping the
 * source's dense axis last. False if this copy is not of that kind; else `order` is the one to pass
 * through. */
static bool needs_two_copies(const struct view *from, const struct view *to, struct order *order) {
    enum {
        NARROW = 8,
        WIDE = 4,
        FEW_ELEMENTS = 1024 /* do not repay a second step */
    };
    const struct walk walk = convoy_walk(to, from, NULL);
    const size_t last = walk.rank - 1;
    if (shape_count(&to->shape) <= FEW_ELEMENTS || walk.rank < 3 || walk.dims[last] > NARROW ||
        walk.strides[1][last] <= 1) {
        return false;
    }
    for (size_t axis = 0; axis < from->shape.rank; axis++) {
        if (from->strides[axis] == 1 && from->shape.dims[axis] >= WIDE) {
            *order = convoy_memory_order(to);
            convoy_order_move(order, axis, from->shape.rank - 1);
            const struct view between = convoy_dense_view(NULL, &from->shape, *order);
            const struct walk second = convoy_walk(to, &between, NULL);
            return second.dims[second.rank - 1] >= WIDE * walk.dims[last];
        }
    }
    return false;
}

convoy_status convoy_emit_copy(struct planner *planner, const struct view *from,
                               const struct view *to) {
    struct order order;
    if (!needs_two_copies(from, to, &order)) {
        return emit_one_copy(planner, from, to);
    }
    struct view between;
    TRY(convoy_new_view(planner, from->buffer->type, &from->shape, order, &between));
    TRY(emit_one_copy(planner, from, &between));
    return emit_one_copy(planner, &between, to);
}

/* Whether copying would move one whole buffer of the arena, in one piece. */
static bool can_move_in(const struct view *from, const struct view *to) {
    const struct buffer *buffer = from->buffer;
    const struct order order = convoy_memory_order(to);
    return buffer->place.region == REGION_ARENA && !buffer->host &&
           shape_count(&from->shape) * type_bytes(buffer->type) == buffer->bytes &&
           convoy_view_is_dense(to, order) && convoy_view_is_dense(from, order);
}

static convoy_status move_or_copy(struct planner *planner, const struct view *from,
                                  const struct view *to) {
    if (!can_move_in(from, to)) {
        return convoy_emit_copy(planner, from, to);
    }
    from->buffer->host = to->buffer;
    from->buffer->place.offset = (size_t)to->offset * type_bytes(to->buffer->type);
    return CONVOY_OK;
}

/* Copies to a new buffer, in row-major sequence, and gives that the shape of `to`. */
static convoy_status straighten(struct planner *planner, struct view *from, const struct view *to) {
    struct view straight;
    TRY(convoy_new_view(planner, from->buffer->type, &from->shape, convoy_row_major(), &straight));
    TRY(convoy_emit_copy(planner, from, &straight));
    convoy_view_reshape(&straight, &to->shape);
    *from = straight;
    return CONVOY_OK;
}

convoy_status convoy_store(struct planner *planner, struct value *value, const struct view *to) {
    struct view from, target = *to;
    TRY(convoy_stored_view(planner, value, &from));
    if (convoy_view_reshape(&from, &to->shape) || convoy_view_reshape(&target, &from.shape)) {
        return move_or_copy(planner, &from, &target);
    }
    TRY(straighten(planner, &from, to));
    return convoy_emit_copy(planner, &from, to);
}

/* Later readers share the copy. Its step says that it only rearranges. */
static convoy_status reorder(struct planner *planner, struct value *value, struct order order) {
    struct view view;
    TRY(convoy_new_view(planner, value->type, &value->shape, order, &view));
    const char *operators = planner->operators;
    planner->operators = "Reorder";
    TRY(convoy_store(planner, value, &view));
    planner->operators = operators;
    value->view = view;
    return CONVOY_OK;
}

struct order convoy_natural_order(const struct value *value) {
    struct view view = value->view;
    if (!view.buffer) {
        return convoy_row_major();
    }
    if (convoy_view_reshape(&view, &value->shape)) {
        return convoy_memory_order(&view);
    }
    /* An upsampled image, say: see whether its densest axis is still the channels. */
    const size_t rank = value->shape.rank;
    for (size_t axis = 0; rank > 2 && axis < view.shape.rank; axis++) {
        if (view.strides[axis] == 1 && view.shape.dims[axis] > 1 &&
            dims_product(&view.shape, axis + 1, view.shape.rank) ==
                dims_product(&value->shape, 2, rank)) {
            return convoy_channels_last(rank);
        }
    }
    return convoy_row_major();
}

bool convoy_is_in_order(const struct value *value, struct order order) {
    struct view view = value->view.buffer
                           ? value->view
                           : convoy_dense_view(NULL, &value->shape, convoy_row_major());
    return convoy_view_reshape(&view, &value->shape) && convoy_view_is_dense(&view, order);
}

convoy_status convoy_strided_view(struct planner *planner, struct value *value, struct view *view) {
    TRY(convoy_stored_view(planner, value, view));
    if (!convoy_view_reshape(view, &value->shape)) {
        TRY(reorder(planner, value, convoy_natural_order(value)));
        *view = value->view;
    }
    return CONVOY_OK;
}

convoy_status convoy_ordered_view(struct planner *planner, struct value *value, struct order order,
                                  struct view *view) {
    if (!convoy_is_in_order(value, order)) {
        TRY(reorder(planner, value, order));
    }
    struct view stored;
    TRY(convoy_stored_view(planner, value, &stored));
    /* Unlike the stored view's, these strides are right for axes of size 1 too. */
    *view = convoy_dense_view(stored.buffer, &value->shape, order);
    view->offset = stored.offset;
    return CONVOY_OK;
}

convoy_status convoy_packed_view(struct planner *planner, struct value *value, struct view *view) {
    TRY(convoy_stored_view(planner, value, view));
    if (convoy_view_is_dense(view, convoy_memory_order(view))) {
        return CONVOY_OK;
    }
    return convoy_ordered_view(planner, value, convoy_natural_order(value), view);
}

convoy_status convoy_elementwise_view(struct planner *planner, const struct value *source,
                                      const struct shape *shape, struct order order,
                                      struct view *view) {
    struct view old = source->view;
    if (!source->exclusive || source->readers > 1 ||
        shape_count(&old.shape) != shape_count(shape) || !convoy_view_reshape(&old, shape) ||
        !convoy_view_is_dense(&old, order)) {
        return convoy_new_view(planner, source->type, shape, order, view);
    }
    *view = convoy_dense_view(old.buffer, shape, order);
    view->offset = old.offset;
    return CONVOY_OK;
}
