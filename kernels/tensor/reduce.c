/* Sums, means and maxima along one axis. */
#include "kernels/tensor/along.h"
#include "kernels/tensor/merge.h"
#include "kernels/tensor/vec_math.h"

enum {
    SHORT_ROW = 8 * LANES
};

/* In a short row, most of the work is adding up one vector's lanes. Several rows can share that.
 * Past the last row, that row is repeated. */
static void sum_short_rows(const float *from, size_t rows, size_t size, float divisor, float *to) {
    for (size_t first = 0; first < rows; first += STRIP_VECTORS) {
        vec sums[LANES];
        UNROLLED
        for (size_t i = 0; i < STRIP_VECTORS; i++) {
            const float *row = from + size_min(first + i, rows - 1) * size;
            sums[i] = vec_load_first(row + size - size % LANES, size % LANES);
            for (size_t k = 0; k + LANES <= size; k += LANES) {
                sums[i] += vec_load(row + k);
            }
        }
        vec_store_first(to + first, vec_sum_each(sums, STRIP_VECTORS) / divisor,
                        size_min(STRIP_VECTORS, rows - first));
    }
}

static void reduce_range(const struct reduce_params *p, const float *from, float *to,
                         size_t count) {
    const size_t size = p->axis.size, inner = p->axis.inner;
    if (inner == 1) {
        *to = p->maximum ? convoy_row_maximum(from, size) : convoy_row_sum(from, size) / p->divisor;
    } else if (count == inner) {
        convoy_merge_pixels(from, size, to, inner, p->maximum, p->divisor);
    } else if (p->maximum) {
        merge_patch(from, line_patch(size, inner), to, count, true, 1);
    } else {
        merge_patch(from, line_patch(size, inner), to, count, false, p->divisor);
    }
}

void SIMD_NAME(convoy_reduce)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct reduce_params *p = params;
    const float *from = operands->inputs[0];
    float *to = operands->output;
    if (p->axis.inner == 1 && !p->maximum && p->axis.size <= SHORT_ROW) {
        sum_short_rows(from + first * p->axis.size, end - first, p->axis.size, p->divisor,
                       to + first);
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
