/* Sums of products in 16 bits, for AVX2 without VNNI.
 *
 * vpmaddubsw multiplies twice as many numbers as vpmaddwd, but its sums have only 16 bits. Those
 * are enough for four products whose inputs add up to 256 at most, whatever the weights are, and in
 * a calibrated network most inputs are that small. So the tile takes eight inputs in a *step*, and
 * each half of a lane sums four of their products:
 *
 *     inputs    a a b b  a a b b      two quads. The a's make one sum, and the b's the other
 *
 * Before that, the copy of a band is searched for steps that might overflow. Their *excess* moves
 * to a list, and is multiplied on its own. So the result is exact for any input, and only the time
 * depends on it. If many steps have excess, the band sums only two products in each half, which
 * few pairs of inputs are too large for. Failing that too, it takes two passes.
 *
 * Inputs with a high zero point lie around 128 instead. They are *centred*: they become the signed
 * operand, and the weights are lifted by 128 to be the unsigned one. Then the positive inputs of a
 * sum may add up to 128, and the negative ones to -128. */
#ifndef CONVOY_KERNELS_INT8_DIRECT_SHORT_H
#define CONVOY_KERNELS_INT8_DIRECT_SHORT_H

#include "kernels/int8/direct/band.h"
#include "kernels/padding.h"
#include "kernels/simd/bytes.h"

enum {
    SHORT_PIXELS = 4,
    SHORT_VECTORS = 2,
    SHORT_WIDTH = SHORT_VECTORS * LANES,
    QUAD_TAPS = 4,
    SHORT_STEP_TAPS = 2 * QUAD_TAPS,
    SEARCHED_TOGETHER = 64 * SHORT_STEP_TAPS /* the copy has room for a multiple of this */
};

/* A quad of inputs that one output pixel's sums still lack. */
struct excess {
    uint32_t inputs;
    uint32_t tap;   /* the first of the four, in the window */
    uint32_t pixel; /* in the band */
};

struct short_plan {
    struct direct_plan direct;
    size_t most_excess;
    size_t rare_excess; /* in so many steps of 256, it is quicker than sums of two */
    /* Tables of [row of the copy][row of the filter], and the same for columns. Two entries add up
     * to the pixel whose window has that input there, or to more than any. */
    size_t row_readers, column_readers;
    size_t low_bits, marks, excess, shares, sums, scratch_bytes; /* the copy comes first */
};

/* Whether each pixel of the copy is just one output's window. */
static inline bool copies_windows(const convoy_conv_shape *shape) {
    return shape->filter_height * shape->filter_width == 1 && !has_padding(shape);
}

/* What the tiles need besides their products. */
struct short_terms {
    const uint32_t *shares; /* for each pixel, what undoes the lift; null unless centred */
    const struct excess *excess;
    size_t excess_count;
    bool sums_pairs; /* and not four products */
};

/* Moves the excess of the first `bytes` of the band's copy to its list, and fills in the terms but
 * for their shares. Returns false if there is too much; the copy must then be made again. */
bool SIMD_NAME(convoy_remove_excess)(const struct byte_band *band, size_t bytes,
                                     struct short_terms *terms);

/* Writes the sums of a band's first `pixels`, with SHORT_VECTORS vectors for each. */
void SIMD_NAME(convoy_sum_short_products)(const struct products *products,
                                          const struct short_terms *terms, size_t pixels,
                                          ivec *sums);

#endif
