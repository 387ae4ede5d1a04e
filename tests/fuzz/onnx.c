/* Loads, plans and runs a model. Every buffer is an allocation of its own and of the exact size, so
 * that the sanitizers see any stray access. The cases of tests/model/operators.c are its seeds. */
#include "convoy/model.h"
#include "core/memory.h"
#include "model/model.h"
#include "model/read/tensor_proto.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    MOST_TENSORS = 16,
    MOST_FLOPS = 1 << 24
};

static bool is_quick(const convoy_model *model) {
    uint64_t flops = 0;
    for (size_t i = 0; i < model->plan.step_count; i++) {
        flops += model->plan.steps[i].layer.flops + model->plan.steps[i].operations;
    }
    return flops <= MOST_FLOPS && model->input_count <= MOST_TENSORS &&
           model->output_count <= MOST_TENSORS;
}

/* The file doubles as the inputs, which gives them wild values and indices. */
static void run(const convoy_model *model, const uint8_t *data, size_t size) {
    void *inputs[MOST_TENSORS] = {0}, *outputs[MOST_TENSORS] = {0};
    for (size_t i = 0; i < model->input_count; i++) {
        const size_t bytes = convoy_tensor_bytes(&model->inputs[i]);
        uint8_t *input = inputs[i] = bytes ? malloc(bytes) : NULL;
        for (size_t at = 0; at < bytes; at++) {
            input[at] = data[at % size];
        }
    }
    for (size_t i = 0; i < model->output_count; i++) {
        const size_t bytes = convoy_tensor_bytes(&model->outputs[i]);
        outputs[i] = bytes ? malloc(bytes) : NULL;
    }
    void *scratch = malloc(convoy_model_scratch_bytes(model));
    if (convoy_model_run(model, (const void *const *)inputs, outputs, scratch) != CONVOY_OK) {
        abort();
    }
    free(scratch);
    for (size_t i = 0; i < MOST_TENSORS; i++) {
        free(inputs[i]);
        free(outputs[i]);
    }
}

/* Makes the first input one larger along its first axis, which works if that is open. */
static void run_reshaped(const convoy_model *model, const uint8_t *data, size_t size) {
    if (model->input_count == 0 || model->inputs->rank == 0) {
        return;
    }
    size_t dims[MAX_RANK];
    convoy_tensor larger = {.rank = model->inputs->rank, .dims = dims};
    memcpy(dims, model->inputs->dims, larger.rank * sizeof *dims);
    dims[0]++;
    convoy_model *reshaped;
    if (convoy_model_reshape(model, &larger, 1, &reshaped) == CONVOY_OK && is_quick(reshaped)) {
        run(reshaped, data, size);
    }
    convoy_model_destroy(reshaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static convoy_model_options options = {.size = sizeof options};
    if (!options.dispatcher && convoy_dispatcher_create(NULL, &options.dispatcher) != CONVOY_OK) {
        abort();
    }
    convoy_model *model;
    if (convoy_model_load_memory(data, size, &options, &model) == CONVOY_OK && is_quick(model)) {
        run(model, data, size);
        run_reshaped(model, data, size);
    }
    convoy_model_destroy(model);

    convoy_tensor *tensor;
    convoy_tensor_proto_read(data, size, &tensor);
    convoy_release(tensor);
    return 0;
}
