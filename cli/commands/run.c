#include "cli/commands.h"
#include "cli/formats/npy.h"
#include "cli/run/inputs.h"
#include "cli/run/top.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/dispatcher.h"
#include "frame/output.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/tensor.h"
#include "frame/text.h"

#include <string.h>
#include <unistd.h>

static convoy_status output_path(const char *folder, size_t index, char path[PATH_MAX]) {
    return format_path(path, "%s%soutput_%zu.npy", folder,
                       folder[strlen(folder) - 1] == '/' ? "" : "/", index);
}

static convoy_status save_outputs(const struct runner *runner, const char *folder) {
    TRY(make_folders(folder));
    const size_t count = convoy_model_output_count(runner->model);
    struct output_file *files = convoy_allocate(count, sizeof *files);
    convoy_status status = files ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
    char path[PATH_MAX];
    size_t begun = 0;
    while (status == CONVOY_OK && begun < count &&
           (status = output_path(folder, begun, path)) == CONVOY_OK &&
           (status = begin_output(path, &files[begun])) == CONVOY_OK) {
        write_npy(files[begun].stream, convoy_model_output(runner->model, begun),
                  runner->outputs[begun]);
        status = close_output(&files[begun++]);
    }
    status = finish_outputs(files, begun, status);
    convoy_release(files);
    TRY(status);
    if (output_path(folder, count, path) == CONVOY_OK && access(path, F_OK) == 0) {
        report_warning("%s is not from this run: the model has %zu output%s", path, count,
                       count == 1 ? "" : "s");
    }
    return CONVOY_OK;
}

/* `folder` is null if nothing was saved. */
static void print_report(const struct arguments *arguments, const struct runner *runner,
                         const char *folder, const struct ranking *ranking) {
    print_runner(runner);
    for (size_t i = 0; folder && i < convoy_model_output_count(runner->model); i++) {
        const convoy_tensor *output = convoy_model_output(runner->model, i);
        char path[PATH_MAX], dims[DIMS_TEXT_BYTES];
        output_path(folder, i, path);
        print_text("%s: %s, %s %s\n", path, output->name, tensor_type_name(output->type),
                   format_dims(output, dims));
    }
    if (ranking->shown) {
        print_ranking(arguments, runner->model, ranking);
    }
}

static json_t *report_json(const struct arguments *arguments, const struct runner *runner,
                           const char *folder, const struct ranking *ranking) {
    json_t *outputs = json_array();
    for (size_t i = 0; i < convoy_model_output_count(runner->model); i++) {
        const convoy_tensor *output = convoy_model_output(runner->model, i);
        char path[PATH_MAX];
        const bool saved = folder && output_path(folder, i, path) == CONVOY_OK;
        json_array_append_new(outputs, json_pack("{so so ss so}", "name", json_text(output->name),
                                                 "file", json_text(saved ? path : NULL), "type",
                                                 tensor_type_name(output->type), "shape",
                                                 shape_json(output)));
    }
    json_t *document = describe_runner(runner);
    json_object_set_new(document, "outputs", outputs);
    if (ranking->shown) {
        json_object_set_new(document, "top", ranking_json(arguments, runner->model, ranking));
    }
    json_object_set_new(document, "layers", layers_json(runner->model));
    return document;
}

static convoy_status run_and_report(const struct arguments *arguments, size_t top,
                                    struct runner *runner, struct ranking *ranking) {
    const char *folder = option_value(arguments, "output-dir");
    TRY(top ? prepare_ranking(arguments, runner->model, top, ranking) : CONVOY_OK);
    TRY(run_once(runner));
    TRY(folder ? save_outputs(runner, folder) : CONVOY_OK);
    TRY(top ? rank_classes(runner, ranking) : CONVOY_OK);
    if (has_option(arguments, "json")) {
        return print_json(report_json(arguments, runner, folder, ranking));
    }
    print_report(arguments, runner, folder, ranking);
    return CONVOY_OK;
}

static enum exit_code run(const struct arguments *arguments) {
    size_t top = 0;
    struct picture_recipe recipe;
    if (!option_number(arguments, "top", 1, INT32_MAX, &top) ||
        !read_picture_recipe(arguments, &recipe)) {
        return EXIT_USAGE;
    }
    if (!top && (has_option(arguments, "labels") || has_option(arguments, "top-output"))) {
        return usage_error(arguments, "--labels and --top-output need --top N");
    }
    if (!top && !has_option(arguments, "output-dir")) {
        return usage_error(arguments, "--output-dir DIR is required, unless --top N is given");
    }
    convoy_dispatcher *dispatcher = NULL;
    struct runner runner = {0};
    struct ranking ranking = {0};
    convoy_status status = open_dispatcher(arguments, REMEMBERED_OR_BY_RULE, &dispatcher);
    if (status == CONVOY_OK) {
        status = open_runner_on_inputs(arguments, &recipe, dispatcher, &runner);
    }
    if (status == CONVOY_OK) {
        status = run_and_report(arguments, top, &runner, &ranking);
    }
    release_ranking(&ranking);
    close_runner(&runner);
    convoy_dispatcher_destroy(dispatcher);
    return report_status(status);
}

const struct command run_model_command = {
    .name = "run",
    .usage = "MODEL --input [NAME=]FILE... [--output-dir DIR] [--top N [--labels FILE]]\n"
             "       [OPTION]...",
    .summary = "Run an ONNX model on pictures or tensors from files",
    .description =
        "Files without a NAME go to the model's other inputs in order. Their shapes fix any\n"
        "symbolic dimensions. A tensor is converted, unscaled, to the type that the model takes.\n"
        "A picture (PNG, JPEG, BMP or PGM) is resized to the input, and each value becomes\n"
        "(pixel x scale - mean) / std. More pictures than inputs make a batch. Most ImageNet\n"
        "classifiers want --crop 0.875 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225.",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            INPUT_OPTION,
            {.name = "output-dir",
             .value = "DIR",
             .help = "where to write output_0.npy, output_1.npy, ...; optional with --top"},
            {.name = "top", .value = "N", .help = "print the N best classes"},
            {.name = "labels", .value = "FILE", .help = "their names: one on each line, or JSON"},
            {.name = "top-output",
             .value = "NAME",
             .help = "the output that holds the scores, if several could"},
            PICTURE_OPTIONS,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
