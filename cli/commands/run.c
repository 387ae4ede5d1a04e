#include "cli/commands.h"
#include "cli/formats/npy.h"
#include "cli/run/inputs.h"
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

static void print_outputs(const struct runner *runner, const char *folder) {
    print_runner(runner);
    for (size_t i = 0; i < convoy_model_output_count(runner->model); i++) {
        const convoy_tensor *output = convoy_model_output(runner->model, i);
        char path[PATH_MAX], dims[DIMS_TEXT_BYTES];
        output_path(folder, i, path);
        print_text("%s: %s, %s %s\n", path, output->name, tensor_type_name(output->type),
                   format_dims(output, dims));
    }
}

static json_t *outputs_json(const struct runner *runner, const char *folder) {
    json_t *list = json_array();
    for (size_t i = 0; i < convoy_model_output_count(runner->model); i++) {
        const convoy_tensor *output = convoy_model_output(runner->model, i);
        char path[PATH_MAX];
        output_path(folder, i, path);
        json_t *shape = json_array();
        for (size_t axis = 0; axis < output->rank; axis++) {
            json_array_append_new(shape, json_integer((json_int_t)output->dims[axis]));
        }
        json_array_append_new(list, json_pack("{so so ss so}", "name", json_text(output->name),
                                              "file", json_text(path), "type",
                                              tensor_type_name(output->type), "shape", shape));
    }
    return list;
}

static convoy_status run_and_report(const struct arguments *arguments,
                                    convoy_dispatcher *dispatcher, struct runner *runner) {
    const char *folder = option_value(arguments, "output-dir");
    TRY(open_runner_on_inputs(arguments, dispatcher, runner));
    TRY(run_once(runner));
    TRY(save_outputs(runner, folder));
    if (!has_option(arguments, "json")) {
        print_outputs(runner, folder);
        return CONVOY_OK;
    }
    json_t *document = describe_runner(runner);
    json_object_set_new(document, "outputs", outputs_json(runner, folder));
    json_object_set_new(document, "layers", layers_json(runner->model));
    return print_json(document);
}

static enum exit_code run(const struct arguments *arguments) {
    convoy_dispatcher *dispatcher = NULL;
    struct runner runner = {0};
    convoy_status status = open_dispatcher(arguments, REMEMBERED_OR_BY_RULE, &dispatcher);
    if (status == CONVOY_OK) {
        status = run_and_report(arguments, dispatcher, &runner);
    }
    close_runner(&runner);
    convoy_dispatcher_destroy(dispatcher);
    return report_status(status);
}

const struct command run_model_command = {
    .name = "run",
    .usage = "MODEL --input [NAME=]FILE... --output-dir DIR [--json]",
    .summary = "Run an ONNX model on tensors from files",
    .description =
        "Files without a NAME go to the model's other inputs in order. Their shapes fix any\n"
        "symbolic dimensions. Integers are converted, unscaled, to the type that the model takes.",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            INPUT_OPTION,
            {.name = "output-dir",
             .value = "DIR",
             .help = "where to write output_0.npy, output_1.npy, ...",
             .required = true},
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
