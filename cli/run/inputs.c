#include "cli/run/inputs.h"

#include "cli/formats/tensor_file.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/files.h"
#include "frame/tensor.h"

#include <string.h>
#include <unistd.h>

struct given {
    size_t count;
    convoy_tensor **files; /* as read */
    convoy_tensor *inputs; /* the same, under the names on the command line */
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

static convoy_status load_inputs(const struct arguments *arguments, struct given *given) {
    const size_t count = option_uses(arguments, "input");
    given->files = (convoy_tensor **)convoy_allocate(count, sizeof *given->files);
    given->inputs = convoy_allocate(count, sizeof *given->inputs);
    if (!given->files || !given->inputs) {
        return FAIL_OUT_OF_MEMORY();
    }
    given->count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(load_input(option_value_at(arguments, "input", i), &given->files[i],
                       &given->inputs[i]));
    }
    return CONVOY_OK;
}

/* The loader reports one input of the wrong type at a time. False after any other failure. */
static bool find_mistyped_input(const struct given *given, size_t *index, convoy_type *wanted) {
    static const convoy_type types[] = {CONVOY_FLOAT32, CONVOY_FLOAT16, CONVOY_INT64, CONVOY_INT32,
 CONVOY_INT8, CONVOY_UINT8, CONVOY_BOOL};
    for (*index = 0; *index < given->count; ++*index) {
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            char words[96];
            snprintf(words, sizeof words, "the model takes %s, not %s (given tensor %zu)",
                     tensor_type_name(types[i]), tensor_type_name(given->inputs[*index].type),
                     *index + 1);
            if (types[i] != given->inputs[*index].type && strstr(convoy_last_error(), words)) {
                *wanted = types[i];
                return true;
            }
        }
    }
    return false;
}

/* People save pixels and indices in whichever type is at hand, so each input is converted to the
 * type that the model takes there. Only floats never become integers. */
static convoy_status open_converting(const struct arguments *arguments,
                                     convoy_dispatcher *dispatcher, struct given *given,
                                     struct runner *runner) {
    for (size_t conversions = 0;; conversions++) {
        const convoy_status status =
            open_runner(operand(arguments, 0), dispatcher, given->inputs, given->count, runner);
        size_t index;
        convoy_type wanted;
        if (status != CONVOY_INVALID || conversions == given->count ||
            !find_mistyped_input(given, &index, &wanted) ||
            (is_float_type(given->inputs[index].type) && !is_float_type(wanted))) {
            return status;
        }
        TRY(blame(option_value_at(arguments, "input", index),
                  convert_tensor(&given->files[index], wanted)));
        const char *name = given->inputs[index].name;
        given->inputs[index] = *given->files[index];
        given->inputs[index].name = name;
    }
}

convoy_status open_runner_on_inputs(const struct arguments *arguments,
                                    convoy_dispatcher *dispatcher, struct runner *runner) {
    *runner = (struct runner){0};
    struct given given = {0};
    convoy_status status = load_inputs(arguments, &given);
    if (status == CONVOY_OK) {
        status = open_converting(arguments, dispatcher, &given, runner);
    }
    for (size_t i = 0; i < given.count; i++) {
        convoy_release((void *)given.inputs[i].name);
        convoy_release(given.files[i]);
    }
    convoy_release((void *)given.files);
    convoy_release(given.inputs);
    return status == CONVOY_OK ? require_inputs(runner) : status;
}
