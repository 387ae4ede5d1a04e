#include "cli/commands.h"
#include "cli/digits/classifier.h"
#include "cli/digits/prepare.h"
#include "cli/digits/show.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/dispatcher.h"
#include "frame/report.h"
#include "frame/text.h"

static convoy_status read_digit(const char *path, bool raw, struct digit *digit) {
    struct picture picture;
    TRY(load_picture(path, &picture));
    const convoy_status status =
        raw ? resize_digit(&picture, digit) : prepare_digit(&picture, digit);
    convoy_release(picture.pixels);
    return blame(path, status);
}

/* Adds to `results`, or prints if that is null. */
static convoy_status predict_one(const struct arguments *arguments, struct runner *runner,
                                 const char *path, json_t *results) {
    struct digit digit;
    struct prediction prediction;
    TRY(read_digit(path, has_option(arguments, "raw"), &digit));
    TRY(classify(runner, &digit, &prediction));
    if (results) {
        json_array_append_new(results, json_pack("{so si so so}", "file", json_text(path), "digit",
                                                 prediction.digit, "probabilities",
                                                 probabilities_json(&prediction), "model",
                                                 json_text(runner->title)));
    } else {
        clear_progress();
        print_text("%s: %d (%.1f%%)\n", path, prediction.digit,
                   100.0 * prediction.probabilities[prediction.digit]);
    }
    if (has_option(arguments, "show")) {
        clear_progress();
        show_digit(results ? stderr : stdout, &digit, &prediction);
    }
    return CONVOY_OK;
}

static enum exit_code predict_all(const struct arguments *arguments, struct runner *runner) {
    json_t *results = NULL;
    if (!has_option(arguments, "json")) {
        report_notice("model: %s", runner->title);
    } else if ((results = json_array()) == NULL) {
        return report_status(FAIL_OUT_OF_MEMORY());
    }
    bool failed = false;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        show_progress("Reading", i, arguments->operand_count);
        failed |= report_status(predict_one(arguments, runner, operand(arguments, i), results)) !=
                  EXIT_OK;
    }
    failed |= results && report_status(print_json(results)) != EXIT_OK;
    return failed ? EXIT_FAILED : EXIT_OK;
}

static enum exit_code predict(const struct arguments *arguments) {
    struct runner runner;
    enum exit_code code = report_status(open_classifier(arguments, MEASURE_ON_FIRST_USE, &runner));
    if (code == EXIT_OK) {
        code = predict_all(arguments, &runner);
    }
    close_runner(&runner);
    return code;
}

const struct command predict_command = {
    .name = "predict",
    .usage = "PICTURE... [--model FILE] [--show] [--raw] [--json]",
    .summary = "Read a digit from each picture",
    .description =
        "Takes PNG, JPEG, BMP and PGM: a drawing or a photograph, dark on light or light\n"
        "on dark. A bad or blank picture is reported, and the rest are still read.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        (const struct option_spec[]){
            MODEL_OPTION,
            {.name = "show", .help = "draw what the network sees"},
            {.name = "raw", .help = "skip preparation: only make it grey and 28x28"},
            SHAPE_OPTION,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = predict,
};
