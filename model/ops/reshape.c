/* Operators that only give elements new positions. They change a view, and take no step. */
#include "model/ops/quantize.h"

/* The elements keep their sequence, so a constant keeps its data. */
static convoy_status keep_elements(struct node *node, const struct shape *shape) {
    const struct value *input = node->inputs[0];
    if (shape_count(shape) != shape_count(&input->shape)) {
        return FAIL(CONVOY_INVALID, "a tensor of %s cannot take the shape %s",
                    convoy_shape_text(&input->shape).text, convoy_shape_text(shape).text);
    }
    node->outputs[0]->shape = *shape;
    convoy_share_data(node->outputs[0], node->inputs[0]);
    return CONVOY_OK;
}

/* The last reader of a value inherits the right to overwrite it. */
static void pass_on_buffer(const struct planner *planner, struct node *node) {
    node->outputs[0]->exclusive = convoy_may_overwrite(planner, node->inputs[0]);
}

static convoy_status lower_same_view(struct planner *planner, struct node *node) {
    pass_on_buffer(planner, node);
    return convoy_stored_view(planner, node->inputs[0], &node->outputs[0]->view);
}

static convoy_status infer_identity(struct graph *graph, struct node *node) {
    (void)graph;
    return keep_elements(node, &node->inputs[0]->shape);
}

static const char *refuses_dropout(const struct node *node) {
    return node->opset < 7 && !convoy_int_attribute(node, "is_test", 0)
               ? "training mode is not supported"
               : NULL;
}

static unsigned ignores_ratio(const struct node *node) {
    (void)node;
    return OPERAND(1);
}

static convoy_status infer_dropout(struct graph *graph, struct node *node) {
    const struct value *training = operand(node, 2);
    node->outputs[0]->foreign_type = node->inputs[0]->foreign_type;
    if (training && value_bytes(training) &&
        convoy_element(onnx_type(training), training->data, 0) != 0) {
        return FAIL(CONVOY_UNSUPPORTED, "training mode is not supported");
    }
    return infer_identity(graph, node);
}

static convoy_status infer_reshape(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    const bool zero_copies = !convoy_int_attribute(node, "allowzero", 0);
    struct ints dims;
    TRY(convoy_read_ints(node, "shape", 1, &dims));
    TRY(convoy_check_rank(dims.count));
    struct shape shape = {.rank = dims.count};
    size_t *open = NULL;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        const int64_t dim = int_at(dims, axis);
        if (dim == -1 && !open) {
            open = &shape.dims[axis];
            *open = 1;
        } else if (dim < 0 || (dim == 0 && zero_copies && axis >= input->rank)) {
            return FAIL(CONVOY_INVALID, "dimension %zu of its shape cannot be %" PRId64, axis, dim);
        } else {
            shape.dims[axis] = dim == 0 && zero_copies ? input->dims[axis] : (size_t)dim;
        }
    }
    if (open && shape_count(&shape) == 0) {
        return FAIL(CONVOY_INVALID, "beside a dimension of 0, -1 could be anything");
    }
    if (open) {
        *open = divide_up(shape_count(input), shape_count(&shape));
    }
    return keep_elements(node, &shape);
}

static convoy_status infer_flatten(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    const int64_t given = convoy_int_attribute(node, "axis", 1);
    size_t axis = input->rank;
    if (given != (int64_t)input->rank) {
        TRY(convoy_resolve_axis(given, input->rank, &axis));
    }
    const struct shape shape = {
        2, {dims_product(input, 0, axis), dims_product(input, axis, input->rank)}};
    return keep_elements(node, &shape);
}

static convoy_status infer_squeeze(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    struct ints ints;
    struct axes axes;
    TRY(convoy_read_ints(node, "axes", 1, &ints));
    TRY(convoy_resolve_axes(ints, input->rank, &axes));
    struct shape shape = {0};
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (ints.count && axes.has[axis] && input->dims[axis] != 1) {
            return FAIL(CONVOY_INVALID, "axis %zu of %s is not 1", axis,
                        convoy_shape_text(input).text);
        }
        if (ints.count ? !axes.has[axis] : input->dims[axis] != 1) {
            shape.dims[shape.rank++] = input->dims[axis];
        }
    }
    return keep_elements(node, &shape);
}

static convoy_status infer_unsqueeze(struct graph *graph, struct node *node) {
    (void)graph;
    const struct shape *input = &node->inputs[0]->shape;
    struct ints ints;
    struct axes axes;
    TRY(convoy_read_ints(node, "axes", 1, &ints));
    if (!ints.given) {
        return FAIL(CONVOY_INVALID, "it has no axes");
    }
    struct shape shape = {.rank = input->rank + ints.count};
    TRY(convoy_check_rank(shape.rank));
    TRY(convoy_resolve_axes(ints, shape.rank, &axes));
    for (size_t axis = 0, next = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = axes.has[axis] ? 1 : input->dims[next++];
    }
    return keep_elements(node, &shape);
}

static convoy_status read_permutation(const struct node *node, struct order *order) {
    const size_t rank = node->inputs[0]->shape.rank;
    const struct ints perm = convoy_ints_attribute(node, "perm");
    struct axes axes;
    TRY(convoy_resolve_axes(perm, rank, &axes));
    if (axes.count != rank) {
        return FAIL(CONVOY_INVALID, "perm has %zu axes, but its input has %zu", axes.count, rank);
    }
    for (size_t i = 0; i < rank; i++) {
        order->axes[i] = perm.given ? axes.at[i] : rank - 1 - i;
    }
    return CONVOY_OK;
}

static convoy_status infer_transpose(struct graph *graph, struct node *node) {
    struct order order;
    TRY(read_permutation(node, &order));
    const struct value *value = node->inputs[0];
    const struct view input = {.shape = value->shape};
    node->outputs[0]->shape = convoy_view_transpose(&input, order).shape;
    /* PyTorch transposes the weights of a linear layer after it dequantises them. */
    for (size_t axis = 0; value->data == ENCODED_DATA && axis < value->shape.rank; axis++) {
        if (order.axes[axis] == value->encoding->axis) {
            return convoy_transpose_encoded(graph, node, axis);
        }
    }
    return CONVOY_OK;
}

static convoy_status lower_transpose(struct planner *planner, struct node *node) {
    struct order order;
    struct view *view = &node->outputs[0]->view;
    TRY(read_permutation(node, &order));
    TRY(convoy_stored_view(planner, node->inputs[0], view));
    if (!convoy_view_transpose_as(view, &node->inputs[0]->shape, order)) {
        TRY(convoy_strided_view(planner, node->inputs[0], view));
        *view = convoy_view_transpose(view, order);
    }
    pass_on_buffer(planner, node);
    return CONVOY_OK;
}

bool convoy_as_view(const struct node *node, struct view *view) {
    struct order order;
    if (node->op->lower == lower_transpose && read_permutation(node, &order) == CONVOY_OK) {
        *view = convoy_view_transpose(view, order);
        return true;
    }
    return node->op->lower == lower_same_view &&
           convoy_view_reshape(view, &node->outputs[0]->shape);
}

static convoy_status infer_expand(struct graph *graph, struct node *node) {
    (void)graph;
    struct shape shape;
    TRY(convoy_read_dims(node, 1, &shape));
    return convoy_broadcast(&node->inputs[0]->shape, &shape, &node->outputs[0]->shape);
}

static convoy_status lower_expand(struct planner *planner, struct node *node) {
    struct view view;
    TRY(convoy_strided_view(planner, node->inputs[0], &view));
    node->outputs[0]->view = convoy_view_broadcast(&view, &node->outputs[0]->shape);
    return CONVOY_OK;
}

/* DepthToSpace and SpaceToDepth split the axes into six, permute those and join them again. */
struct shuffle {
    struct shape split, result;
    struct order order;
};

static convoy_status describe_shuffle(const struct node *node, struct shuffle *shuffle) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    const struct shape *input = &node->inputs[0]->shape;
    const int mode = convoy_choice_attribute(node, "mode", modes);
    const int64_t given = convoy_int_attribute(node, "blocksize", 0);
    const bool to_space = is_op(node, "DepthToSpace");
    const size_t b = (size_t)given, n = input->dims[0], c = input->dims[1];
    const size_t h = input->dims[2], w = input->dims[3];
    if (mode < 0 || input->rank != 4 || given < 1 || given > INT16_MAX ||
        (to_space ? c % (b * b) : h % b + w % b) != 0) {
        return FAIL(CONVOY_INVALID, "its mode or its blocksize of %" PRId64 " does not fit %s",
                    given, convoy_shape_text(input).text);
    }
    if (to_space) {
        const size_t k = c / (b * b);
        shuffle->result = (struct shape){4, {n, k, h * b, w * b}};
        shuffle->split =
            mode ? (struct shape){6, {n, k, b, b, h, w}} : (struct shape){6, {n, b, b, k, h, w}};
        shuffle->order =
            mode ? (struct order){{0, 1, 4, 2, 5, 3}} : (struct order){{0, 3, 4, 1, 5, 2}};
    } else {
        shuffle->result = (struct shape){4, {n, c * b * b, h / b, w / b}};
        shuffle->split = (struct shape){6, {n, c, h / b, b, w / b, b}};
        shuffle->order =
            mode ? (struct order){{0, 1, 3, 5, 2, 4}} : (struct order){{0, 3, 5, 1, 2, 4}};
    }
    return CONVOY_OK;
}

static convoy_status infer_shuffle(struct graph *graph, struct node *node) {
    (void)graph;
    struct shuffle shuffle;
    TRY(describe_shuffle(node, &shuffle));
    node->outputs[0]->shape = shuffle.result;
    return CONVOY_OK;
}

static convoy_status lower_shuffle(struct planner *planner, struct node *node) {
    struct shuffle shuffle;
    struct view view;
    TRY(describe_shuffle(node, &shuffle));
    TRY(convoy_strided_view(planner, node->inputs[0], &view));
    convoy_view_reshape(&view, &shuffle.split); /* splitting axes always works */
    node->outputs[0]->view = convoy_view_transpose(&view, shuffle.order);
    return CONVOY_OK;
}

#define MOVE(...) OP(__VA_ARGS__, .traits = MOVES_ELEMENTS)

const struct op convoy_reshape_ops[] = {
    MOVE("Identity", infer_identity, lower_same_view, 1, 1, ""),
    OP("Dropout", infer_dropout, lower_same_view, 1, 3, "ratio:f seed:i is_test:i",
       .fixed = OPERAND(2), .traits = READS_ANY_TYPE, .refuses = refuses_dropout,
       .ignores = ignores_ratio),
    MOVE("Reshape", infer_reshape, lower_same_view, 2, 2, "allowzero:i", .fixed = OPERAND(1)),
    MOVE("Flatten", infer_flatten, lower_same_view, 1, 1, "axis:i"),
    MOVE("Squeeze", infer_squeeze, lower_same_view, 1, 2, "axes:I", .fixed = OPERAND(1)),
    MOVE("Unsqueeze", infer_unsqueeze, lower_same_view, 1, 2, "axes:I", .fixed = OPERAND(1)),
    MOVE("Transpose", infer_transpose, lower_transpose, 1, 1, "perm:I"),
    MOVE("Expand", infer_expand, lower_expand, 2, 2, "", .fixed = OPERAND(1)),
    MOVE("DepthToSpace", infer_shuffle, lower_shuffle, 1, 1, "blocksize:i mode:s"),
    MOVE("SpaceToDepth", infer_shuffle, lower_shuffle, 1, 1, "blocksize:i mode:s"),
    {0},
};
