/* The last part of a transposed convolution in NHWC: each input pixel's products are added to the
 * output pixels that its taps reach. A task is one row of the output. Rows are done in bands, which
 * stay in the cache meanwhile. */
#include "kernels/tensor/overlap.h"

enum {
    BAND_FLOATS = 8192
};

static size_t channels_of(const struct overlap_add_params *p) {
    return p->groups * p->group_channels;
}

/* Of the first input. */
static size_t pixel_floats(const struct overlap_add_params *p) {
    return channels_of(p) * (p->depthwise ? 1 : p->y.taps * p->x.taps);
}

/* Adds one tap's products for `pixels` adjacent input pixels. */
static void add_pixels(const struct overlap_add_params *p, const float *from, const float *weights,
                       size_t tap, size_t pixels, float *to) {
    const size_t channels = channels_of(p), count = p->group_channels;
    const size_t from_step = pixel_floats(p), to_step = p->x.stride * channels;
    if (p->depthwise) {
        for (size_t i = 0; i < pixels; i++) {
            add_floats(to + i * to_step, from + i * from_step, weights + tap * channels, channels,
                       true);
        }
        return;
    }
    for (size_t group = 0; group < p->groups; group++) {
        const float *own = from + (group * p->y.taps * p->x.taps + tap) * count;
        for (size_t i = 0; i < pixels; i++) {
            add_floats(to + i * to_step + group * count, own + i * from_step, NULL, count, false);
        }
    }
}

static void add_band(const struct overlap_add_params *p, const float *image, const float *weights,
                     size_t first_row, size_t rows, float *band) {
    for (size_t row = 0; row < p->y.taps; row++) {
        const struct landing y = landing_of(&p->y, row, first_row, rows);
        for (size_t column = 0; y.count > 0 && column < p->x.taps; column++) {
            const struct landing x = landing_of(&p->x, column, 0, p->x.out_size);
            for (size_t i = 0; x.count > 0 && i < y.count; i++) {
                const size_t from = (y.first + i) * p->x.size + x.first;
                const size_t to =
                    (y.first_output + i * p->y.stride) * p->x.out_size + x.first_output;
                add_pixels(p, image + from * pixel_floats(p), weights, row * p->x.taps + column,
                           x.count, band + to * channels_of(p));
            }
        }
    }
}

void SIMD_NAME(convoy_overlap_add)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct overlap_add_params *p = params;
    const size_t channels = channels_of(p), floats = p->x.out_size * channels;
    const size_t band_rows = size_max(BAND_FLOATS / floats, 1);
    const float *input = operands->inputs[0], *bias = operands->inputs[1];
    for (size_t task = first; task < end;) {
        const size_t image = task / p->y.out_size, row = task % p->y.out_size;
        const size_t rows = size_min(band_rows, size_min(end - task, p->y.out_size - row));
        float *band = (float *)operands->output + task * floats;
        repeat_bias(bias, channels, band, rows * floats);
        add_band(p, input + image * p->y.size * p->x.size * pixel_floats(p), bias + channels, row,
                 rows, band);
        clamp_band(band, rows * floats, p->clamp);
        task += rows;
    }
}

struct tensor_needs SIMD_NAME(convoy_overlap_add_needs)(const void *params) {
    enum {
        RUN_CYCLES = 6 /* to start one call of add_floats */
    };
    const struct overlap_add_params *p = params;
    const size_t rows = p->batch * p->y.out_size;
    const double taps =
        (double)(p->batch * p->y.size * p->x.size) * (double)(p->y.taps * p->x.taps);
    const double each_tap =
        (double)(p->depthwise ? 1 : p->groups) * RUN_CYCLES + (double)channels_of(p) * MOVE_CYCLES;
    const double filling = (double)(rows * p->x.out_size * channels_of(p)) * MOVE_CYCLES / 2;
    return (struct tensor_needs){.tasks = rows, .cycles = taps * each_tap + filling};
}
