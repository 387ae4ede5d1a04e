/* The register tile that short.h describes. */
#include "kernels/int8/direct/short.h"

struct short_size {
    size_t pixels, vectors;
    bool centred, sums_pairs;
};

ALWAYS_INLINE wvec multiply_quads(ivec inputs, ivec weights, bool centred) {
    return centred ? wvec_multiply_bytes(weights, inputs) : wvec_multiply_bytes(inputs, weights);
}

ALWAYS_INLINE ivec add_halves(ivec sum, wvec halves) {
    return ivec_add_pairs(sum, (ivec)halves, ivec_broadcast(0x00010001));
}

/* A step of the whole tile fills all 16 registers, which compilers don't manage. */
#define PRODUCTS(inputs, weights, to) "vpmaddubsw %[" #weights "], %[" #inputs "], %[" #to "]\n\t"
#define CENTRED_PRODUCTS(inputs, weights, to) PRODUCTS(weights, inputs, to)
// clang-format off
#define WHOLE_STEP(MULTIPLY)                                                                       \
    __asm__("vpbroadcastd %[first], %[b]\n\t"                                                      \
            "vpbroadcastd %[second], %[d]\n\t"                                                     \
            MULTIPLY(b, w0, a) MULTIPLY(b, w1, b) MULTIPLY(d, w2, c) MULTIPLY(d, w3, d)            \
            "vpaddw %[c], %[a], %[a]\n\t"                                                          \
            "vpaddw %[d], %[b], %[b]\n\t"                                                          \
            "vpmaddwd %[ones], %[a], %[a]\n\t"                                                     \
            "vpmaddwd %[ones], %[b], %[b]\n\t"                                                     \
            "vpaddd %[a], %[sum0], %[sum0]\n\t"                                                    \
            "vpaddd %[b], %[sum1], %[sum1]"                                                        \
            : [sum0] "+x"(sums[0]), [sum1] "+x"(sums[1]),                                          \
              [a] "=&x"(a), [b] "=&x"(b), [c] "=&x"(c), [d] "=&x"(d)                               \
            : [first] "m"(quads[0]), [second] "m"(quads[1]), [ones] "m"(ones),                     \
              [w0] "x"(weights[0]), [w1] "x"(weights[1]), [w2] "x"(weights[2]), [w3] "x"(weights[3]))
// clang-format on

/* One pixel's step. The weights are those of the first quad, and then those of the second. */
ALWAYS_INLINE void add_short_step(ivec *sums, const uint8_t *inputs, const ivec *weights,
                                  struct short_size size) {
#if defined(SIMD_AVX2) && !defined(CONVOY_SANITIZED)
    if (size.vectors == 2 && !size.sums_pairs) {
        static const wvec ones = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
        const uint8_t(*quads)[QUAD_TAPS] = (const void *)inputs;
        ivec a, b, c, d;
        if (size.centred) {
            WHOLE_STEP(CENTRED_PRODUCTS);
        } else {
            WHOLE_STEP(PRODUCTS);
        }
        return;
    }
#endif
    const ivec first = ivec_broadcast_from(inputs),
               second = ivec_broadcast_from(inputs + QUAD_TAPS);
    FOR_EACH_UNROLLED (i, size.vectors) {
        const wvec one = multiply_quads(first, weights[i], size.centred);
        const wvec other = multiply_quads(second, weights[size.vectors + i], size.centred);
        sums[i] = size.sums_pairs ? add_halves(add_halves(sums[i], one), other)
                                  : add_halves(sums[i], one + other);
    }
}

ALWAYS_INLINE void sum_short_tile(struct products *products, const uint32_t *shares, size_t first,
                                  struct short_size size, ivec *to) {
    const size_t fetched = 2 * SHORT_VECTORS * sizeof(ivec) / 8;
    const uint8_t *windows[SHORT_PIXELS];
    ivec sums[SHORT_PIXELS][SHORT_VECTORS];
    FOR_EACH_UNROLLED (pixel, size.pixels) {
        windows[pixel] = opaque(products->input + products->pixel_offsets[first + pixel]);
        FOR_EACH_UNROLLED (i, size.vectors) {
            sums[pixel][i] = ivec_load(products->panel + i * sizeof(ivec)) +
                             (size.centred ? shares[first + pixel] : 0);
        }
    }
    const uint8_t *row = products->panel + size.vectors * sizeof(ivec);
    const uint32_t *offsets = products->step_offsets, *end = offsets + products->steps;
    uintptr_t upcoming = take_upcoming(products, products->steps / 2 * fetched);
    do {
        const size_t offset = *offsets;
        ivec weights[2 * SHORT_VECTORS];
        FOR_EACH_UNROLLED (i, 2 * size.vectors) {
            weights[i] = ivec_load(row + i * sizeof(ivec));
        }
        PREFETCH((const void *)upcoming, 0, 2); // NOLINT(performance-no-int-to-ptr)
        FOR_EACH_UNROLLED (pixel, size.pixels) {
            add_short_step(sums[pixel], windows[pixel] + offset, weights, size);
        }
        row += 2 * size.vectors * sizeof(ivec);
        upcoming += fetched;
        offsets += 2;
    } while (offsets != end);
    FOR_EACH_UNROLLED (pixel, size.pixels) {
        FOR_EACH_UNROLLED (i, size.vectors) {
            to[(first + pixel) * SHORT_VECTORS + i] = sums[pixel][i];
        }
    }
}

ALWAYS_INLINE void add_excess(const struct excess *excess, const uint8_t *rows, size_t vectors,
                              bool centred, ivec *sums) {
    const ivec inputs = ivec_broadcast_from(&excess->inputs);
    const uint8_t *row = rows + excess->tap * vectors * LANES;
    ivec *own = sums + (size_t)excess->pixel * SHORT_VECTORS;
    FOR_EACH_UNROLLED (i, vectors) {
        own[i] =
            add_halves(own[i], multiply_quads(inputs, ivec_load(row + i * sizeof(ivec)), centred));
    }
}

/* Neighbours in the list are often of one pixel, and would each wait for the one before. So it is
 * read in four places at once. */
ALWAYS_INLINE void add_all_excess(struct short_terms terms, const uint8_t *panel, size_t vectors,
                                  bool centred, ivec *sums) {
    const uint8_t *rows = panel + vectors * sizeof(ivec);
    const size_t quarter = terms.excess_count / 4;
    for (size_t i = 0; i < quarter; i++) {
        FOR_EACH_UNROLLED (part, 4) {
            add_excess(terms.excess + part * quarter + i, rows, vectors, centred, sums);
        }
    }
    for (size_t i = 4 * quarter; i < terms.excess_count; i++) {
        add_excess(terms.excess + i, rows, vectors, centred, sums);
    }
}

/* Whole tiles of this size, from `first` on. Returns where they end. */
ALWAYS_INLINE size_t sum_short_tiles(struct products *products, const uint32_t *shares,
                                     size_t first, size_t end, struct short_size size, ivec *sums) {
    for (; end - first >= size.pixels; first += size.pixels) {
        sum_short_tile(products, shares, first, size, sums);
    }
    return first;
}

/* Sums of two are right wherever those of four are, so the few last pixels need no other tile. */
ALWAYS_INLINE void sum_panel(const struct products *given, struct short_terms terms, size_t pixels,
                             size_t vectors, bool centred, ivec *sums) {
    struct products products = *given; /* or it would be read again after each store */
    const size_t done =
        terms.sums_pairs
            ? sum_short_tiles(&products, terms.shares, 0, pixels,
                              (struct short_size){SHORT_PIXELS, vectors, centred, true}, sums)
            : sum_short_tiles(&products, terms.shares, 0, pixels,
                              (struct short_size){SHORT_PIXELS, vectors, centred, false}, sums);
    sum_short_tiles(&products, terms.shares, done, pixels,
                    (struct short_size){1, vectors, centred, true}, sums);
    add_all_excess(terms, products.panel, vectors, centred, sums);
}

void SIMD_NAME(convoy_sum_short_products)(const struct products *products,
                                          const struct short_terms *terms, size_t pixels,
                                          ivec *sums) {
    const size_t vectors = divide_up(products->channels, LANES);
    UNROLLED
    for (size_t i = 1; i <= SHORT_VECTORS; i++) {
        if (i == vectors && terms->shares) {
            sum_panel(products, *terms, pixels, i, true, sums);
        } else if (i == vectors) {
            sum_panel(products, *terms, pixels, i, false, sums);
        }
    }
}
