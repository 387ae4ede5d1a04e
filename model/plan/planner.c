/* Buffers, and bringing values into the layouts that kernels need. */
#include "model/plan/planner.h"

#include "core/error.h"
#include "model/passes/fusion.h"

struct buffer *convoy_new_buffer(struct planner *planner, enum region region, convoy_type type,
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
        convoy_new_buffer(planner, REGION_ARENA, type, shape_count(shape) * type_bytes(type));
    *view = convoy_dense_view(buffer, shape, order);
    return buffer ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

void *convoy_new_constant(struct planner *planner, size_t count, struct view *view) {
    void *data = convoy_heap_allocate_aligned(&planner->plan->heap, count, sizeof(float));
    struct buffer *buffer =
        data ? convoy_new_buffer(planner, REGION_CONSTANT, CONVOY_FLOAT32, count * sizeof(float))
             : NULL;
    if (!buffer) {
        return NULL;
    }
    buffer->data = data;
    buffer->owned = true;
    *view = convoy_dense_view(buffer, &(struct shape){1, {count}}, convoy_row_major());
    return data;
}

/* A constant gets a buffer only when a step reads it. Most weights are packed, and never need one.
 */
convoy_status convoy_stored_view(struct planner *planner, struct value *value, struct view *view) {
    if (!value->view.buffer) {
        struct buffer *buffer =
            convoy_new_buffer(planner, REGION_CONSTANT, value->type, value_bytes(value));
        if (!buffer) {
            return CONVOY_OUT_OF_MEMORY;
        }
        buffer->data = value->data;
        buffer->owned = value->home == HOME_BLUEPRINT;
        value->view = convoy_dense_view(buffer, &value->shape, convoy_row_major());
    }
    *view = value->view;
    return CONVOY_OK;
}

/* Copies the value into another order. Later readers use the copy too. Profiles list the step as a
 * Reorder, not as the operator that needed it. */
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
    /* No strides give the value's shape, as with an upsampled image. NHWC is still cheapest if the
     * channels are the dense axis. */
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

bool convoy_is_image(const struct value *value) {
    struct view view = value->view;
    return view.buffer && convoy_view_reshape(&view, &value->shape) && convoy_pixel_stride(&view);
}

convoy_status convoy_image_view(struct planner *planner, struct value *value, struct view *view) {
    return convoy_is_image(value)
               ? convoy_strided_view(planner, value, view)
               : convoy_ordered_view(planner, value, convoy_channels_last(value->shape.rank), view);
}

/* Another reader is done with the value if it has been planned, and its result is no view of it. */
bool convoy_may_overwrite(const struct planner *planner, const struct value *value) {
    enum {
        MOST_READERS = 8 /* keeps planning linear */
    };
    if (!value->exclusive || value->readers > MOST_READERS) {
        return false;
    }
    size_t own_uses = 0;
    for (const struct use *use = value->uses; use; use = use->next) {
        if (use->node == planner->node) {
            own_uses++;
        } else if (!use->node || !fusion_of(use->node).result->exclusive) {
            return false;
        }
    }
    return own_uses <= 1;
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
    if (!convoy_may_overwrite(planner, source) || shape_count(&old.shape) != shape_count(shape) ||
        !convoy_view_reshape(&old, shape) || !convoy_view_is_dense(&old, order)) {
        return convoy_new_view(planner, source->type, shape, order, view);
    }
    *view = convoy_dense_view(old.buffer, shape, order);
    view->offset = old.offset;
    return CONVOY_OK;
}
