#include "kernels/gemm/gemm.h"

#include "kernels/gemm/tile.h"

/* How far the loop over taps is unrolled, so that its own instructions don't slow it down. */
enum {
    TAPS_PER_TURN = IS_FALLBACK ? 1 : REGISTERS == 32 ? 2 : 4
};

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
    const size_t turn = TAPS_PER_TURN;
    for (size_t odd = gemm->taps % turn; odd > 0; odd--) {
        multiply_tap(tile, windows, *tap++, weights, sums);
        weights += tile.vectors * LANES;
    }
    while (tap != end) {
        prefetch_more(prefetch, divide_up(turn * prefetches_per_four_taps(tile.vectors), 4));
        UNROLLED
        for (size_t i = 0; i < turn; i++) {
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

ALWAYS_INLINE void run_tiles(struct tile tile, const struct gemm *gemm, size_t first_pixel,
                             size_t count, struct prefetch *running) {
    static const float no_bias[GEMM_MAX_VECTORS * LANES];
    const float *bias = gemm->bias ? gemm->bias : no_bias;
    struct prefetch prefetch = *running;
    for (; count > 0; count--, first_pixel += tile.pixels) {
        prefetch_later_output(tile, gemm, first_pixel);
        tile_sums sums;
        FOR_EACH_SUM (pixel, vector) {
            SUM_AT(pixel, vector) = tile.paired ? vec_zero() : vec_load(bias + vector * LANES);
        }
        multiply_tile(tile, gemm, first_pixel, &prefetch, sums);
        store_tile(tile.paired ? unpair(tile, bias, sums) : tile, gemm, first_pixel, true, sums);
    }
    running->address = prefetch.address;
}

/* One function for each tile size that fits the registers. A tile of under half the most pixels
 * serves only a product that small. Paired layers hardly have one, so they go pixel by pixel. */
// clang-format off
#define FROM_5_TO_9(X, vectors) X(5, vectors) X(6, vectors) X(7, vectors) X(8, vectors) X(9, vectors)
#if LANES == 16
#define PAIRED_SIZES(X) X(1, 1) FROM_5_TO_9(X, 1) X(10, 1) X(1, 2) FROM_5_TO_9(X, 2) X(10, 2) \
    X(1, 3) FROM_5_TO_9(X, 3) X(1, 4) X(3, 4) X(4, 4) X(5, 4) X(6, 4)
#elif LANES == 8
#define PAIRED_SIZES(X) X(1, 1) FROM_5_TO_9(X, 1) X(10, 1) UP_TO_6(X, 2) UP_TO_4(X, 3)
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

FITTING_SIZES(PLAIN_FUNCTION)
PAIRED_SIZES(PAIRED_FUNCTION)

static tiles_fn *const tile_functions[2][GEMM_MAX_VECTORS][GEMM_MAX_PIXELS] = {
    FITTING_SIZES(PLAIN_ENTRY) PAIRED_SIZES(PAIRED_ENTRY)};

ALWAYS_INLINE struct tiling tiling_of(const struct gemm *gemm) {
    const size_t vectors = gemm_vectors(gemm->channels, gemm->paired);
    return cut_into_tiles(gemm, tile_functions[gemm->paired][vectors - 1],
                          gemm_tile_pixels(vectors));
}

/* Each part of a long sum starts from zero, and takes the parts before it as its residual. */
static void run_in_parts(struct tiling tiling, const struct gemm *gemm) {
    enum {
        PART_TAPS = 512 /* short, because equal terms all round the same way */
    };
    struct gemm part = *gemm;
    tiling.prefetch_step = 0;
    for (size_t left = gemm->taps; left > 0; left -= part.taps) {
        part.taps = size_min(left, PART_TAPS);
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
        run_in_parts(tiling_of(gemm), gemm);
    } else {
        run_tiling(tiling_of(gemm), gemm);
    }
}
