/* A transposed convolution in NCHW, with pixels as lanes. For each band of output rows and each row
 * of the filter, a product of matrices multiplies the input rows that land there by that filter
 * row's taps. The products are then added to the output, while they are still in the cache.
 *
 * A task is one row of one group's output channels. */
#include "core/memory.h"
#include "kernels/tensor/overlap.h"

/* For adjacent floats that land `stride` apart. A shuffle spreads a few over a whole vector, and
 * fills the gaps from the last lane, which loads as zero. */
ALWAYS_INLINE void add_spread(float *row, const float *from, size_t pixels, size_t stride) {
    int32_t lanes[LANES];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = (int32_t)(lane % stride ? LANES - 1 : lane / stride);
    }
    const size_t count = divide_up(LANES, stride);
    size_t i = 0;
    for (; i + count < pixels; i += count) {
        float *to = row + i * stride;
        vec_store(to, vec_load(to) + vec_shuffle(vec_load_first(from + i, count), lanes));
    }
    float *to = row + i * stride;
    const size_t rest = pixels - i, floats = (rest - 1) * stride + 1;
    vec_store_first(to,
                    vec_load_first(to, floats) + vec_shuffle(vec_load_first(from + i, rest), lanes),
                    floats);
}

static bool spreads(size_t stride) {
    return stride >= 2 && stride <= 4 && 2 * stride < LANES;
}

static void add_row(float *row, const float *from, size_t pixels, size_t stride) {
    if (stride == 1) {
        add_floats(row, from, NULL, pixels, false);
    } else if (!spreads(stride)) {
        for (size_t i = 0; i < pixels; i++) {
            row[i * stride] += from[i];
        }
    } else if (stride == 2) {
        add_spread(row, from, pixels, 2);
    } else if (stride == 3) {
        add_spread(row, from, pixels, 3);
    } else {
        add_spread(row, from, pixels, 4);
    }
}

/* The most input rows that one filter row sends to a band. There must be enough pixels for the
 * product to be efficient, and if possible few enough for its result to fit the cache. */
static size_t band_input_rows(const struct scatter_planes_params *p) {
    enum {
        PRODUCT_FLOATS = 32768,
        LEAST_PIXELS = 128,
        MOST_PIXELS = 2048
    };
    const size_t fitting = PRODUCT_FLOATS / (p->out_channels * p->x.taps);
    const size_t pixels = size_min(size_max(fitting, LEAST_PIXELS), MOST_PIXELS);
    return size_min(size_max(pixels / p->x.size, 1), p->y.size);
}

/* The result is [output channel][filter column][pixel]. */
static struct matmul_params product_of(const struct scatter_planes_params *p, size_t input_rows) {
    return (struct matmul_params){
        .walk = {.rank = 2, .dims = {1, 1}},
        .rows = p->out_channels * p->x.taps,
        .depth = p->in_channels,
        .columns = input_rows * p->x.size,
        .left = {p->in_channels, 1},
        .right = {p->y.size * p->x.size, 1},
        .scale = 1,
    };
}

static size_t products_bytes(const struct scatter_planes_params *p) {
    const struct matmul_params largest = product_of(p, band_input_rows(p));
    return round_up(size_mul(largest.rows, largest.columns * sizeof(float)), CACHE_LINE);
}

/* `band` is in the group's first output channel. */
static void add_products(const struct scatter_planes_params *p, const float *products,
                         struct landing y, float *band) {
    const size_t plane = p->y.out_size * p->x.out_size;
    for (size_t column = 0; column < p->x.taps; column++) {
        const struct landing x = landing_of(&p->x, column, 0, p->x.out_size);
        for (size_t channel = 0; x.count > 0 && channel < p->out_channels; channel++) {
            const float *from =
                products + (channel * p->x.taps + column) * y.count * p->x.size + x.first;
            float *to = band + channel * plane + y.first_output * p->x.out_size + x.first_output;
            for (size_t i = 0; i < y.count; i++) {
                add_row(to + i * p->y.stride * p->x.out_size, from + i * p->x.size, x.count,
                        p->x.stride);
            }
        }
    }
}

/* `part` counts the groups of the whole batch. */
static void compute_band(const struct scatter_planes_params *p, const struct operands *operands,
                         size_t part, size_t first_row, size_t rows) {
    const size_t group = part % p->groups, plane = p->y.out_size * p->x.out_size;
    const size_t row_weights = p->out_channels * p->x.taps * p->in_channels;
    const float *input =
        (const float *)operands->inputs[0] + part * p->in_channels * p->y.size * p->x.size;
    const float *bias = operands->inputs[1];
    const float *weights = bias + p->groups * p->out_channels + group * p->y.taps * row_weights;
    float *band =
        (float *)operands->output + part * p->out_channels * plane + first_row * p->x.out_size;
    for (size_t channel = 0; channel < p->out_channels; channel++) {
        repeat_bias(bias + group * p->out_channels + channel, 1, band + channel * plane,
                    rows * p->x.out_size);
    }
    for (size_t row = 0; row < p->y.taps; row++) {
        const struct landing y = landing_of(&p->y, row, first_row, rows);
        if (y.count > 0) {
            const struct matmul_params product = product_of(p, y.count);
            const struct operands matrices = {
                .inputs = {weights + row * row_weights, input + y.first * p->x.size},
                .output = operands->scratch,
                .scratch = (char *)operands->scratch + products_bytes(p)};
            SIMD_NAME(convoy_matmul)
            (&product, &matrices, 0, SIMD_NAME(convoy_matmul_needs)(&product).tasks);
            add_products(p, operands->scratch, y, band);
        }
    }
    for (size_t channel = 0; channel < p->out_channels; channel++) {
        clamp_band(band + channel * plane, rows * p->x.out_size, p->clamp);
    }
}

void SIMD_NAME(convoy_scatter_planes)(const void *params, const struct operands *operands,
                                      size_t first, size_t end) {
    const struct scatter_planes_params *p = params;
    const size_t band_rows = band_input_rows(p) * p->y.stride;
    for (size_t task = first; task < end;) {
        const size_t row = task % p->y.out_size;
        const size_t rows = size_min(band_rows, size_min(end - task, p->y.out_size - row));
        compute_band(p, operands, task / p->y.out_size, row, rows);
        task += rows;
    }
}

struct tensor_needs SIMD_NAME(convoy_scatter_planes_needs)(const void *params) {
    enum {
        ROW_CYCLES = 25 /* to start one call of add_row */
    };
    const struct scatter_planes_params *p = params;
    const size_t parts = p->batch * p->groups, band = band_input_rows(p);
    const struct matmul_params product = product_of(p, band);
    const struct tensor_needs multiplying = SIMD_NAME(convoy_matmul_needs)(&product);
    double input_rows = 0; /* over all the filter's rows; the others land outside the output */
    for (size_t row = 0; row < p->y.taps; row++) {
        input_rows += (double)landing_of(&p->y, row, 0, p->y.out_size).count;
    }
    const double each_pixel =
        p->x.stride == 1 || spreads(p->x.stride) ? MOVE_CYCLES * (double)p->x.stride / 2 : 1;
    const double moved = (double)product.rows * (double)(product.depth + product.columns);
    const double each_row = (multiplying.cycles + moved * MOVE_CYCLES) / (double)band +
                            (double)product.rows * (ROW_CYCLES + (double)p->x.size * each_pixel);
    const double filling =
        (double)(p->out_channels * p->y.out_size * p->x.out_size) * MOVE_CYCLES / 2;
    return (struct tensor_needs){.tasks = parts * p->y.out_size,
                                 .scratch_bytes =
                                     size_add(products_bytes(p), multiplying.scratch_bytes),
                                 .cycles = (double)parts * (input_rows * each_row + filling)};
}
