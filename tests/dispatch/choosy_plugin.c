/* Kernels that refuse nearly every shape, or are wrong on few. The check must still catch them. */
#include "convoy/kernel.h"

#include <string.h>

static size_t filter_floats(const convoy_conv_shape *shape) {
    return shape->channels / shape->groups * shape->filter_height * shape->filter_width;
}

static size_t packed_bytes(const convoy_kernel_problem *problem) {
    return problem->shape.out_channels * (1 + filter_floats(&problem->shape)) * sizeof(float);
}

static void pack(const convoy_kernel_problem *problem, const float *weights, const float *bias,
                 void *packed) {
    const size_t bias_bytes = problem->shape.out_channels * sizeof(float);
    memcpy(packed, bias, bias_bytes);
    memcpy((char *)packed + bias_bytes, weights, packed_bytes(problem) - bias_bytes);
}

static float window_sum(const convoy_conv_shape *shape, const float *filter, const float *group,
                        size_t out_y, size_t out_x) {
    const size_t taps = shape->filter_height * shape->filter_width;
    float sum = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        /* Padding before the image wraps round to a huge number. */
        const size_t y = out_y * shape->stride_y + tap / shape->filter_width * shape->dilation_y -
                         shape->pad_top;
        const size_t x = out_x * shape->stride_x + tap % shape->filter_width * shape->dilation_x -
                         shape->pad_left;
        if (y < shape->height && x < shape->width) {
            for (size_t in = 0; in < shape->channels / shape->groups; in++) {
                sum +=
                    filter[in * taps + tap] * group[(y * shape->width + x) * shape->channels + in];
            }
        }
    }
    return sum;
}

/* Returns the last output. */
static float *convolve(const convoy_kernel_problem *problem, const float *packed,
                       const float *input, float *output) {
    const convoy_conv_shape *shape = &problem->shape;
    for (size_t pixel = 0; pixel < problem->out_height * problem->out_width; pixel++) {
        for (size_t out = 0; out < shape->out_channels; out++) {
            const size_t group = out / (shape->out_channels / shape->groups);
            *output++ = packed[out] +
                        window_sum(shape, packed + shape->out_channels + out * filter_floats(shape),
                                   input + group * (shape->channels / shape->groups),
                                   pixel / problem->out_width, pixel % problem->out_width);
        }
    }
    return output - 1;
}

static bool is_square(const convoy_conv_shape *shape, size_t filter, size_t stride) {
    return shape->filter_height == filter && shape->filter_width == filter &&
           shape->stride_y == stride && shape->stride_x == stride &&
           shape->dilation_y * shape->dilation_x == 1;
}

static bool is_dense(const convoy_conv_shape *shape, size_t filter, size_t stride) {
    return is_square(shape, filter, stride) && shape->groups == 1;
}

static bool is_multiple(const convoy_conv_shape *shape, size_t in, size_t out) {
    return shape->channels % in == 0 && shape->out_channels % out == 0;
}

/* A wrong kernel spoils just its last output. */
#define CHOOSY(kernel, takes, is_wrong)                                                            \
    static const char *refuses_##kernel(const convoy_kernel_problem *problem) {                    \
        const convoy_conv_shape *shape = &problem->shape;                                          \
        return (takes) ? NULL : "it is choosy";                                                    \
    }                                                                                              \
    static void run_##kernel(const convoy_kernel_problem *problem, const void *packed,             \
                             const float *input, float *output, void *scratch) {                   \
        const convoy_conv_shape *shape = &problem->shape;                                          \
        (void)shape, (void)scratch;                                                                \
        *convolve(problem, packed, input, output) += (is_wrong) ? 0.01F : 0;                       \
    }                                                                                              \
    static const convoy_kernel kernel = {.size = sizeof(convoy_kernel),                            \
                                         .name = #kernel,                                          \
                                         .refuses = refuses_##kernel,                              \
                                         .packed_bytes = packed_bytes,                             \
                                         .pack = pack,                                             \
                                         .run = run_##kernel}

CHOOSY(right_multiples, is_dense(shape, 1, 2) && is_multiple(shape, 8, 16), false);

CHOOSY(wrong_multiples, is_dense(shape, 3, 1) && is_multiple(shape, 8, 16), shape->channels > 24);
CHOOSY(wrong_strided, is_dense(shape, 3, 2) && is_multiple(shape, 16, 16), shape->width % 2);
CHOOSY(wrong_depthwise,
       is_square(shape, 5, 1) && shape->groups == shape->out_channels && shape->groups % 32 == 0,
       shape->pad_left > 0);
CHOOSY(wrong_pointwise, is_dense(shape, 1, 1) && is_multiple(shape, 64, 64), shape->channels > 64);
CHOOSY(wrong_stem, is_dense(shape, 7, 2) && shape->channels == 3 && shape->pad_top == 3, true);
CHOOSY(wrong_large_only, shape->height >= 300 && shape->width >= 300, true);
CHOOSY(wrong_past_16_bits, is_dense(shape, 1, 1), shape->height * shape->width > 65536);
CHOOSY(wrong_when_wide, is_dense(shape, 1, 1), shape->width > 1024);
CHOOSY(wrong_when_deep, is_dense(shape, 1, 2), shape->out_channels > 512);

CHOOSY(crashes_refusing, shape->height > 1024 ? (__builtin_trap(), 0) : is_dense(shape, 1, 4),
       false);
CHOOSY(takes_one_shape, is_dense(shape, 19, 1), false);

/* Right on finite data, but its first output reads every input. */
static void run_not_exact(const convoy_kernel_problem *problem, const void *packed,
                          const float *input, float *output, void *scratch) {
    (void)scratch;
    const convoy_conv_shape *shape = &problem->shape;
    convolve(problem, packed, input, output);
    for (size_t i = 0; i < shape->height * shape->width * shape->channels; i++) {
        output[0] += 0 * input[i];
    }
}

static const convoy_kernel not_exact = {.size = sizeof(convoy_kernel),
                                        .name = "not_exact",
                                        .packed_bytes = packed_bytes,
                                        .pack = pack,
                                        .run = run_not_exact,
                                        .exact = true};

CONVOY_PLUGIN(&not_exact, &right_multiples, &wrong_multiples, &wrong_strided, &wrong_depthwise,
              &wrong_pointwise, &wrong_stem, &wrong_large_only, &wrong_past_16_bits,
              &wrong_when_wide, &wrong_when_deep, &crashes_refusing, &takes_one_shape);
