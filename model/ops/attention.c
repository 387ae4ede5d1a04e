/* Attention as vision networks use it: without a cache of earlier keys, and not causal. */
#include "kernels/tensor/attention.h"

#include "model/ops/op.h"
#include "model/passes/rewrite.h"

enum {
    IMAGE_AXIS,
    HEAD_AXIS,
    ROW_AXIS,
    COLUMN_AXIS,
    AXES
};

/* With three axes, a tensor has its heads side by side in each row. */
static const struct order heads_within_rows = {{IMAGE_AXIS, ROW_AXIS, HEAD_AXIS, COLUMN_AXIS}};

static const char *refuses(const struct node *node) {
    for (size_t i = ATTENTION_MASK + 1; i < node->input_count; i++) {
        if (node->inputs[i]) {
            return "a cache of keys and values is not supported";
        }
    }
    if (convoy_int_attribute(node, "is_causal", 0)) {
        return "causal attention is not supported";
    }
    return convoy_float_attribute(node, "softcap", 0) != 0 ? "a soft cap is not supported" : NULL;
}

/* Q, K or V, by the axes above. */
static convoy_status head_shape(const struct node *node, size_t index, struct shape *shape) {
    const struct value *value = node->inputs[index];
    const size_t *dims = value->shape.dims;
    const int64_t heads =
        convoy_int_attribute(node, index == ATTENTION_Q ? "q_num_heads" : "kv_num_heads", 0);
    *shape = value->shape;
    if (shape->rank == 3 && heads > 0 && dims[2] % (size_t)heads == 0) {
        *shape = (struct shape){AXES, {dims[0], (size_t)heads, dims[1], dims[2] / (size_t)heads}};
    }
    if (shape->rank != AXES || value->shape.rank != node->inputs[0]->shape.rank) {
        return FAIL(CONVOY_INVALID, "\"%s\" of %s does not split into heads like its queries",
                    value->name, convoy_shape_text(&value->shape).text);
    }
    return shape_count(shape) || index == ATTENTION_Q
               ? CONVOY_OK
               : FAIL(CONVOY_UNSUPPORTED, "keys or values without elements are not supported");
}

static convoy_status describe(const struct node *node, struct shape shapes[ATTENTION_OPERANDS]) {
    for (size_t i = 0; i <= ATTENTION_V; i++) {
        TRY(head_shape(node, i, &shapes[i]));
    }
    const size_t *q = shapes[ATTENTION_Q].dims, *k = shapes[ATTENTION_K].dims;
    if (q[IMAGE_AXIS] != k[IMAGE_AXIS] || q[HEAD_AXIS] % k[HEAD_AXIS] != 0 ||
        q[COLUMN_AXIS] != k[COLUMN_AXIS] ||
        memcmp(k, shapes[ATTENTION_V].dims, COLUMN_AXIS * sizeof *k) != 0) {
        return FAIL(CONVOY_INVALID, "queries of %s, keys of %s and values of %s do not fit",
                    convoy_shape_text(&shapes[ATTENTION_Q]).text,
                    convoy_shape_text(&shapes[ATTENTION_K]).text,
                    convoy_shape_text(&shapes[ATTENTION_V]).text);
    }
    shapes[ATTENTION_MASK] = shapes[ATTENTION_OUT] = shapes[ATTENTION_Q];
    shapes[ATTENTION_MASK].dims[COLUMN_AXIS] = k[ROW_AXIS];
    shapes[ATTENTION_OUT].dims[COLUMN_AXIS] = shapes[ATTENTION_V].dims[COLUMN_AXIS];
    return CONVOY_OK;
}

static convoy_status check_mask(const struct value *mask, const struct shape *scores) {
    struct shape widened;
    if (mask->type != CONVOY_FLOAT32 && mask->type != CONVOY_BOOL) {
        return FAIL(CONVOY_UNSUPPORTED, "a mask of integers is not supported");
    }
    if (dim_from_end(&mask->shape, 0) < scores->dims[COLUMN_AXIS]) {
        return FAIL(CONVOY_UNSUPPORTED, "a mask that is shorter than the keys is not supported");
    }
    if (convoy_broadcast(scores, &mask->shape, &widened) != CONVOY_OK ||
        !same_shape(scores, &widened)) {
        return FAIL(CONVOY_INVALID, "a mask of %s does not fit scores of %s",
                    convoy_shape_text(&mask->shape).text, convoy_shape_text(scores).text);
    }
    return CONVOY_OK;
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct shape shapes[ATTENTION_OPERANDS];
    TRY(describe(node, shapes));
    if (operand(node, ATTENTION_MASK)) {
        TRY(check_mask(node->inputs[ATTENTION_MASK], &shapes[ATTENTION_MASK]));
    }
    const size_t *out = shapes[ATTENTION_OUT].dims;
    node->outputs[0]->shape =
        node->inputs[0]->shape.rank == AXES
            ? shapes[ATTENTION_OUT]
            : (struct shape){
                  3, {out[IMAGE_AXIS], out[ROW_AXIS], size_mul(out[HEAD_AXIS], out[COLUMN_AXIS])}};
    return CONVOY_OK;
}

/* The kernel adds its mask to the scores, so a bool one becomes 0 or -Inf. */
static convoy_status expand(struct graph *graph, struct node *node) {
    struct value *const *in = node->inputs, *mask = operand(node, ATTENTION_MASK), *kept, *hidden;
    if (!mask || mask->type != CONVOY_BOOL) {
        return CONVOY_OK;
    }
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 0, &kept));
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, -INFINITY, &hidden));
    TRY(convoy_add_node(graph, node, NODE("Where", {mask, kept, hidden}), &mask));
    return convoy_replace_node(
        graph, node, NODE_LIKE(node, {in[ATTENTION_Q], in[ATTENTION_K], in[ATTENTION_V], mask}));
}

static struct head_strides strides_of(const struct view *view) {
    const ptrdiff_t *strides = view->strides;
    return (struct head_strides){
        (size_t)strides[IMAGE_AXIS], (size_t)strides[HEAD_AXIS], (size_t)strides[ROW_AXIS],
        view->shape.dims[COLUMN_AXIS] > 1 ? (size_t)strides[COLUMN_AXIS] : 1};
}

/* The kernel needs the rows or the columns to be dense, and no reversed axis. */
static bool is_readable(const struct view *view) {
    const size_t rank = view->shape.rank;
    bool forwards = true;
    for (size_t axis = 0; axis < rank; axis++) {
        forwards &= view->strides[axis] >= 0;
    }
    return forwards && (dim_from_end(&view->shape, 0) == 1 || view->strides[rank - 1] == 1);
}

static convoy_status head_view(struct planner *planner, const struct node *node, size_t index,
                               const struct shape *shape, struct view *view) {
    struct value *value = node->inputs[index];
    TRY(convoy_strided_view(planner, value, view));
    const struct view turned = value->shape.rank == AXES ? convoy_view_swap_last_axes(view) : *view;
    if (!is_readable(view) && !(is_readable(&turned) && dim_from_end(&value->shape, 1) > 1)) {
        TRY(convoy_ordered_view(planner, value, convoy_row_major(), view));
    }
    if (index == ATTENTION_MASK) {
        *view = convoy_view_broadcast(view, shape);
    } else if (value->shape.rank < AXES) {
        const struct view split =
            convoy_view_transpose(&(struct view){.shape = *shape}, heads_within_rows);
        convoy_view_reshape(view, &split.shape); /* splitting an axis always works */
        *view = convoy_view_transpose(view, heads_within_rows);
    }
    return CONVOY_OK;
}

/* The next layer joins the heads of each token. Tokens are the rows, unless the values came
 * transposed, as in attention across channels. */
static struct order result_order(const struct node *node, const struct view *values) {
    return node->inputs[0]->shape.rank == AXES && strides_of(values).column != 1
               ? (struct order){{IMAGE_AXIS, COLUMN_AXIS, HEAD_AXIS, ROW_AXIS}}
               : heads_within_rows;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct shape shapes[ATTENTION_OPERANDS];
    TRY(describe(node, shapes));
    const size_t *q = shapes[ATTENTION_Q].dims, *v = shapes[ATTENTION_V].dims;
    struct attention_params params = {
        .batch = q[IMAGE_AXIS],
        .heads = q[HEAD_AXIS],
        .heads_per_key = q[HEAD_AXIS] / v[HEAD_AXIS],
        .queries = q[ROW_AXIS],
        .keys = v[ROW_AXIS],
        .depth = q[COLUMN_AXIS],
        .value_depth = v[COLUMN_AXIS],
        .scale = convoy_float_attribute(node, "scale", 1 / sqrtf((float)q[COLUMN_AXIS])),
        .masked = operand(node, ATTENTION_MASK) != NULL,
    };
    struct view views[ATTENTION_OPERANDS], *out = &views[ATTENTION_OUT];
    for (size_t i = 0; i < ATTENTION_MASK + (size_t)params.masked; i++) {
        TRY(head_view(planner, node, i, &shapes[i], &views[i]));
        params.strides[i] = strides_of(&views[i]);
    }
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &shapes[ATTENTION_OUT],
                        result_order(node, &views[ATTENTION_V]), out));
    params.strides[ATTENTION_OUT] = strides_of(out);
    struct value *result = node->outputs[0];
    result->view =
        result->shape.rank == AXES ? *out : convoy_view_transpose(out, heads_within_rows);
    result->exclusive = true;
    const uint64_t flops =
        (uint64_t)2 * shape_count(&shapes[ATTENTION_MASK]) * (params.depth + params.value_depth);
    return convoy_emit(planner, (struct call){.kernel = KERNEL(attention),
                                              PARAMS(params),
                                              .a = &views[ATTENTION_Q],
                                              .b = &views[ATTENTION_K],
                                              .c = &views[ATTENTION_V],
                                              .d = params.masked ? &views[ATTENTION_MASK] : NULL,
                                              .out = out,
                                              .operations = flops,
                                              .flops = flops});
}

const struct op convoy_attention_ops[] = {
    OP("Attention", infer, lower, 3, 7,
       "scale:f q_num_heads:i kv_num_heads:i is_causal:i softcap:f qk_matmul_output_mode:i "
       "softmax_precision:i",
       .floats = ~OPERAND(ATTENTION_MASK), .traits = TAKES_BYTES, .refuses = refuses,
       .expand = expand),
    {0},
};
