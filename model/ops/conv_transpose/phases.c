/* ConvTranspose as an ordinary convolution.
 *
 * With a stride of s, output pixel q * s + r meets only the taps r, r + s, r + 2s, ... So each of
 * the s phases r is a small convolution of the input. One convolution computes all the phases as
 * extra output channels, and a view interleaves them. It multiplies by zero wherever a phase has no
 * tap or a tap lies in the padding, which with a large dilation is nearly everywhere. */
#include "model/ops/conv_transpose/layer.h"

/* The phases' convolution along one axis. With one phase it keeps the dilation; with more, the gaps
 * between the taps are filled with zeros. */
struct phases {
    size_t taps, dilation, pad_before, pad_after, out_size;
    size_t cut; /* from the start of the interleaved result */
};

static size_t phase_dilation(const struct window *window) {
    return window->stride == 1 && window->taps > 1 ? window->dilation : 1;
}

static size_t phase_taps(const struct window *window) {
    return (window_reach(window) - 1) / (window->stride * phase_dilation(window)) + 1;
}

static struct phases phases_of(const struct window *window) {
    const size_t reach = divide_up(window_reach(window), window->stride);
    const size_t first = size_min(window->pad_before / window->stride, reach - 1);
    const size_t end = divide_up(window->pad_before + window->out_size, window->stride);
    const size_t pad_after = size_max(end, window->size) - window->size;
    return (struct phases){
        .taps = phase_taps(window),
        .dilation = phase_dilation(window),
        .pad_before = reach - 1 - first,
        .pad_after = pad_after,
        .out_size = window->size + pad_after - first,
        .cut = window->pad_before - first * window->stride,
    };
}

/* Where a tap lies in its phase's filter, which runs the other way. */
static size_t phase_tap(const struct window *window, size_t tap) {
    return phase_taps(window) - 1 -
           tap * window->dilation / (window->stride * phase_dilation(window));
}

static size_t place_in_phase(const struct layer *layer, const struct weight *weight) {
    const struct window *y = &layer->y, *x = &layer->x;
    const size_t phase = weight->row * y->dilation % y->stride * x->stride +
                         weight->column * x->dilation % x->stride;
    const size_t channel =
        (weight->group * y->stride * x->stride + phase) * layer->out_group + weight->out;
    const size_t filter = channel * layer->in_group + weight->in;
    return (filter * phase_taps(y) + phase_tap(y, weight->row)) * phase_taps(x) +
           phase_tap(x, weight->column);
}

static convoy_status lower(struct planner *planner, const struct layer *layer) {
    const struct phases y = phases_of(&layer->y), x = phases_of(&layer->x);
    convoy_conv_shape shape = convoy_widened_shape(layer, layer->y.stride * layer->x.stride);
    shape.filter_height = y.taps;
    shape.filter_width = x.taps;
    shape.dilation_y = y.dilation;
    shape.dilation_x = x.dilation;
    shape.pad_top = y.pad_before;
    shape.pad_left = x.pad_before;
    shape.pad_bottom = y.pad_after;
    shape.pad_right = x.pad_after;
    const struct shape phased_shape = {7,
                                       {layer->batch, y.out_size, x.out_size, layer->groups,
                                        layer->y.stride, layer->x.stride, layer->out_group}};
    struct view phased;
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &phased_shape, convoy_row_major(), &phased));
    TRY(convoy_convolve_copies(planner, layer, &shape, place_in_phase, true, &phased));

    struct value *result = layer->fusion.result;
    struct value whole = {
        .type = CONVOY_FLOAT32,
        .shape = {4,
                  {layer->batch, result->shape.dims[1], y.out_size * layer->y.stride,
                   x.out_size * layer->x.stride}},
        .view = convoy_view_transpose(&phased, (struct order){{0, 3, 6, 1, 4, 2, 5}}),
    };
    if (shape_count(&whole.shape) == shape_count(&result->shape)) {
        result->view = whole.view;
        return CONVOY_OK;
    }
    TRY(convoy_strided_view(planner, &whole, &result->view));
    convoy_view_narrow(&result->view, 2, y.cut, layer->y.out_size);
    convoy_view_narrow(&result->view, 3, x.cut, layer->x.out_size);
    return CONVOY_OK;
}

static double cycles(const struct layer *layer) {
    const struct phases y = phases_of(&layer->y), x = phases_of(&layer->x);
    const double pixels = (double)y.out_size * (double)x.out_size,
                 copies = (double)layer->y.stride * (double)layer->x.stride;
    const double padded = (double)(y.pad_before + layer->y.size + y.pad_after) *
                          (double)(x.pad_before + layer->x.size + x.pad_after);
    const double interleaved = copies > 1 ? pixels * copies * (double)layer->out_group : 0;
    const double moved =
        (double)(layer->batch * layer->groups) * (padded * (double)layer->in_group + interleaved);
    return convoy_copies_cycles(layer, pixels, (double)y.taps * (double)x.taps, copies) +
           moved * MOVE_CYCLES + convoy_layout_cycles(layer, false);
}

const struct method convoy_by_phases = {cycles, lower};
