/* The 8-bit convolution as it is defined: one loop nest, for every shape. */
#include "kernels/int8/define.h"
#include "kernels/padding.h"

/* The packed form is the bias, and then the weights in ONNX's order. */
static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return filter->out_channels * (sizeof(int32_t) + filter_depth(filter) * sizeof(int16_t));
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const int32_t *values = ((const struct integer_bias *)bias)->values;
    if (values) {
        memcpy(packed, values, filter->out_channels * sizeof *values);
    }
    memcpy((int32_t *)packed + filter->out_channels, weights,
           filter->out_channels * filter_depth(filter) * sizeof(int16_t));
}

static uint32_t sum_at(const struct conv_problem *problem, const uint32_t *packed,
                       const uint8_t *image, int zero_point, size_t out_channel, size_t out_y,
                       size_t out_x) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t group_channels = shape->channels / shape->groups;
    const size_t first_channel =
        out_channel / (shape->out_channels / shape->groups) * group_channels;
    const int16_t *weight =
        (const int16_t *)(packed + shape->out_channels) + out_channel * conv_depth(shape);

    uint32_t sum = packed[out_channel];
    for (size_t channel = first_channel; channel < first_channel + group_channels; channel++) {
        for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++) {
            for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x++, weight++) {
                /* Above or left of the image these wrap around, and fail the same test. */
                const size_t y =
                    out_y * shape->stride_y + tap_y * shape->dilation_y - shape->pad_top;
                const size_t x =
                    out_x * shape->stride_x + tap_x * shape->dilation_x - shape->pad_left;
                if (y < shape->height && x < shape->width) {
                    const int input =
                        image[(y * shape->width + x) * problem->input_stride + channel];
                    sum += (uint32_t)(*weight * (input - zero_point));
                }
            }
        }
    }
    return sum;
}

/* A task is one output row of one image. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const struct byte_store store = byte_store_of(problem, operands);
    const size_t width = problem->out_width, channels = problem->shape.out_channels;
    uint32_t sums[LANES] = {0};
    for (size_t row = first; row < end; row++) {
        const uint8_t *image = input_bytes(problem, operands, row / problem->out_height);
        for (size_t x = 0; x < width; x++) {
            for (size_t channel = 0; channel < channels; channel += LANES) {
                const struct sums_block block = {sums, LANES, 1,
                                                 size_min(LANES, channels - channel)};
                for (size_t i = 0; i < block.channels; i++) {
                    sums[i] = sum_at(problem, operands->inputs[CONV_PACKED], image,
                                     store.numbers->input_zero_point, channel + i,
                                     row % problem->out_height, x);
                }
                SIMD_NAME(convoy_requantize)(&store, row * width + x, channel, &block);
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
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .tasks = problem->shape.batch * problem->out_height,
        .operations = operations_inside(problem),
        .cycles = 2.0 * (double)nominal_flops(problem) + 1000,
    };
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

DEFINE_INT8_KERNEL(naive_int8, NULL, FAMILY_NAIVE);
