/* The product of two matrices that are both computed at run time, so that neither is packed. */
#include "core/size.h"
#include "kernels/simd/simd.h"
#include "kernels/tensor/cursor.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = 2,
    TILE_COLUMNS = TILE_VECTORS * LANES
};

/* Rows past the last repeat it, and are not stored. */
ALWAYS_INLINE void multiply_tile(const struct matmul_params *p, const float *a, const float *b,
                                 float *out, size_t rows, size_t vectors, size_t lanes) {
    const size_t depth = p->depth, columns = p->columns;
    vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    for (size_t k = 0; k < depth; k++) {
        UNROLLED
        for (size_t i = 0; i < vectors; i++) {
            const vec right = vec_load_up_to(b + k * columns + i * LANES, lanes);
            UNROLLED
            for (size_t row = 0; row < TILE_ROWS; row++) {
                const vec left = vec_broadcast(a[size_min(row, rows - 1) * depth + k]);
                sums[row][i] = vec_fma(left, right, sums[row][i]);
            }
        }
    }
    UNROLLED
    for (size_t row = 0; row < TILE_ROWS; row++) {
        UNROLLED
        for (size_t i = 0; i < vectors; i++) {
            if (row < rows) {
                vec_store_up_to(out + row * columns + i * LANES, sums[row][i] * p->scale, lanes);
            }
        }
    }
}

static void multiply(const struct matmul_params *p, const float *a, const float *b, float *out) {
    for (size_t row = 0; row < p->rows; row += TILE_ROWS) {
        const float *left = a + row * p->depth;
        float *to = out + row * p->columns;
        size_t column = 0;
        for (; column + TILE_COLUMNS <= p->columns; column += TILE_COLUMNS) {
            multiply_tile(p, left, b + column, to + column, p->rows - row, TILE_VECTORS, LANES);
        }
        for (; column < p->columns; column += LANES) {
            multiply_tile(p, left, b + column, to + column, p->rows - row, 1, p->columns - column);
        }
    }
}

void SIMD_NAME(convoy_matmul)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct matmul_params *p = params;
    const float *a = operands->inputs[0], *b = operands->inputs[1];
    float *out = operands->output;
    struct walk walk = p->walk;
    struct cursor at = narrow_walk(&walk, first, end);
    do {
        multiply(p, a + at.offsets[A], b + at.offsets[B], out + at.offsets[OUT]);
    } while (advance(&at, &walk, walk.rank));
}

struct tensor_needs SIMD_NAME(convoy_matmul_needs)(const void *params) {
    const struct matmul_params *p = params;
    const double products = (double)p->rows * (double)p->depth * (double)p->columns;
    return (struct tensor_needs){.tasks = split_walk(&p->walk).tasks,
                                 .cycles = walk_count(&p->walk) * products / LANES};
}
