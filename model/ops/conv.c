/* Conv, through the dispatcher. */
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

static convoy_status conv_shape(const struct node *node, struct margins pad,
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

/* Kernels for a network's first layer read NCHW as it is. */
static convoy_status input_view(struct planner *planner, struct value *input, struct view *view,
                                convoy_layout *layout) {
    const struct order nhwc = convoy_channels_last(input->shape.rank);
    TRY(convoy_stored_view(planner, input, view));
    const bool planar = convoy_view_reshape(view, &input->shape) &&
                        convoy_view_is_dense(view, convoy_row_major()) &&
                        !convoy_view_is_dense(view, nhwc);
    *layout = planar ? CONVOY_NCHW : CONVOY_NHWC;
    return planar ? CONVOY_OK : convoy_ordered_view(planner, input, nhwc, view);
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

static convoy_status lower(struct planner *planner, struct node *node) {
    const struct fusion fusion = fusion_of(node);
    const struct order nhwc = convoy_channels_last(fusion.result->shape.rank);
    convoy_conv_shape shape;
    TRY(conv_shape(node, fusion.pad, &shape));
    convoy_conv_options options = {
        .clamp = has_clamp(fusion.clamp),
        .clamp_min = fusion.clamp.min,
        .clamp_max = fusion.clamp.max,
        .pool_height = fusion.pool_height,
        .pool_width = fusion.pool_width,
        .activation = fusion.activation.kind,
        .activation_alpha = fusion.activation.alpha,
        .activation_beta = fusion.activation.beta,
        .activation_slopes = fusion.slopes,
    };
    struct view input, residual, *out = &fusion.result->view;
    TRY(input_view(planner, fusion.input, &input, &options.input_layout));
    if (fusion.residual) {
        TRY(convoy_ordered_view(planner, fusion.residual, nhwc, &residual));
    }
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &fusion.result->shape, nhwc, out));
    fusion.result->exclusive = true;

    const struct view *added = fusion.residual ? &residual : NULL;
    if (is_already_packed(node)) {
        return convoy_emit_conv(planner, &shape, NULL, NULL, options, &input, added, out);
    }
    float *bias = fold_parameters(node, &fusion, &shape);
    if (!bias) {
        return FAIL_OUT_OF_MEMORY();
    }
    const float *weights = fusion.scale ? bias + shape.out_channels : node->inputs[1]->data;
    const convoy_status status =
        convoy_emit_conv(planner, &shape, weights, bias, options, &input, added, out);
    convoy_release(bias);
    return status;
}

static unsigned absorbs(const struct node *node) {
    (void)node;
    return FUSE_PAD | FUSE_CHANNELS | FUSE_RESIDUAL | FUSE_CLAMP | FUSE_ACTIVATION | FUSE_POOL;
}

const struct op convoy_conv_ops[] = {
    OP("Conv", infer, lower, 2, 3, WINDOW_ATTRIBUTES " group:i", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .traits = PACKS_WEIGHTS, .refuses = convoy_refuses_volumes,
       .can_share = convoy_has_lasting_weights, .absorbs = absorbs),
    {0},
};
