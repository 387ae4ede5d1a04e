/* Finds the input that each picture is meant for, as the loader would, but before loading. */
#include "cli/run/given.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "frame/tensor.h"

#include <string.h>

struct fitting {
    struct given_file *files;
    size_t count;
    convoy_outline *outline;
    struct given_shapes shapes;
    size_t shapes_used, next_unnamed_shape;
    const convoy_declared_tensor **targets; /* for each file; null if there is no such input */
    struct picture_file *batch;
};

static bool is_named(const struct given_file *file) {
    return file->name && *file->name;
}

static const convoy_declared_tensor *input_named(const convoy_outline *outline, const char *name) {
    const convoy_declared_tensor *input;
    for (size_t i = 0; (input = convoy_outline_input(outline, i)); i++) {
        if (strcmp(input->name, name) == 0) {
            break;
        }
    }
    return input;
}

static const convoy_declared_tensor *first_free_input(const struct fitting *fitting) {
    const convoy_declared_tensor *input;
    for (size_t i = 0; (input = convoy_outline_input(fitting->outline, i)); i++) {
        bool taken = false;
        for (size_t file = 0; file < fitting->count; file++) {
            taken |= fitting->targets[file] == input;
        }
        if (!taken) {
            break;
        }
    }
    return input;
}

/* A picture for which no input is left joins the picture before it. */
static void find_targets(struct fitting *fitting) {
    const struct given_file *files = fitting->files;
    for (size_t i = 0; i < fitting->count; i++) {
        fitting->targets[i] =
            is_named(&files[i]) ? input_named(fitting->outline, files[i].name) : NULL;
    }
    for (size_t i = 0; i < fitting->count; i++) {
        if (!is_named(&files[i])) {
            const convoy_declared_tensor *input = first_free_input(fitting);
            const bool joins = !input && i > 0 && !files[i].tensor && !files[i - 1].tensor;
            fitting->targets[i] = joins ? fitting->targets[i - 1] : input;
        }
    }
}

static convoy_status fail_without_input(const convoy_outline *outline,
                                        const struct given_file *file) {
    convoy_set_error(is_named(file) ? "the model has no input \"%s\"; its inputs are:"
                                    : "the model has no input left for %s; its inputs are:",
                     is_named(file) ? file->name : file->path);
    for (size_t i = 0; i < convoy_outline_input_count(outline); i++) {
        convoy_list_in_error(i, convoy_outline_input(outline, i)->name);
    }
    return CONVOY_INVALID;
}

static bool is_open_past_batch(const convoy_declared_tensor *input) {
    bool open = !input->has_shape;
    for (size_t axis = 1; axis < input->rank; axis++) {
        open |= input->dims[axis] < 0;
    }
    return open;
}

static convoy_status fit_batch(struct fitting *fitting, size_t first,
                               const struct picture_recipe *recipe) {
    struct given_file *files = fitting->files;
    const convoy_declared_tensor *input = fitting->targets[first];
    if (!input) {
        return fail_without_input(fitting->outline, &files[first]);
    }
    size_t count = 0;
    for (size_t i = 0; i < fitting->count; i++) {
        if (files[i].picture.size && fitting->targets[i] == input) {
            if (i < first) {
                return CONVOY_OK;
            }
            fitting->batch[count++] = (struct picture_file){files[i].path, files[i].picture};
        }
    }
    const convoy_tensor *shape = find_given(fitting->shapes.tensors, fitting->shapes.count,
                                            input->name, &fitting->next_unnamed_shape);
    fitting->shapes_used += shape != NULL;
    TRY(batch_pictures(fitting->batch, count, input, shape, recipe, &files[first].tensor));
    files[first].chose_shape = !shape && is_open_past_batch(input);
    convoy_release(files[first].name);
    files[first].name = convoy_copy_text(input->name);
    return files[first].name ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static convoy_status fit_each(const struct arguments *arguments,
                              const struct picture_recipe *recipe, struct fitting *fitting) {
    TRY(read_shapes(arguments, &fitting->shapes));
    TRY(convoy_outline_read(operand(arguments, 0), &fitting->outline));
    find_targets(fitting);
    for (size_t i = 0; i < fitting->count; i++) {
        if (fitting->files[i].picture.size) {
            TRY(fit_batch(fitting, i, recipe));
        }
    }
    return fitting->shapes_used == fitting->shapes.count
               ? CONVOY_OK
               : FAIL(CONVOY_INVALID, "each --shape must be for an input that is given a picture");
}

convoy_status fit_pictures(const struct arguments *arguments, const struct picture_recipe *recipe,
                           struct given_file *files, size_t count) {
    struct fitting fitting = {
        .files = files,
        .count = count,
        .targets = (const convoy_declared_tensor **)convoy_allocate(count, sizeof(void *)),
        .batch = convoy_allocate(count, sizeof(struct picture_file)),
    };
    const convoy_status status = fitting.targets && fitting.batch
                                     ? fit_each(arguments, recipe, &fitting)
                                     : FAIL_OUT_OF_MEMORY();
    release_shapes(&fitting.shapes);
    convoy_outline_destroy(fitting.outline);
    convoy_release((void *)fitting.targets);
    convoy_release(fitting.batch);
    return status;
}
