#include "cli/digits/classifier.h"

#include "core/error.h"
#include "frame/tensor.h"
#include "kernels/tensor/tensor.h"

#include <math.h>
#include <string.h>

/* With one channel, NCHW and NHWC hold the same bytes, and so does a flat row of 784. */
static bool holds_digits(const convoy_tensor *input, size_t batch) {
    size_t sides = 0;
    bool flat = false;
    for (size_t axis = 0; axis < input->rank; axis++) {
        sides += input->dims[axis] == DIGIT_SIDE;
        flat |= input->dims[axis] == DIGIT_PIXELS;
    }
    return input->type == CONVOY_FLOAT32 && (flat || sides >= 2) &&
           tensor_elements(input) == batch * DIGIT_PIXELS &&
           (batch == 1 || input->dims[0] == batch);
}

static convoy_status check_interface(const struct runner *runner) {
    const convoy_tensor *input = convoy_model_input(runner->model, 0);
    const convoy_tensor *output = convoy_model_output(runner->model, 0);
    if (convoy_model_input_count(runner->model) != 1 || !output) {
        return FAIL(CONVOY_INVALID, "%s is not a digit model: it has %zu inputs and %zu outputs",
                    runner->title, convoy_model_input_count(runner->model),
                    convoy_model_output_count(runner->model));
    }
    const size_t batch = tensor_elements(output) / DIGIT_CLASSES;
    if (output->type == CONVOY_FLOAT32 && batch > 0 &&
        tensor_elements(output) == batch * DIGIT_CLASSES && holds_digits(input, batch)) {
        return CONVOY_OK;
    }
    char input_dims[DIMS_TEXT_BYTES], output_dims[DIMS_TEXT_BYTES];
    return FAIL(CONVOY_INVALID,
                "%s is not a digit model: its input has the shape %s and its output %s, where one "
                "28x28 picture and 10 scores are needed, both float32",
                runner->title, format_dims(input, input_dims), format_dims(output, output_dims));
}

convoy_status open_classifier(const struct arguments *arguments, convoy_dispatcher_options options,
                              struct runner *runner) {
    TRY(open_model(arguments, option_value(arguments, "model"), options, runner));
    const convoy_status status = check_interface(runner);
    if (status != CONVOY_OK) {
        close_runner(runner);
    }
    return status;
}

/* Some models end in a softmax of their own, and a second one would flatten it. */
static bool are_probabilities(const float *scores) {
    float sum = 0;
    for (int i = 0; i < DIGIT_CLASSES; i++) {
        sum += scores[i] >= 0 ? scores[i] : INFINITY;
    }
    return fabsf(sum - 1) < 1e-3f;
}

static void find_probabilities(enum isa isa, struct prediction *prediction) {
    static task_fn *const softmax[ISA_COUNT] = PER_ISA(convoy_softmax);
    static const struct softmax_params ten = {.axis = {1, DIGIT_CLASSES, 1}};
    if (are_probabilities(prediction->scores)) {
        memcpy(prediction->probabilities, prediction->scores, sizeof prediction->scores);
    } else {
        const struct operands operands = {.inputs = {prediction->scores},
                                          .output = prediction->probabilities};
        softmax[isa](&ten, &operands, 0, 1);
    }
}

convoy_status classify(struct runner *runner, const struct digit *digit,
                       struct prediction *prediction) {
    memcpy(runner->inputs[0], digit->pixels, sizeof digit->pixels);
    TRY(run_once(runner));
    memcpy(prediction->scores, runner->outputs[0], sizeof prediction->scores);
    prediction->digit = 0;
    for (int i = 0; i < DIGIT_CLASSES; i++) {
        if (isnan(prediction->scores[i])) {
            return FAIL(CONVOY_INVALID, "%s gave NaN as a score", runner->title);
        }
        if (prediction->scores[i] > prediction->scores[prediction->digit]) {
            prediction->digit = i;
        }
    }
    find_probabilities(runner->machine.isa, prediction);
    return CONVOY_OK;
}

json_t *probabilities_json(const struct prediction *prediction) {
    json_t *list = json_array();
    for (int i = 0; i < DIGIT_CLASSES; i++) {
        json_array_append_new(list, json_number(prediction->probabilities[i]));
    }
    return list;
}
