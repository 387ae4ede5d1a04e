#include "kernels/gemm/panels.h"

#include <math.h>
#include <string.h>

void convoy_pack_bias(const struct panel_layout *layout, const float *bias, float *packed) {
    for (size_t index = 0; bias && index < layout->count; index++) {
        const struct panel panel = panel_at(layout, index);
        memcpy(packed + panel.first_slot, bias + panel.first_channel,
               panel.channels * sizeof(float));
    }
}

/* Transposes LANES filters' next LANES weights, into the rows of the taps that those belong to. */
static void pack_square(const float *filters, size_t taps, size_t count, size_t first,
                        size_t positions, float *panel, size_t width) {
    vec square[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++) {
        square[i] =
            i < count ? vec_load_up_to(filters + i * taps + first, taps - first) : vec_zero();
    }
    vec_transpose(square);
    const size_t inputs = taps / positions;
    size_t input = first / positions, position = first % positions;
    for (size_t i = 0; i < size_min(LANES, taps - first); i++) {
        vec_store(panel + (position * inputs + input) * width, square[i]);
        if (++position == positions) {
            position = 0;
            input++;
        }
    }
}

void convoy_pack_panel(struct panel panel, const struct conv_filter *filter, const float *weights,
                       float *packed) {
    const size_t taps = filter_depth(filter);
    for (size_t first = 0; first < taps; first += LANES) {
        for (size_t channel = 0; channel < panel.channels; channel += LANES) {
            pack_square(weights + (panel.first_channel + channel) * taps, taps,
                        panel.channels - channel, first, filter->height * filter->width,
                        packed + channel, round_up(panel.channels, LANES));
        }
    }
}

void convoy_pack_panels(const struct panel_layout *layout, const struct conv_filter *filter,
                        const float *weights, float *packed) {
    for (size_t index = 0; index < layout->count; index++) {
        const struct panel panel = panel_at(layout, index);
        convoy_pack_panel(panel, filter, weights, packed + panel.first_slot * filter_depth(filter));
    }
}

static double panel_cycles(size_t channels, bool paired, size_t pixels, size_t taps) {
    enum {
        FMA_LATENCY = 4,
        CALL_CYCLES = 40,
        TILE_CYCLES = 10,
        PARTIAL_STORE_CYCLES = 8
    };
    const size_t vectors = gemm_vectors(channels, paired);
    const double tiles = (double)divide_up(pixels, gemm_tile_pixels(vectors));
    const double sums = (double)(pixels * vectors);
    const double loads = (double)pixels + tiles * (double)(vectors + 3);
    const double per_tap = fmax(fmax(sums * CYCLES_PER_FMA, loads / 2), tiles * FMA_LATENCY);
    const bool stores_slowly = !HAS_MASKED_MOVES && channels % LANES != 0;
    /* Loads are never quite free, which settles ties for the tile that needs fewer. */
    return (per_tap + loads / 32) * (double)taps + (paired ? 2 : 1) * sums + tiles * TILE_CYCLES +
           (stores_slowly ? PARTIAL_STORE_CYCLES * (double)pixels : 0) + CALL_CYCLES;
}

double convoy_gemm_cycles(const struct panel_layout *layout, size_t pixels, size_t taps) {
    const size_t groups = layout->count / layout->per_group;
    const size_t last_channels = panel_at(layout, layout->per_group - 1).channels;
    return (double)groups *
           ((double)(layout->per_group - 1) * panel_cycles(layout->width, false, pixels, taps) +
            panel_cycles(last_channels, layout->paired, pixels, taps));
}
