/* A model that is ready to run: a file or the default one, with a buffer for everything. */
#ifndef CONVOY_FRAME_RUNNER_H
#define CONVOY_FRAME_RUNNER_H

#include "convoy/model.h"
#include "frame/command.h"
#include "frame/machine.h"
#include "frame/tensor.h"

#define SHAPE_OPTION                                                                               \
    {                                                                                              \
        .name = "shape", .value = "[NAME=]DIMS", .repeat = OPTION_REPEATED,                        \
        .help = "fix an input's open dimensions: input=1x3x160x192"                                \
    }

/* What each SHAPE_OPTION says, as tensors without data. */
struct given_shapes {
    convoy_tensor *tensors;
    size_t (*dims)[MAX_TENSOR_RANK];
    size_t count;
};

/* Release the shapes after a failure too. */
convoy_status read_shapes(const struct arguments *arguments, struct given_shapes *shapes);
void release_shapes(struct given_shapes *shapes);

/* Whether loading has just failed for lack of an input's shape. */
bool lacks_shape(convoy_status loaded);

/* The tensor with that name, or else the next without one, or null. `*next_unnamed` starts at 0. */
const convoy_tensor *find_given(const convoy_tensor *given, size_t count, const char *name,
                                size_t *next_unnamed);

struct runner {
    const char *title; /* the path, or the default model's title: every report shows it */
    struct machine machine;
    convoy_model *model;
    const char *missing_input; /* the first whose values were not given, or null */
    void **inputs; /* hold what was given, or else dense random floats and zero integers */
    void **outputs;
    void *scratch;
};

struct embedded_model {
    const char *title;
    const unsigned char *data;
    size_t size;
};

/* Chooses the model that a null path stands for. */
void set_default_model(const struct embedded_model *model);

/* A null `path` is the default model. `given` fixes inputs as convoy_model_options says.
 * After a failure there is nothing to close, though closing is harmless. */
convoy_status open_runner(const char *path, convoy_dispatcher *dispatcher,
                          const convoy_tensor *given, size_t given_count, struct runner *runner);

/* The same, with the inputs' shapes from SHAPE_OPTION. */
convoy_status open_runner_with_shapes(const struct arguments *arguments, const char *path,
                                      convoy_dispatcher *dispatcher, struct runner *runner);

/* The same, with a dispatcher of its own from open_dispatcher. */
convoy_status open_model(const struct arguments *arguments, const char *path,
                         convoy_dispatcher_options options, struct runner *runner);

/* Fails unless every input's values were given. */
convoy_status require_inputs(const struct runner *runner);

void close_runner(struct runner *runner);

/* Runs the model on the runner's own buffers. `runner` is a struct runner: this is a
 * convoy_work_fn, ready to be timed. */
convoy_status run_once(void *runner);

/* The lines that start a report: which model ran, and on what. */
void print_runner(const struct runner *runner);

/* The same as a JSON object, to add results to. */
json_t *describe_runner(const struct runner *runner);

json_t *shape_json(const convoy_tensor *tensor);

/* Each layer's name, operators and kernel. */
json_t *layers_json(const convoy_model *model);

/* For listing each layer once, however many bands it runs in: null for all but its first part. */
static inline const convoy_layer *whole_layer_at(const convoy_model *model, size_t index) {
    const convoy_layer *layer = convoy_model_layer(model, index);
    if (!layer->whole) {
        return layer;
    }
    return layer->part == 0 ? layer->whole : NULL;
}

#endif
