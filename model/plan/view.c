#include "model/plan/view.h"

_Static_assert(WALK_AXES >= MAX_RANK, "a walk has room for any tensor");

struct order convoy_row_major(void) {
    struct order order;
    for (size_t axis = 0; axis < MAX_RANK; axis++) {
        order.axes[axis] = axis;
    }
    return order;
}

void convoy_order_move(struct order *order, size_t axis, size_t position) {
    size_t at = 0;
    while (order->axes[at] != axis) {
        at++;
    }
    for (; at < position; at++) {
        order->axes[at] = order->axes[at + 1];
    }
    for (; at > position; at--) {
        order->axes[at] = order->axes[at - 1];
    }
    order->axes[position] = axis;
}

struct order convoy_channels_last(size_t rank) {
    struct order order = convoy_row_major();
    if (rank > 2) {
        convoy_order_move(&order, 1, rank - 1);
    }
    return order;
}

/* A broadcast axis counts as the slowest. */
static size_t slowness(const struct view *view, size_t axis) {
    const ptrdiff_t stride = view->strides[axis];
    return stride ? (size_t)(stride < 0 ? -stride : stride) : SIZE_MAX;
}

struct order convoy_memory_order(const struct view *view) {
    struct order order = convoy_row_major();
    for (size_t axis = 1; axis < view->shape.rank; axis++) {
        size_t position = axis;
        while (position > 0 && slowness(view, order.axes[position - 1]) < slowness(view, axis)) {
            position--;
        }
        convoy_order_move(&order, axis, position);
    }
    return order;
}

struct view convoy_dense_view(struct buffer *buffer, const struct shape *shape,
                              struct order order) {
    struct view view = {.buffer = buffer, .shape = *shape};
    size_t stride = 1;
    for (size_t i = shape->rank; i-- > 0;) {
        view.strides[order.axes[i]] = (ptrdiff_t)stride;
        stride *= size_max(shape->dims[order.axes[i]], 1);
    }
    return view;
}

bool convoy_view_is_dense(const struct view *view, struct order order) {
    const struct view dense = convoy_dense_view(NULL, &view->shape, order);
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        if (view->shape.dims[axis] > 1 && view->strides[axis] != dense.strides[axis]) {
            return false;
        }
    }
    return true;
}

size_t convoy_pixel_stride(const struct view *view) {
    if (view->shape.rank < 3 || shape_count(&view->shape) == 0) {
        return 0;
    }
    const size_t channels = view->shape.dims[1], pixels = shape_count(&view->shape) / channels;
    struct view rows = convoy_view_transpose(view, convoy_channels_last(view->shape.rank));
    if (!convoy_view_reshape(&rows, &(struct shape){2, {pixels, channels}}) ||
        (channels > 1 && rows.strides[1] != 1)) {
        return 0;
    }
    if (pixels == 1) {
        return channels;
    }
    return rows.strides[0] >= (ptrdiff_t)channels ? (size_t)rows.strides[0] : 0;
}

struct along convoy_view_along(const struct view *view, size_t axis) {
    const size_t size = view->shape.dims[axis], inner = (size_t)view->strides[axis];
    return (struct along){shape_count(&view->shape) / (size * inner), size, inner};
}

/* Works from the last axis to the first. `run` counts the evenly spaced elements, `stride` apart,
 * that no new axis has used yet. Old axes are merged into it until the next new axis divides it. */
bool convoy_view_reshape(struct view *view, const struct shape *shape) {
    if (same_shape(&view->shape, shape)) {
        return true;
    }
    struct view result = {.buffer = view->buffer, .offset = view->offset, .shape = *shape};
    size_t old_axis = view->shape.rank, run = 1;
    ptrdiff_t stride = 1;
    for (size_t axis = shape->rank; axis-- > 0;) {
        const size_t dim = size_max(shape->dims[axis], 1);
        while (run % dim != 0 && old_axis > 0) {
            old_axis--;
            if (view->shape.dims[old_axis] == 1) {
                continue;
            }
            if (run == 1) {
                stride = view->strides[old_axis];
            } else if (view->strides[old_axis] != stride * (ptrdiff_t)run) {
                return false;
            }
            run *= view->shape.dims[old_axis];
        }
        result.strides[axis] = stride;
        stride *= (ptrdiff_t)dim;
        run /= dim;
    }
    *view = result;
    return true;
}

struct view convoy_view_transpose(const struct view *view, struct order order) {
    struct view result = *view;
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        result.shape.dims[axis] = view->shape.dims[order.axes[axis]];
        result.strides[axis] = view->strides[order.axes[axis]];
    }
    return result;
}

/* Cuts the view's axes wherever one of `shape` ends. `ends` gets those places. */
static bool cut_axes(const struct view *view, const struct shape *shape, struct view *cut,
                     size_t *ends) {
    *cut = (struct view){.buffer = view->buffer, .offset = view->offset};
    size_t next = 0, left = 1; /* the view's next axis, and what remains of the one before */
    for (size_t axis = 0; axis < shape->rank; axis++) {
        for (size_t wanted = shape->dims[axis]; wanted > 1;) {
            while (left == 1) {
                left = view->shape.dims[next++];
            }
            const size_t dim = size_min(wanted, left);
            if (size_max(wanted, left) % dim != 0 || cut->shape.rank == MAX_RANK) {
                return false;
            }
            wanted /= dim;
            left /= dim;
            cut->strides[cut->shape.rank] = view->strides[next - 1] * (ptrdiff_t)left;
            cut->shape.dims[cut->shape.rank++] = dim;
        }
        ends[axis] = cut->shape.rank;
    }
    return true;
}

bool convoy_view_transpose_as(struct view *view, const struct shape *shape, struct order order) {
    if (convoy_view_reshape(view, shape)) {
        *view = convoy_view_transpose(view, order);
        return true;
    }
    struct view cut;
    size_t ends[MAX_RANK];
    if (!cut_axes(view, shape, &cut, ends)) {
        return false;
    }
    struct order pieces = convoy_row_major();
    for (size_t i = 0, count = 0; i < shape->rank; i++) {
        const size_t axis = order.axes[i];
        for (size_t piece = axis ? ends[axis - 1] : 0; piece < ends[axis]; piece++) {
            pieces.axes[count++] = piece;
        }
    }
    *view = convoy_view_transpose(&cut, pieces);
    return true;
}

struct view convoy_view_swap_last_axes(const struct view *view) {
    struct order swapped = convoy_row_major();
    convoy_order_move(&swapped, view->shape.rank - 1, view->shape.rank - 2);
    return convoy_view_transpose(view, swapped);
}

struct view convoy_view_broadcast(const struct view *view, const struct shape *shape) {
    struct view result = {.buffer = view->buffer, .offset = view->offset, .shape = *shape};
    const size_t added = shape->rank - view->shape.rank;
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        if (view->shape.dims[axis] == shape->dims[added + axis]) {
            result.strides[added + axis] = view->strides[axis];
        }
    }
    return result;
}

void convoy_view_narrow(struct view *view, size_t axis, size_t first, size_t count) {
    view->offset += (ptrdiff_t)first * view->strides[axis];
    view->shape.dims[axis] = count;
}

/* Whether the axis can be merged into the walk's last one, in all three views. */
static bool continues(const struct walk *walk, const struct view *const *views, size_t axis) {
    bool even = walk->rank > 0;
    for (size_t i = 0; even && i < WALK_OPERANDS; i++) {
        even = walk->strides[i][walk->rank - 1] ==
               views[i]->strides[axis] * (ptrdiff_t)views[0]->shape.dims[axis];
    }
    return even;
}

static void prepend_unit_axis(struct walk *walk) {
    walk->dims[1] = walk->dims[0];
    walk->dims[0] = 1;
    for (size_t i = 0; i < WALK_OPERANDS; i++) {
        walk->strides[i][1] = walk->strides[i][0];
        walk->strides[i][0] = 1;
    }
    walk->rank++;
}

struct walk convoy_walk(const struct view *out, const struct view *a, const struct view *b) {
    const struct view *const views[WALK_OPERANDS] = {out, a, b ? b : a};
    const struct order order = convoy_memory_order(out);
    struct walk walk = {0};
    for (size_t position = 0; position < out->shape.rank; position++) {
        const size_t axis = order.axes[position], dim = out->shape.dims[axis];
        if (dim == 1) {
            continue;
        }
        if (!continues(&walk, views, axis)) {
            walk.dims[walk.rank++] = 1;
        }
        walk.dims[walk.rank - 1] *= dim;
        for (size_t i = 0; i < WALK_OPERANDS; i++) {
            walk.strides[i][walk.rank - 1] = views[i]->strides[axis];
        }
    }
    while (walk.rank < 2) {
        prepend_unit_axis(&walk);
    }
    return walk;
}
