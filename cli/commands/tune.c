#include "cli/commands.h"
#include "cli/tune/race.h"
#include "frame/dispatcher.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/text.h"

static size_t count_convolutions(const convoy_model *model) {
    size_t count = 0;
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        count += convoy_model_layer(model, i)->conv != NULL;
    }
    return count;
}

static convoy_status report_tuning(const struct arguments *arguments, const struct runner *runner) {
    char buffer[PATH_MAX];
    const char *path = tuning_path(buffer);
    if (has_option(arguments, "json")) {
        json_t *document = describe_runner(runner);
        json_object_set_new(document, "tuning_file", json_text(path));
        json_object_set_new(document, "layers", races_json(runner->model));
        return print_json(document);
    }
    print_runner(runner);
    if (count_convolutions(runner->model) == 0) {
        puts("It has no convolutions, so there is nothing to tune.");
        return CONVOY_OK;
    }
    print_races(runner->model, EVERY_CANDIDATE);
    print_text("\n* marks the winner.\nTuning file: %s\n",
               path ? path : "off, so nothing is remembered");
    return CONVOY_OK;
}

static enum exit_code tune(const struct arguments *arguments) {
    struct runner runner;
    convoy_status status =
        open_model(arguments, operand(arguments, 0), MEASURE_EVERY_LAYER, &runner);
    if (status == CONVOY_OK) {
        status = report_tuning(arguments, &runner);
    }
    close_runner(&runner);
    return report_status(status);
}

const struct command tune_command = {
    .name = "tune",
    .usage = "[MODEL] [--shape [NAME=]DIMS]... [--json]",
    .summary = "Time every candidate kernel on each layer, and remember the winners",
    .description = "Without MODEL, tunes the built-in MNIST-8.",
    .max_operands = 1,
    .options = (const struct option_spec[]){SHAPE_OPTION, PLUGIN_OPTION, JSON_OPTION, {0}},
    .run = tune,
};
