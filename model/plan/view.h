/* Where a tensor's elements lie in memory.
 *
 * Transposing, slicing and broadcasting only change a view, and cost nothing at run time. Elements
 * are copied only when a kernel needs them in another order. So the Transposes that a TensorFlow
 * export puts around each convolution cancel out, and no graph pass has to look for them. */
#ifndef CONVOY_MODEL_PLAN_VIEW_H
#define CONVOY_MODEL_PLAN_VIEW_H

#include "kernels/tensor/tensor.h"
#include "model/graph/shape.h"

struct view {
    struct buffer *buffer;
    ptrdiff_t offset; /* in elements, like the strides */
    struct shape shape;
    ptrdiff_t strides[MAX_RANK];
};

/* A tensor's axes, from the one that varies slowest in memory to the one that varies fastest. */
struct order {
    size_t axes[MAX_RANK];
};

struct order convoy_row_major(void);

/* NHWC, for axes that are numbered as NCHW. */
struct order convoy_channels_last(size_t rank);

struct order convoy_memory_order(const struct view *view);

/* Moves `axis` to `position`, keeping the others in sequence. */
void convoy_order_move(struct order *order, size_t axis, size_t position);

struct view convoy_dense_view(struct buffer *buffer, const struct shape *shape, struct order order);

bool convoy_view_is_dense(const struct view *view, struct order order);

/* The elements from one pixel to the next, if the view is an NHWC image or some channels of one.
 * Otherwise 0. Its axes are numbered as NCHW. */
size_t convoy_pixel_stride(const struct view *view);

/* A dense view as [outer][size][inner] around one axis. */
struct along convoy_view_along(const struct view *view, size_t axis);

/* Gives the same elements, in row-major sequence, another shape. False, with the view unchanged,
 * if no strides can describe that. */
bool convoy_view_reshape(struct view *view, const struct shape *shape);

/* Axis i of the result is axis order.axes[i] of the view. */
struct view convoy_view_transpose(const struct view *view, struct order order);

/* Transposes a view as if it had `shape`, even if no strides give it that: each axis of `shape`
 * then stands for several of the result. False, with the view unchanged, if the axes do not line
 * up. */
bool convoy_view_transpose_as(struct view *view, const struct shape *shape, struct order order);

/* Transposes each matrix of a view with two axes or more. */
struct view convoy_view_swap_last_axes(const struct view *view);

struct view convoy_view_broadcast(const struct view *view, const struct shape *shape);

/* Keeps `count` positions of one axis. */
void convoy_view_narrow(struct view *view, size_t axis, size_t first, size_t count);

/* A walk in the memory order of `out`, with as few axes as the three allow. `b` may be null. */
struct walk convoy_walk(const struct view *out, const struct view *a, const struct view *b);

#endif
