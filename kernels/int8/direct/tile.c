#include "kernels/int8/direct/tile.h"

struct tile_size {
    size_t pixels, vectors;
};

ALWAYS_INLINE void add_step(ivec *sums, ivec inputs, const ivec *weights, size_t vectors) {
#if HAS_DOT_PRODUCTS
    FOR_EACH_UNROLLED (i, vectors) {
        sums[i] = ivec_add_quads(sums[i], inputs, weights[i]);
    }
#elif defined(SIMD_NEON) && defined(__aarch64__)
    /* Widening multiply-adds need each tap's weights side by side. All pixels share that move. */
    FOR_EACH_UNROLLED (i, vectors) {
        const int16x8_t taps =
            (int16x8_t)vqtbl1q_u8((uint8x16_t)weights[i], (uint8x16_t){0, 1, 4, 5, 8, 9, 12, 13, 2,
                                                                       3, 6, 7, 10, 11, 14, 15});
        const int32x4_t first =
            vmlal_laneq_s16((int32x4_t)sums[i], vget_low_s16(taps), (int16x8_t)inputs, 0);
        sums[i] = (ivec)vmlal_high_laneq_s16(first, taps, (int16x8_t)inputs, 1);
    }
#else
    ivec_add_pairs_to_each(sums, inputs, weights, vectors);
#endif
}

ALWAYS_INLINE void sum_tile(struct products *products, size_t first, struct tile_size size,
                            ivec *sums) {
    /* Eight tiles prefetch as much as a panel. */
    const size_t fetched = TILE_VECTORS * sizeof(ivec) / 8;
    const uint8_t *windows[TILE_PIXELS];
    FOR_EACH_UNROLLED (pixel, size.pixels) {
        windows[pixel] = opaque(products->input + products->pixel_offsets[first + pixel]);
        FOR_EACH_UNROLLED (i, size.vectors) {
            sums[pixel * size.vectors + i] = ivec_load(products->panel + i * sizeof(ivec));
        }
    }
    const uint8_t *row = products->panel + size.vectors * sizeof(ivec);
    const size_t steps = products->steps;
    const uint32_t *offsets = products->step_offsets;
    uintptr_t upcoming = PREFETCHES ? take_upcoming(products, steps * fetched) : 0;
    const uint32_t *end = offsets + steps;
    do {
        const size_t offset = *offsets;
        ivec weights[TILE_VECTORS] = {0};
        FOR_EACH_UNROLLED (i, size.vectors) {
            weights[i] = ivec_load(row + i * sizeof(ivec));
        }
        PREFETCH((const void *)upcoming, 0, 2); // NOLINT(performance-no-int-to-ptr)
        FOR_EACH_UNROLLED (pixel, size.pixels) {
            add_step(sums + pixel * size.vectors, ivec_broadcast_from(windows[pixel] + offset),
                     weights, size.vectors);
        }
        row += size.vectors * sizeof(ivec);
        upcoming += fetched;
    } while (++offsets != end);
}

/* Whole tiles of this size from `first` on. Returns where they end. */
ALWAYS_INLINE size_t sum_tiles(struct products *products, size_t first, size_t end,
                               struct tile_size size, ivec **to) {
    for (; end - first >= size.pixels; first += size.pixels, *to += size.pixels * TILE_VECTORS) {
        ivec sums[TILE_PIXELS * TILE_VECTORS];
        sum_tile(products, first, size, sums);
        FOR_EACH_UNROLLED (i, size.pixels * size.vectors) {
            (*to)[i / size.vectors * TILE_VECTORS + i % size.vectors] = sums[i];
        }
    }
    return first;
}

ALWAYS_INLINE void sum_pixels(struct products *given, size_t first, size_t end, size_t vectors,
                              ivec *sums) {
    struct products products = *given; /* or it would be read again after each store */
    first = sum_tiles(&products, first, end, (struct tile_size){TILE_PIXELS, vectors}, &sums);
    if (!IS_FALLBACK) {
        first = sum_tiles(&products, first, end, (struct tile_size){2, vectors}, &sums);
    }
    sum_tiles(&products, first, end, (struct tile_size){1, vectors}, &sums);
    given->upcoming = products.upcoming;
}

void INT8_NAME(convoy_sum_products)(struct products *products, size_t first, size_t count,
                                    ivec *sums) {
    const size_t vectors = divide_up(products->channels, LANES);
    UNROLLED
    for (size_t i = 1; i <= TILE_VECTORS; i++) {
        if (i == vectors) {
            sum_pixels(products, first, first + count, i, sums);
        }
    }
}

ALWAYS_INLINE size_t store_tiles(struct products *given, const struct byte_band *band,
                                 const struct byte_store *given_store, size_t vectors) {
    struct products products = *given;
    const struct byte_store store = *given_store;
    const size_t first_pixel = band->first_pixel, pixels = band->pixels;
    size_t done = 0;
    for (; pixels - done >= TILE_PIXELS; done += TILE_PIXELS) {
        ivec sums[TILE_PIXELS * TILE_VECTORS];
        sum_tile(&products, done, (struct tile_size){TILE_PIXELS, vectors}, sums);
        store_rounded(&store, first_pixel + done, products.channel, sums, TILE_PIXELS, vectors);
    }
    given->upcoming = products.upcoming;
    return done;
}

size_t INT8_NAME(convoy_store_products)(struct products *products, const struct byte_band *band,
                                        const struct byte_store *store) {
    if (IS_FALLBACK || !store->only_rounds) {
        return 0;
    }
    size_t done = 0;
    UNROLLED
    for (size_t i = 1; i <= TILE_VECTORS; i++) {
        if (products->channels == i * LANES) {
            done = store_tiles(products, band, store, i);
        }
    }
    return done;
}
