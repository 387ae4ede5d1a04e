/* Maximum and average pooling of bytes, one window at a time. A task is one row of the output. */
#include "kernels/simd/integers.h"
#include "kernels/tensor/quantized.h"
#include "kernels/tensor/window.h"

/* The part of a window that lies inside the image. */
struct taps {
    const uint8_t *first;
    size_t rows, row_step, columns, column_step;
    size_t counted; /* by an average */
};

/* The taps of one output row, but for their columns. */
ALWAYS_INLINE struct taps row_taps(const struct pool_params *p, const uint8_t *input, size_t task) {
    const size_t stride = p->channels + p->input_gap, row_bytes = p->x.size * stride;
    const struct span y = span_at(&p->y, task % p->y.out_size, p->count_padding);
    return (struct taps){.first = input + (task / p->y.out_size * p->y.size + y.first) * row_bytes,
                         .rows = y.taps,
                         .row_step = p->y.dilation * row_bytes,
                         .column_step = p->x.dilation * stride,
                         .counted = y.counted};
}

ALWAYS_INLINE struct taps window_taps(const struct pool_params *p, struct taps taps, size_t out_x) {
    const struct window *window = &p->x;
    const size_t start = out_x * window->stride - window->pad_before; /* wraps in the padding */
    const struct span x = start < window->size && start + window_reach(window) <= window->size
                              ? (struct span){start, window->taps, window->taps}
                              : span_at(window, out_x, p->count_padding);
    taps.first += x.first * (p->channels + p->input_gap);
    taps.columns = x.taps;
    taps.counted *= x.counted;
    return taps;
}

ALWAYS_INLINE size_t output_at(const struct pool_params *p, size_t task, size_t out_x) {
    return (task * p->x.out_size + out_x) * (p->channels + p->output_gap);
}

enum {
    WIDEST = 64
};

/* Compilers make vectors of the loops over `width`, which is a constant. */
ALWAYS_INLINE void store_maxima(struct taps taps, size_t channel, uint8_t *to, size_t width) {
    uint8_t best[WIDEST];
    memset(best, 0, width);
    for (size_t y = 0; y < taps.rows; y++) {
        for (size_t x = 0; x < taps.columns; x++) {
            const uint8_t *from = opaque(taps.first + y * taps.row_step + x * taps.column_step);
            for (size_t i = 0; i < width; i++) {
                best[i] = from[channel + i] > best[i] ? from[channel + i] : best[i];
            }
        }
    }
    memcpy(to + channel, best, width);
}

/* The last `width` channels overlap those before. */
ALWAYS_INLINE void max_pool(struct pool_params p, const struct operands *operands, size_t first,
                            size_t end, size_t width) {
    for (size_t task = first; task < end; task++) {
        const struct taps row = row_taps(&p, operands->inputs[0], task);
        uint8_t *output = operands->output;
        for (size_t x = 0; x < p.x.out_size; x++) {
            const struct taps taps = window_taps(&p, row, x);
            for (size_t channel = 0; channel < p.channels; channel += width) {
                store_maxima(taps, size_min(channel, p.channels - width),
                             output + output_at(&p, task, x), width);
            }
        }
    }
}

void SIMD_NAME(convoy_max_pool_int8)(const void *params, const struct operands *operands,
                                     size_t first, size_t end) {
    struct pool_params p = *(const struct pool_params *)params;
    p.count_padding = false;
    if (LANES > 1 && p.channels >= WIDEST) {
        max_pool(p, operands, first, end, WIDEST);
    } else if (LANES > 1 && p.channels >= 16) {
        max_pool(p, operands, first, end, 16);
    } else if (LANES > 1 && p.channels >= 8) {
        max_pool(p, operands, first, end, 8);
    } else {
        max_pool(p, operands, first, end, 1);
    }
}

static struct tensor_needs pool_needs(const struct pool_params *p, size_t channels_per_cycle) {
    const size_t rows = p->batch * p->y.out_size;
    const size_t taps = size_min(p->y.taps, p->y.size) * size_min(p->x.taps, p->x.size);
    const double pixel = 10 + (double)taps * (double)divide_up(p->channels, channels_per_cycle);
    return (struct tensor_needs){.tasks = rows, .cycles = (double)(rows * p->x.out_size) * pixel};
}

struct tensor_needs SIMD_NAME(convoy_max_pool_int8_needs)(const void *params) {
    return pool_needs(params, sizeof(ivec));
}

/* Of four whole vectors, or of one that has `lanes` channels. The division comes last, so that a
 * tie between equal scales is exactly that. */
ALWAYS_INLINE void store_means(const struct average_int8_params *p, struct taps taps,
                               size_t channel, void *output, size_t at, size_t vectors,
                               size_t lanes) {
    ivec sums[4];
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        sums[i] =
            ivec_broadcast(0 - (uint32_t)(taps.rows * taps.columns * p->numbers.a_zero_point));
    }
    for (size_t y = 0; y < taps.rows; y++) {
        for (size_t x = 0; x < taps.columns; x++) {
            const uint8_t *from = taps.first + y * taps.row_step + x * taps.column_step + channel;
            UNROLLED
            for (size_t i = 0; i < vectors; i++) {
                sums[i] += lanes == LANES ? ivec_load_bytes(from + i * LANES)
                                          : ivec_load_first_bytes(from, lanes);
            }
        }
    }
    vec means[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        means[i] = vec_of_ivec(sums[i % vectors]) * vec_broadcast(p->numbers.a_scale) /
                   vec_broadcast((float)size_max(taps.counted, 1));
        if (p->gives_floats && i < vectors) {
            vec_store_up_to((float *)output + at + channel + i * LANES, means[i], lanes);
        }
    }
    const struct byte_limits limits = byte_limits_of(p->numbers.range);
    if (!p->gives_floats && lanes == LANES) {
        store_quarters((uint8_t *)output + at + channel, round_to_bytes(means, &limits), 0,
                       vectors);
    } else if (!p->gives_floats) {
        store_first_bytes((uint8_t *)output + at + channel, round_to_bytes(means, &limits), 0,
                          lanes);
    }
}

void SIMD_NAME(convoy_average_pool_int8)(const void *params, const struct operands *operands,
                                         size_t first, size_t end) {
    const struct average_int8_params p = *(const struct average_int8_params *)params;
    const size_t channels = p.pool.channels;
    for (size_t task = first; task < end; task++) {
        const struct taps row = row_taps(&p.pool, operands->inputs[0], task);
        for (size_t x = 0; x < p.pool.x.out_size; x++) {
            const struct taps taps = window_taps(&p.pool, row, x);
            const size_t at = output_at(&p.pool, task, x);
            size_t done = 0;
            for (; channels - done >= sizeof(ivec); done += sizeof(ivec)) {
                store_means(&p, taps, done, operands->output, at, 4, LANES);
            }
            for (; done < channels; done += LANES) {
                store_means(&p, taps, done, operands->output, at, 1,
                            size_min(channels - done, LANES));
            }
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_average_pool_int8_needs)(const void *params) {
    return pool_needs(params, LANES);
}
