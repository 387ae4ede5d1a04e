/* Softmax and its logarithm. The maximum is subtracted first, so that no exponential overflows. */
#include "kernels/simd/exponential.h"
#include "kernels/tensor/along.h"
#include "kernels/tensor/functions.h"
#include "kernels/tensor/merge.h"

/* Lanes run along the axis. */
static void softmax_row(const float *from, float *to, size_t count, bool logarithm) {
    const float largest = convoy_row_maximum(from, count);
    for (size_t i = 0; i < count; i += LANES) {
        vec_store_up_to(to + i, vec_inline_exp(vec_load_up_to(from + i, count - i) - largest),
                        count - i);
    }
    const vec sum = vec_broadcast(convoy_row_sum(to, count));
    if (logarithm) {
        const vec log_sum = vec_log(sum);
        for (size_t i = 0; i < count; i += LANES) {
            const vec shifted = vec_load_up_to(from + i, count - i) - largest;
            vec_store_up_to(to + i, shifted - log_sum, count - i);
        }
        return;
    }
    const vec scale = 1 / sum;
    for (size_t i = 0; i < count; i += LANES) {
        vec_store_up_to(to + i, vec_load_up_to(to + i, count - i) * scale, count - i);
    }
}

/* Each of `width` adjacent columns is a softmax of its own, over `count` values `stride` apart. */
static void softmax_columns(const float *from, float *to, size_t count, size_t stride, size_t width,
                            bool logarithm) {
    const size_t end = count * stride;
    float largest[INNER_PER_TASK], sums[INNER_PER_TASK];
    merge_patch(from, line_patch(count, stride), largest, width, true, 1);
    for (size_t row = 0; row < end; row += stride) {
        for (size_t i = 0; i < width; i += LANES) {
            const vec shifted =
                vec_load_up_to(from + row + i, width - i) - vec_load_up_to(largest + i, width - i);
            vec_store_up_to(to + row + i, vec_inline_exp(shifted), width - i);
        }
    }
    merge_patch(to, line_patch(count, stride), sums, width, false, 1);
    for (size_t i = 0; i < width; i += LANES) {
        const size_t lanes = width - i;
        const vec sum = vec_load_up_to(sums + i, lanes);
        if (logarithm) {
            const vec shift = vec_load_up_to(largest + i, lanes), log_sum = vec_log(sum);
            for (size_t at = i; at < end; at += stride) {
                vec_store_up_to(to + at, vec_load_up_to(from + at, lanes) - shift - log_sum, lanes);
            }
        } else {
            const vec scale = 1 / sum;
            for (size_t at = i; at < end; at += stride) {
                vec_store_up_to(to + at, vec_load_up_to(to + at, lanes) * scale, lanes);
            }
        }
    }
}

enum {
    SHORT_ROW = 32,
    ROWS_PER_TASK = 64
};

static bool has_many_short_rows(struct along axis) {
    return LANES > 1 && axis.inner == 1 && axis.size <= SHORT_ROW && axis.outer >= LANES;
}

/* Short rows fill the lanes far better side by side, even at the price of transposing them. */
static void softmax_short_rows(const float *from, float *to, size_t rows, size_t size,
                               bool logarithm) {
    _Alignas(64) float columns[SHORT_ROW * ROWS_PER_TASK], results[SHORT_ROW * ROWS_PER_TASK];
    SIMD_NAME(convoy_transpose)(from, size, columns, rows, rows, size);
    softmax_columns(columns, results, size, rows, rows, logarithm);
    SIMD_NAME(convoy_transpose)(results, rows, to, size, size, rows);
}

void SIMD_NAME(convoy_softmax)(const void *params, const struct operands *operands, size_t first,
                               size_t end) {
    const struct softmax_params p = *(const struct softmax_params *)params;
    const size_t size = p.axis.size, inner = p.axis.inner;
    if (has_many_short_rows(p.axis)) {
        for (size_t row = first * ROWS_PER_TASK; row < end * ROWS_PER_TASK; row += ROWS_PER_TASK) {
            softmax_short_rows((const float *)operands->inputs[0] + row * size,
                               (float *)operands->output + row * size,
                               size_min(ROWS_PER_TASK, p.axis.outer - row), size, p.logarithm);
        }
        return;
    }
    for (size_t task = first; task < end; task++) {
        const struct inner_range range = along_task(p.axis, task);
        const size_t start = range.outer * size * inner + range.first;
        const float *from = (const float *)operands->inputs[0] + start;
        float *to = (float *)operands->output + start;
        if (inner == 1) {
            softmax_row(from, to, size, p.logarithm);
        } else {
            softmax_columns(from, to, size, inner, range.count, p.logarithm);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_softmax_needs)(const void *params) {
    const struct softmax_params *p = params;
    return (struct tensor_needs){.tasks = has_many_short_rows(p->axis)
                                              ? divide_up(p->axis.outer, ROWS_PER_TASK)
                                              : along_tasks(p->axis),
                                 .cycles = along_count(p->axis) * FUNCTION_CYCLES};
}
