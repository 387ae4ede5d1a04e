/* ConvTranspose as an ordinary convolution.
 *
 * With a stride of s, output pixel q * s + r meets only the taps r, r + s, r + 2s, ... So each of
 * the s phases r is a small convolution of the input. One convolution computes all the phases as
 * extra output channels, and a view interleaves them. */
#include "core/memory.h"
#include "model/ops/window.h"

/* Here `pad_before` is how many pixels are cut from the start of the full result. */
static convoy_status size_axis(struct window *window, enum auto_pad auto_pad, size_t extra,
                               size_t wanted) {
    const size_t full = (window->size - 1) * window->stride + window_reach(window) + extra;
    if (!wanted && (auto_pad == PAD_SAME_UPPER || auto_pad == PAD_SAME_LOWER)) {
        wanted = window->size * window->stride;
    }
    if (wanted) {
        const size_t cut = size_max(full, wanted) - wanted;
        window->pad_before = (cut + (auto_pad != PAD_SAME_UPPER)) / 2;
        window->out_size = wanted;
        return CONVOY_OK;
    }
    if (window->pad_before + window->pad_after >= full) {
        return FAIL(CONVOY_INVALID, "its pads leave nothing of the output's %zu pixels", full);
    }
    window->out_size = full - window->pad_before - window->pad_after;
    return CONVOY_OK;
}

static convoy_status describe(const struct node *node, struct windows *windows, size_t *groups) {
    const struct value *input = node->inputs[0], *weights = node->inputs[1];
    TRY(convoy_read_windows(node, weights, windows));
    TRY(convoy_read_groups(node, groups));
    if (weights->shape.dims[0] != input->shape.dims[1]) {
        return FAIL(CONVOY_INVALID, "weights of %s do not fit its input of %s",
                    convoy_shape_text(&weights->shape).text, convoy_shape_text(&input->shape).text);
    }
    TRY(convoy_check_bias(node, weights->shape.dims[1] * *groups));
    size_t extra_y = 0, extra_x = 0, height = 0, width = 0;
    TRY(convoy_read_pair(node, "output_padding", 0, &extra_y, &extra_x));
    TRY(convoy_read_output_shape(node, &height, &width));
    TRY(size_axis(&windows->y, windows->auto_pad, extra_y, height));
    return size_axis(&windows->x, windows->auto_pad, extra_x, width);
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct windows windows;
    size_t groups;
    TRY(describe(node, &windows, &groups));
    node->outputs[0]->shape =
        convoy_windowed_shape(node, node->inputs[1]->shape.dims[1] * groups, &windows);
    return CONVOY_OK;
}

/* The phases' convolution along one axis. */
struct phases {
    size_t taps, pad_before, pad_after, out_size;
    size_t cut; /* from the start of the interleaved result */
};

static struct phases phases_of(const struct window *window) {
    const size_t taps = divide_up(window_reach(window), window->stride);
    const size_t first = size_min(window->pad_before / window->stride, taps - 1);
    const size_t end = divide_up(window->pad_before + window->out_size, window->stride);
    const size_t pad_after = size_max(end, window->size) - window->size;
    return (struct phases){
        .taps = taps,
        .pad_before = taps - 1 - first,
        .pad_after = pad_after,
        .out_size = window->size + pad_after - first,
        .cut = window->pad_before - first * window->stride,
    };
}

/* The bias and then the weights, for output channels in the order [group][phase][channel]. */
static void arrange(const struct node *node, const struct windows *w,
                    const convoy_conv_shape *shape, float *bias) {
    const struct fusion fusion = fusion_of(node);
    const size_t in_group = shape->channels / shape->groups;
    const size_t out_group = node->inputs[1]->shape.dims[1];
    const size_t phase_count = w->y.stride * w->x.stride;
    const float *given_bias = operand(node, 2) ? node->inputs[2]->data : NULL;
    for (size_t i = 0; i < shape->out_channels; i++) {
        const size_t channel = i / (phase_count * out_group) * out_group + i % out_group;
        bias[i] = fused_bias(&fusion, channel, given_bias ? given_bias[channel] : 0);
    }
    const float *given = node->inputs[1]->data;
    float *weights = bias + shape->out_channels;
    for (size_t pair = 0; pair < shape->channels * out_group; pair++) {
        const size_t in = pair / out_group, out = pair % out_group, group = in / in_group;
        const float scale = fusion.scale ? fusion.scale[group * out_group + out] : 1;
        for (size_t tap = 0; tap < w->y.taps * w->x.taps; tap++) {
            const size_t y = tap / w->x.taps * w->y.dilation, x = tap % w->x.taps * w->x.dilation;
            const size_t phase = y % w->y.stride * w->x.stride + x % w->x.stride;
            const size_t filter = ((group * phase_count + phase) * out_group + out) * in_group;
            const size_t row = (filter + in % in_group + 1) * shape->filter_height - 1;
            weights[(row - y / w->y.stride + 1) * shape->filter_width - 1 - x / w->x.stride] =
                *given++ * scale;
        }
    }
}

static convoy_status convolve(struct planner *planner, const struct node *node,
                              const struct windows *windows, size_t groups, struct view *out) {
    const struct phases y = phases_of(&windows->y), x = phases_of(&windows->x);
    struct value *input = node->inputs[0];
    const size_t out_group = node->inputs[1]->shape.dims[1];
    const struct shape phased = {7,
                                 {input->shape.dims[0], y.out_size, x.out_size, groups,
                                  windows->y.stride, windows->x.stride, out_group}};
    const struct shape filters = {
        4, {dims_product(&phased, 3, 7), input->shape.dims[1] / groups, y.taps, x.taps}};
    struct view view;
    TRY(convoy_check_size(&filters, CONVOY_FLOAT32));
    TRY(convoy_ordered_view(planner, input, convoy_channels_last(input->shape.rank), &view));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &phased, convoy_row_major(), out));
    const convoy_conv_shape shape = {
        .batch = input->shape.dims[0],
        .channels = input->shape.dims[1],
        .height = windows->y.size,
        .width = windows->x.size,
        .out_channels = filters.dims[0],
        .filter_height = y.taps,
        .filter_width = x.taps,
        .pad_top = y.pad_before,
        .pad_left = x.pad_before,
        .pad_bottom = y.pad_after,
        .pad_right = x.pad_after,
        .groups = groups,
    };
    float *bias = convoy_allocate(shape.out_channels + shape_count(&filters), sizeof *bias);
    if (!bias) {
        return FAIL_OUT_OF_MEMORY();
    }
    arrange(node, windows, &shape, bias);
    const struct clamp clamp = fusion_of(node).clamp;
    const convoy_conv_options options = {
        .clamp = has_clamp(clamp), .clamp_min = clamp.min, .clamp_max = clamp.max};
    const convoy_status status = convoy_emit_conv(planner, &shape, bias + shape.out_channels, bias,
                                                  options, &view, NULL, out);
    convoy_release(bias);
    return status;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct windows windows;
    size_t groups;
    struct view phased;
    TRY(describe(node, &windows, &groups));
    TRY(convolve(planner, node, &windows, groups, &phased));

    const struct phases y = phases_of(&windows.y), x = phases_of(&windows.x);
    struct value *result = fusion_of(node).result;
    result->exclusive = true;
    struct value whole = {
        .type = CONVOY_FLOAT32,
        .shape = {4,
                  {result->shape.dims[0], result->shape.dims[1], y.out_size * windows.y.stride,
                   x.out_size * windows.x.stride}},
        .view = convoy_view_transpose(&phased, (struct order){{0, 3, 6, 1, 4, 2, 5}}),
    };
    if (shape_count(&whole.shape) == shape_count(&result->shape)) {
        result->view = whole.view;
        return CONVOY_OK;
    }
    TRY(convoy_strided_view(planner, &whole, &result->view));
    convoy_view_narrow(&result->view, 2, y.cut, windows.y.out_size);
    convoy_view_narrow(&result->view, 3, x.cut, windows.x.out_size);
    return CONVOY_OK;
}

static unsigned absorbs(const struct node *node) {
    (void)node;
    return FUSE_CHANNELS | FUSE_CLAMP;
}

const struct op convoy_conv_transpose_ops[] = {
    OP("ConvTranspose", infer, lower, 2, 3,
       WINDOW_ATTRIBUTES " group:i output_padding:I output_shape:I", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .traits = PACKS_WEIGHTS, .refuses = convoy_refuses_volumes,
       .absorbs = absorbs),
    {0},
};
