/* The convolution as it is defined: one loop nest, for every shape. Read this kernel first. */
#include "kernels/kernel.h"
#include "kernels/padding.h"

#include <math.h>
#include <string.h>

struct naive_packed {
    struct conv_problem problem;
    float values[]; /* the bias, then the weights in ONNX's order */
};

static float input_at(const struct conv_problem *problem, const float *image, size_t channel,
                      size_t y, size_t x) {
    const convoy_conv_shape *shape = &problem->shape;
    return problem->input_layout == CONVOY_NCHW
               ? image[(channel * shape->height + y) * shape->width + x]
               : image[(y * shape->width + x) * shape->channels + channel];
}

static float convolve_at(const struct naive_packed *packed, const float *image, size_t out_channel,
                         size_t out_y, size_t out_x) {
    const convoy_conv_shape *shape = &packed->problem.shape;
    const size_t group_channels = shape->channels / shape->groups;
    const size_t first_channel =
        out_channel / (shape->out_channels / shape->groups) * group_channels;
    const float *weight = packed->values + shape->out_channels + out_channel * conv_depth(shape);

    double sum = packed->values[out_channel]; /* a float would drift over a long sum */
    for (size_t channel = first_channel; channel < first_channel + group_channels; channel++) {
        for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++) {
            for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x++, weight++) {
                /* Above or left of the image these wrap around, and fail the same test. */
                const size_t y =
                    out_y * shape->stride_y + tap_y * shape->dilation_y - shape->pad_top;
                const size_t x =
                    out_x * shape->stride_x + tap_x * shape->dilation_x - shape->pad_left;
                if (y < shape->height && x < shape->width) {
                    sum += *weight * input_at(&packed->problem, image, channel, y, x);
                }
            }
        }
    }
    return (float)sum;
}

static float pool_at(const struct naive_packed *packed, const float *image, size_t out_channel,
                     size_t pooled_y, size_t pooled_x) {
    const size_t height = packed->problem.pool_height;
    const size_t width = packed->problem.pool_width;
    float largest = -INFINITY;
    for (size_t y = pooled_y * height; y < (pooled_y + 1) * height; y++) {
        for (size_t x = pooled_x * width; x < (pooled_x + 1) * width; x++) {
            const float value = convolve_at(packed, image, out_channel, y, x);
            largest = value > largest || isnan(value) ? value : largest;
        }
    }
    return largest;
}

/* Unlike fminf and fmaxf, this keeps a NaN. */
static float clamped(float value, struct clamp clamp) {
    value = value < clamp.min ? clamp.min : value;
    return value > clamp.max ? clamp.max : value;
}

/* A task is one output row of one image. */
static void run(const void *memory, const struct conv_buffers *buffers, size_t first, size_t end) {
    const struct naive_packed *packed = memory;
    const struct conv_problem *problem = &packed->problem;
    const convoy_conv_shape *shape = &problem->shape;

    size_t index = first * pooled_width(problem) * shape->out_channels;
    for (size_t row = first; row < end; row++) {
        const float *image =
            buffers->input + row / pooled_height(problem) * input_image_floats(shape);
        for (size_t x = 0; x < pooled_width(problem); x++) {
            for (size_t channel = 0; channel < shape->out_channels; channel++, index++) {
                float value = pool_at(packed, image, channel, row % pooled_height(problem), x);
                if (buffers->residual) {
                    value += buffers->residual[index];
                }
                buffers->output[index] = clamped(value, problem->clamp);
            }
        }
    }
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return NULL;
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const uint64_t operations =
        2 * shape->batch * shape->out_channels * (shape->channels / shape->groups) *
        taps_inside(pooled_height(problem) * problem->pool_height, shape->stride_y,
                    shape->filter_height, shape->dilation_y, shape->pad_top, shape->height) *
        taps_inside(pooled_width(problem) * problem->pool_width, shape->stride_x,
                    shape->filter_width, shape->dilation_x, shape->pad_left, shape->width);
    return (struct conv_needs){
        .packed_bytes = sizeof(struct naive_packed) +
                        shape->out_channels * (1 + conv_depth(shape)) * sizeof(float),
        .tasks = shape->batch * pooled_height(problem),
        .operations = operations,
        .cycles = 2.0 * (double)nominal_flops(problem) + 1000,
    };
}

static void pack(const struct conv_kernel *self, const struct conv_problem *problem,
                 const float *weights, const float *bias, void *memory) {
    (void)self;
    struct naive_packed *packed = memory;
    const size_t out_channels = problem->shape.out_channels;
    packed->problem = *problem;
    if (bias) {
        memcpy(packed->values, bias, out_channels * sizeof(float));
    }
    memcpy(packed->values + out_channels, weights,
           out_channels * conv_depth(&problem->shape) * sizeof(float));
}

const struct conv_kernel convoy_kernel_naive_generic = {
    .name = "naive_generic",
    .family = FAMILY_NAIVE,
    .isa = ISA_GENERIC,
    .error_bound = DIRECT_ERROR_BOUND,
    .exact = true,
    .refuses = refuses,
    .needs = needs,
    .pack = pack,
    .run = run,
};
