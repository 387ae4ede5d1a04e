/* A 1x1 kernel with tasks and fusion, on the public header alone. It is right, but for the fault
 * that its context names. A task is one pixel. */
#include "tests/dispatch/pointwise.h"

#include <math.h>

enum fault {
    NONE,
    IGNORES_FIRST,
    OVERLAPS,
    NEEDS_ORDER,
    KEEPS_SCRATCH,
    FORGETS_UPPER_LIMIT,
    FORGETS_RESIDUAL,
    CLEARS_RESIDUAL,
    CLAMPS_LAST,
    IGNORES_SLOPES,
    IGNORES_STRIDE,
    CLAIMS_GELU,
    CLAIMS_POOL,
    CLAIMS_NCHW
};

static bool has(const convoy_kernel_problem *problem, enum fault fault) {
    return *(const enum fault *)problem->context == fault;
}

static uint64_t fuses(const convoy_kernel_problem *problem) {
    return CONVOY_FUSES_RESIDUAL | CONVOY_FUSES_CLAMP | CONVOY_FUSES_OUTPUT_STRIDE |
           CONVOY_FUSES_ACTIVATION(CONVOY_ACTIVATION_PRELU) |
           (has(problem, IGNORES_STRIDE) ? CONVOY_FUSES_INPUT_STRIDE : 0) |
           (has(problem, CLAIMS_GELU) ? CONVOY_FUSES_ACTIVATION(CONVOY_ACTIVATION_GELU) : 0) |
           (has(problem, CLAIMS_POOL) ? CONVOY_FUSES_POOL : 0) |
           (has(problem, CLAIMS_NCHW) ? CONVOY_FUSES_NCHW_INPUT : 0);
}

static size_t tasks(const convoy_kernel_problem *problem) {
    return problem->shape.batch * problem->out_height * problem->out_width;
}

static uint64_t operations(const convoy_kernel_problem *problem) {
    return 7 * tasks(problem);
}

static double cycles(const convoy_kernel_problem *problem) {
    return 1000 * (double)tasks(problem);
}

/* The slopes follow the bias and the weights. */
static size_t bytes_with_slopes(const convoy_kernel_problem *problem) {
    return packed_bytes(problem) + problem->shape.out_channels * sizeof(float);
}

static void pack_with_slopes(const convoy_kernel_problem *problem, const float *weights,
                             const float *bias, void *packed) {
    float *slopes = (float *)packed + packed_bytes(problem) / sizeof(float);
    pack(problem, weights, bias, packed);
    for (size_t out = 0; out < problem->shape.out_channels; out++) {
        const bool known = problem->activation_slopes && !has(problem, IGNORES_SLOPES);
        slopes[out] = known ? problem->activation_slopes[out] : 1;
    }
}

static float clamp(const convoy_kernel_problem *problem, float value) {
    const bool high = value > problem->clamp_max && !has(problem, FORGETS_UPPER_LIMIT);
    return value < problem->clamp_min ? problem->clamp_min : high ? problem->clamp_max : value;
}

static void run_pixel(const convoy_kernel_problem *problem, const convoy_kernel_buffers *buffers,
                      size_t pixel) {
    const convoy_conv_shape *shape = &problem->shape;
    const float *slopes = (const float *)buffers->packed + packed_bytes(problem) / sizeof(float);
    for (size_t out = 0; out < shape->out_channels; out++) {
        const size_t at = pixel * problem->output_stride + out;
        float sum = one_output(shape, buffers->packed, buffers->input, pixel, out);
        if (has(problem, CLEARS_RESIDUAL)) {
            *(volatile float *)&buffers->output[at] = 0;
        }
        sum += buffers->residual && !has(problem, FORGETS_RESIDUAL) ? buffers->residual[at] : 0;
        sum = has(problem, CLAMPS_LAST) ? sum : clamp(problem, sum);
        sum *= sum < 0 ? slopes[out] : 1;
        buffers->output[at] = has(problem, CLAMPS_LAST) ? clamp(problem, sum) : sum;
    }
}

static void run_tasks(const convoy_kernel_problem *problem, const convoy_kernel_buffers *buffers,
                      size_t first, size_t end) {
    /* These two are right whenever threads happen to go in order, or there is only one. */
    if (has(problem, NEEDS_ORDER) && first > 0 &&
        isnan(buffers->output[(first - 1) * problem->output_stride])) {
        return;
    }
    if (has(problem, KEEPS_SCRATCH)) {
        float *prepared = buffers->scratch;
        *prepared = first == 0 ? 1 : *prepared;
        end = *prepared == 1 ? end : first;
    }
    first = has(problem, IGNORES_FIRST) ? 0 : first - (has(problem, OVERLAPS) && first > 0);
    for (size_t pixel = first; pixel < end; pixel++) {
        run_pixel(problem, buffers, pixel);
    }
}

#define KERNEL(label, mistake)                                                                     \
    (&(const convoy_kernel){.size = sizeof(convoy_kernel),                                         \
                            .name = #label,                                                        \
                            .refuses = refuses,                                                    \
                            .packed_bytes = bytes_with_slopes,                                     \
                            .scratch_bytes = scratch_bytes,                                        \
                            .pack = pack_with_slopes,                                              \
                            .run_tasks = run_tasks,                                                \
                            .tasks = tasks,                                                        \
                            .fuses = fuses,                                                        \
                            .operations = operations,                                              \
                            .cycles = cycles,                                                      \
                            .context = &(const enum fault){mistake}})

CONVOY_PLUGIN(KERNEL(right, NONE), KERNEL(ignores_first, IGNORES_FIRST), KERNEL(overlaps, OVERLAPS),
              KERNEL(needs_order, NEEDS_ORDER), KERNEL(keeps_scratch, KEEPS_SCRATCH),
              KERNEL(forgets_upper_limit, FORGETS_UPPER_LIMIT),
              KERNEL(forgets_residual, FORGETS_RESIDUAL), KERNEL(clears_residual, CLEARS_RESIDUAL),
              KERNEL(clamps_last, CLAMPS_LAST), KERNEL(ignores_slopes, IGNORES_SLOPES),
              KERNEL(ignores_stride, IGNORES_STRIDE), KERNEL(claims_gelu, CLAIMS_GELU),
              KERNEL(claims_pool, CLAIMS_POOL), KERNEL(claims_nchw, CLAIMS_NCHW));
