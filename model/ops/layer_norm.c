/* Normalisations over a tensor's last axes, and those that become one when it is transposed. */
#include "model/ops/norm.h"
#include "model/passes/rewrite.h"

enum {
    MEAN_OUTPUT = 1,
    FACTOR_OUTPUT
};

static convoy_status first_axis(const struct node *node, size_t *axis) {
    return convoy_resolve_axis(convoy_int_attribute(node, "axis", -1), node->inputs[0]->shape.rank,
                               axis);
}

static size_t row_size(const struct node *node) {
    size_t axis = 0;
    first_axis(node, &axis);
    return dims_product(&node->inputs[0]->shape, axis, node->inputs[0]->shape.rank);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    const struct shape *input = &node->inputs[0]->shape;
    size_t axis;
    TRY(first_axis(node, &axis));
    for (size_t i = 1; i < node->input_count; i++) {
        const struct value *given = node->inputs[i];
        struct shape widened;
        if (given && (convoy_broadcast(input, &given->shape, &widened) != CONVOY_OK ||
                      !same_shape(input, &widened))) {
            return FAIL(CONVOY_INVALID, "\"%s\" of %s does not fit its input of %s", given->name,
                        convoy_shape_text(&given->shape).text, convoy_shape_text(input).text);
        }
    }
    const size_t outputs = node->op->traits & MANY_OUTPUTS ? node->output_count : 1;
    if (outputs > FACTOR_OUTPUT + 1) {
        return FAIL(CONVOY_INVALID, "it has %zu outputs, but can have at most 3", outputs);
    }
    if (outputs > 1 && row_size(node) == 0) {
        return FAIL(CONVOY_UNSUPPORTED, "the mean of no values is not supported");
    }
    for (size_t i = 1; i < outputs; i++) {
        struct shape *shape = &node->outputs[i]->shape;
        *shape = *input;
        for (size_t reduced = axis; reduced < shape->rank; reduced++) {
            shape->dims[reduced] = 1;
        }
    }
    return convoy_infer_same(graph, node);
}

/* Whether the scale and the bias are constants, with one element or one for each value of a row.
 * Otherwise they take steps of their own. */
static bool has_table(const struct node *node) {
    size_t axis = 0;
    first_axis(node, &axis);
    for (size_t i = 1; i < node->input_count; i++) {
        const struct value *given = node->inputs[i];
        if (!given) {
            continue;
        }
        const size_t count = shape_count(&given->shape), rank = given->shape.rank;
        const size_t row_rank = size_min(rank, node->inputs[0]->shape.rank - axis);
        const bool is_row =
            count == row_size(node) && count == dims_product(&given->shape, rank - row_rank, rank);
        if (!given->data || (count > 1 && !is_row)) {
            return false;
        }
    }
    return true;
}

convoy_status convoy_norm_table(struct planner *planner, const struct node *node, size_t count,
                                size_t channels, struct view *table) {
    const struct fusion fusion = fusion_of(node);
    float *numbers = convoy_new_constant(planner, 2 * count, table);
    if (!numbers) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        float own[2] = {1, 0};
        for (size_t which = 0; which < 2; which++) {
            const struct value *given = operand(node, 1 + which);
            if (given) {
                own[which] = ((const float *)given->data)[i / (count / shape_count(&given->shape))];
            }
        }
        numbers[i] = own[0] * (fusion.scale ? fusion.scale[i % channels] : 1);
        numbers[count + i] = fused_bias(&fusion, i % channels, own[1]);
    }
    return CONVOY_OK;
}

convoy_status convoy_emit_row_norm(struct planner *planner, const struct row_norm_params *params,
                                   const struct view *input, const struct view *table,
                                   const struct view *out) {
    enum {
        OPERATIONS_PER_VALUE = 8
    };
    return convoy_emit(
        planner, (struct call){.kernel = KERNEL(row_norm),
                               PARAMS(*params),
                               .a = input,
                               .b = table,
                               .out = out,
                               .operations = OPERATIONS_PER_VALUE * params->rows * params->size});
}

/* The rows may lie apart, as some channels of an image do. */
static convoy_status rows_view(struct planner *planner, struct value *value,
                               struct row_norm_params *params, struct view *view) {
    TRY(convoy_stored_view(planner, value, view));
    struct view rows = *view;
    if (convoy_view_reshape(&rows, &(struct shape){2, {params->rows, params->size}}) &&
        rows.strides[1] == 1 && rows.strides[0] > 0) {
        params->input_stride = (size_t)rows.strides[0];
        return CONVOY_OK;
    }
    params->input_stride = params->size;
    return convoy_ordered_view(planner, value, convoy_row_major(), view);
}

static convoy_status emit_statistics(struct planner *planner, const struct node *node,
                                     struct row_norm_params params, const struct view *input) {
    for (size_t i = 1; node->op->traits & MANY_OUTPUTS && i < node->output_count; i++) {
        struct value *output = node->outputs[i];
        if (output->readers || planner->folding) {
            params.result = i == MEAN_OUTPUT ? GIVES_MEANS : GIVES_FACTORS;
            TRY(convoy_new_view(planner, CONVOY_FLOAT32, &output->shape, convoy_row_major(),
                                &output->view));
            TRY(convoy_emit_row_norm(planner, &params, input, NULL, &output->view));
        }
    }
    return CONVOY_OK;
}

static convoy_status scale_separately(struct planner *planner, const struct node *node) {
    struct view *out = &node->outputs[0]->view;
    for (size_t i = 1; i < node->input_count; i++) {
        struct value partial = temporary(out);
        partial.exclusive = true;
        if (node->inputs[i]) {
            TRY(convoy_plan_binary(planner, i == 1 ? BINARY_MUL : BINARY_ADD, &partial,
                                   node->inputs[i], NO_CLAMP, out));
        }
    }
    return CONVOY_OK;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    struct value *x = node->inputs[0];
    const size_t size = row_size(node);
    struct row_norm_params params = {
        .rows = shape_count(&x->shape) / size,
        .size = size,
        .scales = size,
        .run = 1,
        .measure =
            convoy_int_attribute(node, "p", 2) == 1 ? ROW_L1 : (enum row_measure)node->op->variant,
        .epsilon = norm_epsilon(node),
        .clamp = fusion.clamp,
        .activation = fusion.activation,
    };
    struct node unscaled = *node;
    unscaled.input_count = 1;
    struct view input, table, out;
    TRY(convoy_norm_table(planner, has_table(node) ? node : &unscaled, size,
                          dim_from_end(&x->shape, 0), &table));
    TRY(rows_view(planner, x, &params, &input));
    TRY(emit_statistics(planner, node, params, &input));
    TRY(convoy_elementwise_view(planner, x, &x->shape, convoy_row_major(), &out));
    TRY(convoy_emit_row_norm(planner, &params, &input, &table, &out));
    convoy_set_fused_view(&fusion, &out);
    return has_table(node) ? CONVOY_OK : scale_separately(planner, node);
}

/* A fused node runs later, which is too late for the readers of its statistics. */
static unsigned absorbs(const struct node *node) {
    for (size_t i = 1; i < node->output_count; i++) {
        if (node->outputs[i]->readers) {
            return 0;
        }
    }
    return has_table(node) ? FUSE_COLUMNS | FUSE_CLAMP | FUSE_ACTIVATION : 0;
}

convoy_status convoy_replace_with_norm(struct graph *graph, struct node *node, const char *norm,
                                       ConvoyOnnx__Attribute attribute, struct value *x,
                                       const bool *chosen) {
    const size_t rank = x->shape.rank;
    int64_t there[MAX_RANK], back[MAX_RANK], axis = 0;
    for (size_t i = 0; i < rank; i++) {
        axis += !chosen[i];
    }
    bool moves = false;
    for (int64_t i = 0, kept = 0, last = axis; i < (int64_t)rank; i++) {
        back[i] = chosen[i] ? last++ : kept++;
        there[back[i]] = i;
        moves |= back[i] != i;
    }
    struct new_node normal = {norm, {x}, .attributes = {INT_ATTRIBUTE("axis", axis), attribute}};
    if (!moves) {
        return convoy_replace_node(graph, node, &normal);
    }
    TRY(convoy_add_node(graph, node,
                        NODE("Transpose", {x}, .attributes = {INTS_ATTRIBUTE("perm", there, rank)}),
                        &normal.inputs[0]));
    TRY(convoy_add_node(graph, node, &normal, &x));
    return convoy_replace_node(
        graph, node, NODE("Transpose", {x}, .attributes = {INTS_ATTRIBUTE("perm", back, rank)}));
}

static const char *refuses_lp(const struct node *node) {
    const int64_t p = convoy_int_attribute(node, "p", 2);
    return p == 1 || p == 2 ? NULL : "p must be 1 or 2";
}

static convoy_status expand_lp(struct graph *graph, struct node *node) {
    size_t axis;
    TRY(first_axis(node, &axis));
    if (axis + 1 == node->inputs[0]->shape.rank) {
        return CONVOY_OK;
    }
    bool chosen[MAX_RANK] = {0};
    chosen[axis] = true;
    const ConvoyOnnx__Attribute p = INT_ATTRIBUTE("p", convoy_int_attribute(node, "p", 2));
    return convoy_replace_with_norm(graph, node, "LpNormalization", p, node->inputs[0], chosen);
}

/* Its epsilon is added after the root, unlike the kernel's. */
static convoy_status expand_mean_variance(struct graph *graph, struct node *node) {
    int64_t usual[] = {0, 2, 3};
    const ConvoyOnnx__Attribute *given = convoy_attribute(node, "axes");
    struct new_node mean = {"ReduceMean",
                            {node->inputs[0]},
                            .attributes = {INTS_ATTRIBUTE("axes", given ? given->ints : usual,
                                                          given ? given->n_ints : 3)}};
    struct value *centred, *divisor, *epsilon;
    TRY(convoy_add_node(graph, node, &mean, &centred));
    TRY(convoy_add_node(graph, node, NODE("Sub", {node->inputs[0], centred}), &centred));
    TRY(convoy_add_node(graph, node, NODE("Mul", {centred, centred}), &mean.inputs[0]));
    TRY(convoy_add_node(graph, node, &mean, &divisor));
    TRY(convoy_add_node(graph, node, NODE("Sqrt", {divisor}), &divisor));
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, convoy_float_attribute(node, "epsilon", 1e-9F),
                          &epsilon));
    TRY(convoy_add_node(graph, node, NODE("Add", {divisor, epsilon}), &divisor));
    return convoy_replace_node(graph, node, NODE("Div", {centred, divisor}));
}

#define ROW_NORM(name, min_inputs, max_inputs, attributes, ...)                                    \
    OP(name, infer, lower, min_inputs, max_inputs, attributes, .floats = ALL_OPERANDS,             \
       .absorbs = absorbs, .variant = __VA_ARGS__)

const struct op convoy_layer_norm_ops[] = {
    ROW_NORM("LayerNormalization", 2, 3, "axis:i epsilon:f stash_type:i", ROW_DEVIATION,
             .traits = MANY_OUTPUTS),
    ROW_NORM("RMSNormalization", 2, 2, "axis:i epsilon:f stash_type:i", ROW_RMS),
    ROW_NORM("LpNormalization", 1, 1, "axis:i p:i", ROW_L2, .refuses = refuses_lp,
             .expand = expand_lp),
    OP("MeanVarianceNormalization", convoy_infer_same, NULL, 1, 1, "axes:I epsilon:f",
       .floats = ALL_OPERANDS, .expand = expand_mean_variance),
    {0},
};
