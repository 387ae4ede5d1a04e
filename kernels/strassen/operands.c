#include "kernels/strassen/operands.h"

#include "kernels/pointwise/channel_scales.h"

/* Packs half a panel in rows of HALF_PANEL, however few channels are left for it. */
static void pack_half_panel(const struct conv_filter *filter, const float *weights, size_t first,
                            float *to) {
    const struct panel panel = {.first_channel = first,
                                .channels = size_min(HALF_PANEL, filter->out_channels - first)};
    convoy_pack_panel(panel, filter, weights, to);
    for (size_t tap = filter->channels; panel.channels <= LANES && tap-- > 0;) {
        vec_store(to + tap * HALF_PANEL, vec_load(to + tap * LANES));
        vec_store(to + tap * HALF_PANEL + LANES, vec_zero());
    }
}

/* Turns a panel's four quarters, of `size` floats each, into its seven sums. */
static void sum_weights(float *panel, size_t size) {
    for (float *at = panel; at < panel + size; at += LANES) {
        const vec b11 = vec_load(at), b21 = vec_load(at + size);
        const vec b12 = vec_load(at + 2 * size), b22 = vec_load(at + 3 * size);
        const vec t1 = b12 - b11, t2 = b22 - t1;
        const vec sums[PRODUCTS] = {b11, b21, t2, b22 - b12, b21 - t2, t1, b22};
        UNROLLED
        for (size_t i = 0; i < PRODUCTS; i++) {
            vec_store(at + i * size, sums[i]);
        }
    }
}

/* Where an output channel's weights start, while each panel holds its two halves one after the
 * other. */
static size_t column_of(const struct strassen_parts *parts, size_t channel) {
    const size_t half = channel / HALF_PANEL;
    return half / 2 * parts->panel_floats + half % 2 * 2 * parts->taps * HALF_PANEL +
           channel % HALF_PANEL;
}

void convoy_pack_weight_sums(const struct conv_filter *filter, const float *weights, void *packed) {
    const struct strassen_parts parts = strassen_parts_of(filter);
    float *all = writable_part_at(packed, parts.weights);
    float *factors = writable_part_at(packed, parts.input_factors);
    float *scales = writable_part_at(packed, parts.channel_scales);
    for (size_t channel = 0; channel < filter->out_channels; channel += LANES) {
        float *column = all + column_of(&parts, channel);
        if (channel % HALF_PANEL == 0) {
            pack_half_panel(filter, weights, channel, column);
        }
        convoy_add_tap_sizes(column, HALF_PANEL, filter->channels, factors);
    }
    convoy_choose_input_factors(factors, filter->channels, filter->out_channels);
    for (size_t channel = 0; channel < filter->out_channels; channel += LANES) {
        convoy_scale_weights(all + column_of(&parts, channel), HALF_PANEL, filter->channels,
                             factors, scales + channel);
    }
    for (size_t panel = 0; panel < parts.panels; panel++) {
        sum_weights(all + panel * parts.panel_floats, parts.taps * HALF_PANEL);
    }
}

ALWAYS_INLINE vec scaled_input(enum prologue_kind kind, const struct pixel_pair *pair,
                               const float *pixel, size_t channel, size_t lanes) {
    if (lanes == 0) {
        return vec_zero();
    }
    return load_input(kind, &pair->load, pixel, channel, lanes) *
           vec_load(pair->input_factors + channel);
}

/* `lanes` are those that the second half of the channels has left. */
ALWAYS_INLINE void sum_inputs(enum prologue_kind kind, const struct pixel_pair *pair, size_t tap,
                              size_t lanes) {
    const vec a11 = scaled_input(kind, pair, pair->even, tap, LANES);
    const vec a21 = scaled_input(kind, pair, pair->odd, tap, LANES);
    const vec a12 = scaled_input(kind, pair, pair->even, pair->taps + tap, lanes);
    const vec a22 = scaled_input(kind, pair, pair->odd, pair->taps + tap, lanes);
    const vec s1 = a21 + a22, s2 = s1 - a11;
    const vec sums[PRODUCTS] = {a11, a12, s2, a11 - a21, a22, s1, a12 - s2};
    UNROLLED
    for (size_t i = 0; i < PRODUCTS; i++) {
        vec_store(pair->to + i * round_up(pair->taps, LANES) + tap, sums[i]);
    }
}

ALWAYS_INLINE void sum_whole_vectors(enum prologue_kind kind, struct pixel_pair pair, size_t end) {
    for (size_t tap = 0; tap < end; tap += LANES) {
        sum_inputs(kind, &pair, tap, LANES);
    }
}

void convoy_sum_pixel_pair(const struct pixel_pair *pair) {
    const size_t second_half = pair->channels - pair->taps;
    const size_t whole = second_half - second_half % LANES;
    if (pair->load.kind == PROLOGUE_NONE) {
        sum_whole_vectors(PROLOGUE_NONE, *pair, whole);
    } else if (pair->load.kind == PROLOGUE_GATE) {
        sum_whole_vectors(PROLOGUE_GATE, *pair, whole);
    } else {
        sum_whole_vectors(PROLOGUE_NORMALIZE, *pair, whole);
    }
    for (size_t tap = whole; tap < pair->taps; tap += LANES) {
        sum_inputs(pair->load.kind, pair, tap, second_half - size_min(tap, second_half));
    }
}
