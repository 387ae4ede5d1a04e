/* A dense layer for a few rows. Each weight is used only once per row, so the time goes on
 * reading the weights. tensor.h shows their layout. */
#include "core/size.h"
#include "kernels/epilogue/store.h"
#include "kernels/tensor/merge.h"
#include "kernels/tensor/tensor.h"
#include "kernels/tensor/vec_math.h"

enum {
    CACHED_FLOATS = 16384, /* more weights than this are not in a near cache, so are prefetched */
    PREFETCH_FLOATS = 512,
    BLOCK_DEPTH = SUM_BLOCK * LANES
};

ALWAYS_INLINE void accumulate(vec *sums, size_t width, vec input, const float *weights) {
    UNROLLED
    for (size_t column = 0; column < width; column++) {
        sums[column] = vec_fma(input, vec_load(weights + column * DENSE_CHUNK), sums[column]);
    }
}

/* Writes `width` dot products of `depth` floats each. `out` has room for DENSE_CHUNK floats. */
ALWAYS_INLINE void dot_products(const float *row, const float *weights, size_t depth, bool streams,
                                float *out, size_t width) {
    vec sums[DENSE_MAX_WIDTH + LANES];
    UNROLLED
    for (size_t column = 0; column < width; column++) {
        sums[column] = vec_zero();
    }
    size_t k = 0;
    for (; k + DENSE_CHUNK <= depth; k += DENSE_CHUNK, weights += width * DENSE_CHUNK) {
        UNROLLED
        for (size_t column = 0; column < width; column++) {
            if (streams) {
                PREFETCH(weights + column * DENSE_CHUNK + PREFETCH_FLOATS, 0, 3);
            }
        }
        UNROLLED_UNLESS_FALLBACK
        for (size_t lane = 0; lane < DENSE_CHUNK; lane += LANES) {
            accumulate(sums, width, vec_load(row + k + lane), weights + lane);
        }
    }
    for (; k < depth; k += LANES, weights += LANES) {
        accumulate(sums, width, vec_load_up_to(row + k, depth - k), weights);
    }
    UNROLLED
    for (size_t first = 0; first < width; first += LANES) {
        vec_store(out + first, vec_sum_each(sums + first, size_min(width - first, LANES)));
    }
}

typedef void products_fn(const float *row, const float *weights, size_t depth, bool streams,
                         float *out);

#define FOR_EACH_WIDTH(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define DEFINE_PRODUCTS(width)                                                                     \
    static void products_##width(const float *row, const float *weights, size_t depth,             \
                                 bool streams, float *out) {                                       \
        dot_products(row, weights, depth, streams, out, width);                                    \
    }
#define NAME_PRODUCTS(width) products_##width,

FOR_EACH_WIDTH(DEFINE_PRODUCTS)

static products_fn *const products[DENSE_MAX_WIDTH] = {FOR_EACH_WIDTH(NAME_PRODUCTS)};

/* Adds up blocks of the depth, and beside them what rounding takes from each addition. That needs
 * no double precision, which a microcontroller would have to emulate. */
static void long_products(const float *row, const float *weights, size_t depth, float *out,
                          size_t width) {
    float totals[DENSE_MAX_WIDTH] = {0}, lost[DENSE_MAX_WIDTH] = {0};
    for (size_t k = 0; k < depth; k += BLOCK_DEPTH) {
        products[width - 1](row + k, weights + k * width, size_min(BLOCK_DEPTH, depth - k), true,
                            out);
        for (size_t column = 0; column < width; column++) {
            const float before = totals[column], sum = before + out[column], added = sum - before;
            lost[column] += (before - (sum - added)) + (out[column] - added);
            totals[column] = sum;
        }
    }
    for (size_t column = 0; column < width; column++) {
        out[column] = totals[column] + (isfinite(lost[column]) ? lost[column] : 0);
    }
}

static void dense_block(const struct dense_params *p, const float *row, const float *block,
                        float *out, size_t width) {
    if (width == 0 || width > DENSE_MAX_WIDTH) { /* the planner cuts no other block */
        UNREACHABLE();
    }
    float sums[DENSE_CHUNK];
    if (p->depth <= BLOCK_DEPTH) {
        products[width - 1](row, block + DENSE_CHUNK, p->depth,
                            p->depth * p->columns > CACHED_FLOATS, sums);
    } else {
        long_products(row, block + DENSE_CHUNK, p->depth, sums, width);
    }
    struct store store = plain_store(out, 0);
    store.clamp = p->clamp;
    for (size_t i = 0; i < width; i += LANES) {
        store_sum(&store, i, width - i, true, vec_load(sums + i) + vec_load(block + i));
    }
}

/* A task is one block of columns. */
void SIMD_NAME(convoy_dense)(const void *params, const struct operands *operands, size_t first,
                             size_t end) {
    const struct dense_params *p = params;
    const float *rows = operands->inputs[0], *blocks = operands->inputs[1];
    float *out = operands->output;
    for (size_t task = first; task < end; task++) {
        const size_t column = task * p->width;
        for (size_t row = 0; row < p->rows; row++) {
            dense_block(p, rows + row * p->depth,
                        blocks + task * dense_block_floats(p->depth, p->width),
                        out + row * p->columns + column, size_min(p->width, p->columns - column));
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_dense_needs)(const void *params) {
    const struct dense_params *p = params;
    const double reads = (double)p->rows * (double)p->depth * (double)p->columns;
    return (struct tensor_needs){.tasks = divide_up(p->columns, p->width),
                                 .cycles = reads * MOVE_CYCLES / 2};
}
