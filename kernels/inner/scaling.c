#include "kernels/inner/scaling.h"

#include "kernels/pointwise/channel_scales.h"
#include "kernels/pointwise/powers.h"

/* Weights. */

/* Every other pair of taps gets a change of sign. That keeps the sum of x0 x1 small where all
 * inputs are positive, as they are after a Relu. */
static void alternate_signs(float *input_factors, size_t taps) {
    for (size_t tap = 0; tap < taps; tap += 2 * (size_t)TAP_GROUP) {
        input_factors[tap] = -input_factors[tap];
    }
}

/* Minus the sum of w0 w1, for one vector of output channels whose rows are `step` apart. */
static vec weight_correction(const float *weights, size_t step, size_t taps) {
    vec correction = vec_zero();
    for (const float *group = weights; group < weights + taps * step; group += TAP_GROUP * step) {
        correction = vec_fma(-vec_load(group), vec_load(group + step), correction);
    }
    return correction;
}

void convoy_pack_scaled(const struct panel_layout *panels, const struct conv_filter *filter,
                        const float *weights, void *packed) {
    const struct inner_parts parts = inner_parts_of(panels, filter);
    const size_t taps = inner_taps(filter);
    float *all = writable_part_at(packed, parts.weights);
    float *factors = writable_part_at(packed, parts.input_factors);
    float *corrections = writable_part_at(packed, parts.channel_corrections);
    float *scales = writable_part_at(packed, parts.channel_scales);
    for (size_t index = 0; index < panels->count; index++) {
        const struct panel panel = panel_at(panels, index);
        const size_t width = round_up(panel.channels, LANES);
        convoy_pack_panel(panel, filter, weights, all + panel.first_slot * taps);
        for (size_t lane = 0; lane < width; lane += LANES) {
            convoy_add_tap_sizes(all + panel.first_slot * taps + lane, width, taps, factors);
        }
    }
    convoy_choose_input_factors(factors, taps, filter->out_channels);
    alternate_signs(factors, taps);
    for (size_t index = 0; index < panels->count; index++) {
        const struct panel panel = panel_at(panels, index);
        const size_t width = round_up(panel.channels, LANES), first = panel.first_slot;
        for (size_t lane = 0; lane < width; lane += LANES) {
            float *column = all + first * taps + lane;
            convoy_scale_weights(column, width, taps, factors, scales + first + lane);
            vec_store(corrections + first + lane, weight_correction(column, width, taps));
        }
    }
}

/* Inputs. */

/* Copies a pixel with its channels' factors applied, and returns the largest magnitude. */
ALWAYS_INLINE vec copy_pixel(enum prologue_kind kind, const struct pixels_to_scale *pixels,
                             const float *from, float *to) {
    vec largest = vec_zero();
    size_t channel = 0;
    for (; channel + LANES <= pixels->channels; channel += LANES) {
        const vec value = load_input(kind, &pixels->load, from, channel, LANES) *
                          vec_load(pixels->input_factors + channel);
        largest = vec_max(largest, magnitude(value));
        vec_store(to + channel, value);
    }
    if (channel < pixels->channels) {
        const vec value =
            load_input(kind, &pixels->load, from, channel, pixels->channels - channel) *
            vec_load(pixels->input_factors + channel);
        largest = vec_max(largest, magnitude(value));
        vec_store(to + channel, value);
    }
    return largest_across(largest);
}

/* Scales a few copied pixels together, so that none waits for its own sum. */
ALWAYS_INLINE void scale_copies(size_t count, const struct pixels_to_scale *pixels, float *to,
                                struct pixel_terms *terms) {
    vec factors[4], products[4];
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        const vec largest = vec_broadcast(terms[i].scale);
        const vec scale = power_below(largest) * (1 / SCALED_SIZE);
        terms[i].scale = terms[i].scale == 0 ? 0 : scale[0]; /* zeros give exactly the bias */
        factors[i] = reciprocal(scale);
        products[i] = vec_zero();
    }
    for (size_t channel = 0; channel < pixels->channels; channel += LANES) {
        UNROLLED
        for (size_t i = 0; i < count; i++) {
            float *place = to + i * pixels->to_stride + channel;
            const vec value = vec_load(place) * factors[i];
            products[i] = vec_fma(value, vec_odds(value, value), products[i]);
            vec_store(place, value);
        }
    }
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        terms[i].correction = -sum_across(products[i], TAP_GROUP)[0];
    }
}

ALWAYS_INLINE void scale_pixels(enum prologue_kind kind, struct pixels_to_scale pixels) {
    while (pixels.count > 0) {
        const size_t count = pixels.count >= 4 ? 4 : 1;
        for (size_t i = 0; i < count; i++, pixels.from += pixels.from_stride) {
            pixels.terms[i].scale =
                copy_pixel(kind, &pixels, pixels.from, pixels.to + i * pixels.to_stride)[0];
        }
        if (count == 4) {
            scale_copies(4, &pixels, pixels.to, pixels.terms);
        } else {
            scale_copies(1, &pixels, pixels.to, pixels.terms);
        }
        pixels.to += count * pixels.to_stride;
        pixels.terms += count;
        pixels.count -= count;
    }
}

void convoy_scale_pixels(const struct pixels_to_scale *pixels) {
    if (pixels->load.kind == PROLOGUE_NONE) {
        scale_pixels(PROLOGUE_NONE, *pixels);
    } else if (pixels->load.kind == PROLOGUE_GATE) {
        scale_pixels(PROLOGUE_GATE, *pixels);
    } else {
        scale_pixels(PROLOGUE_NORMALIZE, *pixels);
    }
}
