#include "dispatch/check/reference.h"

#include "convoy/measure.h"
#include "core/error.h"
#include "core/memory.h"

#include <math.h>

struct reference {
    const struct conv_request *request;
    const struct conv_operands *operands;
    double *weights; /* [tap][channel][output channel in its group], for a quick inner loop */
    double *sums;    /* of one pixel, per output channel */
};

/* Unlike fmin and fmax, this keeps a NaN. */
static double clamped(double value, struct clamp clamp) {
    return value < clamp.min ? clamp.min : value > clamp.max ? clamp.max : value;
}

static void reorder_weights(const convoy_conv_shape *shape, const float *from, double *to) {
    const size_t taps = shape->filter_height * shape->filter_width;
    const size_t group_in = shape->channels / shape->groups;
    const size_t group_out = shape->out_channels / shape->groups;
    for (size_t out = 0; out < shape->out_channels; out++) {
        const size_t first = out / group_out * group_in;
        for (size_t channel = first; channel < first + group_in; channel++) {
            for (size_t tap = 0; tap < taps; tap++) {
                to[(tap * shape->channels + channel) * group_out + out % group_out] = *from++;
            }
        }
    }
}

static double input_at(const struct reference *reference, size_t image, size_t channel,
                       size_t pixel) {
    const struct conv_problem *problem = &reference->request->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const float *input = reference->operands->input, *scales = reference->operands->scales;
    double value = input[image * input_image_floats(shape) +
                         index_in(problem->input_layout, shape->channels,
                                  shape->height * shape->width, channel, pixel)];
    if (problem->prologue.kind == PROLOGUE_GATE) {
        value *= scales[image * shape->channels + channel];
    } else if (problem->prologue.kind == PROLOGUE_NORMALIZE) {
        value = clamped(value * scales[channel] + scales[shape->channels + channel],
                        problem->prologue.clamp);
    }
    return value;
}

static void add_tap(const struct reference *reference, size_t image, size_t pixel, size_t tap) {
    const struct conv_problem *problem = &reference->request->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t group_in = shape->channels / shape->groups;
    const size_t group_out = shape->out_channels / shape->groups;
    const double *weights = reference->weights + tap * shape->channels * group_out;
    uint64_t operations = 0;
    for (size_t group = 0; group < shape->groups; group++) {
        double *restrict sums = reference->sums + group * group_out;
        for (size_t channel = group * group_in; channel < (group + 1) * group_in; channel++) {
            const double value = input_at(reference, image, channel, pixel);
            for (size_t out = 0; out < group_out; out++) {
                sums[out] += value * *weights++;
                operations += 2;
            }
        }
    }
    convoy_count_add(operations);
}

static void convolve_pixel(const struct reference *reference, size_t image, size_t out_y,
                           size_t out_x) {
    const convoy_conv_shape *shape = &reference->request->problem.shape;
    const float *bias = reference->operands->bias;
    for (size_t out = 0; out < shape->out_channels; out++) {
        reference->sums[out] = bias ? bias[out] : 0;
    }
    for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++) {
        for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x++) {
            const size_t padded_y = out_y * shape->stride_y + tap_y * shape->dilation_y;
            const size_t padded_x = out_x * shape->stride_x + tap_x * shape->dilation_x;
            if (padded_y >= shape->pad_top && padded_y < shape->pad_top + shape->height &&
                padded_x >= shape->pad_left && padded_x < shape->pad_left + shape->width) {
                add_tap(reference, image,
                        (padded_y - shape->pad_top) * shape->width + padded_x - shape->pad_left,
                        tap_y * shape->filter_width + tap_x);
            }
        }
    }
}

static double finished(const struct reference *reference, double sum, size_t channel,
                       size_t index) {
    const struct epilogue *epilogue = &reference->request->problem.epilogue;
    const struct activation *activation = &epilogue->activation;
    const struct activation_facts *facts = convoy_activation_facts(activation->kind);
    const float *residual = reference->operands->residual;
    const double value = clamped(sum + (epilogue->residual ? residual[index] : 0), epilogue->clamp);
    if (!facts) {
        return value;
    }
    const float alpha =
        facts->per_channel ? reference->operands->slopes[channel] : activation->alpha;
    return facts->reference(value, alpha, activation->beta);
}

/* One pixel of the output, which is the largest over a window if there is a pool. */
static void compute_pixel(const struct reference *reference, size_t image, size_t pixel,
                          double *output) {
    const struct conv_problem *problem = &reference->request->problem;
    const size_t channels = problem->shape.out_channels, width = pooled_width(problem);
    for (size_t i = 0; i < problem->pool_height * problem->pool_width; i++) {
        convolve_pixel(reference, image,
                       pixel / width * problem->pool_height + i / problem->pool_width,
                       pixel % width * problem->pool_width + i % problem->pool_width);
        for (size_t out = 0; out < channels; out++) {
            const size_t index = image * output_image_floats(problem) +
                                 index_in(reference->request->output_layout, channels,
                                          pooled_height(problem) * width, out, pixel);
            const double value = finished(reference, reference->sums[out], out, index);
            if (i == 0 || value > output[index] || isnan(value)) {
                output[index] = value;
            }
        }
    }
}

convoy_status convoy_reference_conv(const struct conv_request *request,
                                    const struct conv_operands *operands, double *output) {
    const convoy_conv_shape *shape = &request->problem.shape;
    double *memory = convoy_allocate(weight_floats(shape) + shape->out_channels, sizeof(double));
    if (!memory) {
        return FAIL_OUT_OF_MEMORY();
    }
    const struct reference reference = {.request = request,
                                        .operands = operands,
                                        .sums = memory,
                                        .weights = memory + shape->out_channels};
    reorder_weights(shape, operands->weights, reference.weights);
    for (size_t image = 0; image < shape->batch; image++) {
        for (size_t pixel = 0;
             pixel < pooled_height(&request->problem) * pooled_width(&request->problem); pixel++) {
            compute_pixel(&reference, image, pixel, output);
        }
    }
    convoy_release(memory);
    return CONVOY_OK;
}
