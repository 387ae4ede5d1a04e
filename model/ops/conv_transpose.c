/* ConvTranspose, by the cheapest of the methods in conv_transpose/. */
#include "model/ops/conv_transpose/layer.h"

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

/* A small layer is packed again for each shape, so that it can have the best method for it. */
static bool can_share(const struct node *node) {
    enum {
        SMALL = 1 << 14
    };
    const struct shape *weights = &node->inputs[1]->shape;
    return convoy_has_lasting_weights(node) && shape_count(weights) >= SMALL &&
           (int64_t)weights->dims[0] > convoy_int_attribute(node, "group", 1);
}

/* Whether phases would multiply mostly zeros: between dilated taps, or in a wide padding. */
static bool is_sparse(const struct window *window) {
    enum {
        LARGE_DILATION = 16
    };
    return window->dilation > (window->stride > 1 ? 1 : LARGE_DILATION);
}

/* Shared weights need a method that no shape changes. */
static const struct method *shared_method(const struct layer *layer) {
    return is_sparse(&layer->y) || is_sparse(&layer->x) ? &convoy_by_scattering_pixels
                                                        : &convoy_by_phases;
}

static const struct method *cheapest_method(const struct layer *layer) {
    static const struct method *const methods[] = {&convoy_by_phases, &convoy_by_scattering_pixels,
                                                   &convoy_by_scattering_planes};
    const struct method *best = methods[0];
    for (size_t i = 1; i < COUNT_OF(methods); i++) {
        best = methods[i]->cycles(layer) < best->cycles(layer) ? methods[i] : best;
    }
    return best;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct windows windows;
    size_t groups;
    TRY(describe(node, &windows, &groups));
    const struct shape *input = &node->inputs[0]->shape;
    const struct layer layer = {.node = node,
                                .fusion = fusion_of(node),
                                .y = windows.y,
                                .x = windows.x,
                                .planner = planner,
                                .batch = input->dims[0],
                                .groups = groups,
                                .in_group = input->dims[1] / groups,
                                .out_group = node->inputs[1]->shape.dims[1]};
    layer.fusion.result->exclusive = true;
    const struct method *method =
        shares_weights(node) ? shared_method(&layer) : cheapest_method(&layer);
    return method->lower(planner, &layer);
}

static unsigned absorbs(const struct node *node) {
    (void)node;
    return FUSE_CHANNELS | FUSE_CLAMP;
}

const struct op convoy_conv_transpose_ops[] = {
    OP("ConvTranspose", infer, lower, 2, 3,
       WINDOW_ATTRIBUTES " group:i output_padding:I output_shape:I", .floats = ALL_OPERANDS,
       .fixed = OPERANDS_FROM(1), .traits = PACKS_WEIGHTS, .refuses = convoy_refuses_volumes,
       .can_share = can_share, .absorbs = absorbs),
    {0},
};
