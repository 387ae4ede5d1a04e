#include "cli/commands.h"
#include "cli/formats/npy.h"
#include "cli/formats/tensor_file.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/dispatcher.h"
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

/* In place, since no type is narrower than a float. False if no input had that type. */
static bool convert_to_floats(struct job *job, convoy_type type) {
    bool converted = false;
    for (convoy_tensor *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->type == type) {
            const size_t count = tensor_elements(input);
            for (size_t i = 0; i < count; i++) {
                const float value = (float)tensor_value(input, input->data, i);
                memcpy((char *)input->data + i * sizeof value, &value, sizeof value);
            }
            input->type = CONVOY_FLOAT32;
            converted = true;
        }
    }
    return converted;
}

/* People save pixels as whole numbers, so if the model won't take those as they are, it is offered
 * them as floats: first the narrow ones, and then int64, which is what shapes come in. */
static convoy_status open_for_inputs(const char *path, struct job *job) {
    static const convoy_type whole_types[] = {CONVOY_INT32, CONVOY_INT64};
    convoy_status status =
        open_runner(path, job->dispatcher, job->inputs, job->input_count, &job->runner);
    for (size_t i = 0; i < COUNT_OF(whole_types); i++) {
        if (status == CONVOY_INVALID && strstr(convoy_last_error(), "takes float32") &&
            convert_to_floats(job, whole_types[i])) {
            status =
                open_runner(path, job->dispatcher, job->inputs, job->input_count, &job->runner);
        }
    }
    return status;
}

/* Adds to `list`, or prints if that is null. */
static convoy_status save_output(const struct runner *runner, const char *folder, size_t index,
                                 json_t *list) {
    const convoy_tensor *output = convoy_model_output(runner->model, index);
    char path[PATH_MAX], dims[DIMS_TEXT_BYTES];
    TRY(format_path(path, "%s%soutput_%zu.npy", folder,
                    folder[strlen(folder) - 1] == '/' ? "" : "/", index));
    TRY(save_npy(path, output, runner->outputs[index]));
    if (!list) {
        print_text("%s: %s, %s %s\n", path, output->name, tensor_type_name(output->type),
                   format_dims(output, dims));
        return CONVOY_OK;
    }
    json_t *shape = json_array();
    for (size_t axis = 0; axis < output->rank; axis++) {
        json_array_append_new(shape, json_integer((json_int_t)output->dims[axis]));
    }
    json_array_append_new(list, json_pack("{so so ss so}", "name", json_text(output->name), "file",
                                          json_text(path), "type", tensor_type_name(output->type),
                                          "shape", shape));
    return CONVOY_OK;
}

static convoy_status save_outputs(const struct runner *runner, const char *folder, json_t *list) {
    TRY(make_folders(folder));
    for (size_t i = 0; i < convoy_model_output_count(runner->model); i++) {
        TRY(save_output(runner, folder, i, list));
    }
    return CONVOY_OK;
}

static convoy_status save_with_json(const struct runner *runner, const char *folder) {
    json_t *list = json_array();
    const convoy_status status = list ? save_outputs(runner, folder, list) : FAIL_OUT_OF_MEMORY();
    if (status != CONVOY_OK) {
        json_decref(list);
        return status;
    }
    json_t *document = describe_runner(runner);
    json_object_set_new(document, "outputs", list);
    json_object_set_new(document, "layers", layers_json(runner->model));
    return print_json(document);
}

static convoy_status do_job(const struct arguments *arguments, struct job *job) {
    const char *folder = option_value(arguments, "output-dir");
    TRY(open_dispatcher(arguments, MEASURE_ON_FIRST_USE, &job->dispatcher));
    TRY(load_inputs(arguments, job));
    TRY(open_for_inputs(operand(arguments, 0), job));
    TRY(require_inputs(&job->runner));
    TRY(run_once(&job->runner));
    if (has_option(arguments, "json")) {
        return save_with_json(&job->runner, folder);
    }
    print_runner(&job->runner);
    return save_outputs(&job->runner, folder, NULL);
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
        "symbolic dimensions. Whole numbers become floats unscaled where floats are wanted.",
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
