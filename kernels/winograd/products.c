#include "kernels/winograd/products.h"

#include "kernels/gemm/tile.h"

ALWAYS_INLINE void multiply_step(struct tile tile, const float *const *values, ptrdiff_t k,
                                 const float *weights, tile_sums sums) {
    vec loaded[GEMM_MAX_VECTORS];
    UNROLLED
    for (size_t vector = 0; vector < tile.vectors; vector++) {
        loaded[vector] = vec_in_register(vec_load(weights + vector * LANES));
    }
    FOR_EACH_SUM (row, vector) {
        const vec value = vec_broadcast(values[row][k]);
        SUM_AT(row, vector) = vec_accumulate(value, loaded[vector], SUM_AT(row, vector));
    }
}

ALWAYS_INLINE void multiply_tiles(size_t rows, size_t vectors, struct product_series *series,
                                  const float *values, const float *weights, float *products,
                                  size_t tiles) {
    const struct tile tile = {.pixels = rows, .vectors = vectors};
    const size_t width = vectors * LANES;
    /* Unrolled, a tile that needs every register would spill. Without FMA a step is long enough. */
    const bool unrolls = !IS_FALLBACK && (rows + 1) * vectors + 1 < REGISTERS;
    const size_t turn = unrolls ? DEPTH_MULTIPLE : 1;
    const size_t fetches = divide_up(turn * vectors * sizeof(vec), CACHE_LINE);
    const size_t fetch_step = series->upcoming_step * turn / fetches;
    uintptr_t upcoming = series->upcoming;
    do {
        /* k counts up to zero from the rows' ends, which saves a register. */
        const float *ends[GEMM_MAX_PIXELS];
        UNROLLED
        for (size_t row = 0; row < rows; row++, values += series->value_step) {
            ends[row] = opaque(values + series->depth);
        }
        tile_sums sums;
        FOR_EACH_SUM (row, vector) {
            SUM_AT(row, vector) = vec_zero();
        }
        const float *from = weights;
        ptrdiff_t k = -(ptrdiff_t)series->depth;
        do {
            UNROLLED
            for (size_t i = 0; i < fetches; i++, upcoming = opaque_offset(upcoming + fetch_step)) {
                prefetch_line(upcoming);
            }
            UNROLLED
            for (size_t i = 0; i < turn; i++) {
                multiply_step(tile, ends, k + (ptrdiff_t)i, from + i * width, sums);
            }
            from += turn * width;
            k = (ptrdiff_t)opaque_offset((size_t)k + turn);
        } while (k < 0);
        UNROLLED
        for (size_t row = 0; row < rows; row++) {
            UNROLLED
            for (size_t vector = 0; vector < vectors; vector++) {
                vec_store(products + vector * LANES, SUM_AT(row, vector));
            }
            products = (float *)opaque(products + series->product_step);
        }
    } while (--tiles > 0);
    series->upcoming = upcoming;
}

#define FUNCTION(rows, vectors)                                                                    \
    static void products_##rows##x##vectors(struct product_series *series, const float *values,    \
                                            const float *weights, float *products, size_t tiles) { \
        multiply_tiles(rows, vectors, series, values, weights, products, tiles);                   \
    }
#define ENTRY(rows, vectors) [(vectors)-1][rows] = products_##rows##x##vectors,

FITTING_SIZES(FUNCTION)

struct row_tiling convoy_tile_rows(size_t rows, size_t vectors) {
    static product_fn *const functions[GEMM_MAX_VECTORS][GEMM_MAX_PIXELS + 1] = {
        FITTING_SIZES(ENTRY)};
    if (rows == 0) {
        return (struct row_tiling){0};
    }
    const size_t tiles = divide_up(rows, gemm_tile_pixels(vectors));
    const size_t height = divide_up(rows, tiles), low_tiles = tiles * height - rows;
    return (struct row_tiling){
        .tall = functions[vectors - 1][height],
        .low = functions[vectors - 1][height - 1],
        .tall_tiles = tiles - low_tiles,
        .low_tiles = low_tiles,
        .tall_rows = (tiles - low_tiles) * height,
    };
}
