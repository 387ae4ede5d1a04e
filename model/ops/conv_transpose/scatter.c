/* ConvTranspose by scattering: each input pixel is multiplied by every tap, and those products are
 * added into the output. No product is a multiplication by zero, whatever the stride and dilation.
 *
 * In NHWC a 1x1 convolution makes the products, except for a depthwise layer, and a second step
 * adds them. In NCHW one kernel does both, with pixels as lanes, which suits few channels. */
#include "model/ops/conv_transpose/layer.h"

static size_t tap_count(const struct layer *layer) {
    return layer->y.taps * layer->x.taps;
}

static size_t tap_index(const struct layer *layer, const struct weight *weight) {
    return weight->row * layer->x.taps + weight->column;
}

static size_t place_by_pixel(const struct layer *layer, const struct weight *weight) {
    const size_t tap = weight->group * tap_count(layer) + tap_index(layer, weight);
    return (tap * layer->out_group + weight->out) * layer->in_group + weight->in;
}

static size_t place_by_plane(const struct layer *layer, const struct weight *weight) {
    const size_t channel =
        (weight->group * layer->y.taps + weight->row) * layer->out_group + weight->out;
    return (channel * layer->x.taps + weight->column) * layer->in_group + weight->in;
}

static size_t place_depthwise(const struct layer *layer, const struct weight *weight) {
    return tap_index(layer, weight) * layer->groups + weight->group;
}

static struct shape products_shape(const struct layer *layer) {
    return (struct shape){4,
                          {layer->batch, layer->y.size, layer->x.size,
                           layer->groups * tap_count(layer) * layer->out_group}};
}

/* The bias, and after it the weights unless `place` is null. */
static convoy_status make_constants(struct planner *planner, const struct layer *layer,
                                    place_fn *place, struct view *view) {
    const size_t channels = layer->groups * layer->out_group;
    const size_t weights = place ? shape_count(&layer->node->inputs[1]->shape) : 0;
    float *bias = convoy_new_constant(planner, channels + weights, view);
    if (!bias) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t channel = 0; channel < channels; channel++) {
        bias[channel] = bias_of(layer, channel);
    }
    if (place) {
        convoy_arrange_weights(layer, place, bias + channels);
    }
    return CONVOY_OK;
}

static struct overlap_add_params pixels_params(const struct layer *layer) {
    return (struct overlap_add_params){.batch = layer->batch,
                                       .groups = layer->groups,
                                       .group_channels = layer->out_group,
                                       .y = layer->y,
                                       .x = layer->x,
                                       .clamp = layer->fusion.clamp,
                                       .depthwise = layer_is_depthwise(layer)};
}

static convoy_status lower_pixels(struct planner *planner, const struct layer *layer) {
    struct value *result = layer->fusion.result;
    const struct order nhwc = convoy_channels_last(result->shape.rank);
    const struct overlap_add_params params = pixels_params(layer);
    const struct shape products = products_shape(layer);
    struct view source, constants;
    if (params.depthwise) {
        TRY(convoy_ordered_view(planner, layer->node->inputs[0], nhwc, &source));
    } else {
        const convoy_conv_shape shape = convoy_widened_shape(layer, tap_count(layer));
        TRY(convoy_new_view(planner, CONVOY_FLOAT32, &products, convoy_row_major(), &source));
        TRY(convoy_convolve_copies(planner, layer, &shape, place_by_pixel, false, &source));
    }
    TRY(make_constants(planner, layer, params.depthwise ? place_depthwise : NULL, &constants));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &result->shape, nhwc, &result->view));
    const uint64_t operations = (uint64_t)shape_count(&products) * (params.depthwise ? 2 : 1);
    return convoy_emit(planner, (struct call){.kernel = KERNEL(overlap_add),
                                              PARAMS(params),
                                              .a = &source,
                                              .b = &constants,
                                              .out = &result->view,
                                              .operations = operations,
                                              .flops = params.depthwise ? operations : 0});
}

static struct scatter_planes_params planes_params(const struct layer *layer) {
    return (struct scatter_planes_params){layer->batch,       layer->groups, layer->in_group,
                                          layer->out_group,   layer->y,      layer->x,
                                          layer->fusion.clamp};
}

static convoy_status lower_planes(struct planner *planner, const struct layer *layer) {
    struct value *result = layer->fusion.result;
    struct view input, constants;
    TRY(convoy_ordered_view(planner, layer->node->inputs[0], convoy_row_major(), &input));
    TRY(make_constants(planner, layer, place_by_plane, &constants));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &result->shape, convoy_row_major(),
                        &result->view));
    const struct scatter_planes_params params = planes_params(layer);
    const struct shape products = products_shape(layer);
    const uint64_t flops = (uint64_t)2 * shape_count(&products) * layer->in_group;
    return convoy_emit(planner, (struct call){.kernel = KERNEL(scatter_planes),
                                              PARAMS(params),
                                              .a = &input,
                                              .b = &constants,
                                              .out = &result->view,
                                              .operations = flops,
                                              .flops = flops});
}

/* The kernels add an output's terms one by one. Very long sums are left to the method by phases,
 * whose convolution adds them in blocks. */
static bool has_long_sums(const struct layer *layer) {
    enum {
        MOST_TERMS = 4096
    };
    return size_min(layer->y.taps, layer->y.size) * size_min(layer->x.taps, layer->x.size) >
           MOST_TERMS;
}

static double pixels_cycles(const struct layer *layer) {
    const struct overlap_add_params params = pixels_params(layer);
    const struct shape products = products_shape(layer);
    if (has_long_sums(layer) ||
        (!params.depthwise && shape_count(&products) > MAX_TENSOR_BYTES / sizeof(float))) {
        return INFINITY;
    }
    const double pixels = (double)(layer->y.size * layer->x.size);
    const double multiplying =
        params.depthwise ? 0 : convoy_copies_cycles(layer, pixels, 1, (double)tap_count(layer));
    return multiplying +
           convoy_tensor_code(layer->planner, KERNEL(overlap_add)).needs(&params).cycles +
           convoy_layout_cycles(layer, false);
}

static double planes_cycles(const struct layer *layer) {
    const struct scatter_planes_params params = planes_params(layer);
    const struct tensor_needs needs =
        convoy_tensor_code(layer->planner, KERNEL(scatter_planes)).needs(&params);
    return has_long_sums(layer) || needs.scratch_bytes > MAX_TENSOR_BYTES
               ? INFINITY
               : needs.cycles + convoy_layout_cycles(layer, true);
}

const struct method convoy_by_scattering_pixels = {pixels_cycles, lower_pixels};
const struct method convoy_by_scattering_planes = {planes_cycles, lower_planes};
