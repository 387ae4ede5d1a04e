#include "dispatch/check/audit.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/check/integer_reference.h"
#include "dispatch/check/original.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MEDIAN_SAMPLES = 1001
};

/* Leaves out the gaps between pixels. Null when memory runs out. */
static void *dense_copy(const char *from, size_t element, size_t count, size_t channels,
                        size_t stride) {
    char *copy = convoy_allocate(count, element);
    for (size_t pixel = 0; copy && pixel < count / channels; pixel++) {
        memcpy(copy + pixel * channels * element, from + pixel * stride * element,
               channels * element);
    }
    return copy;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From a sample, and without the zeros that a Relu leaves. */
static double median_magnitude(const double *values, size_t count) {
    double samples[MEDIAN_SAMPLES];
    size_t sampled = 0;
    const size_t step = divide_up(count, MEDIAN_SAMPLES) | 1; /* odd, to reach every channel */
    for (size_t i = 0; i < count; i += step) {
        if (isnormal(values[i])) {
            samples[sampled++] = fabs(values[i]);
        }
    }
    qsort(samples, sampled, sizeof *samples, by_value);
    return sampled ? samples[sampled / 2] : 0;
}

static double input_after_prologue(const struct conv_problem *problem,
                                   const struct conv_operands *data, size_t index) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t pixels = shape->height * shape->width, channels = shape->channels;
    const size_t channel =
        (problem->input_layout == CONVOY_NCHW ? index / pixels : index) % channels;
    const double value = ((const float *)data->input)[index];
    const struct clamp clamp = problem->prologue.clamp;
    switch (problem->prologue.kind) {
    case PROLOGUE_GATE:
        return value * data->scales[index / (pixels * channels) * channels + channel];
    case PROLOGUE_NORMALIZE:
        return fmin(
            fmax(value * data->scales[channel] + data->scales[channels + channel], clamp.min),
            clamp.max);
    default:
        return value;
    }
}

/* How large outputs would be if the input were random: its largest value times the longest filter,
 * taken as a vector. Rounding errors keep to this scale even where the sums cancel. */
static double random_output_scale(const struct conv_problem *problem,
                                  const struct conv_operands *data) {
    double largest_input = 0;
    for (size_t i = 0; i < batch_input_floats(problem); i++) {
        const double value = input_after_prologue(problem, data, i);
        largest_input = fmax(largest_input, isfinite(value) ? fabs(value) : 0);
    }
    double scale = 0;
    const float *weight = data->weights, *bias = data->bias;
    for (size_t channel = 0; channel < problem->shape.out_channels; channel++) {
        double squares = 0;
        for (size_t i = 0; i < conv_depth(&problem->shape); i++, weight++) {
            squares += (double)*weight * *weight;
        }
        scale = fmax(scale, largest_input * sqrt(squares) + fabsf(bias[channel]));
    }
    return scale;
}

static double ratio(double difference, double magnitude) {
    return difference > 0 ? difference / magnitude : 0;
}

static struct audit compare(const convoy_conv *conv, const struct conv_operands *data,
                            const float *output, const double *expected) {
    const struct conv_problem *problem = &conv->plan.whole;
    const size_t count = batch_output_floats(problem);
    const double median = median_magnitude(expected, count);
    struct audit audit = {0};
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const double magnitude = fabs(expected[i]);
        if (magnitude <= FLT_MAX) {
            double difference = isfinite(output[i]) ? fabs(output[i] - expected[i]) : INFINITY;
            difference = difference < FLT_MIN ? 0 : difference; /* kernels flush denormals */
            largest = fmax(largest, magnitude);
            audit.difference = fmax(audit.difference, difference);
            audit.local_error = fmax(audit.local_error, ratio(difference, magnitude + median));
        }
    }
    audit.error = ratio(audit.difference, largest);
    audit.passed = audit.difference <= conv->plan.kernel->error_bound *
                                           fmax(largest, random_output_scale(problem, data));
    return audit;
}

/* Differences are in steps, and errors are relative to the type's whole range. */
static struct audit compare_integers(const struct conv_problem *problem, const void *output,
                                     const double *expected) {
    double difference = 0;
    for (size_t i = 0; i < batch_output_floats(problem); i++) {
        difference = fmax(difference, fabs(output_value(problem, output, i) - expected[i]));
    }
    const double error = difference / (problem->quantized.gives_sums ? UINT32_MAX : UINT8_MAX);
    return (struct audit){difference, error, error, .passed = difference == 0};
}

convoy_status convoy_audit(const convoy_conv *conv, const struct operands *operands,
                           struct audit *audit) {
    if (!conv->original) {
        return FAIL(CONVOY_INVALID, "the convolution has not kept its original weights");
    }
    const struct conv_request request = convoy_conv_request(conv);
    const struct conv_problem *problem = &request.problem;
    const size_t outputs = batch_output_floats(problem), channels = problem->shape.out_channels;
    const size_t element = element_bytes(problem->type);
    struct conv_operands data = conv->original->operands;
    data.input = dense_copy(operands->inputs[CONV_INPUT], element, batch_input_floats(problem),
                            problem->shape.channels, problem->input_stride);
    data.residual =
        dense_copy(operands->inputs[CONV_RESIDUAL], element,
                   problem->epilogue.residual ? outputs : 0, channels, problem->output_stride);
    data.scales =
        dense_copy(operands->inputs[CONV_SCALES], sizeof(float), scale_floats(problem), 1, 1);
    void *output = dense_copy(operands->output, output_element_bytes(problem), outputs, channels,
                              problem->output_stride);
    double *expected = convoy_allocate(outputs, sizeof(double));

    convoy_status status = CONVOY_OK;
    if (!data.input || !data.residual || !data.scales || !output || !expected) {
        status = FAIL_OUT_OF_MEMORY();
    } else if ((status = reference_output(&request, &data, expected)) == CONVOY_OK) {
        *audit = problem->type == ELEMENT_INT8 ? compare_integers(problem, output, expected)
                                               : compare(conv, &data, output, expected);
    }
    convoy_release(data.input);
    convoy_release(data.residual);
    convoy_release(data.scales);
    convoy_release(output);
    convoy_release(expected);
    return status;
}
