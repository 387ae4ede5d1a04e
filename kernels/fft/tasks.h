/* The order of an FFT kernel's work is the same for every instruction set, and is built once. Each
 * set supplies the arithmetic, as the steps below. Distances count floats. */
#ifndef CONVOY_KERNELS_FFT_TASKS_H
#define CONVOY_KERNELS_FFT_TASKS_H

#include "kernels/fft/plan.h"

/* A complex matrix product at each frequency:
 *
 *     output[row] = sum over channel of vectors[channel] * scalars[row][channel]
 *
 * With channels in the lanes, the vectors are weights and the rows are tiles. With tiles in the
 * lanes, the vectors are inputs and the rows are output channels. */
struct spectral_product {
    size_t frequencies, rows, channels;
    struct product_vectors {
        const float *start;
        size_t frequency_step, channel_step;
    } vectors;
    struct product_scalars {
        const float *start;
        size_t frequency_step, row_step, channel_step;
        size_t vector_step; /* from one channel to the one a vector further on */
    } scalars;
    struct {
        float *start;
        size_t frequency_step, row_step;
    } output;
};

typedef void multiply_spectra_fn(const struct spectral_product *product);

/* The product for several groups in one vector. It replaces its inputs, which lie `step` apart. */
typedef void multiply_bundle_fn(const struct fft_plan *plan, const float *weights, float *values,
                                size_t frequencies, size_t step);

/* Memory that will be wanted soon: a cache line every `step` bytes. A step of 0 means none. */
struct upcoming_lines {
    uintptr_t address;
    size_t step;
};

static inline struct upcoming_lines lines_from(const float *start, size_t offset, size_t step) {
    return (struct upcoming_lines){(uintptr_t)start + offset * sizeof(float), step * sizeof(float)};
}

/* Transforms a line whose values lie `step` apart, in place. `packed` holds its twiddle factors.
 * Meanwhile each pass prefetches about one upcoming line for every two values. */
typedef void transform_fn(const struct fft_line *line, const float *packed, float *values,
                          size_t step, struct upcoming_lines upcoming);

/* Moves one vector of channels of one tile, between its image and a plane. */
typedef void move_channels_fn(const struct fft_plan *plan, const struct operands *operands,
                              size_t tile, struct channel_range channels, float *plane);

/* Moves every channel of up to a vector of tiles. The images have no gaps between their pixels. */
typedef void move_tiles_fn(const struct fft_plan *plan, const struct operands *operands,
                           size_t first_tile, size_t tiles, float *planes);

struct fft_steps {
    transform_fn *forward, *inverse; /* the inverse leaves out the division by the length */
    multiply_spectra_fn *multiply_spectra;
    multiply_bundle_fn *multiply_bundle;
    move_channels_fn *load_channels, *store_channels;
    move_tiles_fn *load_tiles, *store_tiles;
};

void convoy_fft_run(const struct fft_steps *steps, const struct fft_plan *plan,
                    const struct operands *operands, size_t first, size_t end);

#endif
