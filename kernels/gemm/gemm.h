/* The register-tiled matrix product under the direct, im2col and Winograd kernels:
 *
 *     output[pixel][channel] = bias[channel]
 *         + sum over tap of input[pixel_offsets[pixel] + tap_offsets[tap]] * weights[tap][channel]
 *
 * With evenly spaced offsets that is a plain GEMM. With the offsets of filter windows and of the
 * taps within one, it is a direct convolution, in any layout and at any stride or dilation.
 *
 * Weights come in panels, each a few vectors of output channels wide and read front to back:
 *
 *     panel 0                     panel 1 (the last may be narrower)
 *     tap 0: k0 k1 ... k15        tap 0: k16 ... k20 0 0 0
 *     tap 1: k0 k1 ... k15        tap 1: k16 ... k20 0 0 0
 *
 * A paired panel, for few output channels, wastes only half as many lanes. Each of its taps is two
 * neighbouring inputs, broadcast together, and each channel has two lanes that are added at the
 * end.
 */
#ifndef CONVOY_KERNELS_GEMM_GEMM_H
#define CONVOY_KERNELS_GEMM_GEMM_H

#include "kernels/define.h"

/* A tile keeps pixels x vectors sums, a row of weights and one input in registers. */
#define GEMM_MAX_VECTORS (REGISTERS > 16 ? 4 : LANES > 4 ? 3 : 2)
#define GEMM_BEST_VECTORS (REGISTERS > 16 ? 4 : 2)
/* Each pixel takes a general-purpose register. Without FMA, fewer hide the latency. */
#define GEMM_MAX_PIXELS (LANES == 1 ? 4 : IS_FALLBACK ? 6 : 10)
#define GEMM_FITTING_PIXELS(vectors) ((REGISTERS - 1 - (vectors)) / (vectors))
#define GEMM_TILE_PIXELS(vectors)                                                                  \
    (GEMM_FITTING_PIXELS(vectors) < GEMM_MAX_PIXELS ? GEMM_FITTING_PIXELS(vectors)                 \
                                                    : GEMM_MAX_PIXELS)

/* Where a channel's first lane lies in a row of a paired panel. Of two vectors the first has the
 * even channels and the second the odd ones, which is the order that vec_add_pairs undoes. */
static inline size_t paired_lane(size_t channel, size_t channels) {
    const size_t first = channel - channel % LANES;
    const size_t within = channel % LANES;
    const bool two_vectors = channels - first > LANES / 2;
    return 2 * first + (two_vectors ? within % 2 * LANES + within / 2 * 2 : 2 * within);
}

static inline size_t gemm_vectors(size_t channels, bool paired) {
    return divide_up(paired ? 2 * channels : channels, LANES);
}

static inline size_t gemm_tile_pixels(size_t vectors) {
    return GEMM_TILE_PIXELS(vectors);
}

/* One panel times any number of pixels. Offsets and strides count floats. */
struct gemm {
    const float *input;
    const uint32_t *pixel_offsets, *tap_offsets;
    size_t pixels, taps;

    const float *weights;
    const float *bias; /* padded to whole vectors, or null */
    size_t channels;   /* that the panel really holds */

    bool paired;

    /* Memory that will be wanted next, such as the next panel. It is fetched into the second-level
     * cache bit by bit, over the whole of this product. */
    const void *upcoming;
    size_t upcoming_bytes;
    bool cold_output; /* the output and the residual are probably not in that cache, so fetch them
                         too */

    struct store store; /* at the first pixel's first channel */
    bool keep_larger;   /* see store.h: a max-pool is one call for each position in the window */
};

/* With more than LONGEST_SUM taps, it cannot `keep_larger`. */
#define convoy_gemm SIMD_NAME(convoy_gemm)
void convoy_gemm(const struct gemm *gemm);

#endif
