#include "cli/run/inputs.h"

#include "cli/formats/limits.h"
#include "cli/formats/tensor_file.h"
#include "cli/run/given.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/types.h"
#include "frame/tensor.h"

#include <string.h>
#include <unistd.h>

struct given {
    struct given_file *files;
    size_t file_count;
    convoy_tensor *inputs; /* the files' tensors, under the names on the command line */
    size_t count;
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

static convoy_status load_file(const char *word, struct given_file *file) {
    file->path = find_path(word);
    if (file->path != word) {
        file->name = convoy_copy_text(word);
        if (!file->name) {
            return FAIL_OUT_OF_MEMORY();
        }
        file->name[file->path - 1 - word] = '\0';
    }
    struct bytes bytes;
    TRY(read_file(file->path, MAX_TENSOR_BYTES, &bytes));
    if (is_picture(bytes)) {
        file->picture = bytes;
        return CONVOY_OK;
    }
    const convoy_status status = decode_tensor(bytes, &file->tensor);
    release_bytes(&bytes);
    return blame(file->path, status);
}

static convoy_status load_files(const struct arguments *arguments,
                                const struct picture_recipe *recipe, struct given *given) {
    const size_t count = option_uses(arguments, "input");
    given->files = convoy_allocate(count, sizeof *given->files);
    given->inputs = convoy_allocate(count, sizeof *given->inputs);
    if (!given->files || !given->inputs) {
        return FAIL_OUT_OF_MEMORY();
    }
    given->file_count = count;
    bool pictures = false;
    for (size_t i = 0; i < count; i++) {
        TRY(load_file(option_value_at(arguments, "input", i), &given->files[i]));
        pictures |= !given->files[i].tensor;
    }
    if (pictures) {
        return fit_pictures(arguments, recipe, given->files, count);
    }
    const char *option = given_picture_option(arguments);
    return option ? FAIL(CONVOY_INVALID, "--%s is for pictures, but no --input is one", option)
                  : CONVOY_OK;
}

static void list_inputs(struct given *given) {
    given->count = 0;
    for (size_t i = 0; i < given->file_count; i++) {
        if (given->files[i].tensor) {
            given->inputs[given->count] = *given->files[i].tensor;
            given->inputs[given->count++].name = given->files[i].name;
        }
    }
}

/* The loader reports one input of the wrong type at a time. Null after any other failure. */
static struct given_file *find_mistyped_file(const struct given *given, convoy_type *wanted) {
    static const convoy_type types[] = {CONVOY_FLOAT32, CONVOY_FLOAT16, CONVOY_INT64, CONVOY_INT32,
                                        CONVOY_INT8,    CONVOY_UINT8,   CONVOY_BOOL};
    size_t number = 0;
    for (struct given_file *file = given->files; file < given->files + given->file_count; file++) {
        number += file->tensor != NULL;
        for (size_t i = 0; file->tensor && i < COUNT_OF(types); i++) {
            char words[96];
            snprintf(words, sizeof words, "the model takes %s, not %s (given tensor %zu)",
                     tensor_type_name(types[i]), tensor_type_name(file->tensor->type), number);
            if (types[i] != file->tensor->type && strstr(convoy_last_error(), words)) {
                *wanted = types[i];
                return file;
            }
        }
    }
    return NULL;
}

/* People save pixels and indices in whichever type is at hand, so each input is converted to the
 * type that the model takes there. Only floats never become integers. */
static convoy_status open_converting(const struct arguments *arguments,
                                     convoy_dispatcher *dispatcher, struct given *given,
                                     struct runner *runner) {
    for (size_t conversions = 0;; conversions++) {
        list_inputs(given);
        const convoy_status status =
            open_runner(operand(arguments, 0), dispatcher, given->inputs, given->count, runner);
        convoy_type wanted;
        struct given_file *file = status == CONVOY_INVALID && conversions < given->count
                                      ? find_mistyped_file(given, &wanted)
                                      : NULL;
        if (!file || (is_float_type(file->tensor->type) && !is_float_type(wanted))) {
            return status;
        }
        TRY(blame(file->path, convert_tensor(&file->tensor, wanted)));
    }
}

/* Whether loading has failed at a node, with a shape that some picture decided. */
static bool blames_picture(const struct given *given, convoy_status status) {
    bool chose_shape = false;
    for (size_t i = 0; i < given->file_count; i++) {
        chose_shape |= given->files[i].chose_shape;
    }
    return chose_shape && status == CONVOY_INVALID && strstr(convoy_last_error(), ": node \"");
}

/* Most networks with an open size halve it five times and then add the scales together, so they
 * take only multiples of 32. */
static convoy_status open_refitting(const struct arguments *arguments, struct picture_recipe recipe,
                                    convoy_dispatcher *dispatcher, struct given *given,
                                    struct runner *runner) {
    convoy_status status = open_converting(arguments, dispatcher, given, runner);
    if (!blames_picture(given, status)) {
        return status;
    }
    recipe.side_multiple = 32;
    report_notice("the model does not take that size, so trying the nearest multiples of %zu",
                  recipe.side_multiple);
    for (size_t i = 0; i < given->file_count; i++) {
        if (given->files[i].picture.size) {
            convoy_release(given->files[i].tensor);
            given->files[i].tensor = NULL;
        }
    }
    TRY(fit_pictures(arguments, &recipe, given->files, given->file_count));
    status = open_converting(arguments, dispatcher, given, runner);
    return blames_picture(given, status)
               ? FAIL(status,
                      "%s\nThe model leaves the picture's size or channels open, but does not take "
                      "these. --shape chooses others, as in --shape 1x3x224x224.",
                      convoy_last_error())
               : status;
}

convoy_status open_runner_on_inputs(const struct arguments *arguments,
                                    const struct picture_recipe *recipe,
                                    convoy_dispatcher *dispatcher, struct runner *runner) {
    *runner = (struct runner){0};
    struct given given = {0};
    convoy_status status = load_files(arguments, recipe, &given);
    if (status == CONVOY_OK) {
        status = open_refitting(arguments, *recipe, dispatcher, &given, runner);
    }
    for (size_t i = 0; i < given.file_count; i++) {
        convoy_release(given.files[i].name);
        convoy_release(given.files[i].tensor);
        release_bytes(&given.files[i].picture);
    }
    convoy_release(given.files);
    convoy_release(given.inputs);
    return status == CONVOY_OK ? require_inputs(runner) : status;
}
