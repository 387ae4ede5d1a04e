/* Pad. A negative pad crops, and comes first. */
#include "model/ops/op.h"

enum pad_mode {
    PAD_CONSTANT,
    PAD_EDGE,
    PAD_REFLECT,
    PAD_WRAP
};

struct padding {
    enum pad_mode mode;
    struct shape kept; /* after cropping */
    size_t cropped[MAX_RANK], before[MAX_RANK], after[MAX_RANK];
    int64_t fill; /* the bytes of one element */
};

static int mode_of(const struct node *node) {
    static const char *const modes[] = {"constant", "edge", "reflect", "wrap", NULL};
    return convoy_choice_attribute(node, "mode", modes);
}

static const char *refuses(const struct node *node) {
    return mode_of(node) < 0 ? "its mode is unknown" : NULL;
}

static unsigned ignores(const struct node *node) {
    return mode_of(node) == PAD_CONSTANT ? 0 : OPERAND(2);
}

static convoy_status read_fill(const struct node *node, struct padding *padding) {
    const struct value *fill = operand(node, 2);
    if (fill && value_bytes(fill)) {
        if (onnx_type(fill) != onnx_type(node->inputs[0]) || shape_count(&fill->shape) != 1) {
            return FAIL(CONVOY_INVALID, "its constant must be one element of its input's type");
        }
        memcpy(&padding->fill, fill->data, value_bytes(fill));
    } else if (node->inputs[0]->type == CONVOY_FLOAT32) {
        const float value = convoy_float_attribute(node, "value", 0);
        memcpy(&padding->fill, &value, sizeof value);
    }
    return CONVOY_OK;
}

static size_t positive_part(int64_t value) {
    return value > 0 ? (size_t)value : 0;
}

static size_t negative_part(int64_t value) {
    return value < 0 ? 0 - (size_t)value : 0;
}

static convoy_status pad_axis(struct padding *padding, size_t axis, int64_t before, int64_t after) {
    const size_t cropped = size_add(negative_part(before), negative_part(after));
    size_t *size = &padding->kept.dims[axis];
    padding->before[axis] = positive_part(before);
    padding->after[axis] = positive_part(after);
    if (cropped <= *size) {
        padding->cropped[axis] = negative_part(before);
        *size -= cropped;
    } else {
        /* The crop passes the far edge, and goes on into the padding there. */
        size_t *far_padding = before > 0 ? &padding->before[axis] : &padding->after[axis];
        if (cropped - *size > *far_padding) {
            return FAIL(CONVOY_INVALID, "it crops more than the %zu of axis %zu",
                        *size + *far_padding, axis);
        }
        *far_padding -= cropped - *size;
        *size = 0;
    }
    if (*size == 0 && padding->mode != PAD_CONSTANT &&
        padding->before[axis] + padding->after[axis] > 0) {
        return FAIL(CONVOY_INVALID, "axis %zu is empty, so it has nothing to repeat", axis);
    }
    return CONVOY_OK;
}

static convoy_status describe(const struct node *node, struct padding *padding) {
    *padding =
        (struct padding){.mode = (enum pad_mode)mode_of(node), .kept = node->inputs[0]->shape};
    struct ints pads, given_axes;
    struct axes axes;
    TRY(convoy_read_ints(node, "pads", 1, &pads));
    TRY(convoy_read_ints(node, "axes", 3, &given_axes));
    TRY(convoy_resolve_axes(given_axes, padding->kept.rank, &axes));
    if (pads.count != 2 * axes.count) {
        return FAIL(CONVOY_INVALID, "it has %zu pads for %zu axes", pads.count, axes.count);
    }
    for (size_t i = 0; i < axes.count; i++) {
        TRY(pad_axis(padding, axes.at[i], int_at(pads, i), int_at(pads, axes.count + i)));
    }
    return read_fill(node, padding);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct padding padding;
    TRY(describe(node, &padding));
    struct shape *shape = &node->outputs[0]->shape;
    *shape = padding.kept;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = size_add(shape->dims[axis], padding.before[axis] + padding.after[axis]);
    }
    return CONVOY_OK;
}

static convoy_status fill_slab(struct planner *planner, const struct view *fill, struct view slab,
                               size_t axis, size_t first, size_t count) {
    convoy_view_narrow(&slab, axis, first, count);
    if (shape_count(&slab.shape) == 0) {
        return CONVOY_OK;
    }
    const struct view everywhere = {.buffer = fill->buffer, .shape = slab.shape};
    return convoy_emit_copy(planner, &everywhere, &slab);
}

/* Fills the borders one axis at a time, closing in on the room for the input. */
static convoy_status pad_with_constant(struct planner *planner, const struct padding *padding,
                                       struct value *kept, struct value *output) {
    struct view fill;
    void *element =
        convoy_new_constant(planner, divide_up(type_bytes(output->type), sizeof(float)), &fill);
    if (!element) {
        return CONVOY_OUT_OF_MEMORY;
    }
    memcpy(element, &padding->fill, type_bytes(output->type));
    TRY(convoy_new_view(planner, output->type, &output->shape, convoy_natural_order(kept),
                        &output->view));
    struct view inside = output->view;
    for (size_t axis = 0; axis < output->shape.rank; axis++) {
        const size_t before = padding->before[axis], size = padding->kept.dims[axis];
        TRY(fill_slab(planner, &fill, inside, axis, 0, before));
        TRY(fill_slab(planner, &fill, inside, axis, before + size, padding->after[axis]));
        convoy_view_narrow(&inside, axis, before, size);
    }
    return shape_count(&padding->kept) ? convoy_store(planner, kept, &inside) : CONVOY_OK;
}

static int64_t source_of(enum pad_mode mode, int64_t position, int64_t size) {
    if (mode == PAD_EDGE || size == 1) {
        position = position < 0 ? 0 : position;
        return position < size ? position : size - 1;
    }
    const int64_t period = mode == PAD_WRAP ? size : 2 * (size - 1);
    position = (position % period + period) % period;
    return position < size ? position : period - position;
}

static convoy_status pad_by_repeating(struct planner *planner, const struct padding *padding,
                                      struct value *value, struct value *output) {
    for (size_t axis = output->shape.rank; axis-- > 0;) {
        const size_t size = padding->kept.dims[axis], count = output->shape.dims[axis];
        if (count == size) {
            continue;
        }
        struct view table, padded;
        int32_t *indices = convoy_new_constant(planner, count, &table);
        if (!indices) {
            return CONVOY_OUT_OF_MEMORY;
        }
        for (size_t i = 0; i < count; i++) {
            const int64_t position = (int64_t)i - (int64_t)padding->before[axis];
            indices[i] = (int32_t)source_of(padding->mode, position, (int64_t)size);
        }
        TRY(convoy_plan_gather(planner, value, axis, &table, &padded));
        *value = temporary(&padded);
    }
    output->view = value->view;
    return CONVOY_OK;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct padding padding;
    TRY(describe(node, &padding));
    struct value *output = node->outputs[0];
    struct value kept = {.type = output->type, .shape = padding.kept};
    if (shape_count(&padding.kept)) {
        TRY(convoy_strided_view(planner, node->inputs[0], &kept.view));
        for (size_t axis = 0; axis < kept.shape.rank; axis++) {
            convoy_view_narrow(&kept.view, axis, padding.cropped[axis], kept.shape.dims[axis]);
        }
    }
    return padding.mode == PAD_CONSTANT && !same_shape(&kept.shape, &output->shape)
               ? pad_with_constant(planner, &padding, &kept, output)
               : pad_by_repeating(planner, &padding, &kept, output);
}

bool convoy_as_constant_pad(const struct node *node, float *fill) {
    struct padding padding;
    if (!is_op(node, "Pad") || describe(node, &padding) != CONVOY_OK ||
        padding.mode != PAD_CONSTANT) {
        return false;
    }
    union {
        float real;
        int32_t narrow;
        int64_t wide;
    } element = {.wide = padding.fill};
    *fill = (float)convoy_element((int)node->inputs[0]->type, &element, 0);
    return true;
}

bool convoy_as_margins(const struct node *node, int64_t fill, struct margins *margins) {
    struct padding p;
    if (!is_op(node, "Pad") || describe(node, &p) != CONVOY_OK || p.mode != PAD_CONSTANT ||
        p.fill != fill || !same_shape(&p.kept, &node->inputs[0]->shape) || !shape_count(&p.kept) ||
        p.before[0] + p.after[0] + p.before[1] + p.after[1] > 0) {
        return false;
    }
    *margins = p.kept.rank == 4 ? (struct margins){p.before[2], p.before[3], p.after[2], p.after[3]}
                                : (struct margins){.left = p.before[2], .right = p.after[2]};
    return true;
}

const struct op convoy_pad_ops[] = {
    OP("Pad", infer, lower, 1, 4, "mode:s pads:I value:f", .fixed = OPERANDS_FROM(1),
       .traits = MOVES_ELEMENTS, .refuses = refuses, .ignores = ignores),
    {0},
};
