/* Gemm and MatMul. Constant weights are packed: for the dense kernel when there are few rows, and
 * as a 1x1 convolution when there are many. */
#include "core/memory.h"
#include "model/ops/conv.h"
#include "model/ops/matmul.h"

enum {
    MANY_ROWS = 4
};

/* scale * A B + bias_scale * C, where A is [batch][rows][depth] and B is [batch][depth][columns].
 */
struct product {
    struct shape batch;
    size_t rows, depth, columns;
    bool turn_a, turn_b;
    float scale, bias_scale;
};

static struct shape leading_axes(const struct shape *shape) {
    struct shape leading = *shape;
    leading.rank = size_max(shape->rank, 2) - 2;
    return leading;
}

/* A vector is one row on the left, and one column on the right. */
static convoy_status describe(const struct node *node, struct product *p) {
    const struct shape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape;
    *p = (struct product){
        .turn_a = convoy_int_attribute(node, "transA", 0) != 0 && a->rank > 1,
        .turn_b = convoy_int_attribute(node, "transB", 0) != 0 || b->rank == 1,
        .scale = convoy_float_attribute(node, "alpha", 1),
        .bias_scale = convoy_float_attribute(node, "beta", 1),
    };
    p->rows = dim_from_end(a, !p->turn_a);
    p->depth = dim_from_end(a, p->turn_a);
    p->columns = dim_from_end(b, p->turn_b);
    const bool gemm = is_op(node, "Gemm"), a_is_matrix = gemm && node->opset < 29;
    const bool ranks_fit =
        (a_is_matrix ? a->rank == 2 : a->rank > 0) && (gemm ? b->rank == 2 : b->rank > 0);
    if (!ranks_fit || dim_from_end(b, !p->turn_b) != p->depth) {
        return FAIL(CONVOY_INVALID, "matrices of %s and %s cannot be multiplied",
                    convoy_shape_text(a).text, convoy_shape_text(b).text);
    }
    const struct shape a_batch = leading_axes(a), b_batch = leading_axes(b);
    return convoy_broadcast(&a_batch, &b_batch, &p->batch);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct product p;
    TRY(describe(node, &p));
    TRY(convoy_check_same_types(node));
    struct shape *shape = &node->outputs[0]->shape, widened;
    *shape = p.batch;
    if (node->inputs[0]->shape.rank > 1) {
        shape->dims[shape->rank++] = p.rows;
    }
    if (node->inputs[1]->shape.rank > 1) {
        shape->dims[shape->rank++] = p.columns;
    }
    const struct value *c = operand(node, 2);
    if (c && (convoy_broadcast(shape, &c->shape, &widened) != CONVOY_OK ||
              !same_shape(shape, &widened))) {
        return FAIL(CONVOY_INVALID, "a bias of %s does not fit a result of %s",
                    convoy_shape_text(&c->shape).text, convoy_shape_text(shape).text);
    }
    return CONVOY_OK;
}

static bool has_constant_weights(const struct node *node) {
    const struct value *b = node->inputs[1];
    return b->data && b->shape.rank == 2 && shape_count(&b->shape) > 0;
}

/* Whether C is the same for every row, so that it can be packed with the weights. */
static bool packs_whole(const struct node *node) {
    const struct value *c = operand(node, 2);
    return has_constant_weights(node) &&
           (!c || (c->data && !c->varies && shape_count(&c->shape) == dim_from_end(&c->shape, 0)));
}

static convoy_status left_matrix(struct planner *planner, const struct node *node,
                                 const struct product *p, struct value *a) {
    struct view view;
    TRY(p->turn_a ? convoy_strided_view(planner, node->inputs[0], &view)
                  : convoy_stored_view(planner, node->inputs[0], &view));
    *a = *node->inputs[0];
    if (p->turn_a) {
        view = convoy_view_swap_last_axes(&view);
        *a = temporary(&view);
    }
    return CONVOY_OK;
}

/* Whether the rows follow one another, each some permutation of `depth` adjacent elements, as a
 * flattened NHWC image is. If so `row` describes one, and the weights can be permuted to match. */
static bool has_permuted_rows(const struct view *view, size_t depth, struct view *row) {
    size_t split = view->shape.rank;
    while (split > 0 && dims_product(&view->shape, split, view->shape.rank) < depth) {
        split--;
    }
    *row = (struct view){.shape.rank = view->shape.rank - split};
    memcpy(row->shape.dims, view->shape.dims + split, row->shape.rank * sizeof(size_t));
    memcpy(row->strides, view->strides + split, row->shape.rank * sizeof(ptrdiff_t));
    const struct order within = convoy_memory_order(row);
    struct order order = convoy_row_major();
    for (size_t i = 0; i < row->shape.rank; i++) {
        order.axes[split + i] = split + within.axes[i];
    }
    return shape_count(&row->shape) == depth && convoy_view_is_dense(view, order);
}

/* Where each depth lies within a row. Null if memory runs out. */
static size_t *row_positions(struct planner *planner, const struct view *row) {
    const size_t depth = shape_count(&row->shape);
    size_t *positions = convoy_heap_allocate(&planner->heap, depth, sizeof *positions);
    for (size_t k = 0; positions && k < depth; k++) {
        for (size_t axis = row->shape.rank, rest = k; axis-- > 0; rest /= row->shape.dims[axis]) {
            positions[k] += rest % row->shape.dims[axis] * (size_t)row->strides[axis];
        }
    }
    return positions;
}

convoy_status convoy_rows_view(struct planner *planner, struct value *matrix, size_t depth,
                               struct view *view, const size_t **positions) {
    struct view row;
    TRY(convoy_stored_view(planner, matrix, view));
    if (shares_weights(planner->node) || !has_permuted_rows(view, depth, &row)) {
        TRY(convoy_ordered_view(planner, matrix, convoy_row_major(), view));
        row = convoy_dense_view(NULL, &(struct shape){1, {depth}}, convoy_row_major());
    }
    *positions = row_positions(planner, &row);
    return *positions ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

struct weights {
    const struct node *node;
    const struct product *product;
    struct fusion fusion;
    const size_t *positions;
};

static float bias_at(const struct weights *weights, size_t column) {
    const struct value *c = packs_whole(weights->node) ? operand(weights->node, 2) : NULL;
    const float bias = c ? ((const float *)c->data)[shape_count(&c->shape) > 1 ? column : 0] : 0;
    return fused_bias(&weights->fusion, column, c ? bias * weights->product->bias_scale : 0);
}

/* Writes one column's weights in chunks that start `chunk_stride` floats apart. */
static void write_column(const struct weights *weights, size_t column, float *to,
                         size_t chunk_stride) {
    const struct product *p = weights->product;
    const float *from = weights->node->inputs[1]->data;
    const float scale = p->scale * (weights->fusion.scale ? weights->fusion.scale[column] : 1);
    for (size_t k = 0; k < p->depth; k++) {
        const size_t at = weights->positions[k];
        to[at / DENSE_CHUNK * chunk_stride + at % DENSE_CHUNK] =
            scale * from[p->turn_b ? column * p->depth + k : k * p->columns + column];
    }
}

static convoy_status emit_dense(struct planner *planner, const struct weights *weights, size_t rows,
                                const struct view *input, const struct view *out) {
    const size_t depth = weights->product->depth, columns = weights->product->columns;
    const size_t blocks = divide_up(columns, DENSE_MAX_WIDTH), width = divide_up(columns, blocks);
    struct view packed;
    float *block = convoy_new_constant(planner, blocks * dense_block_floats(depth, width), &packed);
    if (!block) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t first = 0; first < columns; first += width) {
        const size_t count = size_min(width, columns - first);
        for (size_t i = 0; i < count; i++) {
            block[i] = bias_at(weights, first + i);
            write_column(weights, first + i, block + (1 + i) * DENSE_CHUNK, count * DENSE_CHUNK);
        }
        block += dense_block_floats(depth, count);
    }
    const struct dense_params params = {rows, depth, columns, width, weights->fusion.clamp};
    const uint64_t flops = (uint64_t)2 * rows * depth * columns;
    return convoy_emit(planner, (struct call){.kernel = KERNEL(dense),
                                              PARAMS(params),
                                              .a = input,
                                              .b = &packed,
                                              .out = out,
                                              .operations = flops,
                                              .flops = flops});
}

/* Whether B already is a 1x1 convolution's weights, as a fully connected layer's usually is. */
static bool is_in_filter_order(const struct weights *weights) {
    const struct product *p = weights->product;
    bool same = p->turn_b && p->scale == 1 && !weights->fusion.scale;
    for (size_t k = 0; same && k < p->depth; k++) {
        same = weights->positions[k] == k;
    }
    return same;
}

static convoy_status emit_pointwise(struct planner *planner, const struct weights *weights,
                                    size_t rows, struct conv_views views) {
    const size_t depth = weights->product->depth, columns = weights->product->columns;
    const convoy_conv_shape shape = pointwise_rows(rows, depth, columns);
    const convoy_conv_options options = fused_options(&weights->fusion);
    if (is_already_packed(weights->node)) {
        return convoy_emit_conv(planner, &shape, NULL, NULL, options, views);
    }
    const bool copies = !is_in_filter_order(weights);
    float *bias = convoy_allocate(columns * (1 + (copies ? depth : 0)), sizeof *bias);
    if (!bias) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t column = 0; column < columns; column++) {
        bias[column] = bias_at(weights, column);
        if (copies) {
            write_column(weights, column, bias + columns + column * depth, DENSE_CHUNK);
        }
    }
    const float *filters = copies ? bias + columns : weights->node->inputs[1]->data;
    const convoy_status status = convoy_emit_conv(planner, &shape, filters, bias, options, views);
    convoy_release(bias);
    return status;
}

static bool is_convolution(const struct node *node) {
    const size_t rows =
        shape_count(&node->outputs[0]->shape) / dim_from_end(&node->outputs[0]->shape, 0);
    return rows >= MANY_ROWS || shares_weights(node);
}

static convoy_status convolve(struct planner *planner, const struct weights *weights, size_t rows,
                              const struct view *input, struct view *out) {
    const struct fusion *fusion = &weights->fusion;
    struct view residual;
    if (fusion->residual) {
        TRY(convoy_ordered_view(planner, fusion->residual, fusion->residual_order, &residual));
    }
    TRY(emit_pointwise(planner, weights, rows,
                       (struct conv_views){.input = input,
                                           .out = out,
                                           .residual = fusion->residual ? &residual : NULL,
                                           .unrelated_pixels = true}));
    if (fusion->residual && convoy_may_overwrite(planner, fusion->residual) &&
        convoy_write_over_residual(planner)) {
        *out = residual;
    }
    return CONVOY_OK;
}

static convoy_status multiply_by_weights(struct planner *planner, const struct node *node,
                                         const struct product *p) {
    struct value a;
    TRY(left_matrix(planner, node, p, &a));
    struct weights weights = {node, p, fusion_of(node), NULL};
    struct view input;
    TRY(convoy_rows_view(planner, &a, p->depth, &input, &weights.positions));
    struct view out;
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &node->outputs[0]->shape, convoy_row_major(),
                        &out));
    const size_t rows = shape_count(&a.shape) / p->depth;
    TRY(is_convolution(node) ? convolve(planner, &weights, rows, &input, &out)
                             : emit_dense(planner, &weights, rows, &input, &out));
    convoy_set_fused_view(&weights.fusion, &out);
    return CONVOY_OK;
}

/* A vector becomes one row. */
static convoy_status matrices(struct planner *planner, struct value *value, bool turn,
                              struct view *view) {
    TRY(shape_count(&value->shape) ? convoy_strided_view(planner, value, view)
                                   : convoy_stored_view(planner, value, view));
    view->shape = value->shape; /* an empty value's view may have any */
    if (view->shape.rank == 1) {
        convoy_view_reshape(view, &(struct shape){2, {1, view->shape.dims[0]}});
    }
    *view = turn ? convoy_view_swap_last_axes(view) : *view;
    return CONVOY_OK;
}

static convoy_status multiply_values(struct planner *planner, const struct node *node,
                                     const struct product *p, struct view *out) {
    struct view left, right;
    TRY(matrices(planner, node->inputs[0], p->turn_a, &left));
    TRY(matrices(planner, node->inputs[1], p->turn_b, &right));
    TRY(convoy_plan_matmul(planner, &left, &right, p->scale, out));
    convoy_view_reshape(out, &node->outputs[0]->shape);
    return CONVOY_OK;
}

static convoy_status add_bias(struct planner *planner, struct value *c, float scale,
                              struct view *result) {
    struct value product = temporary(result), scaled;
    if (scale != 1) {
        struct value factor = {.type = CONVOY_FLOAT32};
        float *data = convoy_new_constant(planner, 1, &factor.view);
        if (!data) {
            return CONVOY_OUT_OF_MEMORY;
        }
        *data = scale;
        TRY(convoy_plan_binary(planner, BINARY_MUL, c, &factor, NO_CLAMP, result));
        scaled = temporary(result);
        c = &scaled;
    }
    return convoy_plan_binary(planner, BINARY_ADD, &product, c, NO_CLAMP, result);
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct product p;
    struct value *result = fusion_of(node).result;
    struct view *out = &result->view;
    result->exclusive = true;
    TRY(describe(node, &p));
    TRY(has_constant_weights(node) ? multiply_by_weights(planner, node, &p)
                                   : multiply_values(planner, node, &p, out));
    return operand(node, 2) && !packs_whole(node)
               ? add_bias(planner, node->inputs[2], p.bias_scale, out)
               : CONVOY_OK;
}

static unsigned absorbs(const struct node *node) {
    if (!packs_whole(node)) {
        return 0;
    }
    return FUSE_COLUMNS | FUSE_CLAMP | (is_convolution(node) ? FUSE_RESIDUAL | FUSE_ACTIVATION : 0);
}

/* Shared weights are always packed as a convolution, and never permuted. On one row that is slower
 * than the dense kernel when the layer is small or narrow, so such a layer is packed again. */
static bool can_share(const struct node *node) {
    enum {
        SMALL = 1 << 14,
        LARGE = 1 << 18,
        NARROW = 64
    };
    const struct value *b = node->inputs[1];
    const size_t count = shape_count(&b->shape),
                 columns = dim_from_end(&node->outputs[0]->shape, 0);
    return has_constant_weights(node) && !b->varies && count >= (columns < NARROW ? LARGE : SMALL);
}

static unsigned ignores(const struct node *node) {
    return convoy_float_attribute(node, "beta", 1) == 0 ? OPERAND(2) : 0;
}

const struct op convoy_dense_ops[] = {
    OP("Gemm", infer, lower, 2, 3, "alpha:f beta:f transA:i transB:i broadcast:i",
       .traits = PACKS_WEIGHTS, .ignores = ignores, .can_share = can_share,
       .expand = convoy_expand_integers, .absorbs = absorbs),
    OP("MatMul", infer, lower, 2, 2, "", .can_share = can_share, .traits = PACKS_WEIGHTS,
       .expand = convoy_expand_integers, .absorbs = absorbs),
    {0},
};
