#include "cli/commands.h"
#include "cli/formats/npy.h"
#include "cli/formats/tensor_file.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/dispatcher.h"
#include "frame/output.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/tensor.h"
#include "frame/text.h"

#include <string.h>
#include <unistd.h>

struct job {
    size_t input_count;
    convoy_tensor **files; /* as read */
    convoy_tensor *inputs; /* the same, under the names on the command line */
    convoy_dispatcher *dispatcher;
    struct runner runner;
};

/* Names and paths may both hold '=', so the split is the first that leaves a file that exists. */
static const char *find_path(const char *word) {
    const char *equals = strchr(word, '=');
    if (!equals || access(word, F_OK) == 0) {
        return word;
    }
    for (const char *split = equals; split; split = strchr(split + 1, '=')) {
        if (access(split + 1, F_OK) == 0) {
            return split + 1;
        }
    }
    return equals + 1;
}

static convoy_status load_input(const char *word, convoy_tensor **file, convoy_tensor *input) {
    const char *path = find_path(word);
    TRY(load_tensor(path, file));
    *input = **file;
    input->name = NULL;
    if (path != word) {
        char *name = convoy_copy_text(word);
        if (!name) {
            return FAIL_OUT_OF_MEMORY();
        }
        name[path - 1 - word] = '\0';
        input->name = name;
    }
    return CONVOY_OK;
}

static convoy_status load_inputs(const struct arguments *arguments, struct job *job) {
    const size_t count = option_uses(arguments, "input");
    job->files = (convoy_tensor **)convoy_allocate(count, sizeof *job->files);
    job->inputs = convoy_allocate(count, sizeof *job->inputs);
    if (!job->files || !job->inputs) {
        return FAIL_OUT_OF_MEMORY();
    }
    job->input_count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(load_input(option_value_at(arguments, "input", i), &job->files[i], &job->inputs[i]));
    }
    return CONVOY_OK;
}

/* The loader reports one input of the wrong type at a time. False after any other failure. */
static bool find_mistyped_input(const struct job *job, size_t *index, convoy_type *wanted) {
    static const convoy_type types[] = {CONVOY_FLOAT32, CONVOY_INT32, CONVOY_INT64};
    for (*index = 0; *index < job->input_count; ++*index) {
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            char words[96];
            snprintf(words, sizeof words, "the model takes %s, not %s (given tensor %zu)",
                     tensor_type_name(types[i]), tensor_type_name(job->inputs[*index].type),
                     *index + 1);
            if (types[i] != job->inputs[*index].type && strstr(convoy_last_error(), words)) {
                *wanted = types[i];
                return true;
            }
        }
    }
    return false;
}

/* People save pixels and indices in whichever integer type is at hand, so each integer input is
 * converted to the type that the model takes there. */
static convoy_status open_for_inputs(const struct arguments *arguments, struct job *job) {
    for (size_t conversions = 0;; conversions++) {
        const convoy_status status = open_runner(operand(arguments, 0), job->dispatcher,
                                                 job->inputs, job->input_count, &job->runner);
        size_t index;
        convoy_type wanted;
        if (status != CONVOY_INVALID || conversions == job->input_count ||
            !find_mistyped_input(job, &index, &wanted) ||
            job->inputs[index].type == CONVOY_FLOAT32) {
            return status;
        }
        TRY(blame(option_value_at(arguments, "input", index),
                  convert_integers(&job->files[index], wanted)));
        const char *name = job->inputs[index].name;
        job->inputs[index] = *job->files[index];
        job->inputs[index].name = name;
    }
}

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

static convoy_status do_job(const struct arguments *arguments, struct job *job) {
    const char *folder = option_value(arguments, "output-dir");
    TRY(open_dispatcher(arguments, MEASURE_ON_FIRST_USE, &job->dispatcher));
    TRY(load_inputs(arguments, job));
    TRY(open_for_inputs(arguments, job));
    TRY(require_inputs(&job->runner));
    TRY(run_once(&job->runner));
    TRY(save_outputs(&job->runner, folder));
    if (!has_option(arguments, "json")) {
        print_outputs(&job->runner, folder);
        return CONVOY_OK;
    }
    json_t *document = describe_runner(&job->runner);
    json_object_set_new(document, "outputs", outputs_json(&job->runner, folder));
    json_object_set_new(document, "layers", layers_json(job->runner.model));
    return print_json(document);
}

static enum exit_code run(const struct arguments *arguments) {
    struct job job = {0};
    const convoy_status status = do_job(arguments, &job);
    close_runner(&job.runner);
    convoy_dispatcher_destroy(job.dispatcher);
    for (size_t i = 0; i < job.input_count; i++) {
        convoy_release((void *)job.inputs[i].name);
        convoy_release(job.files[i]);
    }
    convoy_release((void *)job.files);
    convoy_release(job.inputs);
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
            {.name = "input",
             .value = "[NAME=]FILE",
             .help = "an .npy or ONNX .pb tensor, one for each input",
             .repeat = OPTION_LIST},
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
