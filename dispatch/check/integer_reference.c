#include "dispatch/check/integer_reference.h"

#include "core/error.h"
#include "core/memory.h"

#include <math.h>

struct reference {
    const struct conv_problem *problem;
    const struct conv_operands *operands;
    int16_t *weights; /* [output channel][tap][channel in its group] */
    int16_t *window;  /* one pixel's inputs less their zero point: [group][tap][channel in it] */
};

/* A signed byte stands for the same number as the unsigned one that is 128 higher. */
static int unsigned_form(const void *bytes, size_t index, bool is_signed) {
    return is_signed ? ((const int8_t *)bytes)[index] + 128 : ((const uint8_t *)bytes)[index];
}

static void reorder_weights(const convoy_conv_shape *shape, const int16_t *from, int16_t *to) {
    const size_t taps = shape->filter_height * shape->filter_width;
    const size_t group_in = shape->channels / shape->groups;
    for (size_t out = 0; out < shape->out_channels; out++) {
        for (size_t channel = 0; channel < group_in; channel++) {
            for (size_t tap = 0; tap < taps; tap++) {
                to[(out * taps + tap) * group_in + channel] = *from++;
            }
        }
    }
}

static void read_tap(const struct reference *reference, size_t image, size_t padded_y,
                     size_t padded_x, int16_t *to) {
    const struct conv_problem *problem = reference->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t group_in = shape->channels / shape->groups, depth = conv_depth(shape);
    const int zero_point = reference->operands->quantization->numbers.input_zero_point;
    const bool inside = padded_y >= shape->pad_top && padded_y < shape->pad_top + shape->height &&
                        padded_x >= shape->pad_left && padded_x < shape->pad_left + shape->width;
    const size_t pixel = (padded_y - shape->pad_top) * shape->width + padded_x - shape->pad_left;
    for (size_t group = 0; group < shape->groups; group++) {
        for (size_t i = 0; i < group_in; i++) {
            const size_t index =
                image * input_image_floats(shape) + index_in(problem->input_layout, shape->channels,
                                                             shape->height * shape->width,
                                                             group * group_in + i, pixel);
            const int value = inside ? unsigned_form(reference->operands->input, index,
                                                     problem->quantized.signed_input)
                                     : zero_point;
            to[group * depth + i] = (int16_t)(value - zero_point);
        }
    }
}

static void convolve_pixel(const struct reference *reference, size_t image, size_t y, size_t x,
                           double *sums) {
    const convoy_conv_shape *shape = &reference->problem->shape;
    const size_t depth = conv_depth(shape);
    for (size_t tap = 0; tap < shape->filter_height * shape->filter_width; tap++) {
        read_tap(reference, image,
                 y * shape->stride_y + tap / shape->filter_width * shape->dilation_y,
                 x * shape->stride_x + tap % shape->filter_width * shape->dilation_x,
                 reference->window + tap * (shape->channels / shape->groups));
    }
    const int32_t *bias = reference->operands->bias;
    for (size_t out = 0; out < shape->out_channels; out++) {
        const size_t group = out * shape->groups / shape->out_channels;
        const int16_t *inputs = reference->window + group * depth;
        const int16_t *weights = reference->weights + out * depth;
        uint32_t sum = bias ? (uint32_t)bias[out] : 0;
        for (size_t i = 0; i < depth; i++) {
            sum += (uint32_t)(inputs[i] * weights[i]);
        }
        sums[out] = sum <= INT32_MAX ? sum : sum - 0x1p32;
    }
}

convoy_status convoy_reference_sums(const struct conv_problem *problem,
                                    const struct conv_operands *operands, double *sums) {
    const convoy_conv_shape *shape = &problem->shape;
    int16_t *memory =
        convoy_allocate(weight_floats(shape) + shape->groups * conv_depth(shape), sizeof *memory);
    if (!memory) {
        return FAIL_OUT_OF_MEMORY();
    }
    const struct reference reference = {problem, operands, memory, memory + weight_floats(shape)};
    reorder_weights(shape, operands->weights, reference.weights);
    for (size_t image = 0; image < shape->batch; image++) {
        for (size_t y = 0; y < problem->out_height; y++) {
            for (size_t x = 0; x < problem->out_width; x++, sums += shape->out_channels) {
                convolve_pixel(&reference, image, y, x, sums);
            }
        }
    }
    convoy_release(memory);
    return CONVOY_OK;
}

/* As ONNX's QuantizeLinear has it: round with ties to even, add the zero point, and saturate. */
static int quantized(float steps, struct byte_range range) {
    const double value = (double)rintf(steps) + range.zero_point;
    return value < range.min ? range.min : value > range.max ? range.max : (int)value;
}

/* `index` is that of the output, and so of its residual. */
static int finished(const struct conv_problem *problem, const struct conv_operands *operands,
                    double sum, size_t channel, size_t index) {
    const struct quantized_form *form = &problem->quantized;
    const struct conv_quantization *quantization = operands->quantization;
    const struct requantization *numbers = &quantization->numbers;
    int byte = quantized((float)sum * quantization->scales[channel], numbers->first);
    if (form->rounds_twice) {
        float steps = (float)(byte - numbers->first.zero_point) * numbers->rescale;
        if (form->has_shifts) {
            steps += quantization->shifts[channel];
        }
        if (problem->epilogue.residual) {
            const int residual = unsigned_form(operands->residual, index, form->signed_output);
            steps += (float)(residual - numbers->residual_zero_point) * numbers->residual_scale;
        }
        byte = quantized(steps, numbers->second);
    }
    return form->has_table ? quantization->table[byte] : byte;
}

void convoy_reference_bytes(const struct conv_request *request,
                            const struct conv_operands *operands, const double *sums,
                            double *output) {
    const struct conv_problem *problem = &request->problem;
    const size_t channels = problem->shape.out_channels;
    const size_t height = pooled_height(problem), width = pooled_width(problem);
    for (size_t pixel = 0; pixel < problem->shape.batch * height * width; pixel++) {
        const size_t image = pixel / width / height;
        const size_t top =
            image * problem->out_height + pixel / width % height * problem->pool_height;
        const size_t left = pixel % width * problem->pool_width;
        for (size_t channel = 0; channel < channels; channel++) {
            const size_t index = image * output_image_floats(problem) +
                                 index_in(request->output_layout, channels, height * width, channel,
                                          pixel - image * height * width);
            int largest = 0;
            for (size_t y = top; y < top + problem->pool_height; y++) {
                for (size_t x = left; x < left + problem->pool_width; x++) {
                    const double sum = sums[(y * problem->out_width + x) * channels + channel];
                    const int byte = finished(problem, operands, sum, channel, index);
                    largest = byte > largest ? byte : largest;
                }
            }
            output[index] = problem->quantized.signed_output ? (uint8_t)(largest - 128) : largest;
        }
    }
}

convoy_status convoy_integer_reference_conv(const struct conv_request *request,
                                            const struct conv_operands *operands, double *output) {
    const struct conv_problem *problem = &request->problem;
    if (problem->quantized.gives_sums) {
        return convoy_reference_sums(problem, operands, output);
    }
    double *sums = convoy_allocate(sum_count(problem), sizeof *sums);
    const convoy_status status =
        sums ? convoy_reference_sums(problem, operands, sums) : FAIL_OUT_OF_MEMORY();
    if (status == CONVOY_OK) {
        convoy_reference_bytes(request, operands, sums, output);
    }
    convoy_release(sums);
    return status;
}
