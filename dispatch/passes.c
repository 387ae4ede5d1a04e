#include "dispatch/passes.h"

#include "kernels/simd/simd.h"
#include "kernels/tensor/tensor.h"

static void transpose(const float *from, float *to, size_t rows, size_t columns) {
    SIMD_NAME(convoy_transpose)(from, columns, to, rows, rows, columns);
}

static struct window pool_window(size_t size, size_t taps) {
    return (struct window){
        .size = size, .out_size = size / taps, .taps = taps, .stride = taps, .dilation = 1};
}

static void pool(const struct conv_problem *problem, const float *from, float *to) {
    const struct pool_params params = {
        .batch = 1,
        .channels = problem->shape.out_channels,
        .y = pool_window(problem->out_height, problem->pool_height),
        .x = pool_window(problem->out_width, problem->pool_width),
    };
    SIMD_NAME(convoy_max_pool)
    (&params, &(struct operands){.inputs = {from}, .output = to}, 0, params.y.out_size);
}

static void finish(float *values, const float *residual, size_t count, struct clamp clamp) {
    const vec min = vec_broadcast(clamp.min);
    const vec max = vec_broadcast(clamp.max);
    for (size_t i = 0; i < count; i += LANES) {
        vec value = vec_load_up_to(values + i, count - i);
        if (residual) {
            value += vec_load_up_to(residual + i, count - i);
        }
        vec_store_up_to(values + i, vec_clamp(value, min, max), count - i);
    }
}

const struct conv_passes SIMD_NAME(convoy_conv_passes) = {transpose, pool, finish};
