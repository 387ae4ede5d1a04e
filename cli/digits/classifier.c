#include "cli/digits/classifier.h"

#include "convoy/model_quantization.h"
#include "core/error.h"
#include "frame/scores.h"
#include "kernels/tensor/quantized.h"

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
    return (flat || sides >= 2) && tensor_elements(input) == batch * DIGIT_PIXELS &&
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
    const bool takes_pixels =
        input->type == CONVOY_FLOAT32 ||
        (is_byte_type(input->type) && convoy_model_input_quantization(runner->model, 0));
    if (takes_pixels && holds_real_numbers(runner->model, 0) && batch > 0 &&
        tensor_elements(output) == batch * DIGIT_CLASSES && holds_digits(input, batch)) {
        return CONVOY_OK;
    }
    char input_dims[DIMS_TEXT_BYTES], output_dims[DIMS_TEXT_BYTES];
    return FAIL(CONVOY_INVALID,
                "%s is not a digit model: its input has the shape %s and its output %s, where one "
                "28x28 picture and 10 scores are needed, each float32 or 8-bit with a scale",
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

static void find_probabilities(const struct runner *runner, struct prediction *prediction) {
    static task_fn *const softmax[ISA_COUNT] = PER_ISA(convoy_softmax);
    static const struct softmax_params ten = {.axis = {1, DIGIT_CLASSES, 1}};
    if (are_probabilities(runner, 0, 0, DIGIT_CLASSES)) {
        memcpy(prediction->probabilities, prediction->scores, sizeof prediction->scores);
    } else {
        const struct operands operands = {.inputs = {prediction->scores},
                                          .output = prediction->probabilities};
        softmax[runner->machine.isa](&ten, &operands, 0, 1);
    }
}

static void give_pixels(const struct digit *digit, struct runner *runner) {
    if (convoy_model_input(runner->model, 0)->type == CONVOY_FLOAT32) {
        memcpy(runner->inputs[0], digit->pixels, sizeof digit->pixels);
        return;
    }
    const convoy_tensor_quantization *numbers = convoy_model_input_quantization(runner->model, 0);
    const uint8_t flip = numbers->type == CONVOY_INT8 ? 0x80 : 0;
    uint8_t *bytes = runner->inputs[0];
    for (size_t i = 0; i < DIGIT_PIXELS; i++) {
        bytes[i] =
            nearest_code(digit->pixels[i] / numbers->scale, numbers->zero_point + flip) ^ flip;
    }
}

convoy_status classify(struct runner *runner, const struct digit *digit,
                       struct prediction *prediction) {
    give_pixels(digit, runner);
    TRY(run_once(runner));
    prediction->digit = 0;
    for (int i = 0; i < DIGIT_CLASSES; i++) {
        prediction->scores[i] = (float)score_at(runner, 0, (size_t)i);
        if (isnan(prediction->scores[i])) {
            return FAIL(CONVOY_INVALID, "%s gave NaN as a score", runner->title);
        }
        if (prediction->scores[i] > prediction->scores[prediction->digit]) {
            prediction->digit = i;
        }
    }
    find_probabilities(runner, prediction);
    return CONVOY_OK;
}

json_t *probabilities_json(const struct prediction *prediction) {
    json_t *list = json_array();
    for (int i = 0; i < DIGIT_CLASSES; i++) {
        json_array_append_new(list, json_number(prediction->probabilities[i]));
    }
    return list;
}
