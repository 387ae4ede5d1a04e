/* Conv, through the dispatcher. */
#include "model/ops/conv.h"

#include "core/memory.h"
#include "model/ops/window.h"

static convoy_status describe(const struct node *node, struct windows *windows, size_t *groups) {
    const struct value *input = node->inputs[0], *weights = node->inputs[1];
    TRY(convoy_slide_windows(node, weights, windows));
    TRY(convoy_read_groups(node, groups));
    if (weights->shape.dims[1] * *groups != input->shape.dims[1]) {
        return FAIL(CONVOY_INVALID, "weights of %s in %zu group(s) do not fit its input of %s",
                    convoy_shape_text(&weights->shape).text, *groups,
                    convoy_shape_text(&input->shape).text);
    }
    return convoy_check_bias(node, weights->shape.dims[0]);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct windows windows;
    size_t groups;
    TRY(describe(node, &windows, &groups));
    node->outputs[0]->shape = convoy_windowed_shape(node, node->inputs[1]->shape.dims[0], &windows);
    return CONVOY_OK;
}

convoy_status convoy_describe_conv(const struct node *node, struct margins pad,
                                   convoy_conv_shape *shape) {
    struct windows w;
    size_t groups;
    TRY(describe(node, &w, &groups));
    *shape = (convoy_conv_shape){
        .batch = node->inputs[0]->shape.dims[0],
        .channels = node->inputs[0]->shape.dims[1],
        .height = w.y.size - pad.top - pad.bottom,
        .width = w.x.size - pad.left - pad.right,
        .out_channels = node->inputs[1]->shape.dims[0],
        .filter_height = w.y.taps,
        .filter_width = w.x.taps,
        .stride_y = w.y.stride,
        .stride_x = w.x.stride,
        .pad_top = w.y.pad_before + pad.top,
        .pad_left = w.x.pad_before + pad.left,
        .pad_bottom = w.y.pad_after + pad.bottom,
        .pad_right = w.x.pad_after + pad.right,
        .dilation_y = w.y.dilation,
        .dilation_x = w.x.dilation,
        .groups = groups,
    };
    return CONVOY_OK;
}

bool convoy_is_pointwise(const struct node *node) {
    convoy_conv_shape shape;
    return is_op(node, "Conv") &&
           convoy_describe_conv(node, fusion_of(node).pad, &shape) == CONVOY_OK &&
           shape.filter_height * shape.filter_width == 1 && shape.groups == 1 &&
           !has_padding(&shape);
}

convoy_status convoy_conv_input_view(struct planner *planner, struct value *input,
                                     struct view *view, convoy_layout *layout) {
    const struct order nhwc = convoy_channels_last(input->shape.rank);
    TRY(convoy_stored_view(planner, input, view));
    const bool planar = convoy_view_reshape(view, &input->shape) &&
                        convoy_view_is_dense(view, convoy_row_major()) &&
                        !convoy_view_is_dense(view, nhwc);
    *layout = planar ? CONVOY_NCHW : CONVOY_NHWC;
    return planar ? CONVOY_OK : convoy_image_view(planner, input, view);
}

/* No kernel fills its lanes from groups of one input and two outputs, as in FastViT. With each
 * input channel written twice, the same weights make a plain depthwise layer. */
static bool doubles_channels(const convoy_conv_shape *shape) {
    enum {
        FEWEST_CHANNELS = 4
    };
    return shape->groups == shape->channels && shape->channels >= FEWEST_CHANNELS &&
           shape->out_channels == 2 * shape->channels;
}

static convoy_status doubled_view(struct planner *planner, struct value *input,
                                  convoy_conv_shape *shape, struct view *view) {
    struct view image;
    TRY(convoy_image_view(planner, input, &image));
    struct shape doubled = input->shape;
    doubled.dims[1] *= 2;
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &doubled, convoy_channels_last(doubled.rank),
                        view));
    const size_t stride = convoy_pixel_stride(&image);
    const struct interleave_params params = {shape_count(&input->shape) / shape->channels,
                                             shape->channels, stride, stride};
    shape->groups = shape->channels = shape->out_channels;
    return convoy_emit(
        planner,
        (struct call){
            .kernel = KERNEL(interleave), PARAMS(params), .a = &image, .b = &image, .out = view});
}

static convoy_status scales_view(struct planner *planner, const struct fusion *fusion,
                                 struct view *view) {
    if (fusion->gate) {
        return convoy_ordered_view(planner, fusion->gate, convoy_row_major(), view);
    }
    const size_t count = 2 * fusion->input->shape.dims[1];
    float *numbers = convoy_new_constant(planner, count, view);
    if (!numbers) {
        return CONVOY_OUT_OF_MEMORY;
    }
    memcpy(numbers, fusion->input_scales, count * sizeof *numbers);
    return CONVOY_OK;
}

/* A residual must be laid out like the result. So the result takes its slot only if there is no
 * residual, or that has the same stride. */
convoy_status convoy_conv_result_views(struct planner *planner, struct value *result,
                                       struct value *residual, struct view *residual_view) {
    if (residual) {
        TRY(convoy_image_view(planner, residual, residual_view));
    }
    if (result->slot.joint &&
        (!residual || convoy_pixel_stride(residual_view) == convoy_slot_stride(result))) {
        return convoy_fill_slot(planner, result);
    }
    const struct order nhwc = convoy_channels_last(result->shape.rank);
    if (residual) {
        TRY(convoy_ordered_view(planner, residual, nhwc, residual_view));
    }
    result->exclusive = true;
    return convoy_new_view(planner, result->type, &result->shape, nhwc, &result->view);
}

/* The bias, followed by the weights if there is a scale to fold into them. Weights can be shared
 * between nodes, so they are never changed in place. */
static float *fold_parameters(const struct node *node, const struct fusion *fusion,
                              const convoy_conv_shape *shape) {
    const size_t channels = shape->out_channels, depth = fusion->scale ? conv_depth(shape) : 0;
    const float *weights = node->inputs[1]->data;
    const float *bias = operand(node, 2) ? node->inputs[2]->data : NULL;
    float *folded = convoy_allocate(channels * (1 + depth), sizeof *folded);
    for (size_t channel = 0; folded && channel < channels; channel++) {
        folded[channel] = fused_bias(fusion, channel, bias ? bias[channel] : 0);
        for (size_t i = channel * depth; i < (channel + 1) * depth; i++) {
            folded[channels + i] = weights[i] * fusion->scale[channel];
        }
    }
    return folded;
}

static convoy_status emit(struct planner *planner, const struct node *node,
                          const convoy_conv_shape *shape, convoy_conv_options options,
                          struct conv_views views) {
    if (is_already_packed(node)) {
        return convoy_emit_conv(planner, shape, NULL, NULL, options, views);
    }
    const struct fusion fusion = fusion_of(node);
    float *bias = fold_parameters(node, &fusion, shape);
    if (!bias) {
        return FAIL_OUT_OF_MEMORY();
    }
    const float *weights = fusion.scale ? bias + shape->out_channels : node->inputs[1]->data;
    const convoy_status status = convoy_emit_conv(planner, shape, weights, bias, options, views);
    convoy_release(bias);
    return status;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    convoy_conv_shape shape;
    TRY(convoy_describe_conv(node, fusion.pad, &shape));
    convoy_conv_options options = fused_options(&fusion);
    struct view input, residual, scales, *out = &fusion.result->view;
    const bool has_prologue = fusion.prologue.kind != PROLOGUE_NONE;
    options.input_layout = CONVOY_NHWC;
    TRY(doubles_channels(&shape)
            ? doubled_view(planner, fusion.input, &shape, &input)
            : convoy_conv_input_view(planner, fusion.input, &input, &options.input_layout));
    TRY(has_prologue ? scales_view(planner, &fusion, &scales) : CONVOY_OK);
    TRY(convoy_conv_result_views(planner, fusion.result, fusion.residual, &residual));
    TRY(emit(planner, node, &shape, options,
             (struct conv_views){.input = &input,
                                 .out = out,
                                 .residual = fusion.residual ? &residual : NULL,
                                 .scales = has_prologue ? &scales : NULL,
                                 .input_stride = convoy_pixel_stride(&input),
                                 .output_stride = convoy_pixel_stride(out),
                                 .prologue = fusion.prologue}));
    if (fusion.residual && fusion.result->exclusive &&
        convoy_may_overwrite(planner, fusion.residual) && convoy_write_over_residual(planner)) {
        *out = residual;
    }
    return CONVOY_OK;
}

/* A reshaped layer keeps its kernel, and some kernels for 1x1 filters refuse padding. So where
 * other shapes may follow, such a filter leaves a Pad as a step of its own. */
static unsigned absorbs(const struct node *node) {
    const struct shape *weights = &node->inputs[1]->shape;
    const bool leaves_pad = shares_weights(node) && dims_product(weights, 2, weights->rank) == 1;
    return (leaves_pad ? 0 : FUSE_PAD) | FUSE_CHANNELS | FUSE_RESIDUAL | FUSE_CLAMP |
           FUSE_ACTIVATION | FUSE_SLOPES | FUSE_POOL;
}

const struct op convoy_conv_ops[] = {
    OP("Conv", infer, lower, 2, 3, WINDOW_ATTRIBUTES " group:i", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .traits = PACKS_WEIGHTS, .refuses = convoy_refuses_volumes,
       .can_share = convoy_has_lasting_weights, .absorbs = absorbs),
    {0},
};
