#include "kernels/gemm/gemm.h"

/* The constants that a tile's loops are specialised on. */
struct tile {
    size_t pixels, vectors;
    bool paired;
};

typedef vec tile_sums[GEMM_MAX_PIXELS * GEMM_MAX_VECTORS];

#define SUM_AT(pixel, vector) sums[(pixel)*GEMM_MAX_VECTORS + (vector)]

#define FOR_EACH_SUM(pixel, vector)                                                                \
    UNROLLED for (size_t pixel = 0; (pixel) < tile.pixels; (pixel)++)                              \
        UNROLLED for (size_t vector = 0; (vector) < tile.vectors; (vector)++)

/* A running prefetch. The address is an integer because it may pass the end of its buffer. */
struct prefetch {
    uintptr_t address;
    size_t step; /* at most a cache line; often less, and then a line is asked for several times */
};

ALWAYS_INLINE void prefetch_next(struct prefetch *prefetch) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)prefetch->address, 0, 2);
    prefetch->address += prefetch->step;
}

/* Enough for two tiles to fetch a panel like their own. */
ALWAYS_INLINE size_t prefetches_per_four_taps(size_t vectors) {
    const size_t lines = 4 * vectors * sizeof(vec) / CACHE_LINE;
    return REGISTERS == 16 ? 2 : lines > 8 ? 8 : 4;
}

ALWAYS_INLINE void multiply_tap(struct tile tile, const float *const *windows, size_t tap,
                                const float *weights, tile_sums sums) {
    vec row[GEMM_MAX_VECTORS];
    UNROLLED
    for (size_t vector = 0; vector < tile.vectors; vector++) {
        row[vector] = vec_in_register(vec_load(weights + vector * LANES));
    }
    FOR_EACH_SUM (pixel, vector) {
        const float *from = windows[pixel] + tap;
        const vec input = tile.paired ? vec_broadcast_pair(from) : vec_broadcast(*from);
        SUM_AT(pixel, vector) = vec_accumulate(input, row[vector], SUM_AT(pixel, vector));
    }
}

/* How far the loop over taps is unrolled. With 16 registers a tap is so few instructions that the
 * loop's own would slow it down. A tile that needs every register is not unrolled: it would spill.
 */
ALWAYS_INLINE size_t taps_per_turn(struct tile tile) {
    return REGISTERS == 16 && (tile.pixels + 1) * tile.vectors + 1 < REGISTERS ? 4 : 1;
}

ALWAYS_INLINE void multiply_tile(struct tile tile, const struct gemm *gemm, size_t first_pixel,
                                 struct prefetch *prefetch, tile_sums sums) {
    const float *windows[GEMM_MAX_PIXELS];
    UNROLLED
    for (size_t pixel = 0; pixel < tile.pixels; pixel++) {
        windows[pixel] = opaque(gemm->input + gemm->pixel_offsets[first_pixel + pixel]);
    }

    const float *weights = gemm->weights;
    const uint32_t *tap = gemm->tap_offsets;
    const uint32_t *const end = tap + gemm->taps;
    const size_t turn = taps_per_turn(tile);
    for (size_t odd = gemm->taps % turn; odd > 0; odd--) {
        multiply_tap(tile, windows, *tap++, weights, sums);
        weights += tile.vectors * LANES;
    }
    while (tap != end) {
        UNROLLED
        for (size_t i = 0; i < turn; i++) {
            const size_t per_four = prefetches_per_four_taps(tile.vectors);
            UNROLLED
            for (size_t ask = divide_up(i * per_four, 4); ask < divide_up((i + 1) * per_four, 4);
                 ask++) {
                prefetch_next(prefetch);
            }
            multiply_tap(tile, windows, opaque_offset(tap[i]), weights + i * tile.vectors * LANES,
                         sums);
        }
        weights += turn * tile.vectors * LANES;
        tap += turn;
    }
}

/* Adds each channel's two lanes, and returns the narrower tile that this leaves. */
ALWAYS_INLINE struct tile unpair(struct tile paired, const float *bias, tile_sums sums) {
    static const int32_t even_lanes[16] = {0, 2, 4, 6, 8, 10, 12, 14};
    const struct tile tile = {paired.pixels, (paired.vectors + 1) / 2, false};
    FOR_EACH_SUM (pixel, vector) {
        const vec *two = &SUM_AT(pixel, 2 * vector);
        vec sum;
        if (2 * vector + 1 < paired.vectors) {
            sum = vec_add_pairs(two[0], two[1]);
        } else {
            sum = vec_shuffle(vec_add_pairs(two[0], two[0]), even_lanes);
        }
        SUM_AT(pixel, vector) = sum + vec_load(bias + vector * LANES);
    }
    return tile;
}

/* Where a partial vector takes many instructions, all tile sizes share this one loop for them. */
static void store_partial_tile(const struct gemm *gemm, size_t at, vec *sums, size_t pixels) {
    const struct gemm own = *gemm;
    for (size_t pixel = 0; pixel < pixels; pixel++, at += own.store.stride) {
        for (size_t channel = 0; channel < own.channels; channel += LANES) {
            const struct sums_layout one = {1, 1, .last_lanes = own.channels - channel,
                                            .keep_larger = own.keep_larger};
            store_sums(&own.store, at + channel, one, sums++);
        }
    }
}

ALWAYS_INLINE void store_tile(struct tile tile, const struct gemm *gemm, size_t at,
                              tile_sums sums) {
    const size_t last_lanes = gemm->channels - (tile.vectors - 1) * LANES;
    if (HAS_MASKED_MOVES || last_lanes == LANES) {
        const struct sums_layout layout = {tile.pixels, tile.vectors, GEMM_MAX_VECTORS,
                                           HAS_MASKED_MOVES ? last_lanes : LANES,
                                           .keep_larger = gemm->keep_larger};
        store_sums(&gemm->store, at, layout, sums);
    } else {
        vec spilled[GEMM_MAX_PIXELS * GEMM_MAX_VECTORS];
        FOR_EACH_SUM (pixel, vector) {
            spilled[pixel * tile.vectors + vector] = SUM_AT(pixel, vector);
        }
        store_partial_tile(gemm, at, spilled, tile.pixels);
    }
    activate_stored(&gemm->store, at, pixel_run(&gemm->store, tile.pixels, gemm->channels));
}

ALWAYS_INLINE void run_tiles(struct tile tile, const struct gemm *gemm, size_t first_pixel,
                             size_t count, struct prefetch *running) {
    static const float no_bias[GEMM_MAX_VECTORS * LANES];
    const float *bias = gemm->bias ? gemm->bias : no_bias;
    struct prefetch prefetch = *running;
    for (; count > 0; count--, first_pixel += tile.pixels) {
        tile_sums sums;
        FOR_EACH_SUM (pixel, vector) {
            SUM_AT(pixel, vector) = tile.paired ? vec_zero() : vec_load(bias + vector * LANES);
        }
        multiply_tile(tile, gemm, first_pixel, &prefetch, sums);
        store_tile(tile.paired ? unpair(tile, bias, sums) : tile, gemm,
                   first_pixel * gemm->store.stride, sums);
    }
    running->address = prefetch.address;
}

/* One function for each tile size that fits the registers. */
// clang-format off
#define UP_TO_4(X, vectors) X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors)
#define UP_TO_6(X, vectors) UP_TO_4(X, vectors) X(5, vectors) X(6, vectors)
#define UP_TO_9(X, vectors) UP_TO_6(X, vectors) X(7, vectors) X(8, vectors) X(9, vectors)
#define UP_TO_10(X, vectors) UP_TO_9(X, vectors) X(10, vectors)
#if REGISTERS == 32
#define TILE_SIZES(X) UP_TO_10(X, 1) UP_TO_10(X, 2) UP_TO_9(X, 3) UP_TO_6(X, 4)
#else
#define TILE_SIZES(X) UP_TO_10(X, 1) UP_TO_6(X, 2) UP_TO_4(X, 3)
#endif
#if LANES > 4
#define PAIRED_SIZES TILE_SIZES
#else
#define PAIRED_SIZES(X)
#endif
// clang-format on

#define TILE_FUNCTION(name, pixels, vectors, paired)                                               \
    static void name##_##pixels##x##vectors(const struct gemm *gemm, size_t first_pixel,           \
                                            size_t count, struct prefetch *prefetch) {             \
        run_tiles((struct tile){pixels, vectors, paired}, gemm, first_pixel, count, prefetch);     \
    }
#define PLAIN_FUNCTION(pixels, vectors) TILE_FUNCTION(tiles, pixels, vectors, false)
#define PAIRED_FUNCTION(pixels, vectors) TILE_FUNCTION(paired_tiles, pixels, vectors, true)
#define PLAIN_ENTRY(pixels, vectors) [false][(vectors)-1][(pixels)-1] = tiles_##pixels##x##vectors,
#define PAIRED_ENTRY(pixels, vectors)                                                              \
    [true][(vectors)-1][(pixels)-1] = paired_tiles_##pixels##x##vectors,

TILE_SIZES(PLAIN_FUNCTION)
PAIRED_SIZES(PAIRED_FUNCTION)

typedef void tiles_fn(const struct gemm *gemm, size_t first_pixel, size_t count,
                      struct prefetch *prefetch);
static tiles_fn *const tile_functions[2][GEMM_MAX_VECTORS][GEMM_MAX_PIXELS] = {
    TILE_SIZES(PLAIN_ENTRY) PAIRED_SIZES(PAIRED_ENTRY)};

/* Tiles differ by one pixel at most, since a small leftover could not hide the FMA latency. */
struct tiling {
    tiles_fn *const *by_pixels;
    size_t tiles, large_tiles, small_pixels;
    size_t prefetch_step;
};

ALWAYS_INLINE struct tiling cut_into_tiles(const struct gemm *gemm) {
    const size_t vectors = gemm_vectors(gemm->channels, gemm->paired);
    const size_t tiles = divide_up(gemm->pixels, gemm_tile_pixels(vectors));
    const size_t prefetches = divide_up(tiles * gemm->taps * prefetches_per_four_taps(vectors), 4);
    return (struct tiling){
        .by_pixels = tile_functions[gemm->paired][vectors - 1],
        .tiles = tiles,
        .large_tiles = gemm->pixels % tiles,
        .small_pixels = gemm->pixels / tiles,
        .prefetch_step = size_min(divide_up(gemm->upcoming_bytes, prefetches), CACHE_LINE),
    };
}

ALWAYS_INLINE void run_tiling(struct tiling tiling, const struct gemm *gemm) {
    /* With nothing to fetch, it keeps asking for one line that is in the cache already. That is
     * cheaper than a second copy of each loop. */
    struct prefetch prefetch = {(uintptr_t)(gemm->upcoming_bytes ? gemm->upcoming : gemm->weights),
                                tiling.prefetch_step};
    if (tiling.large_tiles > 0) {
        tiling.by_pixels[tiling.small_pixels](gemm, 0, tiling.large_tiles, &prefetch);
    }
    tiling.by_pixels[tiling.small_pixels - 1](gemm, tiling.large_tiles * (tiling.small_pixels + 1),
                                              tiling.tiles - tiling.large_tiles, &prefetch);
}

/* Each part of a long sum starts from zero, and takes the parts before it as its residual. */
static void run_in_parts(struct tiling tiling, const struct gemm *gemm) {
    struct gemm part = *gemm;
    tiling.prefetch_step = 0;
    for (size_t left = gemm->taps; left > 0; left -= part.taps) {
        part.taps = size_min(left, LONGEST_SUM / 2);
        part.store.clamp = part.taps == left ? gemm->store.clamp : NO_CLAMP;
        part.store.activation = part.taps == left ? gemm->store.activation : NULL;
        run_tiling(tiling, &part);
        part.tap_offsets += part.taps;
        part.weights += part.taps * gemm_vectors(gemm->channels, gemm->paired) * LANES;
        part.bias = NULL;
        part.store.residual = part.store.output;
    }
}

void convoy_gemm(const struct gemm *gemm) {
    if (gemm->taps > LONGEST_SUM) {
        run_in_parts(cut_into_tiles(gemm), gemm);
    } else {
        run_tiling(cut_into_tiles(gemm), gemm);
    }
}
