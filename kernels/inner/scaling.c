#include "kernels/inner/scaling.h"

#include "kernels/simd/exponential.h"

#include <math.h>

/* The largest input of a pixel, and the largest weight of a channel, become 1 to 2 times this. */
#define SCALED_SIZE 2.0F

#define EXPONENT_BITS 0x7F800000U
#define SIGN_BIT 0x80000000U

ALWAYS_INLINE vec magnitude(vec value) {
    return (vec)((vec_bits)value & ~SIGN_BIT);
}

/* Rounds a magnitude down to a power of two, within the range that `reciprocal` can take. */
ALWAYS_INLINE vec power_below(vec size) {
    return vec_clamp((vec)((vec_bits)size & EXPONENT_BITS), vec_broadcast(0x1p-125F),
                     vec_broadcast(0x1p126F));
}

ALWAYS_INLINE vec reciprocal(vec power_of_two) {
    return (vec)(0x7F000000U - (vec_bits)power_of_two);
}

/* Lane i takes lane i ^ distance. */
ALWAYS_INLINE vec exchange(vec value, int32_t distance) {
    int32_t lanes[LANES];
    UNROLLED
    for (int32_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = lane ^ distance;
    }
    return vec_shuffle(value, lanes);
}

/* Every lane gets the sum of itself and the lanes that are a multiple of `spacing` away. */
ALWAYS_INLINE vec sum_across(vec value, int32_t spacing) {
    UNROLLED
    for (int round = 1; round <= __builtin_ctz(LANES) - __builtin_ctz((unsigned)spacing); round++) {
        value += exchange(value, LANES >> round);
    }
    return value;
}

ALWAYS_INLINE vec largest_across(vec value) {
    UNROLLED
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        value = vec_max(value, exchange(value, LANES >> round));
    }
    return value;
}

/* Weights. Each function works on one vector of output channels, whose rows are `step` apart. */

/* Adds to each tap's entry of `sizes` how large its weights are, each beside its own channel's. */
static void add_tap_sizes(const float *weights, size_t step, size_t taps, float *sizes) {
    vec total = vec_zero();
    for (size_t tap = 0; tap < taps; tap++) {
        total += magnitude(vec_load(weights + tap * step));
    }
    const vec share = reciprocal(power_below(total));
    for (size_t tap = 0; tap < taps; tap++) {
        sizes[tap] += sum_across(magnitude(vec_load(weights + tap * step)) * share, 1)[0];
    }
}

/* An input channel with small weights probably has large values, and the other way round, so moving
 * its weights' size over to it evens out both. Every other pair also gets a change of sign. That
 * keeps the sum of x0 x1 small where all inputs are positive, as they are after a Relu. */
static void choose_input_factors(float *sizes, size_t taps, size_t channels) {
    const float usual = (float)channels / (float)taps;
    for (size_t tap = 0; tap < taps; tap++) {
        const float size = sizes[tap] / usual;
        const float factor = size == 0        ? 0
                             : isfinite(size) ? power_below(vec_broadcast(size))[0]
                                              : 1;
        sizes[tap] = tap % (2 * TAP_GROUP) == 0 ? -factor : factor;
    }
}

static void scale_weights(float *weights, size_t step, size_t taps, const float *input_factors,
                          float *corrections, float *scales) {
    vec largest = vec_zero();
    for (size_t tap = 0; tap < taps; tap++) {
        const float undo = input_factors[tap] == 0 ? 0 : 1 / input_factors[tap];
        const vec weight = vec_load(weights + tap * step) * undo;
        largest = vec_max(largest, magnitude(weight));
        vec_store(weights + tap * step, weight);
    }
    const vec scale = power_below(largest) * (1 / SCALED_SIZE);
    vec correction = vec_zero();
    for (float *group = weights; group < weights + taps * step; group += TAP_GROUP * step) {
        for (size_t tap = 0; tap < TAP_GROUP; tap++) {
            vec_store(group + tap * step, vec_load(group + tap * step) * reciprocal(scale));
        }
        correction = vec_fma(-vec_load(group), vec_load(group + step), correction);
    }
    vec_store(corrections, correction);
    for (size_t lane = 0; lane < LANES; lane++) {
        scales[lane] = largest[lane] == 0 ? 0 : scale[lane]; /* zeros give exactly the bias */
    }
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
            add_tap_sizes(all + panel.first_slot * taps + lane, width, taps, factors);
        }
    }
    choose_input_factors(factors, taps, filter->out_channels);
    for (size_t index = 0; index < panels->count; index++) {
        const struct panel panel = panel_at(panels, index);
        const size_t width = round_up(panel.channels, LANES), first = panel.first_slot;
        for (size_t lane = 0; lane < width; lane += LANES) {
            scale_weights(all + first * taps + lane, width, taps, factors,
                          corrections + first + lane, scales + first + lane);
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
