#include "kernels/inner/product.h"

#include "kernels/gemm/tile.h"

ALWAYS_INLINE void multiply_crosswise(struct tile tile, const float *const *windows, size_t tap,
                                      const float *weights, tile_sums sums) {
    vec first[GEMM_MAX_VECTORS], second[GEMM_MAX_VECTORS];
    load_weights(tile, weights, first);
    load_weights(tile, weights + tile.vectors * LANES, second);
    UNROLLED
    for (size_t pixel = 0; pixel < tile.pixels; pixel++) {
        const vec x0 = vec_in_register(vec_broadcast(windows[pixel][tap]));
        const vec x1 = vec_in_register(vec_broadcast(windows[pixel][tap + 1]));
        UNROLLED
        for (size_t vector = 0; vector < tile.vectors; vector++) {
            SUM_AT(pixel, vector) = vec_accumulate_in_order(x0 + second[vector], x1 + first[vector],
                                                            SUM_AT(pixel, vector));
        }
    }
}

ALWAYS_INLINE void multiply_tile(struct tile tile, const struct inner_product *product,
                                 size_t first_pixel, struct prefetch *prefetch, tile_sums sums) {
    const float *windows[GEMM_MAX_PIXELS];
    UNROLLED
    for (size_t pixel = 0; pixel < tile.pixels; pixel++) {
        windows[pixel] =
            opaque(product->gemm.input + (first_pixel + pixel) * product->input_stride);
    }
    const size_t row = tile.vectors * LANES, taps = product->gemm.taps;
    const size_t prefetches = prefetches_per_four_taps(tile.vectors);
    const float *weights = product->gemm.weights;
    size_t tap = 0;
    do {
        prefetch_more(prefetch, prefetches / 2);
        multiply_crosswise(tile, windows, tap, weights, sums);
        prefetch_more(prefetch, prefetches / 2);
        multiply_tap(tile, windows, tap + 2, weights + 2 * row, sums);
        multiply_tap(tile, windows, tap + 3, weights + 3 * row, sums);
        weights += TAP_GROUP * row;
        tap += TAP_GROUP;
    } while (tap < taps);
}

ALWAYS_INLINE void run_tiles(struct tile tile, const struct inner_product *product,
                             size_t first_pixel, size_t count, struct prefetch *running) {
    struct prefetch prefetch = *running;
    for (; count > 0; count--, first_pixel += tile.pixels) {
        const struct pixel_terms *terms = product->pixel_terms + first_pixel;
        prefetch_later_output(tile, &product->gemm, first_pixel);
        tile_sums sums;
        FOR_EACH_SUM (pixel, vector) {
            SUM_AT(pixel, vector) = vec_load(product->channel_corrections + vector * LANES) +
                                    vec_broadcast(terms[pixel].correction);
        }
        multiply_tile(tile, product, first_pixel, &prefetch, sums);
        FOR_EACH_SUM (pixel, vector) {
            SUM_AT(pixel, vector) =
                vec_fma(SUM_AT(pixel, vector) * vec_broadcast(terms[pixel].scale),
                        vec_load(product->channel_scales + vector * LANES),
                        vec_load(product->gemm.bias + vector * LANES));
        }
        store_tile(tile, &product->gemm, first_pixel, false, sums);
    }
    running->address = prefetch.address;
}

/* A tile of under half the most pixels would serve only a product that small, which gains nothing
 * from this kernel. Those go pixel by pixel. */
#define NARROW(X, vectors) X(1, vectors) X(4, vectors) X(5, vectors) X(6, vectors) X(7, vectors)
#define TILE_SIZES(X) NARROW(X, 1) NARROW(X, 2) NARROW(X, 3) X(1, 4) X(3, 4) X(4, 4) X(5, 4)

/* The product starts with its gemm. */
#define TILE_FUNCTION(pixels, vectors)                                                             \
    static void inner_tiles_##pixels##x##vectors(const struct gemm *gemm, size_t first_pixel,      \
                                                 size_t count, struct prefetch *prefetch) {        \
        run_tiles((struct tile){pixels, vectors, false}, (const struct inner_product *)gemm,       \
                  first_pixel, count, prefetch);                                                   \
    }
#define TILE_ENTRY(pixels, vectors) [(vectors)-1][(pixels)-1] = inner_tiles_##pixels##x##vectors,

TILE_SIZES(TILE_FUNCTION)

void convoy_inner_product(const struct inner_product *product) {
    static tiles_fn *const functions[GEMM_MAX_VECTORS][GEMM_MAX_PIXELS] = {TILE_SIZES(TILE_ENTRY)};
    const size_t vectors = gemm_vectors(product->gemm.channels, false);
    run_tiling(cut_into_tiles(&product->gemm, functions[vectors - 1], INNER_TILE_PIXELS(vectors)),
               &product->gemm);
}
