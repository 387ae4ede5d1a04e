#include "model/ops/conv_transpose/layer.h"

#include "core/memory.h"

void convoy_arrange_weights(const struct layer *layer, place_fn *place, float *to) {
    const float *given = layer->node->inputs[1]->data, *scales = layer->fusion.scale;
    for (size_t pair = 0; pair < layer->groups * layer->in_group * layer->out_group; pair++) {
        const size_t in = pair / layer->out_group;
        struct weight weight = {.group = in / layer->in_group,
                                .in = in % layer->in_group,
                                .out = pair % layer->out_group};
        const float scale = scales ? scales[weight.group * layer->out_group + weight.out] : 1;
        for (weight.row = 0; weight.row < layer->y.taps; weight.row++) {
            for (weight.column = 0; weight.column < layer->x.taps; weight.column++) {
                to[place(layer, &weight)] = *given++ * scale;
            }
        }
    }
}

convoy_conv_shape convoy_widened_shape(const struct layer *layer, size_t copies) {
    return (convoy_conv_shape){
        .batch = layer->batch,
        .channels = layer->groups * layer->in_group,
        .height = layer->y.size,
        .width = layer->x.size,
        .out_channels = size_mul(layer->groups * layer->out_group, copies),
        .filter_height = 1,
        .filter_width = 1,
        .groups = layer->groups,
    };
}

convoy_status convoy_convolve_copies(struct planner *planner, const struct layer *layer,
                                     const convoy_conv_shape *shape, place_fn *place, bool finishes,
                                     const struct view *out) {
    const struct shape filters = {
        4, {shape->out_channels, layer->in_group, shape->filter_height, shape->filter_width}};
    struct value *input = layer->node->inputs[0];
    struct view view;
    TRY(convoy_ordered_view(planner, input, convoy_channels_last(input->shape.rank), &view));
    TRY(convoy_check_size(&filters, CONVOY_FLOAT32));
    const struct clamp clamp = finishes ? layer->fusion.clamp : NO_CLAMP;
    const convoy_conv_options options = {
        .clamp = has_clamp(clamp), .clamp_min = clamp.min, .clamp_max = clamp.max};
    const struct conv_views views = {.input = &view, .out = out};
    if (is_already_packed(layer->node)) {
        return convoy_emit_conv(planner, shape, NULL, NULL, options, views);
    }
    float *bias = convoy_allocate(shape->out_channels + shape_count(&filters), sizeof *bias);
    if (!bias) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; finishes && i < shape->out_channels; i++) {
        const size_t group = i / (shape->out_channels / layer->groups);
        bias[i] = bias_of(layer, group * layer->out_group + i % layer->out_group);
    }
    convoy_arrange_weights(layer, place, bias + shape->out_channels);
    const convoy_status status =
        convoy_emit_conv(planner, shape, bias + shape->out_channels, bias, options, views);
    convoy_release(bias);
    return status;
}

/* A convolution leaves lanes idle when a group has few output channels, and starts a tile for
 * each group. */
double convoy_copies_cycles(const struct layer *layer, double pixels, double taps, double copies) {
    const enum isa isa = layer->planner->isa;
    const double lanes = isa == ISA_AVX512 ? 16 : isa == ISA_AVX2 ? 8 : 4;
    const double tile_start = 6, multiply_adds_per_cycle = 1.5 * lanes;
    const double outputs = copies * (double)layer->out_group;
    const double filled = layer_is_depthwise(layer) && copies == 1 ? 2 : fmax(outputs, lanes);
    const double each = taps * (double)layer->in_group * filled / multiply_adds_per_cycle +
                        outputs * MOVE_CYCLES +
                        (layer->groups > 1 && filled >= lanes ? tile_start : 0);
    return (double)(layer->batch * layer->groups) * pixels * each;
}

/* The model's outputs are NCHW, and other readers are likely to want NHWC. */
double convoy_layout_cycles(const struct layer *layer, bool planar) {
    const struct value *input = layer->node->inputs[0], *result = layer->fusion.result;
    const struct order order =
        planar ? convoy_row_major() : convoy_channels_last(input->shape.rank);
    const bool is_output = result->uses && !result->uses->node;
    const size_t before = convoy_is_in_order(input, order) ? 0 : shape_count(&input->shape);
    const size_t after =
        planar == is_output || result->shape.dims[1] == 1 ? 0 : shape_count(&result->shape);
    return (double)(before + after) * TRANSPOSE_CYCLES;
}
