#include "kernels/direct/dot.h"

#include "kernels/simd/lane_sums.h"

enum {
    MOST_TILE_PIXELS = 8, /* each takes a general-purpose register */
    CHUNK_PIXELS = 80     /* that are stored together; a multiple of every tile's */
};

/* The outputs of a tile fit one vector. */
ALWAYS_INLINE size_t tile_pixels(size_t channels) {
    return size_min(LANES / channels, MOST_TILE_PIXELS);
}

/* Returns the outputs pixel by pixel. Past the last pixel, that one is repeated. */
ALWAYS_INLINE vec multiply_tile(const struct gemm *gemm, size_t channels, size_t first_pixel) {
    const size_t pixels = tile_pixels(channels);
    const float *windows[MOST_TILE_PIXELS];
    vec sums[LANES];
    UNROLLED
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const size_t index = size_min(first_pixel + pixel, gemm->pixels - 1);
        windows[pixel] = opaque(gemm->input + gemm->pixel_offsets[index]);
    }
    UNROLLED
    for (size_t i = 0; i < pixels * channels; i++) {
        sums[i] = vec_zero();
    }
    const float *weights = gemm->weights;
    for (size_t tap = 0; tap < gemm->taps; tap++, weights += channels * LANES) {
        vec row[DOT_MAX_CHANNELS];
        UNROLLED
        for (size_t channel = 0; channel < channels; channel++) {
            row[channel] = vec_in_register(vec_load(weights + channel * LANES));
        }
        UNROLLED
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            const vec input = vec_in_register(vec_load(windows[pixel] + gemm->tap_offsets[tap]));
            UNROLLED
            for (size_t channel = 0; channel < channels; channel++) {
                vec *sum = &sums[pixel * channels + channel];
                *sum = vec_accumulate(input, row[channel], *sum);
            }
        }
    }
    return vec_sum_each(sums, pixels * channels);
}

ALWAYS_INLINE void multiply_chunk(const struct gemm *gemm, size_t channels, size_t first_pixel,
                                  size_t pixels, float *outputs) {
    const vec bias = BY_LANE(lane, gemm->bias[lane % channels]);
    for (size_t pixel = 0; pixel < pixels; pixel += tile_pixels(channels)) {
        vec_store(outputs + pixel * channels,
                  multiply_tile(gemm, channels, first_pixel + pixel) + bias);
    }
}

/* A dense output takes whole vectors, which hold several pixels each. */
static void store_chunk(const struct gemm *gemm, size_t first_pixel, size_t pixels,
                        const float *outputs) {
    const struct store store = store_at(gemm->store, first_pixel, 0);
    const bool dense = store.stride == gemm->channels;
    const size_t count = pixels * gemm->channels, step = dense ? LANES : gemm->channels;
    for (size_t i = 0, at = 0; i < count; i += step, at += dense ? LANES : store.stride) {
        const struct sums_layout one = {1, 1, .last_lanes = size_min(step, count - i),
                                        .keep_larger = gemm->keep_larger};
        vec sum = vec_load(outputs + i);
        store_sums(&store, at, one, &sum);
    }
    activate_stored(&store, 0, pixel_run(&store, pixels, gemm->channels));
}

void convoy_dot_products(const struct gemm *gemm) {
    float outputs[CHUNK_PIXELS * DOT_MAX_CHANNELS + 2 * LANES] = {0};
    for (size_t first = 0; first < gemm->pixels; first += CHUNK_PIXELS) {
        const size_t pixels = size_min(CHUNK_PIXELS, gemm->pixels - first);
        switch (gemm->channels) {
        case 1:
            multiply_chunk(gemm, 1, first, pixels, outputs);
            break;
        case 2:
            multiply_chunk(gemm, 2, first, pixels, outputs);
            break;
        case 3:
            multiply_chunk(gemm, 3, first, pixels, outputs);
            break;
        default:
            multiply_chunk(gemm, DOT_MAX_CHANNELS, first, pixels, outputs);
        }
        store_chunk(gemm, first, pixels, outputs);
    }
}

double convoy_dot_cycles(size_t channels, size_t pixels, size_t taps) {
    enum {
        CALL_CYCLES = 60,
        TILE_CYCLES = 10,
        STORE_CYCLES = 4 /* for each vector of a dense output */
    };
    const size_t tile = tile_pixels(channels);
    const double sums = (double)(tile * channels);
    /* An input that is not aligned often lies in two cache lines. */
    const double loads = (double)tile * (1 + (double)sizeof(vec) / CACHE_LINE) + (double)channels;
    const double per_tap = fmax(sums * CYCLES_PER_FMA, loads / 2);
    /* Finding a window takes about a cycle, and so does adding up the lanes of a sum. */
    const double per_tile = per_tap * (double)taps + (double)tile + sums + TILE_CYCLES;
    return (double)divide_up(pixels, tile) * per_tile +
           (double)divide_up(pixels * channels, LANES) * STORE_CYCLES + CALL_CYCLES;
}
