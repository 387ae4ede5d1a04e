#include "cli/info/summary.h"

#include "core/error.h"
#include "core/memory.h"
#include "frame/tensor.h"
#include "model/model.h"

/* `names` is a JSON object, which serves as an ordered set. */
static bool add_open_dimension(json_t *names, const char *symbol, const char *input,
                               const char *axis) {
    json_t *text = json_text(symbol ? symbol : input);
    json_t *name =
        text && !symbol ? json_sprintf("%s[%s]", json_string_value(text), axis) : json_incref(text);
    json_decref(text);
    return json_object_set_new(names, json_string_value(name), name) == 0;
}

static convoy_status find_open_dimensions(struct summary *summary) {
    json_t *names = json_object();
    bool whole = names;
    for (size_t i = 0; i < summary->outline->input_count; i++) {
        const convoy_declared_tensor *input = &summary->outline->inputs[i];
        if (input->type && !input->has_shape) {
            whole &= add_open_dimension(names, NULL, input->name, "...");
        }
        for (size_t axis = 0; axis < input->rank; axis++) {
            char number[24];
            snprintf(number, sizeof number, "%zu", axis);
            whole &= input->dims[axis] >= 0 ||
                     add_open_dimension(names, input->symbols[axis], input->name, number);
        }
    }
    summary->open_dimensions = json_array();
    whole &= summary->open_dimensions != NULL;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        whole &= json_array_append(summary->open_dimensions, json_object_iter_value(at)) == 0;
    }
    json_decref(names);
    return whole ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static convoy_status judge(convoy_status loaded, struct summary *summary) {
    if (loaded == CONVOY_OK) {
        return CONVOY_OK;
    }
    if (loaded == CONVOY_UNSUPPORTED) {
        summary->verdict = MODEL_REFUSED;
    } else if (lacks_shape(loaded)) {
        summary->verdict = MODEL_NEEDS_SHAPES;
    } else if (loaded == CONVOY_INVALID && strstr(convoy_last_error(), "values must be given")) {
        summary->verdict = MODEL_NEEDS_VALUES;
    } else {
        return loaded;
    }
    const size_t prefix = strlen(summary->path) + strlen(": ");
    summary->obstacle = convoy_copy_text(convoy_last_error() + prefix);
    return summary->obstacle ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

convoy_status summarise_model(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                              struct summary *summary) {
    *summary = (struct summary){.path = operand(arguments, 0),
                                .shapes_given = has_option(arguments, "shape")};
    TRY(convoy_outline_read(summary->path, &summary->outline));
    TRY(find_open_dimensions(summary));
    struct given_shapes shapes;
    convoy_status status = read_shapes(arguments, &shapes);
    if (status == CONVOY_OK) {
        const convoy_model_options options = {.size = sizeof options,
                                              .dispatcher = dispatcher,
                                              .inputs = shapes.tensors,
                                              .input_count = shapes.count};
        status = judge(convoy_model_load_or_refuse(summary->path, &options, &summary->refusals,
                                                   &summary->model),
                       summary);
    }
    release_shapes(&shapes);
    for (size_t i = 0; summary->model && i < convoy_model_layer_count(summary->model); i++) {
        const convoy_layer *layer = whole_layer_at(summary->model, i);
        summary->flops += layer ? layer->flops : 0;
    }
    return status;
}

void release_summary(struct summary *summary) {
    convoy_outline_destroy(summary->outline);
    convoy_model_destroy(summary->model);
    convoy_release(summary->obstacle);
    convoy_heap_release(&summary->refusals.heap);
    json_decref(summary->open_dimensions);
}

struct port port_at(const struct summary *summary, size_t index) {
    const convoy_outline *outline = summary->outline;
    const convoy_model *model = summary->model;
    if (index >= outline->input_count) {
        index -= outline->input_count;
        return (struct port){&outline->outputs[index],
                             model ? convoy_model_output(model, index) : NULL,
                             model ? convoy_model_output_quantization(model, index) : NULL};
    }
    const convoy_declared_tensor *input = &outline->inputs[index];
    const convoy_tensor *planned =
        model ? find_named(model->inputs, model->input_count, input->name) : NULL;
    return (struct port){
        input, planned,
        planned ? convoy_model_input_quantization(model, (size_t)(planned - model->inputs)) : NULL};
}
