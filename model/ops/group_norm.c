/* Normalisations of images: over groups of channels, single channels, or neighbouring ones. */
#include "model/ops/norm.h"

static convoy_status infer_image(struct graph *graph, struct node *node) {
    const struct shape *input = &node->inputs[0]->shape;
    if (input->rank < 2) {
        return FAIL(CONVOY_INVALID, "its input of %s has no channels",
                    convoy_shape_text(input).text);
    }
    return convoy_infer_same(graph, node);
}

static bool has_groups(const struct node *node) {
    return is_op(node, "GroupNormalization");
}

static int64_t groups_of(const struct node *node) {
    return has_groups(node) ? convoy_int_attribute(node, "num_groups", 0)
                            : (int64_t)node->inputs[0]->shape.dims[1];
}

/* Before opset 21, a group's channels share their scale and bias. */
static convoy_status infer_groups(struct graph *graph, struct node *node) {
    TRY(infer_image(graph, node));
    const size_t channels = node->inputs[0]->shape.dims[1];
    const int64_t groups = groups_of(node);
    if (has_groups(node) && (groups < 1 || channels % (size_t)groups != 0)) {
        return FAIL(CONVOY_INVALID, "%zu channels do not make %" PRId64 " groups", channels,
                    groups);
    }
    const bool per_group = has_groups(node) && node->opset < 21;
    const size_t count = per_group ? (size_t)groups : channels;
    for (size_t i = 1; i < node->input_count; i++) {
        const struct value *given = node->inputs[i];
        if (shape_count(&given->shape) != count) {
            return FAIL(CONVOY_INVALID, "\"%s\" of %s does not fit %zu %s", given->name,
                        convoy_shape_text(&given->shape).text, count,
                        per_group ? "groups" : "channels");
        }
    }
    return CONVOY_OK;
}

/* In NCHW, each group is one row. */
static convoy_status normalize_planes(struct planner *planner, const struct fusion *fusion,
                                      const struct group_norm_params *p, const struct view *table) {
    const size_t size = p->channels / p->groups * p->pixels;
    const struct row_norm_params params = {.rows = p->batch * p->groups,
                                           .size = size,
                                           .input_stride = size,
                                           .scales = p->channels,
                                           .run = p->pixels,
                                           .measure = ROW_DEVIATION,
                                           .epsilon = p->epsilon,
                                           .clamp = p->clamp,
                                           .activation = p->activation};
    struct view input, *out = &fusion->result->view;
    TRY(convoy_ordered_view(planner, fusion->input, convoy_row_major(), &input));
    TRY(convoy_elementwise_view(planner, fusion->input, &input.shape, convoy_row_major(), out));
    return convoy_emit_row_norm(planner, &params, &input, table, out);
}

static convoy_status normalize_pixels(struct planner *planner, const struct fusion *fusion,
                                      struct group_norm_params *p, const struct view *table) {
    struct view input, moments, *out = &fusion->result->view;
    TRY(convoy_image_view(planner, fusion->input, &input));
    p->input_stride = convoy_pixel_stride(&input);
    const struct shape sums = {
        4, {p->batch, divide_up(p->pixels, CHUNK_PIXELS), MOMENTS, p->channels}};
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &sums, convoy_row_major(), &moments));
    TRY(convoy_elementwise_view(planner, fusion->input, &input.shape,
                                convoy_channels_last(input.shape.rank), out));
    struct call call = {.kernel = KERNEL(moments),
                        PARAMS(*p),
                        .a = &input,
                        .out = &moments,
                        .operations = 4 * shape_count(&input.shape)};
    TRY(convoy_emit(planner, call));
    const struct call scaling = {.kernel = KERNEL(group_norm),
                                 PARAMS(*p),
                                 .a = &input,
                                 .b = table,
                                 .c = &moments,
                                 .out = out,
                                 .operations = call.operations};
    return convoy_emit(planner, scaling);
}

/* Whether NCHW is the cheaper layout to bring the image into. */
static bool is_planar(const struct value *image) {
    const size_t rank = image->shape.rank;
    return rank == 2 || convoy_is_in_order(image, convoy_row_major()) ||
           (convoy_natural_order(image).axes[rank - 1] != 1 && !convoy_is_image(image));
}

static convoy_status lower_groups(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    const struct shape *shape = &fusion.input->shape;
    struct group_norm_params params = {.batch = shape->dims[0],
                                       .pixels = dims_product(shape, 2, shape->rank),
                                       .channels = shape->dims[1],
                                       .groups = (size_t)groups_of(node),
                                       .epsilon = norm_epsilon(node),
                                       .clamp = fusion.clamp,
                                       .activation = fusion.activation};
    struct view table;
    TRY(convoy_norm_table(planner, node, params.channels, params.channels, &table));
    fusion.result->exclusive = true;
    return is_planar(fusion.input) ? normalize_planes(planner, &fusion, &params, &table)
                                   : normalize_pixels(planner, &fusion, &params, &table);
}

static unsigned absorbs(const struct node *node) {
    (void)node;
    return FUSE_CHANNELS | FUSE_CLAMP | FUSE_ACTIVATION;
}

static convoy_status infer_response(struct graph *graph, struct node *node) {
    if (convoy_int_attribute(node, "size", 0) < 1) {
        return FAIL(CONVOY_INVALID, "its size must be at least 1");
    }
    return infer_image(graph, node);
}

static convoy_status lower_response(struct planner *planner, struct node *node) {
    struct value *x = node->inputs[0], *y = node->outputs[0];
    const size_t size = (size_t)convoy_int_attribute(node, "size", 0), channels = x->shape.dims[1];
    const struct response_norm_params params = {
        .pixels = shape_count(&x->shape) / channels,
        .channels = channels,
        .before = size_min((size - 1) / 2, channels),
        .after = size_min(size / 2, channels),
        .bias = convoy_float_attribute(node, "bias", 1),
        .scale = convoy_float_attribute(node, "alpha", 1e-4F) / (float)size,
        .exponent = convoy_float_attribute(node, "beta", 0.75F),
    };
    const struct order nhwc = convoy_channels_last(x->shape.rank);
    struct view input;
    TRY(convoy_ordered_view(planner, x, nhwc, &input));
    TRY(convoy_elementwise_view(planner, x, &x->shape, nhwc, &y->view));
    y->exclusive = true;
    return convoy_emit(planner, (struct call){.kernel = KERNEL(response_norm),
                                              PARAMS(params),
                                              .a = &input,
                                              .out = &y->view,
                                              .operations = (params.before + params.after + 5) *
                                                            shape_count(&x->shape)});
}

#define GROUP_NORM(name, attributes)                                                               \
    OP(name, infer_groups, lower_groups, 3, 3, attributes, .floats = ALL_OPERANDS,                 \
       .fixed = OPERANDS_FROM(1), .absorbs = absorbs)

const struct op convoy_group_norm_ops[] = {
    GROUP_NORM("GroupNormalization", "epsilon:f num_groups:i stash_type:i"),
    GROUP_NORM("InstanceNormalization", "epsilon:f"),
    OP("LRN", infer_response, lower_response, 1, 1, "alpha:f beta:f bias:f size:i",
       .floats = ALL_OPERANDS),
    {0},
};
