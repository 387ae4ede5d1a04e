#include "cli/verify/test_case.h"

#include "cli/formats/tensor_file.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/difference.h"
#include "frame/files.h"
#include "frame/runner.h"
#include "frame/tensor.h"

#include <dirent.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

struct tensors {
    size_t count;
    convoy_tensor **blocks; /* as read */
    convoy_tensor *items;   /* the same, side by side */
};

struct data_set {
    struct tensors inputs, expected;
    struct runner runner;
};

static int is_model(const struct dirent *entry) {
    const char *dot = strrchr(entry->d_name, '.');
    return dot && entry->d_name[0] != '.' && strcmp(dot, ".onnx") == 0;
}

static int is_data_set(const struct dirent *entry) {
    return strncmp(entry->d_name, "test_data_set", strlen("test_data_set")) == 0;
}

bool find_test_model(const char *folder, char path[PATH_MAX]) {
    if (format_path(path, "%s/model.onnx", folder) == CONVOY_OK && access(path, F_OK) == 0) {
        return true;
    }
    struct listing models;
    const bool found = list_folder(folder, is_model, &models) == CONVOY_OK && models.count == 1 &&
                       format_path(path, "%s/%s", folder, models.entries[0]->d_name) == CONVOY_OK;
    release_listing(&models);
    return found;
}

static bool find_tensor(const char *folder, const char *role, size_t index, char path[PATH_MAX]) {
    return format_path(path, "%s/%s_%zu.pb", folder, role, index) == CONVOY_OK &&
           access(path, F_OK) == 0;
}

static convoy_status load_tensors(const char *folder, const char *role, struct tensors *tensors) {
    char path[PATH_MAX];
    size_t count = 0;
    while (find_tensor(folder, role, count, path)) {
        count++;
    }
    tensors->blocks = (convoy_tensor **)convoy_allocate(count, sizeof *tensors->blocks);
    tensors->items = convoy_allocate(count, sizeof *tensors->items);
    if (!tensors->blocks || !tensors->items) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < count; i++) {
        find_tensor(folder, role, i, path);
        TRY(load_tensor(path, &tensors->blocks[i]));
        tensors->items[tensors->count++] = *tensors->blocks[i];
    }
    return CONVOY_OK;
}

static void release_tensors(struct tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        convoy_release(tensors->blocks[i]);
    }
    convoy_release((void *)tensors->blocks);
    convoy_release(tensors->items);
}

static convoy_status compare(const convoy_tensor *output, const void *actual,
                             const convoy_tensor *expected, double *worst) {
    char dims[DIMS_TEXT_BYTES], expected_dims[DIMS_TEXT_BYTES];
    if (strcmp(format_dims(output, dims), format_dims(expected, expected_dims)) != 0 ||
        output->type != expected->type) {
        return FAIL(CONVOY_INVALID, "output \"%s\" is %s %s, but %s %s was expected", output->name,
                    tensor_type_name(output->type), dims, tensor_type_name(expected->type),
                    expected_dims);
    }
    const struct difference largest = largest_difference(expected, actual);
    *worst = fmax(*worst, largest.size / largest.tolerance);
    if (largest.size > largest.tolerance) {
        return FAIL(CONVOY_INVALID, "output \"%s\" has %.9g at element %zu, but %.9g was expected",
                    output->name, tensor_value(output, actual, largest.at), largest.at,
                    tensor_value(expected, expected->data, largest.at));
    }
    return CONVOY_OK;
}

static const convoy_tensor *expected_for(const struct data_set *set, size_t index) {
    const convoy_tensor *named = find_named(set->expected.items, set->expected.count,
                                            convoy_model_output(set->runner.model, index)->name);
    return named ? named : &set->expected.items[index];
}

/* Tensors are matched by name if their names are the model's, and otherwise by file number. */
static convoy_status open_for_inputs(const char *model_path, convoy_dispatcher *dispatcher,
                                     struct data_set *set) {
    struct tensors *inputs = &set->inputs;
    const convoy_status status =
        open_runner(model_path, dispatcher, inputs->items, inputs->count, &set->runner);
    if (status != CONVOY_INVALID) {
        return status;
    }
    for (size_t i = 0; i < inputs->count; i++) {
        inputs->items[i].name = NULL;
    }
    return open_runner(model_path, dispatcher, inputs->items, inputs->count, &set->runner);
}

/* When the data is missing or unreadable, the model's own refusal, if any, says more. It may take
 * the inputs to find it, as when one chooses the branch of an If. */
static convoy_status prefer_refusal(const char *model_path, convoy_dispatcher *dispatcher,
                                    const struct tensors *inputs, convoy_status status) {
    char *message = convoy_copy_text(convoy_last_error());
    if (!message) {
        return FAIL_OUT_OF_MEMORY();
    }
    struct runner runner;
    const convoy_status loaded =
        open_runner(model_path, dispatcher, inputs->items, inputs->count, &runner);
    close_runner(&runner);
    const bool replaced = loaded == CONVOY_UNSUPPORTED || loaded == CONVOY_OUT_OF_MEMORY;
    status = replaced ? loaded : FAIL(status, "%s", message);
    convoy_release(message);
    return status;
}

static convoy_status check_data_set(const char *folder, const char *model_path,
                                    convoy_dispatcher *dispatcher, struct data_set *set,
                                    double *worst) {
    convoy_status status = load_tensors(folder, "input", &set->inputs);
    if (status == CONVOY_OK) {
        status = load_tensors(folder, "output", &set->expected);
    }
    if (status != CONVOY_OK) {
        return prefer_refusal(model_path, dispatcher, &set->inputs, status);
    }
    TRY(open_for_inputs(model_path, dispatcher, set));
    TRY(blame(folder, require_inputs(&set->runner)));
    const convoy_model *model = set->runner.model;
    if (set->expected.count != convoy_model_output_count(model) || set->expected.count == 0) {
        return FAIL(CONVOY_INVALID, "%s has %zu expected outputs, and the model gives %zu", folder,
                    set->expected.count, convoy_model_output_count(model));
    }
    TRY(run_once(&set->runner));
    for (size_t i = 0; i < set->expected.count; i++) {
        TRY(blame(folder, compare(convoy_model_output(model, i), set->runner.outputs[i],
                                  expected_for(set, i), worst)));
    }
    return CONVOY_OK;
}

static convoy_status run_data_set(const char *folder, const char *name, const char *model_path,
                                  convoy_dispatcher *dispatcher, double *worst) {
    char path[PATH_MAX];
    TRY(format_path(path, "%s/%s", folder, name));
    struct data_set set = {0};
    const convoy_status status = check_data_set(path, model_path, dispatcher, &set, worst);
    close_runner(&set.runner);
    release_tensors(&set.inputs);
    release_tensors(&set.expected);
    return status;
}

convoy_status run_test_case(const char *folder, const char *model_path,
                            convoy_dispatcher *dispatcher, double *worst) {
    *worst = 0;
    struct listing sets;
    convoy_status status = list_folder(folder, is_data_set, &sets);
    if (status == CONVOY_OK && sets.count == 0) {
        status = prefer_refusal(model_path, dispatcher, &(struct tensors){0},
                                FAIL(CONVOY_INVALID, "there is no test_data_set_0 to check it on"));
    }
    for (size_t i = 0; status == CONVOY_OK && i < sets.count; i++) {
        status = run_data_set(folder, sets.entries[i]->d_name, model_path, dispatcher, worst);
    }
    release_listing(&sets);
    return status;
}
