/* Cumulative sums. Along a long axis the totals of floats are doubles, so no error builds up. */
#include "kernels/tensor/along.h"
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/merge.h"

/* Adjacent lines, in the direction of the sum. Positions count elements. */
struct lines {
    size_t count, length;
    ptrdiff_t start, step;
    bool exclusive;
};

ALWAYS_INLINE void sum_floats(const float *restrict from, float *restrict to, struct lines lines,
                              size_t count) {
    double totals[INNER_PER_RUN];
    for (size_t i = 0; i < count; i++) {
        totals[i] = 0;
    }
    for (ptrdiff_t at = lines.start; lines.length-- > 0; at += lines.step) {
        for (size_t i = 0; i < count; i++) {
            const double before = totals[i];
            totals[i] += from[(size_t)at + i];
            to[(size_t)at + i] = (float)(lines.exclusive ? before : totals[i]);
        }
    }
}

/* Few values need no doubles, so each result is the one before it plus a value. */
static void sum_few_floats(const float *restrict from, float *restrict to, struct lines lines) {
    const ptrdiff_t lag = lines.exclusive ? lines.step : 0;
    for (size_t i = 0; i < lines.count; i++) {
        to[(size_t)lines.start + i] = lines.exclusive ? 0 : from[(size_t)lines.start + i];
    }
    for (ptrdiff_t at = lines.start; --lines.length > 0;) {
        const float *before = to + at;
        at += lines.step;
        const float *values = from + at - lag;
        for (size_t i = 0; i < lines.count; i++) {
            to[(size_t)at + i] = before[i] + values[i];
        }
    }
}

static void sum_integers(const void *from, void *to, struct lines lines, bool wide) {
    for (size_t i = 0; i < lines.count; i++) {
        uint64_t total = 0;
        ptrdiff_t at = lines.start + (ptrdiff_t)i;
        for (size_t k = 0; k < lines.length; k++, at += lines.step) {
            const uint64_t before = total;
            total += (uint64_t)load_integer(from, at, wide);
            store_integer(to, at, wide, (int64_t)(lines.exclusive ? before : total));
        }
    }
}

void SIMD_NAME(convoy_running_sum)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct running_sum_params p = *(const struct running_sum_params *)params;
    const size_t size = p.axis.size, inner = p.axis.inner;
    for (size_t task = first; task < end;) {
        const struct inner_range range = along_run(p.axis, &task, end);
        const size_t start = range.outer * size + (p.reverse ? size - 1 : 0);
        const struct lines lines = {.count = range.count,
                                    .length = size,
                                    .start = (ptrdiff_t)(start * inner + range.first),
                                    .step = p.reverse ? -(ptrdiff_t)inner : (ptrdiff_t)inner,
                                    .exclusive = p.exclusive};
        if (p.type != CONVOY_FLOAT32) {
            sum_integers(operands->inputs[0], operands->output, lines, p.type == CONVOY_INT64);
        } else if (lines.count == 1) { /* its total stays in a register */
            sum_floats(operands->inputs[0], operands->output, lines, 1);
        } else if (size <= SUM_BLOCK) {
            sum_few_floats(operands->inputs[0], operands->output, lines);
        } else {
            sum_floats(operands->inputs[0], operands->output, lines, lines.count);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_running_sum_needs)(const void *params) {
    const struct along axis = ((const struct running_sum_params *)params)->axis;
    return (struct tensor_needs){.tasks = along_tasks(axis),
                                 .cycles = along_count(axis) *
                                           (axis.inner == 1 ? SCALAR_CYCLES : 2 * MOVE_CYCLES)};
}
