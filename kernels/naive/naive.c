/* The convolution as it is defined: one loop nest, for every shape. Read this kernel first. */
#include "kernels/define.h"
#include "kernels/padding.h"
#include "kernels/plain_packing.h"

#include <math.h>

static float input_at(const struct conv_problem *problem, const float *image, size_t channel,
                      size_t y, size_t x) {
    const convoy_conv_shape *shape = &problem->shape;
    return problem->input_layout == CONVOY_NCHW
               ? image[(channel * shape->height + y) * shape->width + x]
               : image[(y * shape->width + x) * problem->input_stride + channel];
}

static float convolve_at(const struct conv_problem *problem, const float *packed,
                         const float *image, size_t out_channel, size_t out_y, size_t out_x) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t group_channels = shape->channels / shape->groups;
    const size_t first_channel =
        out_channel / (shape->out_channels / shape->groups) * group_channels;
    const float *weight = packed + shape->out_channels + out_channel * conv_depth(shape);

    double sum = packed[out_channel]; /* a float would drift over a long sum */
    for (size_t channel = first_channel; channel < first_channel + group_channels; channel++) {
        for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++) {
            for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x++, weight++) {
                /* Above or left of the image these wrap around, and fail the same test. */
                const size_t y =
                    out_y * shape->stride_y + tap_y * shape->dilation_y - shape->pad_top;
                const size_t x =
                    out_x * shape->stride_x + tap_x * shape->dilation_x - shape->pad_left;
                if (y < shape->height && x < shape->width) {
                    sum += *weight * input_at(problem, image, channel, y, x);
                }
            }
        }
    }
    return (float)sum;
}

static float pool_at(const struct conv_problem *problem, const float *packed, const float *image,
                     size_t out_channel, size_t pooled_y, size_t pooled_x) {
    const size_t height = problem->pool_height;
    const size_t width = problem->pool_width;
    float largest = -INFINITY;
    for (size_t y = pooled_y * height; y < (pooled_y + 1) * height; y++) {
        for (size_t x = pooled_x * width; x < (pooled_x + 1) * width; x++) {
            const float value = convolve_at(problem, packed, image, out_channel, y, x);
            largest = value > largest || isnan(value) ? value : largest;
        }
    }
    return largest;
}

/* A task is one output row of one image. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const size_t width = pooled_width(problem), channels = problem->shape.out_channels;
    for (size_t row = first; row < end; row++) {
        const float *image = input_image(problem, operands, row / pooled_height(problem));
        const struct store store = store_at(problem_store(problem, operands), row * width, 0);
        for (size_t x = 0; x < width; x++) {
            for (size_t channel = 0; channel < channels; channel++) {
                const float sum = pool_at(problem, packed_part(operands, 0), image, channel,
                                          row % pooled_height(problem), x);
                store_sum(&store, x * store.stride + channel, 1, false, vec_broadcast(sum));
            }
        }
        activate_stored(&store, 0, pixel_run(&store, width, channels));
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
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .tasks = shape->batch * pooled_height(problem),
        .operations = operations_inside(problem),
        .cycles = 2.0 * (double)nominal_flops(problem) + 1000,
    };
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_ALL & ~EXTRA_PROLOGUE;
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

DEFINE_KERNEL(naive, NULL, .family = FAMILY_NAIVE, .error_bound = DIRECT_ERROR_BOUND,
              .exact = true);
