/* Sums, means, extremes and products along one axis. */
#include "kernels/tensor/along.h"
#include "kernels/tensor/merge.h"
#include "kernels/tensor/vec_math.h"

enum {
    SHORT_ROW = 8 * LANES,
    ROWS_AT_ONCE = STRIP_VECTORS < LANES ? STRIP_VECTORS : LANES
};

/* In a short row, most of the work is adding up one vector's lanes. Several rows can share that.
 * Past the last row, that row is repeated. */
ALWAYS_INLINE void sum_short_rows(const float *from, size_t rows, size_t size, enum merge_op op,
                                  float divisor, float *to) {
    for (size_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        vec sums[LANES];
        UNROLLED
        for (size_t i = 0; i < ROWS_AT_ONCE; i++) {
            const float *row = from + size_min(first + i, rows - 1) * size;
            sums[i] = vec_load_first(row + size - size % LANES, size % LANES);
            if (op == MERGE_SQUARES) {
                sums[i] *= sums[i];
            }
            for (size_t k = 0; k + LANES <= size; k += LANES) {
                sums[i] = merge(sums[i], vec_load(row + k), op);
            }
        }
        vec_store_first(to + first, vec_sum_each(sums, ROWS_AT_ONCE) / divisor,
                        size_min(ROWS_AT_ONCE, rows - first));
    }
}

/* The other operations get short rows transposed, so that they lie side by side. */
static void merge_short_rows(const float *from, size_t rows, size_t size, enum merge_op op,
                             float *to) {
    _Alignas(64) float columns[LANES * STRIP_FLOATS];
    for (size_t first = 0; first < rows; first += STRIP_FLOATS) {
        const size_t count = size_min(STRIP_FLOATS, rows - first);
        SIMD_NAME(convoy_transpose)(from + first * size, size, columns, STRIP_FLOATS, count, size);
        convoy_merge_patch(columns, line_patch(size, STRIP_FLOATS), to + first, count, op, 1);
    }
}

static void reduce_range(const struct reduce_params *p, const float *from, float *to,
                         size_t count) {
    const size_t size = p->axis.size, inner = p->axis.inner;
    if (inner == 1) {
        *to = convoy_merge_row(from, size, p->op) / p->divisor;
    } else if (count == inner) {
        convoy_merge_pixels(from, size, to, inner, p->op, p->divisor);
    } else {
        convoy_merge_patch(from, line_patch(size, inner), to, count, p->op, p->divisor);
    }
}

void SIMD_NAME(convoy_reduce)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct reduce_params *p = params;
    const float *from = operands->inputs[0];
    float *to = operands->output;
    if (p->axis.inner == 1 && is_sum(p->op) && p->axis.size <= SHORT_ROW) {
        from += first * p->axis.size;
        if (p->op == MERGE_SUM) {
            sum_short_rows(from, end - first, p->axis.size, MERGE_SUM, p->divisor, to + first);
        } else {
            sum_short_rows(from, end - first, p->axis.size, MERGE_SQUARES, 1, to + first);
        }
        return;
    }
    if (p->axis.inner == 1 && p->axis.size < LANES) {
        merge_short_rows(from + first * p->axis.size, end - first, p->axis.size, p->op, to + first);
        return;
    }
    for (size_t task = first; task < end; task++) {
        const struct inner_range range = along_task(p->axis, task);
        const size_t start = range.outer * p->axis.inner;
        reduce_range(p, from + start * p->axis.size + range.first, to + start + range.first,
                     range.count);
    }
}

struct tensor_needs SIMD_NAME(convoy_reduce_needs)(const void *params) {
    const struct reduce_params *p = params;
    return (struct tensor_needs){.tasks = along_tasks(p->axis),
                                 .cycles = along_count(p->axis) * MOVE_CYCLES / 2};
}
