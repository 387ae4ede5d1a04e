#include "frame/runner.h"

#include "core/error.h"
#include "core/memory.h"
#include "frame/dispatcher.h"
#include "frame/tensor.h"
#include "frame/text.h"

#include <string.h>

static const struct embedded_model *default_model;

void set_default_model(const struct embedded_model *model) {
    default_model = model;
}

static convoy_status load_model(const char *path, const convoy_model_options *options,
                                convoy_model **model) {
    return path
               ? convoy_model_load(path, options, model)
               : convoy_model_load_memory(default_model->data, default_model->size, options, model);
}

static convoy_status allocate_buffers(struct runner *runner) {
    const convoy_model *model = runner->model;
    runner->inputs = (void **)convoy_allocate(convoy_model_input_count(model), sizeof(void *));
    runner->outputs = (void **)convoy_allocate(convoy_model_output_count(model), sizeof(void *));
    runner->scratch = convoy_allocate_aligned(convoy_model_scratch_bytes(model), 1);
    bool whole = runner->inputs && runner->outputs && runner->scratch;
    for (size_t i = 0; whole && i < convoy_model_input_count(model); i++) {
        runner->inputs[i] = convoy_allocate_aligned(tensor_bytes(convoy_model_input(model, i)), 1);
        whole = runner->inputs[i] != NULL;
    }
    for (size_t i = 0; whole && i < convoy_model_output_count(model); i++) {
        runner->outputs[i] =
            convoy_allocate_aligned(tensor_bytes(convoy_model_output(model, i)), 1);
        whole = runner->outputs[i] != NULL;
    }
    return whole ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

const convoy_tensor *find_given(const convoy_tensor *given, size_t count, const char *name,
                                size_t *next_unnamed) {
    const convoy_tensor *named = find_named(given, count, name);
    if (named) {
        return named;
    }
    while (*next_unnamed < count && given[*next_unnamed].name && given[*next_unnamed].name[0]) {
        ++*next_unnamed;
    }
    return *next_unnamed < count ? &given[(*next_unnamed)++] : NULL;
}

/* Loading has checked that each given tensor fits its input. */
static void fill_inputs(struct runner *runner, const convoy_tensor *given, size_t count) {
    size_t next_unnamed = 0;
    for (size_t i = 0; i < convoy_model_input_count(runner->model); i++) {
        const convoy_tensor *input = convoy_model_input(runner->model, i);
        const convoy_tensor *source = find_given(given, count, input->name, &next_unnamed);
        if (source && source->data) {
            memcpy(runner->inputs[i], source->data, tensor_bytes(input));
            continue;
        }
        if (!runner->missing_input) {
            runner->missing_input = input->name;
        }
        fill_random_tensor(input, runner->inputs[i], (uint32_t)i);
    }
}

convoy_status open_runner(const char *path, convoy_dispatcher *dispatcher,
                          const convoy_tensor *given, size_t given_count, struct runner *runner) {
    *runner = (struct runner){0};
    if (!path && !default_model) {
        return FAIL(CONVOY_INVALID, "no model was given");
    }
    *runner = (struct runner){.title = path ? path : default_model->title,
                              .machine = machine_of(dispatcher)};
    const convoy_model_options options = {.size = sizeof options,
                                          .dispatcher = dispatcher,
                                          .inputs = given,
                                          .input_count = given_count};
    TRY(load_model(path, &options, &runner->model));
    const convoy_status status = allocate_buffers(runner);
    if (status == CONVOY_OK) {
        fill_inputs(runner, given, given_count);
    } else {
        close_runner(runner);
    }
    return status;
}

/* The name may itself hold '=', and the shape never does. */
static convoy_status parse_shape(const char *text, size_t *dims, convoy_tensor *shape) {
    const char *equals = strrchr(text, '=');
    *shape = (convoy_tensor){.type = CONVOY_FLOAT32, .dims = dims};
    if (equals) {
        char *name = convoy_copy_text(text);
        if (!name) {
            return FAIL_OUT_OF_MEMORY();
        }
        name[equals - text] = '\0';
        shape->name = name;
    }
    return parse_dims(equals ? equals + 1 : text, dims, &shape->rank);
}

convoy_status read_shapes(const struct arguments *arguments, struct given_shapes *shapes) {
    const size_t count = option_uses(arguments, "shape");
    *shapes = (struct given_shapes){.tensors = convoy_allocate(count, sizeof *shapes->tensors),
                                    .dims = convoy_allocate(count, sizeof *shapes->dims)};
    if (!shapes->tensors || !shapes->dims) {
        return FAIL_OUT_OF_MEMORY();
    }
    shapes->count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(parse_shape(option_value_at(arguments, "shape", i), shapes->dims[i],
                        &shapes->tensors[i]));
    }
    return CONVOY_OK;
}

void release_shapes(struct given_shapes *shapes) {
    for (size_t i = 0; i < shapes->count; i++) {
        convoy_release((void *)shapes->tensors[i].name);
    }
    convoy_release(shapes->tensors);
    convoy_release(shapes->dims);
}

bool lacks_shape(convoy_status loaded) {
    return loaded == CONVOY_INVALID && strstr(convoy_last_error(), "so it must be given");
}

convoy_status open_runner_with_shapes(const struct arguments *arguments, const char *path,
                                      convoy_dispatcher *dispatcher, struct runner *runner) {
    *runner = (struct runner){0};
    struct given_shapes shapes;
    convoy_status status = read_shapes(arguments, &shapes);
    if (status == CONVOY_OK) {
        status = open_runner(path, dispatcher, shapes.tensors, shapes.count, runner);
    }
    release_shapes(&shapes);
    return lacks_shape(status) ? FAIL(status, "%s: add --shape NAME=DIMS", convoy_last_error())
                               : status;
}

convoy_status open_model(const struct arguments *arguments, const char *path,
                         convoy_dispatcher_options options, struct runner *runner) {
    *runner = (struct runner){0};
    convoy_dispatcher *dispatcher;
    TRY(open_dispatcher(arguments, options, &dispatcher));
    const convoy_status status = open_runner_with_shapes(arguments, path, dispatcher, runner);
    convoy_dispatcher_destroy(dispatcher);
    return status;
}

convoy_status require_inputs(const struct runner *runner) {
    return runner->missing_input ? FAIL(CONVOY_INVALID, "the model's input \"%s\" was not given",
                                        runner->missing_input)
                                 : CONVOY_OK;
}

void close_runner(struct runner *runner) {
    for (size_t i = 0; runner->inputs && i < convoy_model_input_count(runner->model); i++) {
        convoy_release(runner->inputs[i]);
    }
    for (size_t i = 0; runner->outputs && i < convoy_model_output_count(runner->model); i++) {
        convoy_release(runner->outputs[i]);
    }
    convoy_release((void *)runner->inputs);
    convoy_release((void *)runner->outputs);
    convoy_release(runner->scratch);
    convoy_model_destroy(runner->model);
    *runner = (struct runner){0};
}

convoy_status run_once(void *runner) {
    const struct runner *self = runner;
    return convoy_model_run(self->model, (const void *const *)self->inputs, self->outputs,
                            self->scratch);
}

void print_runner(const struct runner *runner) {
    print_text("Model: %s\n", runner->title);
    print_machine(&runner->machine);
}

json_t *describe_runner(const struct runner *runner) {
    json_t *object = json_pack("{so}", "model", json_text(runner->title));
    json_object_update_new(object, describe_machine(&runner->machine));
    return object;
}

json_t *shape_json(const convoy_tensor *tensor) {
    json_t *shape = json_array();
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        json_array_append_new(shape, json_integer((json_int_t)tensor->dims[axis]));
    }
    return shape;
}

json_t *layers_json(const convoy_model *model) {
    json_t *layers = json_array();
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = whole_layer_at(model, i);
        if (!layer) {
            continue;
        }
        json_array_append_new(layers,
                              json_pack("{so ss so}", "name", json_text(layer->name), "operators",
                                        layer->operators, "kernel", json_text(layer->kernel)));
    }
    return layers;
}
