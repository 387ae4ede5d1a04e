#include "kernels/strassen/product.h"

#include "kernels/gemm/tile.h"

/* How far a tile has come in its seven products. */
struct progress {
    const float *windows[TILE_PAIRS];
    const float *weights;
    size_t tap;
    struct prefetch prefetch;
};

ALWAYS_INLINE void add_next_product(struct tile tile, size_t taps, struct progress *progress,
                                    tile_sums sums) {
    size_t tap = progress->tap;
    const size_t end = tap + taps;
    do {
        prefetch_more(&progress->prefetch, prefetches_per_four_taps(tile.vectors));
        UNROLLED
        for (size_t i = 0; i < TAPS_PER_TURN; i++, progress->weights += HALF_PANEL) {
            vec row[GEMM_MAX_VECTORS];
            load_weights(tile, progress->weights, row);
            FOR_EACH_SUM (pair, vector) {
                SUM_AT(pair, vector) =
                    vec_accumulate_in_order(vec_broadcast(progress->windows[pair][tap + i]),
                                            row[vector], SUM_AT(pair, vector));
            }
        }
        tap = opaque_offset(tap + TAPS_PER_TURN);
    } while (tap != end);
    progress->tap = round_up(end, LANES);
}

typedef vec saved_sums[TILE_PAIRS][TILE_VECTORS];

ALWAYS_INLINE void save(struct tile tile, const tile_sums sums, saved_sums saved) {
    FOR_EACH_SUM (pair, vector) {
        saved[pair][vector] = SUM_AT(pair, vector);
    }
    __asm__ volatile("" : : "r"(saved) : "memory"); /* or they would compete for registers */
}

/* For a quarter that has too few channels, or whose last pair has no odd pixel. */
static NEVER_INLINE void store_partial_quarter(const struct strassen_product *product, size_t pixel,
                                               size_t first_channel, size_t pairs,
                                               saved_sums sums) {
    const struct gemm *gemm = &product->gemm;
    const size_t end = size_min(first_channel + HALF_PANEL, gemm->channels);
    for (size_t pair = 0; pair < pairs && pixel < product->pixels; pair++, pixel += 2) {
        for (size_t channel = first_channel; channel < end; channel += LANES) {
            store_sum(&gemm->store, pixel * gemm->store.stride + channel, end - channel, false,
                      sums[pair][(channel - first_channel) / LANES]);
        }
    }
}

/* Stores every other pixel from `pixel` on, in half a panel from `channel` on. */
ALWAYS_INLINE void store_quarter(struct tile tile, const struct strassen_product *product,
                                 size_t pixel, size_t channel, tile_sums sums) {
    const struct gemm *gemm = &product->gemm;
    FOR_EACH_SUM (pair, vector) {
        SUM_AT(pair, vector) = vec_fma(SUM_AT(pair, vector),
                                       vec_load(product->channel_scales + channel + vector * LANES),
                                       vec_load(gemm->bias + channel + vector * LANES));
    }
    if (channel + HALF_PANEL <= gemm->channels && pixel + 2 * tile.pixels - 2 < product->pixels) {
        struct store store = gemm->store;
        store.stride *= 2;
        const struct sums_layout layout = {tile.pixels, tile.vectors, GEMM_MAX_VECTORS,
                                           .last_lanes = LANES};
        store_sums(&store, pixel * gemm->store.stride + channel, layout, sums);
    } else {
        saved_sums spilled;
        save(tile, sums, spilled);
        store_partial_quarter(product, pixel, channel, tile.pixels, spilled);
    }
}

enum saved {
    SAVED_P1,
    SAVED_U2, /* P1 + P6 */
    SAVED_U3, /* U2 + P7 */
    SAVED_COUNT
};

/* The products in the order that they are done. Most are added to sums that an earlier one left,
 * so few additions remain. */
enum step {
    STEP_P1,
    STEP_P2, /* C11 = P1 + P2 */
    STEP_P6,
    STEP_P7,
    STEP_P4, /* C21 = U3 - P4 */
    STEP_P5, /* C22 = U3 + P5 */
    STEP_P3  /* C12 = U2 + P5 + P3 */
};

ALWAYS_INLINE void restore(struct tile tile, tile_sums sums, const saved_sums saved) {
    FOR_EACH_SUM (pair, vector) {
        SUM_AT(pair, vector) = saved[pair][vector];
    }
}

/* The steps share one loop and one store, which keeps the code small. */
ALWAYS_INLINE void run_tile(struct tile tile, const struct strassen_product *product, size_t pixel,
                            struct progress *progress) {
    static const saved_sums zeros;
    const size_t last = product->gemm.channels <= HALF_PANEL ? STEP_P4 : STEP_P3;
    tile_sums sums;
    saved_sums saved[SAVED_COUNT];
    restore(tile, sums, zeros);
    for (size_t step = STEP_P1; step <= last; step = opaque_offset(step + 1)) {
        add_next_product(tile, product->gemm.taps, progress, sums);
        if (step == STEP_P1 || step == STEP_P6 || step == STEP_P7) {
            save(tile, sums,
                 saved[step == STEP_P1   ? SAVED_P1
                       : step == STEP_P6 ? SAVED_U2
                                         : SAVED_U3]);
            continue;
        }
        if (step == STEP_P5) {
            FOR_EACH_SUM (pair, vector) {
                saved[SAVED_U2][pair][vector] += SUM_AT(pair, vector);
                SUM_AT(pair, vector) += saved[SAVED_U3][pair][vector];
            }
        }
        const bool odd = step == STEP_P4 || step == STEP_P5;
        store_quarter(tile, product, pixel + odd, step >= STEP_P5 ? HALF_PANEL : 0, sums);
        restore(tile, sums, step == STEP_P4 ? zeros : saved[step == STEP_P2 ? SAVED_P1 : SAVED_U2]);
    }
}

ALWAYS_INLINE void run_tiles(struct tile tile, const struct strassen_product *product,
                             size_t first_pair, size_t count, struct prefetch *running) {
    const struct gemm *gemm = &product->gemm;
    const struct tile outputs = {2 * tile.pixels, 2 * tile.vectors, false};
    for (; count > 0; count--, first_pair += tile.pixels) {
        struct progress progress = {.weights = gemm->weights, .prefetch = *running};
        UNROLLED
        for (size_t pair = 0; pair < tile.pixels; pair++) {
            progress.windows[pair] =
                opaque(gemm->input + (first_pair + pair) * product->input_stride);
        }
        const size_t pixel = 2 * first_pair;
        prefetch_later_output(outputs, gemm, pixel - outputs.pixels);
        run_tile(tile, product, pixel, &progress);
        if (gemm->store.activation) {
            activate_tile(gemm, pixel, size_min(outputs.pixels, product->pixels - pixel));
        }
        running->address = progress.prefetch.address;
    }
}

/* The product starts with its gemm. */
#define TILE_FUNCTION(pairs, vectors)                                                              \
    static void strassen_tiles_##pairs(const struct gemm *gemm, size_t first_pair, size_t count,   \
                                       struct prefetch *prefetch) {                                \
        run_tiles((struct tile){pairs, vectors, false}, (const struct strassen_product *)gemm,     \
                  first_pair, count, prefetch);                                                    \
    }
#define TILE_ENTRY(pairs, vectors) strassen_tiles_##pairs,

UP_TO_6(TILE_FUNCTION, TILE_VECTORS)

void convoy_strassen_product(const struct strassen_product *product) {
    static tiles_fn *const functions[TILE_PAIRS] = {UP_TO_6(TILE_ENTRY, TILE_VECTORS)};
    struct gemm as_one = product->gemm; /* what paces the prefetches */
    as_one.taps *= PRODUCTS;
    as_one.channels = HALF_PANEL;
    run_tiling(cut_into_tiles(&as_one, functions, TILE_PAIRS), &product->gemm);
}
