#include "cli/commands.h"
#include "cli/digits/classifier.h"
#include "cli/digits/handwriting.h"
#include "cli/digits/prepare.h"
#include "cli/digits/show.h"
#include "cli/tune/race.h"
#include "convoy/measure.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/dispatcher.h"
#include "frame/report.h"
#include "frame/style.h"

enum {
    CANVAS_SIDE = 140,
    DEFAULT_DIGIT = 3
};

struct demo {
    size_t drawn;
    struct digit digit;
    struct runner runner;
    struct prediction prediction;
    convoy_timing timing;
};

static convoy_status draw_digit(struct demo *demo) {
    const struct pen pen = {
        .left = 20, .top = 20, .size = 100, .width = 11, .ink = {255, 255, 255, 255}};
    struct picture canvas;
    TRY(allocate_picture(CANVAS_SIDE, CANVAS_SIDE, &canvas));
    write_digit((int)demo->drawn, &pen, &canvas);
    const convoy_status status = prepare_digit(&canvas, &demo->digit);
    convoy_release(canvas.pixels);
    return status;
}

static void print_demo(const struct demo *demo) {
    const struct prediction *prediction = &demo->prediction;
    const convoy_statistics *times = &demo->timing.per_call;
    print_runner(&demo->runner);
    printf("\nA %zu drawn from pen strokes, and what the network makes of it:\n\n", demo->drawn);
    show_digit(stdout, &demo->digit, prediction);
    printf("\nThe kernels raced for each convolution. The best of each family:\n");
    print_races(demo->runner.model, BEST_OF_EACH_FAMILY);
    set_style(stdout, prediction->digit == (int)demo->drawn ? STYLE_GOOD : STYLE_BAD);
    printf("\nPrediction: %d (%.2f%%) in %.2f us", prediction->digit,
           100.0 * prediction->probabilities[prediction->digit], times->median_us);
    set_style(stdout, STYLE_PLAIN);
    printf(", or %.0f digits a second\n", 1e6 / times->median_us);
    set_style(stdout, STYLE_FAINT);
    printf("Median of %zu warm samples. Try your own: convoy predict --show PICTURE", times->count);
    set_style(stdout, STYLE_PLAIN);
    putchar('\n');
}

static convoy_status print_demo_json(const struct demo *demo) {
    json_t *document = describe_runner(&demo->runner);
    json_object_update_new(document, json_pack("{si si so so so}", "drawn", (int)demo->drawn,
                                               "digit", demo->prediction.digit, "probabilities",
                                               probabilities_json(&demo->prediction), "median_us",
                                               json_number(demo->timing.per_call.median_us),
                                               "layers", races_json(demo->runner.model)));
    return print_json(document);
}

static convoy_status perform(const struct arguments *arguments, struct demo *demo) {
    const convoy_timing_options timing = {
        .size = sizeof timing, .iterations = 1000, .limit_us = 3e5};
    TRY(draw_digit(demo));
    TRY(open_classifier(arguments, MEASURE_EVERY_LAYER, &demo->runner));
    TRY(classify(&demo->runner, &demo->digit, &demo->prediction));
    TRY(convoy_time(run_once, &demo->runner, &timing, &demo->timing));
    if (has_option(arguments, "json")) {
        return print_demo_json(demo);
    }
    print_demo(demo);
    return CONVOY_OK;
}

static enum exit_code run_demo(const struct arguments *arguments) {
    struct demo demo = {.drawn = DEFAULT_DIGIT};
    if (!option_number(arguments, "digit", 0, DIGIT_CLASSES - 1, &demo.drawn)) {
        return EXIT_USAGE;
    }
    const convoy_status status = perform(arguments, &demo);
    close_runner(&demo.runner);
    return report_status(status);
}

const struct command demo_command = {
    .name = "demo",
    .usage = "[--digit N] [--model FILE] [--json]",
    .summary = "Draw a digit, race the kernels for each layer, and read it",
    .options =
        (const struct option_spec[]){
            {.name = "digit", .value = "N", .help = "the digit to draw, 0 to 9 (default 3)"},
            MODEL_OPTION,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run_demo,
};
