#include "kernels/rows/slide.h"

enum {
    MAX_SLIDE_TAPS = 5
};

struct tile {
    size_t taps, sums;
    enum lane_use use;
    bool once; /* one input channel and one filter row */
};

/* Applies taps `first` up to `end` of one filter row, for one input channel or pair. When that is
 * all there is to a tile, its sums start with the first tap, and go to `finished` after the last.
 */
ALWAYS_INLINE void slide_taps(struct tile tile, size_t first, size_t end, const float *input,
                              size_t pixel_step, const float *weights, vec *sums, vec *finished) {
    const size_t spacing = tile.use == PIXEL_PAIRS ? 2 : 1;
    vec taps[MAX_SLIDE_TAPS];
    UNROLLED
    for (size_t tap = first; tap < end; tap++) {
        taps[tap] = vec_in_register(vec_load(weights + tap * LANES));
    }
    input += first * pixel_step;
    UNROLLED
    for (size_t x = first; x < (tile.sums - 1) * spacing + end; x++) {
        /* Four addresses from each pointer take few registers and few additions. */
        if (x > first && (x - first) % 4 == 0) {
            input =
                IS_CONSTANT(pixel_step) ? input + 4 * pixel_step : opaque(input + 4 * pixel_step);
        }
        const float *from = input + (x - first) % 4 * pixel_step;
        const vec value = tile.use == ONE_PIXEL ? vec_broadcast(*from) : vec_broadcast_pair(from);
        UNROLLED
        for (size_t tap = first; tap < end; tap++) {
            const size_t sum = (x - tap) / spacing;
            if (x < tap || (x - tap) % spacing != 0 || sum >= tile.sums) {
                continue;
            }
            if (tile.once && tap == 0) {
                sums[sum] = value * taps[tap];
            } else {
                sums[sum] = vec_accumulate(value, taps[tap], sums[sum]);
            }
            if (tile.once && tap == end - 1) {
                finished[sum] = sums[sum];
            }
        }
    }
}

/* When the registers cannot hold all the taps beside the sums, it takes more than one pass. */
ALWAYS_INLINE void slide_filter_row(struct tile tile, const float *input, size_t pixel_step,
                                    const float *weights, vec *sums) {
    const size_t taps_per_pass = REGISTERS - 1 - tile.sums;
    UNROLLED
    for (size_t first = 0; first < tile.taps; first += taps_per_pass) {
        const size_t end = first + taps_per_pass < tile.taps ? first + taps_per_pass : tile.taps;
        slide_taps(tile, first, end, opaque(input), pixel_step, weights, sums, sums);
    }
}

ALWAYS_INLINE vec *write_sums(struct tile tile, const vec *sums, vec *to) {
    UNROLLED
    for (size_t i = 0; i < tile.sums; i += 2) {
        if (tile.use == CHANNEL_PAIRS) {
            *to++ = vec_add_pairs(sums[i], sums[i + 1]);
        } else {
            *to++ = sums[i];
            *to++ = sums[i + 1];
        }
    }
    return to;
}

ALWAYS_INLINE vec *slide_tile(struct tile tile, const struct slide *slide, const float *input,
                              const float *weights, vec *to) {
    vec sums[MAX_SLIDE_SUMS];
    if (tile.once) {
        slide_taps(tile, 0, tile.taps, input, 1, weights, sums, to);
        return to + tile.sums;
    }
    UNROLLED
    for (size_t i = 0; i < tile.sums; i++) {
        sums[i] = vec_zero();
    }
    const size_t channels = tile.use == PIXEL_PAIRS ? 1 : slide->channels;
    size_t rows = slide->filter_rows;
    do {
        size_t channel = 0;
        do {
            slide_filter_row(tile, input + channel, channels, weights, sums);
            weights += tile.taps * LANES;
            channel += tile.use == CHANNEL_PAIRS ? 2 : 1;
        } while (channel < channels);
        input += slide->row_step;
    } while (--rows > 0);
    return write_sums(tile, sums, to);
}

ALWAYS_INLINE void slide_lines(struct tile tile, struct slide slide) {
    const size_t tile_step = slide_tile_pixels(tile.sums, tile.use) * slide.channels;
    do {
        const float *input = slide.input;
        size_t tiles = slide.tiles;
        do {
            slide.sums = slide_tile(tile, &slide, input, slide.weights, slide.sums);
            input = opaque(input + tile_step);
        } while (--tiles > 0);
        slide.input = opaque(slide.input + slide.row_step);
        slide.weights += slide.weight_step;
    } while (--slide.lines > 0);
}

ALWAYS_INLINE void slide_with(size_t taps, size_t sums, enum lane_use use,
                              const struct slide *slide) {
    if (!IS_FALLBACK && use != CHANNEL_PAIRS && slide->channels * slide->filter_rows == 1) {
        slide_lines((struct tile){taps, sums, use, .once = true}, *slide);
    } else {
        slide_lines((struct tile){taps, sums, use, .once = false}, *slide);
    }
}

// clang-format off
#define TILE_SIZES(X, taps, use) X(taps, 8, use) X(taps, 10, use) X(taps, 12, use) X(taps, 14, use)
#if LANES > 4
#define LANE_USES(X, taps) \
    TILE_SIZES(X, taps, ONE_PIXEL) TILE_SIZES(X, taps, PIXEL_PAIRS) TILE_SIZES(X, taps, CHANNEL_PAIRS)
#else
#define LANE_USES(X, taps) TILE_SIZES(X, taps, ONE_PIXEL)
#endif
#define SLIDES(X) LANE_USES(X, 3) LANE_USES(X, 5)
// clang-format on

#define SLIDE_FUNCTION(taps, sums, use)                                                            \
    static void slide_##taps##_##sums##_##use(const struct slide *slide) {                         \
        slide_with(taps, sums, use, slide);                                                        \
    }
#define SLIDE_ENTRY(taps, sums, use)                                                               \
    [(taps) == 5][((sums)-MIN_SLIDE_SUMS) / 2][use] = slide_##taps##_##sums##_##use,

SLIDES(SLIDE_FUNCTION)

slide_fn *convoy_slide_function(size_t taps, size_t sums, enum lane_use use) {
    static slide_fn *const functions[2][4][LANE_USE_COUNT] = {SLIDES(SLIDE_ENTRY)};
    return functions[taps == 5][(sums - MIN_SLIDE_SUMS) / 2][use];
}
