/* Broadcast arithmetic, and BatchNormalization, which is a multiplication and an addition. */
#include "model/ops/norm.h"
#include "model/passes/rewrite.h"

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    if (node->inputs[0]->type == CONVOY_BOOL) {
        return FAIL(CONVOY_INVALID, "its input \"%s\" is bool, not a number",
                    node->inputs[0]->name);
    }
    if (node->op->variant != BINARY_POW) {
        TRY(convoy_check_same_types(node));
    }
    return convoy_infer_broadcast(node);
}

/* The result lies in memory like the operand that has the most to lose by being read otherwise. */
static convoy_status result_view(struct planner *planner, const struct value *a,
                                 const struct value *b, convoy_type type, const struct shape *shape,
                                 struct view *out) {
    const bool a_leads = same_shape(&a->shape, shape) && !(a->data && same_shape(&b->shape, shape));
    const struct value *leader = a_leads ? a : b;
    if (!same_shape(&leader->shape, shape)) {
        return convoy_new_view(planner, type, shape, convoy_row_major(), out);
    }
    const struct order order = convoy_natural_order(leader);
    return leader->type == type ? convoy_elementwise_view(planner, leader, shape, order, out)
                                : convoy_new_view(planner, type, shape, order, out);
}

/* The kernel can read a whole tensor against its grain or in short rows, but a copy is faster. */
convoy_status convoy_operand_view(struct planner *planner, struct value *value,
                                  const struct view *out, struct view *view) {
    enum {
        WORTH_A_STEP = 256,
        SHORT_ROW = 4
    };
    TRY(convoy_strided_view(planner, value, view));
    if (same_shape(&value->shape, &out->shape) && shape_count(&out->shape) >= WORTH_A_STEP) {
        const struct walk walk = convoy_walk(out, view, NULL);
        if (walk.strides[1][walk.rank - 1] > 1 || walk.dims[walk.rank - 1] <= SHORT_ROW) {
            TRY(convoy_ordered_view(planner, value, convoy_memory_order(out), view));
        }
    }
    *view = convoy_view_broadcast(view, &out->shape);
    return CONVOY_OK;
}

static convoy_status emit_binary(struct planner *planner, enum binary_op op, struct value *a,
                                 struct value *b, struct clamp clamp, const struct view *out) {
    struct view left, right;
    TRY(convoy_operand_view(planner, a, out, &left));
    TRY(convoy_operand_view(planner, b, out, &right));
    const struct binary_params params = {
        .walk = convoy_walk(out, &left, &right), .op = op, .clamp = clamp, .type = a->type};
    const struct tensor_kernel *for_floats = is_comparison(op) ? KERNEL(compare) : KERNEL(binary);
    return convoy_emit(
        planner, (struct call){
                     .kernel = a->type == CONVOY_FLOAT32 ? for_floats : KERNEL(integer_binary),
                     PARAMS(params),
                     .a = &left,
                     .b = &right,
                     .out = out,
                     .operations = shape_count(&out->shape),
                 });
}

convoy_status convoy_plan_binary(struct planner *planner, enum binary_op op, struct value *a,
                                 struct value *b, struct clamp clamp, struct view *out) {
    struct shape shape;
    TRY(convoy_broadcast(&a->shape, &b->shape, &shape));
    TRY(result_view(planner, a, b, is_comparison(op) ? CONVOY_BOOL : a->type, &shape, out));
    return emit_binary(planner, op, a, b, clamp, out);
}

/* Whether working pixel by pixel fills the vectors. */
static bool is_wide_image(const struct value *value) {
    enum {
        FEW_CHANNELS = 7
    };
    return convoy_is_image(value) && value->shape.dims[1] > FEW_CHANNELS;
}

static bool can_fill_slot(const struct node *node, const struct value *result) {
    for (size_t i = 0; result->slot.joint && node->input_count == 2 && i < 2; i++) {
        if (same_shape(&node->inputs[i]->shape, &result->shape) && is_wide_image(node->inputs[i])) {
            return true;
        }
    }
    return false;
}

/* Sum, Max and Min take any number of inputs. */
static convoy_status lower(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    struct view *out = &fusion.result->view;
    struct value *left = node->inputs[0], partial;
    const enum binary_op op =
        convoy_int_attribute(node, "fmod", 0) ? BINARY_FMOD : (enum binary_op)node->op->variant;
    if (can_fill_slot(node, fusion.result)) {
        TRY(convoy_fill_slot(planner, fusion.result));
        return emit_binary(planner, op, left, node->inputs[1], fusion.clamp, out);
    }
    TRY(convoy_stored_view(planner, left, out));
    for (size_t i = 1; i < node->input_count; i++) {
        TRY(convoy_plan_binary(planner, op, left, node->inputs[i],
                               i + 1 == node->input_count ? fusion.clamp : NO_CLAMP, out));
        partial = temporary(out);
        partial.exclusive = fusion.result->exclusive = true;
        left = &partial;
    }
    return CONVOY_OK;
}

static convoy_status infer_pow(struct graph *graph, struct node *node) {
    const struct value *base = node->inputs[0];
    if (base->foreign_type || is_byte_type(base->type)) {
        return FAIL(CONVOY_UNSUPPORTED, "its input \"%s\" is %s, which is not supported here",
                    base->name, convoy_type_name(onnx_type(base)));
    }
    return infer(graph, node);
}

/* The kernels take an exponent of float32, or of the base's type. */
static convoy_status expand_pow(struct graph *graph, struct node *node) {
    struct value *base = node->inputs[0], *exponent = node->inputs[1];
    const bool real = exponent->type == CONVOY_FLOAT32 || exponent->foreign_type == ONNX_FLOAT64;
    const int type = real ? CONVOY_FLOAT32 : (int)base->type;
    if (onnx_type(exponent) == type) {
        return CONVOY_OK;
    }
    TRY(convoy_add_cast(graph, node, type, &exponent));
    return convoy_replace_node(graph, node, NODE("Pow", {base, exponent}));
}

static convoy_status lower_pow(struct planner *planner, struct node *node) {
    struct value *base = node->inputs[0], *exponent = node->inputs[1];
    struct view *out = &node->outputs[0]->view;
    if (exponent->data && shape_count(&exponent->shape) == 1 &&
        convoy_element((int)exponent->type, exponent->data, 0) == 2) {
        return convoy_plan_binary(planner, BINARY_MUL, base, base, NO_CLAMP, out);
    }
    return convoy_plan_binary(planner, base->type == exponent->type ? BINARY_POW : BINARY_REAL_POW,
                              base, exponent, NO_CLAMP, out);
}

static convoy_status expand_mean(struct graph *graph, struct node *node) {
    struct value *sum = node->inputs[0], *count;
    for (size_t i = 1; i < node->input_count; i++) {
        TRY(convoy_add_node(graph, node, NODE("Add", {sum, node->inputs[i]}), &sum));
    }
    TRY(convoy_add_scalar(graph, sum->type, (double)node->input_count, &count));
    return convoy_replace_node(graph, node, NODE("Div", {sum, count}));
}

static const char *refuses_prelu(const struct node *node) {
    return node->opset < 7 ? "PRelu before opset 7 is not supported" : NULL;
}

static unsigned absorbs(const struct node *node) {
    return node->outputs[0]->type == CONVOY_FLOAT32 && node->input_count > 1 ? FUSE_CLAMP : 0;
}

enum norm_operand {
    NORM_SCALE = 1,
    NORM_BIAS,
    NORM_MEAN,
    NORM_VARIANCE
};

/* In training mode, the mean and the variance are those of the input. */
static bool is_training(const struct node *node) {
    bool gives_statistics = false;
    for (size_t i = 1; i < node->output_count; i++) {
        gives_statistics |= *node->outputs[i]->name != '\0';
    }
    return convoy_int_attribute(node, "training_mode", 0) || gives_statistics ||
           (node->opset < 7 && !convoy_int_attribute(node, "is_test", 0));
}

/* With spatial=0 each pixel has parameters of its own. MXNet wrote that beside per-channel ones
 * too, so their shape decides. */
static bool is_per_pixel(const struct node *node) {
    return !convoy_int_attribute(node, "spatial", 1) && node->inputs[NORM_SCALE]->shape.rank > 1;
}

/* How the parameters broadcast over the input. */
static struct shape norm_shape(const struct node *node) {
    const struct shape *input = &node->inputs[0]->shape;
    struct shape shape = {.rank = input->rank ? input->rank - 1 : 0};
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = axis == 0 || is_per_pixel(node) ? input->dims[axis + 1] : 1;
    }
    return shape;
}

static size_t norm_channels(const struct node *node) {
    const struct shape shape = norm_shape(node);
    return shape_count(&shape);
}

static convoy_status infer_norm(struct graph *graph, struct node *node) {
    if (is_training(node) && !node->inputs[0]->data) {
        return FAIL(CONVOY_UNSUPPORTED, "training mode is not supported, except on constants");
    }
    for (size_t i = NORM_SCALE; i <= NORM_VARIANCE; i++) {
        if (shape_count(&node->inputs[i]->shape) != norm_channels(node)) {
            return FAIL(CONVOY_INVALID, "\"%s\" of %s does not fit %zu channels",
                        node->inputs[i]->name, convoy_shape_text(&node->inputs[i]->shape).text,
                        norm_channels(node));
        }
    }
    return convoy_infer_same(graph, node);
}

/* Of one channel of the constant input: the mean of (x - centre) to the power of 1 or 2. */
static double channel_moment(const struct node *node, size_t channel, double centre, int power) {
    const struct shape *shape = &node->inputs[0]->shape;
    const float *x = node->inputs[0]->data;
    const size_t channels = norm_channels(node), image = dims_product(shape, 1, shape->rank);
    const size_t run = image / channels, count = shape_count(shape);
    double sum = 0;
    for (size_t start = channel * run; start < count; start += image) {
        for (size_t i = start; i < start + run; i++) {
            sum += (x[i] - centre) * (power == 2 ? x[i] - centre : 1);
        }
    }
    return sum * (double)channels / (double)count;
}

/* NFNet and BiT standardise their weights with a node in training mode. */
static convoy_status expand_norm(struct graph *graph, struct node *node) {
    if (!is_training(node)) {
        return CONVOY_OK;
    }
    const size_t channels = norm_channels(node);
    float *means = convoy_heap_allocate(&graph->heap, channels, 2 * sizeof *means);
    if (!means) {
        return CONVOY_OUT_OF_MEMORY;
    }
    float *variances = means + channels;
    for (size_t i = 0; i < channels; i++) {
        const double mean = channel_moment(node, i, 0, 1);
        means[i] = (float)mean;
        variances[i] = (float)channel_moment(node, i, mean, 2);
    }
    const struct shape *shape = &node->inputs[NORM_MEAN]->shape;
    struct value *const *in = node->inputs, *mean, *variance;
    TRY(convoy_add_constant(graph, CONVOY_FLOAT32, shape, means, &mean));
    TRY(convoy_add_constant(graph, CONVOY_FLOAT32, shape, variances, &variance));
    return convoy_replace_node(graph, node,
                               NODE("BatchNormalization",
                                    {in[0], in[NORM_SCALE], in[NORM_BIAS], mean, variance},
                                    .attributes = {FLOAT_ATTRIBUTE("epsilon", norm_epsilon(node)),
                                                   INT_ATTRIBUTE("spatial", !is_per_pixel(node))}));
}

static double norm_value(const struct node *node, enum norm_operand which, size_t channel) {
    return ((const float *)node->inputs[which]->data)[channel];
}

static struct affine norm_at(const struct node *node, size_t channel) {
    const double epsilon = norm_epsilon(node);
    const double scale = norm_value(node, NORM_SCALE, channel) /
                         sqrt(norm_value(node, NORM_VARIANCE, channel) + epsilon);
    const double shift =
        norm_value(node, NORM_BIAS, channel) - norm_value(node, NORM_MEAN, channel) * scale;
    return (struct affine){(float)scale, (float)shift};
}

static void write_norm(const struct node *node, float *scales, float *shifts) {
    for (size_t i = 0; i < norm_channels(node); i++) {
        const struct affine affine = norm_at(node, i);
        scales[i] = affine.scale;
        shifts[i] = affine.shift;
    }
}

/* In one step, where other layouts take two. */
static convoy_status normalize_image(struct planner *planner, const struct node *node) {
    const struct fusion fusion = fusion_of(node);
    struct value *result = fusion.result;
    const size_t channels = norm_channels(node), count = shape_count(&result->shape);
    struct view input, table;
    float *numbers = convoy_new_constant(planner, 2 * channels, &table);
    if (!numbers) {
        return CONVOY_OUT_OF_MEMORY;
    }
    write_norm(node, numbers, numbers + channels);
    TRY(convoy_image_view(planner, fusion.input, &input));
    TRY(result->slot.joint
            ? convoy_fill_slot(planner, result)
            : convoy_elementwise_view(planner, fusion.input, &result->shape,
                                      convoy_channels_last(result->shape.rank), &result->view));
    result->exclusive = !result->slot.joint;
    const struct normalize_params params = {.pixels = count / channels,
                                            .channels = channels,
                                            .input_stride = convoy_pixel_stride(&input),
                                            .output_stride = convoy_pixel_stride(&result->view),
                                            .clamp = fusion.clamp};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(normalize),
                                              PARAMS(params),
                                              .a = &input,
                                              .b = &table,
                                              .out = &result->view,
                                              .operations = 2 * count});
}

static convoy_status lower_norm(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    if (!is_per_pixel(node) && is_wide_image(fusion.input)) {
        return normalize_image(planner, node);
    }
    const size_t channels = norm_channels(node);
    struct value scales = {.type = CONVOY_FLOAT32, .shape = norm_shape(node)};
    struct value shifts = scales;
    float *scale = convoy_new_constant(planner, channels, &scales.view);
    float *shift = convoy_new_constant(planner, channels, &shifts.view);
    if (!scale || !shift) {
        return CONVOY_OUT_OF_MEMORY;
    }
    write_norm(node, scale, shift);
    struct view view;
    TRY(convoy_plan_binary(planner, BINARY_MUL, fusion.input, &scales, NO_CLAMP, &view));
    struct value scaled = temporary(&view);
    scaled.exclusive = fusion.result->exclusive = true;
    return convoy_plan_binary(planner, BINARY_ADD, &scaled, &shifts, fusion.clamp,
                              &fusion.result->view);
}

/* Whether `other` is a constant with one element, or with one for each position along `axis`. */
static bool is_constant_along(const struct node *node, const struct value *input,
                              const struct value *other, size_t axis) {
    return other->data && same_shape(&node->outputs[0]->shape, &input->shape) &&
           shape_count(&other->shape) == dim_from_end(&other->shape, input->shape.rank - 1 - axis);
}

bool convoy_has_channel_slopes(const struct node *node, const struct value *input) {
    return is_op(node, "PRelu") && is_constant_along(node, input, node->inputs[1], 1);
}

bool convoy_is_affine(const struct node *node, const struct value *input, size_t axis) {
    if (is_op(node, "BatchNormalization")) {
        return axis == 1 && !is_per_pixel(node);
    }
    const bool first = node->inputs[0] == input;
    if (!is_op(node, "Add") && !is_op(node, "Sub") && !is_op(node, "Mul") &&
        !(is_op(node, "Div") && first)) {
        return false;
    }
    return is_constant_along(node, input, node->inputs[first], axis);
}

struct affine convoy_affine_at(const struct node *node, const struct value *input, size_t channel) {
    if (is_op(node, "BatchNormalization")) {
        return norm_at(node, channel);
    }
    const bool first = node->inputs[0] == input;
    const struct value *other = node->inputs[first];
    const float value = ((const float *)other->data)[shape_count(&other->shape) > 1 ? channel : 0];
    switch (node->op->variant) {
    case BINARY_ADD:
        return (struct affine){1, value};
    case BINARY_SUB:
        return first ? (struct affine){1, -value} : (struct affine){-1, value};
    case BINARY_MUL:
        return (struct affine){value, 0};
    default:
        return (struct affine){1 / value, 0};
    }
}

bool convoy_is_arithmetic(const struct node *node) {
    return node->op->lower == lower || node->op->lower == lower_pow;
}

#define ARITHMETIC(name, min_inputs, max_inputs, op, traits_)                                      \
    OP(name, infer, lower, min_inputs, max_inputs, "", .variant = (op),                            \
       .traits = TAKES_BYTES | (traits_), .absorbs = absorbs)

const struct op convoy_arithmetic_ops[] = {
    ARITHMETIC("Add", 2, 2, BINARY_ADD, COMMUTES),
    ARITHMETIC("Sub", 2, 2, BINARY_SUB, 0),
    ARITHMETIC("Mul", 2, 2, BINARY_MUL, COMMUTES),
    ARITHMETIC("Div", 2, 2, BINARY_DIV, 0),
    ARITHMETIC("Sum", 1, VARIADIC, BINARY_ADD, COMMUTES),
    ARITHMETIC("Max", 1, VARIADIC, BINARY_MAX, COMMUTES),
    ARITHMETIC("Min", 1, VARIADIC, BINARY_MIN, COMMUTES),
    OP("Mean", infer, NULL, 1, VARIADIC, "", .floats = ALL_OPERANDS, .expand = expand_mean),
    OP("Mod", infer, lower, 2, 2, "fmod:i", .variant = BINARY_MOD, .traits = TAKES_BYTES | JUMPS),
    OP("Pow", infer_pow, lower_pow, 2, 2, "", .variant = BINARY_POW, .traits = READS_ANY_TYPE,
       .expand = expand_pow),
    OP("PRelu", infer, lower, 2, 2, "", .variant = BINARY_PRELU, .refuses = refuses_prelu),
    OP("BatchNormalization", infer_norm, lower_norm, 5, 5,
       "epsilon:f momentum:f spatial:i training_mode:i is_test:i", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .expand = expand_norm, .absorbs = absorbs),
    {0},
};
