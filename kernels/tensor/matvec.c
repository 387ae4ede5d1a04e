/* A matrix times a vector, or a few. Each element of the matrix is used so little that packing
 * would double the cost, so it is read where it lies. A task is a range of rows of one product. */
#include "kernels/tensor/cursor.h"
#include "kernels/tensor/merge.h"
#include "kernels/tensor/vec_math.h"

enum {
    STREAMS = 4, /* lines of the matrix that are read side by side */
    DOT_TASK_ROWS = 16,
    COLUMN_TASK_ROWS = LANES > 1 ? 1024 : 64 /* their sums are on the stack */
};

struct product {
    const float *matrix, *vector;
    size_t rows, depth;
};

static bool has_dense_rows(const struct matmul_params *p) {
    return p->left.column == 1;
}

static size_t task_rows(const struct matmul_params *p) {
    return has_dense_rows(p) ? DOT_TASK_ROWS : COLUMN_TASK_ROWS;
}

/* Lanes run along the depth. Past the last row, that row is repeated. */
static void add_dot_products(struct product block, size_t stride, double *totals) {
    for (size_t first = 0; first < block.rows; first += STREAMS) {
        const float *rows[STREAMS];
        vec sums[STREAMS + LANES];
        UNROLLED
        for (size_t i = 0; i < STREAMS; i++) {
            rows[i] = block.matrix + size_min(first + i, block.rows - 1) * stride;
            sums[i] = vec_zero();
        }
        size_t k = 0;
        for (; k + LANES <= block.depth; k += LANES) {
            UNROLLED
            for (size_t i = 0; i < STREAMS; i++) {
                sums[i] = vec_fma(vec_load(rows[i] + k), vec_load(block.vector + k), sums[i]);
            }
        }
        if (k < block.depth) {
            const vec rest = vec_load_first(block.vector + k, block.depth - k);
            UNROLLED
            for (size_t i = 0; i < STREAMS; i++) {
                sums[i] = vec_fma(vec_load_up_to(rows[i] + k, block.depth - k), rest, sums[i]);
            }
        }
        vec results = vec_zero();
        UNROLLED
        for (size_t i = 0; i < STREAMS; i++) {
            if (i % LANES == 0) {
                results = vec_sum_each(sums + i, size_min(STREAMS, LANES));
            }
            totals[first + i] += LANE(results, i % LANES);
        }
    }
}

ALWAYS_INLINE void add_columns(const float *column, size_t stride, const float *factors,
                               size_t count, float *sums, size_t rows) {
    for (size_t row = 0; row < rows; row += LANES) {
        vec sum = vec_load(sums + row);
        UNROLLED
        for (size_t i = 0; i < count; i++) {
            sum = vec_fma(vec_load_up_to(column + i * stride + row, rows - row),
                          vec_broadcast(factors[i]), sum);
        }
        vec_store(sums + row, sum);
    }
}

/* Lanes run along the rows. */
static void add_scaled_columns(struct product block, size_t stride, double *totals) {
    float sums[COLUMN_TASK_ROWS];
    memset(sums, 0, round_up(block.rows, LANES) * sizeof(float));
    size_t k = 0;
    for (; k + STREAMS <= block.depth; k += STREAMS) {
        add_columns(block.matrix + k * stride, stride, block.vector + k, STREAMS, sums, block.rows);
    }
    for (; k < block.depth; k++) {
        add_columns(block.matrix + k * stride, stride, block.vector + k, 1, sums, block.rows);
    }
    for (size_t row = 0; row < block.rows; row++) {
        totals[row] += sums[row];
    }
}

static void multiply(const struct matmul_params *p, struct product product, float *out) {
    const size_t block_depth = has_dense_rows(p) ? SUM_BLOCK * LANES : SUM_BLOCK;
    double totals[COLUMN_TASK_ROWS];
    memset(totals, 0, round_up(product.rows, STREAMS) * sizeof(double));
    for (size_t k = 0; k < product.depth; k += block_depth) {
        const struct product block = {product.matrix + k * p->left.column, product.vector + k,
                                      product.rows, size_min(block_depth, product.depth - k)};
        if (has_dense_rows(p)) {
            add_dot_products(block, p->left.row, totals);
        } else {
            add_scaled_columns(block, p->left.column, totals);
        }
    }
    for (size_t row = 0; row < product.rows; row++) {
        out[row * p->columns] = (float)(totals[row] * p->scale);
    }
}

void SIMD_NAME(convoy_matvec)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct matmul_params *p = params;
    const size_t step = task_rows(p), per_product = divide_up(p->rows, step);
    struct cursor at = cursor_at(&p->walk, first / per_product);
    for (size_t task = first, row = first % per_product * step; task < end; task++) {
        for (size_t column = 0; column < p->columns; column++) {
            const struct product product = {
                .matrix = (const float *)operands->inputs[0] + at.offsets[A] + row * p->left.row,
                .vector =
                    (const float *)operands->inputs[1] + at.offsets[B] + column * p->right.column,
                .rows = size_min(step, p->rows - row),
                .depth = p->depth,
            };
            multiply(p, product,
                     (float *)operands->output + at.offsets[OUT] + row * p->columns + column);
        }
        row += step;
        if (row >= p->rows) {
            row = 0;
            advance(&at, &p->walk, p->walk.rank);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_matvec_needs)(const void *params) {
    const struct matmul_params *p = params;
    const double products = walk_count(&p->walk);
    return (struct tensor_needs){.tasks = (size_t)products * divide_up(p->rows, task_rows(p)),
                                 .cycles = products * (double)(p->rows * p->columns) *
                                           (double)p->depth * MOVE_CYCLES / 2};
}
