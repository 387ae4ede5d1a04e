/* Sums, means and maxima along one axis. */
#include "kernels/tensor/along.h"
#include "kernels/tensor/merge.h"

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
