/* Any model that takes one 28x28 picture and gives ten scores. */
#ifndef CONVOY_CLI_DIGITS_CLASSIFIER_H
#define CONVOY_CLI_DIGITS_CLASSIFIER_H

#include "cli/digits/digit.h"
#include "frame/json.h"
#include "frame/runner.h"

#define MODEL_OPTION                                                                               \
    { .name = "model", .value = "FILE", .help = "an ONNX model (default: the built-in MNIST-8)" }

/* Opens the model that MODEL_OPTION names, and checks that it reads digits. */
convoy_status open_classifier(const struct arguments *arguments, convoy_dispatcher_options options,
                              struct runner *runner);

convoy_status classify(struct runner *runner, const struct digit *digit,
                       struct prediction *prediction);

json_t *probabilities_json(const struct prediction *prediction);

#endif
