/* A 1x1 kernel with each of the faults that the check must catch. */
#include "tests/dispatch/pointwise.h"

#include <stdlib.h>
#include <unistd.h>

/* Returns the last output. */
static float *convolve(const convoy_kernel_problem *problem, const float *packed,
                       const float *input, float *output) {
    const convoy_conv_shape *shape = &problem->shape;
    for (size_t pixel = 0; pixel < shape->height * shape->width; pixel++) {
        for (size_t out = 0; out < shape->out_channels; out++, output++) {
            *output = one_output(shape, packed, input, pixel, out);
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
