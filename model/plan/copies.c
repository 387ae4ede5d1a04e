/* Planning copies between views, and avoiding them where a buffer can be placed inside another. */
#include "core/error.h"
#include "model/plan/planner.h"

/* The kernel transposes in registers when the source is dense along the next-to-last axis. So this
 * moves the source's dense axis there. */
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

convoy_status convoy_plan_cast(struct planner *planner, struct value *value, convoy_type type,
                               bool as_half, struct view *out) {
    struct view view;
    TRY(convoy_packed_view(planner, value, &view));
    TRY(convoy_new_view(planner, type, &view.shape, convoy_memory_order(&view), out));
    const struct cast_params params = {
        .count = shape_count(&value->shape), .from = value->type, .to = type, .as_half = as_half};
    return convoy_emit(
        planner, (struct call){.kernel = KERNEL(cast), PARAMS(params), .a = &view, .out = out});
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

/* Copies to a new row-major buffer, which can take any shape, and gives it that of `to`. */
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
