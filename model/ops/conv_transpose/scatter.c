/* ConvTranspose in two steps: multiply each input pixel by every tap, then add those products into
 * the output. No product is wasted, whatever the stride and the dilation, but all of them pass
 * through memory.
 *
 * In NHWC the first step is a 1x1 convolution, which a depthwise layer does without. In NCHW it is
 * a product of matrices whose lanes are pixels, which suits few channels. */
#include "model/ops/conv_transpose/layer.h"
#include "model/ops/matmul.h"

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
    const size_t channel = weight->group * layer->out_group + weight->out;
    return (channel * tap_count(layer) + tap_index(layer, weight)) * layer->in_group + weight->in;
}

static size_t place_depthwise(const struct layer *layer, const struct weight *weight) {
    return tap_index(layer, weight) * layer->groups + weight->group;
}

/* As they lie in NHWC. */
static struct shape products_shape(const struct layer *layer) {
    return (struct shape){4,
                          {layer->batch, layer->y.size, layer->x.size,
                           layer->groups * tap_count(layer) * layer->out_group}};
}

static struct overlap_add_params params_of(const struct layer *layer, enum products_layout layout) {
    return (struct overlap_add_params){.batch = layer->batch,
                                       .groups = layer->groups,
                                       .group_channels = layer->out_group,
                                       .y = layer->y,
                                       .x = layer->x,
                                       .clamp = layer->fusion.clamp,
                                       .layout = layout};
}

static convoy_status add_products(struct planner *planner, const struct layer *layer,
                                  enum products_layout layout, const struct view *products) {
    const size_t channels = layer->groups * layer->out_group;
    const bool multiplies = layout == PRODUCTS_DEPTHWISE;
    struct view constants;
    float *bias = convoy_new_constant(planner, channels * (multiplies ? 1 + tap_count(layer) : 1),
                                      &constants);
    if (!bias) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t channel = 0; channel < channels; channel++) {
        bias[channel] = bias_of(layer, channel);
    }
    if (multiplies) {
        convoy_arrange_weights(layer, place_depthwise, bias + channels);
    }
    struct value *result = layer->fusion.result;
    const struct order order =
        layout == PRODUCTS_BY_PLANE ? convoy_row_major() : convoy_channels_last(result->shape.rank);
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &result->shape, order, &result->view));
    const struct overlap_add_params params = params_of(layer, layout);
    const struct shape shape = products_shape(layer);
    const uint64_t operations = shape_count(&shape) * (multiplies ? 2 : 1);
    return convoy_emit(planner, (struct call){.kernel = KERNEL(overlap_add),
                                              PARAMS(params),
                                              .a = products,
                                              .b = &constants,
                                              .out = &result->view,
                                              .operations = operations,
                                              .flops = multiplies ? operations : 0});
}

static convoy_status lower_pixels(struct planner *planner, const struct layer *layer) {
    struct value *input = layer->node->inputs[0];
    struct view view;
    if (is_depthwise(layer)) {
        TRY(convoy_ordered_view(planner, input, convoy_channels_last(input->shape.rank), &view));
        return add_products(planner, layer, PRODUCTS_DEPTHWISE, &view);
    }
    const struct shape products = products_shape(layer);
    const convoy_conv_shape shape = convoy_widened_shape(layer, tap_count(layer));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &products, convoy_row_major(), &view));
    TRY(convoy_convolve_copies(planner, layer, &shape, place_by_pixel, false, &view));
    return add_products(planner, layer, PRODUCTS_BY_PIXEL, &view);
}

static convoy_status lower_planes(struct planner *planner, const struct layer *layer) {
    const struct shape filters = {
        3, {layer->groups, layer->out_group * tap_count(layer), layer->in_group}};
    const struct shape planes = {
        4, {layer->batch, layer->groups, layer->in_group, layer->y.size * layer->x.size}};
    struct view left, right, products;
    float *weights = convoy_new_constant(planner, shape_count(&filters), &left);
    if (!weights) {
        return CONVOY_OUT_OF_MEMORY;
    }
    convoy_arrange_weights(layer, place_by_plane, weights);
    TRY(convoy_ordered_view(planner, layer->node->inputs[0], convoy_row_major(), &right));
    convoy_view_reshape(&left, &filters);
    convoy_view_reshape(&right, &planes);
    TRY(convoy_plan_matmul(planner, &left, &right, 1, &products));
    return add_products(planner, layer, PRODUCTS_BY_PLANE, &products);
}

/* The kernel adds an output's terms one by one. Very long sums are left to the method by phases,
 * whose convolution adds them in blocks. */
static double adding_cycles(const struct layer *layer, enum isa isa, enum products_layout layout) {
    enum {
        MOST_TERMS = 4096
    };
    const size_t terms =
        size_min(layer->y.taps, layer->y.size) * size_min(layer->x.taps, layer->x.size);
    const struct shape products = products_shape(layer);
    if (terms > MOST_TERMS || (layout != PRODUCTS_DEPTHWISE &&
                               shape_count(&products) > MAX_TENSOR_BYTES / sizeof(float))) {
        return INFINITY;
    }
    const struct overlap_add_params params = params_of(layer, layout);
    return KERNEL(overlap_add)->needs[isa](&params).cycles +
           convoy_layout_cycles(layer, layout == PRODUCTS_BY_PLANE);
}

static double pixels_cycles(const struct layer *layer, enum isa isa) {
    if (is_depthwise(layer)) {
        return adding_cycles(layer, isa, PRODUCTS_DEPTHWISE);
    }
    const double pixels = (double)(layer->y.size * layer->x.size);
    return convoy_copies_cycles(layer, pixels, 1, (double)tap_count(layer)) +
           adding_cycles(layer, isa, PRODUCTS_BY_PIXEL);
}

static double planes_cycles(const struct layer *layer, enum isa isa) {
    const struct shape products = products_shape(layer);
    const double each = (double)layer->in_group / MULTIPLY_ADDS_PER_CYCLE + MOVE_CYCLES;
    return (double)shape_count(&products) * each + adding_cycles(layer, isa, PRODUCTS_BY_PLANE);
}

const struct method convoy_by_scattering_pixels = {pixels_cycles, lower_pixels};
const struct method convoy_by_scattering_planes = {planes_cycles, lower_planes};
