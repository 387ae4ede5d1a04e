/* The parts of a register tile, for the sources that build matrix products from them.
 *
 * A tile holds the sums of a few pixels and a few vectors of output channels in registers, while it
 * goes through all the taps. */
#ifndef CONVOY_KERNELS_GEMM_TILE_H
#define CONVOY_KERNELS_GEMM_TILE_H

#include "kernels/gemm/gemm.h"
#include "kernels/simd/broadcast.h"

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

/* Into the second-level cache. The address is an integer because it may lie outside any buffer. */
ALWAYS_INLINE void prefetch_line(uintptr_t address) {
    PREFETCH((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* How far the tiles have come in fetching `gemm->upcoming`. */
struct prefetch {
    uintptr_t address;
    size_t step; /* at most a cache line; often less, and then a line is asked for several times */
};

ALWAYS_INLINE void prefetch_more(struct prefetch *prefetch, size_t steps) {
    UNROLLED
    for (size_t i = 0; i < steps; i++) {
        prefetch_line(prefetch->address + i * prefetch->step);
    }
    prefetch->address += PREFETCHES ? steps * prefetch->step : 0;
}

/* Enough for three tiles to fetch a panel like their own. */
ALWAYS_INLINE size_t prefetches_per_four_taps(size_t vectors) {
    return vectors * sizeof(vec) <= 96 ? 2 : vectors < 4 ? 4 : 6;
}

ALWAYS_INLINE void prefetch_pixels(size_t lines, const float *image, size_t at, size_t stride,
                                   size_t pixels) {
    uintptr_t address = (uintptr_t)image + at * sizeof(float);
    do {
        UNROLLED
        for (size_t line = 0; line < lines; line++) {
            prefetch_line(address + line * CACHE_LINE);
        }
        address = opaque_offset(address + stride * sizeof(float));
    } while (--pixels > 0);
}

ALWAYS_INLINE void prefetch_output(size_t lines, const struct store *store, size_t first_pixel,
                                   size_t pixels) {
    enum {
        TILES_AHEAD = 2
    };
    const size_t at = (first_pixel + TILES_AHEAD * pixels) * store->stride;
    prefetch_pixels(lines, store->output, at, store->stride, pixels);
    if (store->residual && store->residual != store->output) {
        prefetch_pixels(lines, store->residual, at, store->stride, pixels);
    }
}

/* All the tiles that are as many cache lines wide share one of these. */
#define PREFETCH_FUNCTION(lines)                                                                   \
    static NEVER_INLINE MAYBE_UNUSED void prefetch_output_##lines(                                 \
        const struct gemm *gemm, size_t first_pixel, size_t pixels) {                              \
        prefetch_output(lines, &gemm->store, first_pixel, pixels);                                 \
    }
PREFETCH_FUNCTION(1)
PREFETCH_FUNCTION(2)
PREFETCH_FUNCTION(3)
PREFETCH_FUNCTION(4)

/* A tile stores all its sums at once, and would wait for each line that is not in the cache. A
 * panel covers only part of each pixel, so the hardware does not foresee which lines those are. */
ALWAYS_INLINE void prefetch_later_output(struct tile tile, const struct gemm *gemm,
                                         size_t first_pixel) {
    /* Narrower vectors take long enough over a line to hide its store, but not a residual's load.
     */
    if (PREFETCHES && gemm->cold_output && (sizeof(vec) == CACHE_LINE || gemm->store.residual)) {
        const size_t vectors = tile.paired ? (tile.vectors + 1) / 2 : tile.vectors;
        const size_t lines = divide_up(vectors * sizeof(vec), CACHE_LINE);
        (lines == 1   ? prefetch_output_1
         : lines == 2 ? prefetch_output_2
         : lines == 3 ? prefetch_output_3
                      : prefetch_output_4)(gemm, first_pixel, tile.pixels);
    }
}

ALWAYS_INLINE void load_weights(struct tile tile, const float *weights, vec row[GEMM_MAX_VECTORS]) {
    UNROLLED
    for (size_t vector = 0; vector < tile.vectors; vector++) {
        row[vector] = vec_in_register(vec_load(weights + vector * LANES));
    }
}

/* `tap` is its offset in each pixel's window. */
ALWAYS_INLINE void multiply_tap(struct tile tile, const float *const *windows, size_t tap,
                                const float *weights, tile_sums sums) {
    vec row[GEMM_MAX_VECTORS];
    load_weights(tile, weights, row);
    UNROLLED
    for (size_t pixel = 0; pixel < tile.pixels; pixel++) {
        accumulate_row(windows[pixel] + tap, tile.paired, row, tile.vectors, &SUM_AT(pixel, 0));
    }
}

/* Where a partial vector takes many instructions, all tile sizes share this one loop for them. To
 * save room, so do the tiles that has_own_store leaves out. */
static NEVER_INLINE MAYBE_UNUSED void store_partial_tile(const struct gemm *gemm, size_t at,
                                                         vec *sums, size_t pixels) {
    const struct gemm own = *gemm;
    for (size_t pixel = 0; pixel < pixels; pixel++, at += own.store.stride) {
        for (size_t channel = 0; channel < own.channels; channel += LANES) {
            const struct sums_layout one = {1, 1, .last_lanes = own.channels - channel,
                                            .keep_larger = own.keep_larger};
            store_sums(&own.store, at + channel, one, sums++);
        }
    }
}

static NEVER_INLINE MAYBE_UNUSED void activate_tile(const struct gemm *gemm, size_t first_pixel,
                                                    size_t pixels) {
    activate_stored(&gemm->store, first_pixel * gemm->store.stride,
                    pixel_run(&gemm->store, pixels, gemm->channels));
}

/* A tile of one or two pixels serves only a product that is hardly larger. */
ALWAYS_INLINE bool has_own_store(struct tile tile) {
    return IS_FALLBACK
               ? tile.pixels + (LANES > 1) >= GEMM_MAX_PIXELS && tile.vectors == GEMM_MAX_VECTORS
               : tile.pixels > 2;
}

/* Only where it `may_pool` does it heed `keep_larger`. */
ALWAYS_INLINE void store_tile(struct tile tile, const struct gemm *gemm, size_t first_pixel,
                              bool may_pool, tile_sums sums) {
    const size_t at = first_pixel * gemm->store.stride;
    const size_t last_lanes = gemm->channels - (tile.vectors - 1) * LANES;
    if (has_own_store(tile) && (last_lanes == LANES || LANES == 1 || HAS_MASKED_MOVES)) {
        const struct sums_layout layout = {tile.pixels, tile.vectors, GEMM_MAX_VECTORS,
                                           HAS_MASKED_MOVES ? last_lanes : LANES,
                                           .keep_larger = may_pool && gemm->keep_larger};
        store_sums(&gemm->store, at, layout, sums);
    } else {
        vec spilled[GEMM_MAX_PIXELS * GEMM_MAX_VECTORS];
        FOR_EACH_SUM (pixel, vector) {
            spilled[pixel * tile.vectors + vector] = SUM_AT(pixel, vector);
        }
        store_partial_tile(gemm, at, spilled, tile.pixels);
    }
    if (gemm->store.activation) {
        activate_tile(gemm, first_pixel, tile.pixels);
    }
}

/* Runs `count` tiles of one size. */
typedef void tiles_fn(const struct gemm *gemm, size_t first_pixel, size_t count,
                      struct prefetch *prefetch);

/* For lists of tile sizes: X(pixels, vectors). */
// clang-format off
#define UP_TO_4(X, vectors) X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors)
#define UP_TO_5(X, vectors) UP_TO_4(X, vectors) X(5, vectors)
#define UP_TO_6(X, vectors) UP_TO_5(X, vectors) X(6, vectors)
#define UP_TO_7(X, vectors) UP_TO_6(X, vectors) X(7, vectors)
#define UP_TO_9(X, vectors) UP_TO_7(X, vectors) X(8, vectors) X(9, vectors)
#define UP_TO_10(X, vectors) UP_TO_9(X, vectors) X(10, vectors)
#if LANES == 1
#define FITTING_SIZES(X) UP_TO_4(X, 1) UP_TO_4(X, 2) UP_TO_4(X, 3) UP_TO_4(X, 4)
#elif REGISTERS == 32
#define FITTING_SIZES(X) UP_TO_10(X, 1) UP_TO_10(X, 2) UP_TO_9(X, 3) UP_TO_6(X, 4)
#elif LANES > 4
#define FITTING_SIZES(X) UP_TO_10(X, 1) UP_TO_6(X, 2) UP_TO_4(X, 3)
#else
#define FITTING_SIZES(X) UP_TO_6(X, 1) UP_TO_6(X, 2)
#endif
// clang-format on

/* Tiles differ by one pixel at most, since a small leftover could not hide the FMA latency. */
struct tiling {
    tiles_fn *const *by_pixels; /* from one pixel up */
    size_t tiles, large_tiles, small_pixels;
    size_t prefetch_step;
};

ALWAYS_INLINE struct tiling cut_into_tiles(const struct gemm *gemm, tiles_fn *const *by_pixels,
                                           size_t most_pixels) {
    const size_t vectors = gemm_vectors(gemm->channels, gemm->paired);
    const bool lacks_tile = gemm->pixels < most_pixels && !by_pixels[gemm->pixels - 1];
    const size_t tiles = lacks_tile ? gemm->pixels : divide_up(gemm->pixels, most_pixels);
    const size_t prefetches = divide_up(tiles * gemm->taps * prefetches_per_four_taps(vectors), 4);
    return (struct tiling){
        .by_pixels = by_pixels,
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

#endif
