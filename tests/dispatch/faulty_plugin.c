/* A 1x1 kernel with each of the faults that the check must catch. */
#include "convoy/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *refuses(const convoy_kernel_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const bool pointwise = shape->filter_height * shape->filter_width * shape->groups == 1 &&
                           shape->stride_y * shape->stride_x == 1 &&
                           problem->out_height == shape->height &&
                           problem->out_width == shape->width;
    return pointwise ? NULL : "it is not pointwise";
}

static size_t packed_bytes(const convoy_kernel_problem *problem) {
    return problem->shape.out_channels * (1 + problem->shape.channels) * sizeof(float);
}

static size_t scratch_bytes(const convoy_kernel_problem *problem) {
    (void)problem;
    return sizeof(float);
}

static void pack(const convoy_kernel_problem *problem, const float *weights, const float *bias,
                 void *packed) {
    const size_t bias_bytes = problem->shape.out_channels * sizeof(float);
    memcpy(packed, bias, bias_bytes);
    memcpy((char *)packed + bias_bytes, weights, packed_bytes(problem) - bias_bytes);
}

/* Returns the last output. */
static float *convolve(const convoy_kernel_problem *problem, const float *packed,
                       const float *input, float *output) {
    const convoy_conv_shape *shape = &problem->shape;
    for (size_t pixel = 0; pixel < shape->height * shape->width; pixel++) {
        const float *weight = packed + shape->out_channels;
        for (size_t out = 0; out < shape->out_channels; out++, output++) {
            *output = packed[out];
            for (size_t in = 0; in < shape->channels; in++) {
                *output += *weight++ * input[pixel * shape->channels + in];
            }
        }
    }
    return output - 1;
}

#define FAULTY(kernel, fault)                                                                      \
    static void run_##kernel(const convoy_kernel_problem *problem, const void *packed,             \
                             const float *input, float *output, void *scratch) {                   \
        float *last = convolve(problem, packed, input, output);                                    \
        volatile float *in = (volatile float *)input;                                              \
        const size_t inputs =                                                                      \
            problem->shape.height * problem->shape.width * problem->shape.channels;                \
        (void)last, (void)in, (void)inputs, (void)scratch;                                         \
        fault;                                                                                     \
    }                                                                                              \
    static const convoy_kernel kernel = {.size = sizeof(convoy_kernel),                            \
                                         .name = #kernel,                                          \
                                         .refuses = refuses,                                       \
                                         .packed_bytes = packed_bytes,                             \
                                         .scratch_bytes = scratch_bytes,                           \
                                         .pack = pack,                                             \
                                         .run = run_##kernel}

FAULTY(wrong_value, *last += 0.001F);
FAULTY(wrong_when_tall, *last += problem->shape.height > 3 ? 1.0F : 0.0F);
FAULTY(trusts_scratch, *last += 0 * *(float *)scratch);
FAULTY(overruns_scratch, ((float *)scratch)[1] = 0);
FAULTY(writes_before_output, output[-1] = 0);
FAULTY(reads_past_input, (void)in[inputs]);
FAULTY(reads_before_input, (void)in[-1]);
FAULTY(writes_input, in[0] = in[0]);
FAULTY(aborts, abort());
FAULTY(exits, _exit(0));

CONVOY_PLUGIN(&wrong_value, &wrong_when_tall, &trusts_scratch, &overruns_scratch,
              &writes_before_output, &reads_past_input, &reads_before_input, &writes_input, &aborts,
              &exits);
