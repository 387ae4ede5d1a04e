#include "frame/scores.h"

#include "convoy/model_quantization.h"

#include <math.h>

/* Wide enough for a softmax that was rounded to float16. */
#define PROBABILITY_SLACK 2e-3

/* Quantised probabilities have 127 steps or more. */
#define COARSEST_STEP 0.01

bool holds_real_numbers(const convoy_model *model, size_t output) {
    return is_float_type(convoy_model_output(model, output)->type) ||
           convoy_model_output_quantization(model, output);
}

double score_at(const struct runner *runner, size_t output, size_t index) {
    const convoy_tensor *tensor = convoy_model_output(runner->model, output);
    const double value = tensor_value(tensor, runner->outputs[output], index);
    if (is_float_type(tensor->type)) {
        return value;
    }
    const convoy_tensor_quantization *numbers =
        convoy_model_output_quantization(runner->model, output);
    return (float)(value - numbers->zero_point) * numbers->scale;
}

/* Quantising moves each score by up to half a step, or by a whole one where 1 is out of range. */
bool are_probabilities(const struct runner *runner, size_t output, size_t first, size_t count) {
    const convoy_tensor_quantization *numbers =
        convoy_model_output_quantization(runner->model, output);
    double sum = 0;
    for (size_t i = first; i < first + count; i++) {
        const double score = score_at(runner, output, i);
        sum += score >= 0 && score < 1 + PROBABILITY_SLACK ? score : INFINITY;
    }
    const double step = numbers && numbers->scale < COARSEST_STEP ? numbers->scale : 0;
    return fabs(sum - 1) < PROBABILITY_SLACK + step * (double)(count + 1) / 2;
}
