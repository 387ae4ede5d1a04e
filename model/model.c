/* Running a loaded model, and asking about it. */
#include "model/model.h"

#include "core/error.h"
#include "model/graph/shape.h"

size_t convoy_tensor_bytes(const convoy_tensor *tensor) {
    size_t bytes = type_bytes(tensor->type);
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        bytes *= tensor->dims[axis];
    }
    return bytes;
}

/* A fixed input needs no buffer, but other values in one would silently be ignored. */
static inline convoy_status check_input(const convoy_tensor *input, const void *buffer) {
    if (!buffer && !input->data && convoy_tensor_bytes(input)) {
        return FAIL(CONVOY_INVALID, "the buffer for the input \"%s\" is null", input->name);
    }
    if (buffer && input->data && memcmp(buffer, input->data, convoy_tensor_bytes(input)) != 0) {
        return FAIL(CONVOY_INVALID,
                    "the input \"%s\" decides a shape or is a weight, so it must keep the values "
                    "that it had when the model was loaded",
                    input->name);
    }
    return CONVOY_OK;
}

static inline convoy_status check_buffers(const convoy_model *model, const void *const *inputs,
                                          void *const *outputs, const void *scratch) {
    if (!model) {
        return FAIL(CONVOY_INVALID, "model is null");
    }
    for (size_t i = 0; i < model->input_count; i++) {
        TRY(check_input(&model->inputs[i], inputs ? inputs[i] : NULL));
    }
    for (size_t i = 0; i < model->output_count; i++) {
        if ((!outputs || !outputs[i]) && convoy_tensor_bytes(&model->outputs[i])) {
            return FAIL(CONVOY_INVALID, "the buffer for the output \"%s\" is null",
                        model->outputs[i].name);
        }
    }
    if (!scratch && model->plan.arena_bytes) {
        return FAIL(CONVOY_INVALID, "scratch is null, but the model needs %zu bytes",
                    convoy_model_scratch_bytes(model));
    }
    return CONVOY_OK;
}

convoy_status convoy_model_run(const convoy_model *model, const void *const *inputs,
                               void *const *outputs, void *scratch) {
    TRY(check_buffers(model, inputs, outputs, scratch));
    convoy_plan_run(&model->plan, 0, model->plan.step_count, inputs, outputs, scratch);
    return CONVOY_OK;
}

convoy_status convoy_model_run_layer(const convoy_model *model, size_t index,
                                     const void *const *inputs, void *const *outputs,
                                     void *scratch) {
    TRY(check_buffers(model, inputs, outputs, scratch));
    if (index >= model->plan.step_count) {
        return FAIL(CONVOY_INVALID, "there is no layer %zu: the model has %zu", index,
                    model->plan.step_count);
    }
    convoy_plan_run(&model->plan, index, index + 1, inputs, outputs, scratch);
    return CONVOY_OK;
}

size_t convoy_model_scratch_bytes(const convoy_model *model) {
    return convoy_plan_scratch_bytes(&model->plan);
}

size_t convoy_model_input_count(const convoy_model *model) {
    return model->input_count;
}

size_t convoy_model_output_count(const convoy_model *model) {
    return model->output_count;
}

size_t convoy_model_layer_count(const convoy_model *model) {
    return model->plan.step_count;
}

const convoy_tensor *convoy_model_input(const convoy_model *model, size_t index) {
    return index < model->input_count ? &model->inputs[index] : NULL;
}

const convoy_tensor *convoy_model_output(const convoy_model *model, size_t index) {
    return index < model->output_count ? &model->outputs[index] : NULL;
}

static const convoy_tensor_quantization *quantization_at(const convoy_model *model, size_t port) {
    return model->quantizations[port].scale > 0 ? &model->quantizations[port] : NULL;
}

const convoy_tensor_quantization *convoy_model_input_quantization(const convoy_model *model,
                                                                  size_t index) {
    return index < model->input_count ? quantization_at(model, index) : NULL;
}

const convoy_tensor_quantization *convoy_model_output_quantization(const convoy_model *model,
                                                                   size_t index) {
    return index < model->output_count ? quantization_at(model, model->input_count + index) : NULL;
}

const convoy_layer *convoy_model_layer(const convoy_model *model, size_t index) {
    return index < model->plan.step_count ? &model->plan.steps[index].layer : NULL;
}
