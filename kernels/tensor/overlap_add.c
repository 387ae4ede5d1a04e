/* The last part of a transposed convolution: each input pixel's products are added to the output
 * pixels that its taps reach. A task is one row of the output. Rows are done in bands, which stay
 * in the cache meanwhile. */
#include "core/size.h"
#include "kernels/epilogue/store.h"
#include "kernels/tensor/tensor.h"

enum {
    BAND_FLOATS = 8192
};

/* Partial vectors are avoided: a load would have to wait for the overlapping store before it. */
ALWAYS_INLINE void add_floats(float *restrict to, const float *restrict from,
                              const float *restrict weights, size_t count, bool weighted) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec value = vec_load(from + i);
        if (weighted) {
            value *= vec_load(weights + i);
        }
        vec_store(to + i, vec_load(to + i) + value);
    }
    for (; i + 4 <= count; i += 4) {
        UNROLLED
        for (size_t k = 0; k < 4; k++) {
            to[i + k] += weighted ? from[i + k] * weights[i + k] : from[i + k];
        }
    }
    UNROLLED
    for (size_t k = 0; k < 3; k++) {
        if (i + k < count) {
            to[i + k] += weighted ? from[i + k] * weights[i + k] : from[i + k];
        }
    }
}

/* One tap's share of a row: `pixels` runs of `count` floats. */
struct runs {
    float *to;
    const float *from, *weights;
    size_t to_step, from_step;
    size_t pixels;
};

ALWAYS_INLINE void add_runs_of(struct runs runs, size_t count, bool weighted) {
    for (size_t i = 0; i < runs.pixels; i++) {
        add_floats(runs.to + i * runs.to_step, runs.from + i * runs.from_step, runs.weights, count,
                   weighted);
    }
}

/* For adjacent floats that land `stride` apart. A shuffle spreads a few over a whole vector, and
 * fills the gaps from the last lane, which loads as zero. */
ALWAYS_INLINE void add_spread(struct runs runs, size_t stride) {
    int32_t lanes[LANES];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = (int32_t)(lane % stride ? LANES - 1 : lane / stride);
    }
    const size_t count = divide_up(LANES, stride);
    size_t i = 0;
    for (; i + count < runs.pixels; i += count) {
        float *to = runs.to + i * stride;
        vec_store(to, vec_load(to) + vec_shuffle(vec_load_first(runs.from + i, count), lanes));
    }
    float *to = runs.to + i * stride;
    const size_t rest = runs.pixels - i, floats = (rest - 1) * stride + 1;
    vec_store_first(
        to, vec_load_first(to, floats) + vec_shuffle(vec_load_first(runs.from + i, rest), lanes),
        floats);
}

static bool spreads(size_t stride) {
    return stride >= 2 && stride <= 4 && 2 * stride < LANES;
}

ALWAYS_INLINE void add_runs(struct runs runs, size_t count, bool weighted) {
    if (!weighted && runs.to_step == count && runs.from_step == count) {
        add_floats(runs.to, runs.from, NULL, runs.pixels * count, false);
    } else if (!weighted && runs.from_step == 1 && spreads(runs.to_step)) {
        if (runs.to_step == 2) {
            add_spread(runs, 2);
        } else if (runs.to_step == 3) {
            add_spread(runs, 3);
        } else {
            add_spread(runs, 4);
        }
    } else if (count == 1) {
        add_runs_of(runs, 1, weighted);
    } else {
        add_runs_of(runs, count, weighted);
    }
}

/* Planes are handled as images with one channel. Steps count floats of the first input. */
struct geometry {
    size_t images, groups, group_channels, channels;
    size_t image_step, pixel_step, group_step, tap_step;
};

static struct geometry geometry_of(const struct overlap_add_params *p) {
    const size_t channels = p->groups * p->group_channels;
    const size_t taps = p->y.taps * p->x.taps, pixels = p->y.size * p->x.size;
    if (p->layout == PRODUCTS_BY_PLANE) {
        return (struct geometry){
            p->batch * channels, 1, 1, 1, .image_step = taps * pixels, .pixel_step = 1,
            .tap_step = pixels};
    }
    if (p->layout == PRODUCTS_DEPTHWISE) {
        return (struct geometry){p->batch,
                                 1,
                                 channels,
                                 channels,
                                 .image_step = pixels * channels,
                                 .pixel_step = channels};
    }
    return (struct geometry){p->batch,
                             p->groups,
                             p->group_channels,
                             channels,
                             .image_step = pixels * taps * channels,
                             .pixel_step = taps * channels,
                             .group_step = taps * p->group_channels,
                             .tap_step = p->group_channels};
}

/* The input pixels along one axis whose tap lands on some of the output, and where the first does.
 */
struct landing {
    size_t first, count;
    size_t first_output; /* counted from `start` */
};

static struct landing landing_of(const struct window *window, size_t tap, size_t start,
                                 size_t outputs) {
    const size_t offset = tap * window->dilation, low = start + window->pad_before;
    const size_t first = divide_up(size_max(low, offset) - offset, window->stride);
    const size_t end =
        size_min(divide_up(size_max(low + outputs, offset) - offset, window->stride), window->size);
    return (struct landing){first, size_max(end, first) - first,
                            first * window->stride + offset - low};
}

/* Adds one tap's products to a band of the output. */
static void add_tap(const struct overlap_add_params *p, const struct geometry *g, struct landing y,
                    struct landing x, struct runs origin) {
    for (size_t row = 0; row < y.count; row++) {
        const size_t from_pixel = (y.first + row) * p->x.size + x.first;
        const size_t to_pixel =
            (y.first_output + row * p->y.stride) * p->x.out_size + x.first_output;
        for (size_t group = 0; group < g->groups; group++) {
            struct runs runs = origin;
            runs.to += to_pixel * g->channels + group * g->group_channels;
            runs.from += from_pixel * g->pixel_step + group * g->group_step;
            if (runs.weights) {
                add_runs(runs, g->group_channels, true);
            } else {
                add_runs(runs, g->group_channels, false);
            }
        }
    }
}

static void add_band(const struct overlap_add_params *p, const struct geometry *g,
                     const float *input, const float *weights, size_t first_row, size_t rows,
                     float *band) {
    for (size_t row = 0; row < p->y.taps; row++) {
        const struct landing y = landing_of(&p->y, row, first_row, rows);
        for (size_t column = 0; y.count > 0 && column < p->x.taps; column++) {
            const struct landing x = landing_of(&p->x, column, 0, p->x.out_size);
            const size_t tap = row * p->x.taps + column;
            if (x.count > 0) {
                add_tap(p, g, y, x,
                        (struct runs){.to = band,
                                      .from = input + tap * g->tap_step,
                                      .weights = weights ? weights + tap * g->channels : NULL,
                                      .to_step = p->x.stride * g->channels,
                                      .from_step = g->pixel_step,
                                      .pixels = x.count});
            }
        }
    }
}

/* Each copy doubles the part that is filled. */
static void repeat_bias(const float *bias, size_t channels, float *to, size_t floats) {
    if (channels == 1 && *bias == 0) { /* the C library can clear memory without reading it first */
        memset(to, 0, floats * sizeof(float));
        return;
    }
    memcpy(to, bias, channels * sizeof(float));
    for (size_t done = channels; done < floats; done *= 2) {
        memcpy(to + done, to, size_min(done, floats - done) * sizeof(float));
    }
}

static void clamp_band(float *band, size_t floats, struct clamp clamp) {
    const struct store store = {.output = band, .clamp = clamp};
    for (size_t i = 0; i < floats; i += LANES) {
        store_sum(&store, i, floats - i, true, vec_load_up_to(band + i, floats - i));
    }
}

void SIMD_NAME(convoy_overlap_add)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct overlap_add_params *p = params;
    const struct window *y = &p->y;
    const struct geometry g = geometry_of(p);
    const size_t floats = p->x.out_size * g.channels, all_channels = p->groups * p->group_channels;
    const float *bias = operands->inputs[1];
    const size_t band_rows = size_max(BAND_FLOATS / floats, 1);
    for (size_t task = first; task < end;) {
        const size_t image = task / y->out_size, row = task % y->out_size;
        const size_t rows = size_min(band_rows, size_min(end - task, y->out_size - row));
        float *band = (float *)operands->output + task * floats;
        repeat_bias(bias + image * g.channels % all_channels, g.channels, band, rows * floats);
        add_band(p, &g, (const float *)operands->inputs[0] + image * g.image_step,
                 p->layout == PRODUCTS_DEPTHWISE ? bias + all_channels : NULL, row, rows, band);
        if (has_clamp(p->clamp)) {
            clamp_band(band, rows * floats, p->clamp);
        }
        task += rows;
    }
}

struct tensor_needs SIMD_NAME(convoy_overlap_add_needs)(const void *params) {
    enum {
        RUNS_CYCLES = 10 /* to set up one call of add_runs */
    };
    const struct overlap_add_params *p = params;
    const struct geometry g = geometry_of(p);
    const size_t rows = g.images * p->y.out_size;
    const bool vectors =
        p->layout == PRODUCTS_BY_PLANE && (p->x.stride == 1 || spreads(p->x.stride));
    const double each_run =
        vectors ? MOVE_CYCLES * (double)(p->x.stride + 1) / 2
                : (g.group_channels == 1 ? 1.5 : 6) + (double)g.group_channels * MOVE_CYCLES;
    const double calls =
        (double)(g.images * g.groups * p->y.size) * (double)(p->y.taps * p->x.taps);
    return (struct tensor_needs){.tasks = rows,
                                 .cycles =
                                     calls * (RUNS_CYCLES + (double)p->x.size * each_run) +
                                     (double)(rows * p->x.out_size * g.channels) * MOVE_CYCLES / 2};
}
