/* A plugin built on the released declarations: a 1x1 convolution from one channel to one. */
#include "tests/released/convoy-0.1.0.h"

static const char *refuses(const convoy_kernel_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const bool scales = shape->channels * shape->out_channels * shape->filter_height *
                            shape->filter_width * shape->stride_y * shape->stride_x ==
                        1;
    return scales && problem->out_height == shape->height && problem->out_width == shape->width
               ? NULL
               : "it only scales one channel";
}

static size_t packed_bytes(const convoy_kernel_problem *problem) {
    (void)problem;
    return 2 * sizeof(float);
}

static void pack(const convoy_kernel_problem *problem, const float *weights, const float *bias,
                 void *packed) {
    (void)problem;
    ((float *)packed)[0] = *weights;
    ((float *)packed)[1] = *bias;
}

static void run(const convoy_kernel_problem *problem, const void *packed, const float *input,
                float *output, void *scratch) {
    (void)scratch;
    const float *line = packed;
    for (size_t i = 0; i < problem->out_height * problem->out_width; i++) {
        output[i] = line[0] * input[i] + line[1];
    }
}

/* What follows the struct must not be taken for fields that later releases add. */
static const struct {
    convoy_kernel kernel;
    uint64_t garbage[4];
} scaling = {{.size = sizeof(convoy_kernel),
              .name = "released_scaling",
              .refuses = refuses,
              .packed_bytes = packed_bytes,
              .pack = pack,
              .run = run},
             {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};

CONVOY_PLUGIN(&scaling.kernel);
