/* Maximum and average pooling, one window at a time. Lanes are channels, and a task is one row of
 * the output. */
#include "kernels/tensor/merge.h"
#include "kernels/tensor/window.h"

ALWAYS_INLINE void pool(struct pool_params p, const struct operands *operands, size_t first,
                        size_t end, enum merge_op op) {
    const size_t in_stride = p.channels + p.input_gap, out_stride = p.channels + p.output_gap;
    const size_t row_floats = p.x.size * in_stride;
    const bool count_padding = op == MERGE_SUM && p.count_padding;
    for (size_t task = first; task < end; task++) {
        float *to = (float *)operands->output + task * p.x.out_size * out_stride;
        const struct span y = span_at(&p.y, task % p.y.out_size, count_padding);
        const float *row = (const float *)operands->inputs[0] +
                           (task / p.y.out_size * p.y.size + y.first) * row_floats;
        for (size_t out_x = 0; out_x < p.x.out_size; out_x++) {
            const struct span x = span_at(&p.x, out_x, count_padding);
            const struct patch patch = {y.taps, p.y.dilation * row_floats, x.taps,
                                        p.x.dilation * in_stride};
            merge_patch(row + x.first * in_stride, patch, to + out_x * out_stride, p.channels, op,
                        (float)size_max(y.counted * x.counted, 1));
        }
    }
}

void SIMD_NAME(convoy_max_pool)(const void *params, const struct operands *operands, size_t first,
                                size_t end) {
    pool(*(const struct pool_params *)params, operands, first, end, MERGE_MAX);
}

void SIMD_NAME(convoy_average_pool)(const void *params, const struct operands *operands,
                                    size_t first, size_t end) {
    pool(*(const struct pool_params *)params, operands, first, end, MERGE_SUM);
}

struct tensor_needs SIMD_NAME(convoy_max_pool_needs)(const void *params) {
    const struct pool_params *p = params;
    const size_t rows = p->batch * p->y.out_size;
    const size_t taps = size_min(p->y.taps, p->y.size) * size_min(p->x.taps, p->x.size);
    const double pixel = 10 + (double)taps * (1 + (double)divide_up(p->channels, LANES));
    return (struct tensor_needs){
        .tasks = rows, .cycles = (double)(rows * p->x.out_size) * pixel + pool_fetch_cycles(p)};
}

struct tensor_needs SIMD_NAME(convoy_average_pool_needs)(const void *params) {
    return SIMD_NAME(convoy_max_pool_needs)(params);
}
