#include "cli/commands.h"
#include "cli/digits/classifier.h"
#include "cli/formats/idx.h"
#include "cli/formats/npy.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/dispatcher.h"
#include "frame/report.h"
#include "frame/tensor.h"

#include <string.h>

struct evaluation {
    struct idx images, labels;
    struct runner runner;
    size_t total, correct;
    float *scores; /* ten for each picture, if they are to be saved */
};

static convoy_status fail_shape(const char *path, const struct idx *idx, const char *wanted) {
    char dims[DIMS_TEXT_BYTES];
    const convoy_tensor shape = {.rank = idx->rank, .dims = idx->dims};
    return FAIL(CONVOY_INVALID, "%s has the shape %s, where %s", path, format_dims(&shape, dims),
                wanted);
}

static convoy_status load_set(const char *images_path, const char *labels_path,
                              struct evaluation *run) {
    const struct idx *images = &run->images, *labels = &run->labels;
    TRY(load_idx(images_path, &run->images));
    if (images->rank != 3 || images->dims[1] != DIGIT_SIDE || images->dims[2] != DIGIT_SIDE) {
        return fail_shape(images_path, images, "images are Nx28x28 (IMAGES comes before LABELS)");
    }
    TRY(load_idx(labels_path, &run->labels));
    if (labels->rank != 1) {
        return fail_shape(labels_path, labels, "labels have one dimension");
    }
    if (images->dims[0] != labels->dims[0] || images->dims[0] == 0) {
        return FAIL(CONVOY_INVALID, "%s has %zu images, and %s has %zu labels", images_path,
                    images->dims[0], labels_path, labels->dims[0]);
    }
    for (size_t i = 0; i < labels->dims[0]; i++) {
        if (labels->data[i] >= DIGIT_CLASSES) {
            return FAIL(CONVOY_INVALID, "%s: label %zu is %d, not a digit", labels_path, i,
                        labels->data[i]);
        }
    }
    run->total = size_min(run->total, images->dims[0]);
    return CONVOY_OK;
}

static convoy_status classify_set(struct evaluation *run) {
    for (size_t i = 0; i < run->total; i++) {
        show_progress("Classifying", i, run->total);
        struct digit digit;
        for (size_t pixel = 0; pixel < DIGIT_PIXELS; pixel++) {
            digit.pixels[pixel] = run->images.data[i * DIGIT_PIXELS + pixel] / 255.0f;
        }
        struct prediction prediction;
        TRY(classify(&run->runner, &digit, &prediction));
        run->correct += prediction.digit == run->labels.data[i];
        if (run->scores) {
            memcpy(run->scores + i * DIGIT_CLASSES, prediction.scores, sizeof prediction.scores);
        }
    }
    clear_progress();
    return CONVOY_OK;
}

static convoy_status report_accuracy(const struct arguments *arguments,
                                     const struct evaluation *run) {
    const double accuracy = (double)run->correct / (double)run->total;
    if (has_option(arguments, "json")) {
        json_t *document = describe_runner(&run->runner);
        json_object_update_new(document,
                               json_pack("{sI sI sf so}", "correct", (json_int_t)run->correct,
                                         "total", (json_int_t)run->total, "accuracy", accuracy,
                                         "layers", layers_json(run->runner.model)));
        return print_json(document);
    }
    print_runner(&run->runner);
    printf("Correct: %zu of %zu (%.2f%%)\n", run->correct, run->total, 100 * accuracy);
    return CONVOY_OK;
}

static convoy_status evaluate(const struct arguments *arguments, struct evaluation *run) {
    const char *scores_path = option_value(arguments, "scores");
    TRY(load_set(operand(arguments, 0), operand(arguments, 1), run));
    TRY(open_classifier(arguments, MEASURE_ON_FIRST_USE, &run->runner));
    if (scores_path) {
        run->scores = convoy_allocate(run->total, DIGIT_CLASSES * sizeof(float));
        if (!run->scores) {
            return FAIL_OUT_OF_MEMORY();
        }
    }
    TRY(classify_set(run));
    if (scores_path) {
        const size_t dims[] = {run->total, DIGIT_CLASSES};
        const convoy_tensor shape = {.type = CONVOY_FLOAT32, .rank = 2, .dims = dims};
        TRY(save_npy(scores_path, &shape, run->scores));
    }
    return report_accuracy(arguments, run);
}

static enum exit_code eval(const struct arguments *arguments) {
    struct evaluation run = {.total = SIZE_MAX};
    if (!option_number(arguments, "limit", 1, UINT32_MAX, &run.total)) {
        return EXIT_USAGE;
    }
    const convoy_status status = evaluate(arguments, &run);
    close_runner(&run.runner);
    convoy_release(run.images.data);
    convoy_release(run.labels.data);
    convoy_release(run.scores);
    return report_status(status);
}

const struct command eval_command = {
    .name = "eval",
    .usage = "IMAGES LABELS [--model FILE] [--limit N] [--scores FILE] [--json]",
    .summary = "Measure a digit model's accuracy",
    .description =
        "IMAGES and LABELS are IDX files like MNIST's, plain or gzipped. Pixels are scaled\n"
        "to 0..1.",
    .min_operands = 2,
    .max_operands = 2,
    .options =
        (const struct option_spec[]){
            MODEL_OPTION,
            {.name = "limit", .value = "N", .help = "use only the first N images"},
            {.name = "scores", .value = "FILE", .help = "save the model's outputs as an Nx10 .npy"},
            SHAPE_OPTION,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = eval,
};
