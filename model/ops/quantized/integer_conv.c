/* ConvInteger, on the 8-bit kernels. They need the input's zero point when they pack, but dynamic
 * quantisation finds it only in the run. Then the image is padded with it, the kernel takes it to
 * be zero, and each channel's sums are corrected by the zero point times the sum of its weights. */
#include "core/memory.h"
#include "dispatch/quantized.h"
#include "model/ops/conv.h"
#include "model/ops/quantized/operands.h"
#include "model/ops/window.h"

enum {
    INPUT_ZERO_POINT = 2,
    WEIGHT_ZERO_POINTS
};

/* A Conv would take the third input for a bias. */
static convoy_status describe(const struct node *node, convoy_conv_shape *shape) {
    struct node plain = *node;
    plain.input_count = 2;
    return convoy_describe_conv(&plain, (struct margins){0}, shape);
}

/* There may be one zero point, or else `count`. */
static convoy_status check_operand(const struct value *integers, const struct value *zero_point,
                                   size_t count) {
    TRY(convoy_check_bytes(integers));
    TRY(convoy_check_zero_point(zero_point, NULL, onnx_type(integers)));
    if (zero_point && shape_count(&zero_point->shape) != 1 &&
        !same_shape(&zero_point->shape, &(struct shape){1, {count}})) {
        return FAIL(CONVOY_INVALID,
                    "its zero point \"%s\" has the shape %s, but must be one number%s",
                    zero_point->name, convoy_shape_text(&zero_point->shape).text,
                    count > 1 ? ", or one for each output channel" : "");
    }
    return CONVOY_OK;
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    convoy_conv_shape shape;
    struct windows windows;
    TRY(describe(node, &shape));
    TRY(check_operand(node->inputs[0], operand(node, INPUT_ZERO_POINT), 1));
    TRY(check_operand(node->inputs[1], operand(node, WEIGHT_ZERO_POINTS), shape.out_channels));
    TRY(convoy_slide_windows(node, node->inputs[1], &windows));
    node->outputs[0]->shape = convoy_windowed_shape(node, shape.out_channels, &windows);
    node->outputs[0]->type = CONVOY_INT32;
    return CONVOY_OK;
}

static int byte_of(const struct value *constant, size_t index) {
    return constant->type == CONVOY_INT8 ? ((const int8_t *)constant->data)[index]
                                         : ((const uint8_t *)constant->data)[index];
}

/* The weights less their zero points. Null if memory runs out. */
static int16_t *centre_weights(const struct node *node, const convoy_conv_shape *shape) {
    const struct value *given = node->inputs[1], *zero_points = operand(node, WEIGHT_ZERO_POINTS);
    const size_t depth = conv_depth(shape);
    int16_t *weights = convoy_allocate(shape->out_channels * depth, sizeof *weights);
    for (size_t channel = 0; weights && channel < shape->out_channels; channel++) {
        const int zero_point =
            zero_points ? byte_of(zero_points, channel % shape_count(&zero_points->shape)) : 0;
        for (size_t i = channel * depth; i < (channel + 1) * depth; i++) {
            weights[i] = (int16_t)(byte_of(given, i) - zero_point);
        }
    }
    return weights;
}

/* Takes the padding out of `shape`, and into the image. */
static convoy_status pad_with_zero_point(struct planner *planner, const struct node *node,
                                         convoy_conv_shape *shape, struct view *padded) {
    struct shape whole = node->inputs[0]->shape;
    const size_t x_axis = whole.rank - 1;
    whole.dims[2] += shape->pad_top + shape->pad_bottom; /* both are zero for a line */
    whole.dims[x_axis] += shape->pad_left + shape->pad_right;
    TRY(convoy_check_size(&whole, node->inputs[0]->type));
    TRY(convoy_new_view(planner, node->inputs[0]->type, &whole, convoy_channels_last(whole.rank),
                        padded));
    struct view zero_point, image, inside = *padded;
    TRY(convoy_stored_view(planner, node->inputs[INPUT_ZERO_POINT], &zero_point));
    zero_point.shape.rank = 0;
    zero_point = convoy_view_broadcast(&zero_point, &whole);
    TRY(convoy_emit_copy(planner, &zero_point, padded));
    TRY(convoy_strided_view(planner, node->inputs[0], &image));
    convoy_view_narrow(&inside, x_axis, shape->pad_left, shape->width);
    convoy_view_narrow(&inside, 2, shape->pad_top, image.shape.dims[2]);
    shape->height += shape->pad_top + shape->pad_bottom;
    shape->width += shape->pad_left + shape->pad_right;
    shape->pad_top = shape->pad_bottom = shape->pad_left = shape->pad_right = 0;
    return convoy_emit_copy(planner, &image, &inside);
}

static convoy_status subtract_zero_point(struct planner *planner, const struct node *node,
                                         const convoy_conv_shape *shape, const int16_t *weights) {
    struct view view, *out = &node->outputs[0]->view;
    uint32_t *totals = convoy_new_constant(planner, shape->out_channels, &view); /* which wrap */
    if (!totals) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t channel = 0; channel < shape->out_channels; channel++) {
        for (size_t i = 0, depth = conv_depth(shape); i < depth; i++) {
            totals[channel] += (uint32_t)*weights++;
        }
    }
    view.buffer->type = CONVOY_INT32;
    convoy_view_reshape(&view, &(struct shape){out->shape.rank - 1, {shape->out_channels, 1, 1}});
    struct value per_channel = temporary(&view), sums = temporary(out);
    TRY(convoy_plan_cast(planner, node->inputs[INPUT_ZERO_POINT], CONVOY_INT32, false, &view));
    view.shape.rank = 0;
    struct value zero_point = temporary(&view);
    TRY(convoy_plan_binary(planner, BINARY_MUL, &per_channel, &zero_point, NO_CLAMP, &view));
    struct value excess = temporary(&view);
    sums.exclusive = true;
    return convoy_plan_binary(planner, BINARY_SUB, &sums, &excess, NO_CLAMP, out);
}

static convoy_status emit(struct planner *planner, const struct node *node, convoy_conv_shape shape,
                          const int16_t *weights) {
    const struct value *zero_point = operand(node, INPUT_ZERO_POINT);
    const bool is_late = zero_point && !zero_point->data;
    const bool is_signed = node->inputs[0]->type == CONVOY_INT8;
    const int known = zero_point && !is_late ? byte_of(zero_point, 0) : 0;
    const struct conv_quantization quantization = {
        .form = {.signed_input = is_signed, .gives_sums = true},
        .numbers.input_zero_point = (uint8_t)(known - (is_signed ? INT8_MIN : 0))};
    struct value *result = node->outputs[0];
    struct view input;
    convoy_conv_options options = {.input_layout = CONVOY_NHWC};
    TRY(is_late && has_padding(&shape)
            ? pad_with_zero_point(planner, node, &shape, &input)
            : convoy_conv_input_view(planner, node->inputs[0], &input, &options.input_layout));
    TRY(convoy_new_view(planner, CONVOY_INT32, &result->shape,
                        convoy_channels_last(result->shape.rank), &result->view));
    result->exclusive = true;
    TRY(convoy_emit_conv(planner, &shape, weights, NULL, options,
                         (struct conv_views){.input = &input,
                                             .out = &result->view,
                                             .input_stride = convoy_pixel_stride(&input),
                                             .quantization = &quantization}));
    return is_late ? subtract_zero_point(planner, node, &shape, weights) : CONVOY_OK;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    convoy_conv_shape shape;
    TRY(describe(node, &shape));
    int16_t *weights = centre_weights(node, &shape);
    const convoy_status status =
        weights ? emit(planner, node, shape, weights) : FAIL_OUT_OF_MEMORY();
    convoy_release(weights);
    return status;
}

const struct op convoy_integer_conv_ops[] = {
    OP("ConvInteger", infer, lower, 2, 4, WINDOW_ATTRIBUTES " group:i",
       .fixed = OPERAND(1) | OPERAND(WEIGHT_ZERO_POINTS), .traits = READS_ANY_TYPE | PACKS_WEIGHTS,
       .refuses = convoy_refuses_volumes),
    {0},
};
