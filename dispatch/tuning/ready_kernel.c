#include "dispatch/tuning/ready_kernel.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/kernel_list.h"

#include <string.h>

static convoy_status reserve_tensors(const struct layer *layer, const struct conv_plan *plan,
                                     struct race_buffers *buffers) {
    const struct conv_quantization *quantization = layer->parameters.quantization;
    const struct conv_problem *problem = &plan->whole;
    const size_t batch = problem->shape.batch;
    const size_t input_bytes = batch * input_image_step(problem) * element_bytes(problem->type);
    const size_t output_bytes = batch * output_image_step(problem) * output_element_bytes(problem);
    TRY(quantization
            ? convoy_stand_in_bytes(buffers, input_bytes, quantization->numbers.input_zero_point,
                                    problem->quantized.signed_input)
            : convoy_stand_in_reserve(&buffers->input, input_bytes));
    TRY(convoy_stand_in_reserve(&buffers->residual, problem->epilogue.residual ? output_bytes : 0));
    TRY(convoy_stand_in_reserve(&buffers->scales, scale_floats(problem) * sizeof(float)));
    TRY(convoy_stand_in_reserve(&buffers->output, output_bytes));
    return convoy_stand_in_reserve(&buffers->scratch, plan->scratch_bytes);
}

static convoy_status write_kernel_plan(struct ready_kernel *ready, const void *packed,
                                       size_t least_bytes) {
    const size_t bytes = ready->plan.kernel_plan_bytes;
    TRY(convoy_stand_in_reserve(&ready->kernel_plan, size_max(bytes, least_bytes)));
    memset(ready->kernel_plan.data, 0, bytes);
    convoy_write_kernel_plan(&ready->plan, packed, ready->kernel_plan.data);
    convoy_stand_in_repeat(&ready->kernel_plan, bytes);
    return CONVOY_OK;
}

/* A plugin's speed may depend on its weights, so it gets the real ones. It keeps them in its plan,
 * so that is what must be cold. */
static convoy_status write_plugin_plan(const struct layer *layer, size_t cold_bytes,
                                       struct ready_kernel *ready) {
    void *packed = convoy_allocate_aligned(ready->plan.packed_bytes, 1);
    if (!packed) {
        return FAIL_OUT_OF_MEMORY();
    }
    convoy_pack_parameters(&ready->plan, &layer->parameters, packed);
    const convoy_status status = write_kernel_plan(ready, packed, cold_bytes);
    convoy_release(packed);
    return status;
}

convoy_status convoy_ready_kernel(const struct layer *layer, const struct conv_request *request,
                                  const struct conv_kernel *kernel, size_t cold_bytes,
                                  struct race_buffers *buffers, struct ready_kernel *ready) {
    *ready = (struct ready_kernel){.buffers = buffers, .cold_weights = cold_bytes > 0};
    const char *refusal = convoy_plan_conv(kernel, request, layer->dispatcher->isa, &ready->plan);
    if (refusal) {
        return FAIL(CONVOY_UNSUPPORTED, "%s refuses to race: %s", kernel->name, refusal);
    }
    TRY(reserve_tensors(layer, &ready->plan, buffers));
    TRY(convoy_stand_in_reserve(&buffers->weights, size_max(ready->plan.packed_bytes, cold_bytes)));
    return kernel->family == FAMILY_PLUGIN ? write_plugin_plan(layer, cold_bytes, ready)
                                           : write_kernel_plan(ready, buffers->weights.data, 0);
}

convoy_status convoy_run_ready_kernel(void *context) {
    struct ready_kernel *ready = context;
    struct conv_plan *plan = &ready->plan;
    struct race_buffers *buffers = ready->buffers;
    plan->stages.kernel.plan = convoy_stand_in_next(&ready->kernel_plan, plan->kernel_plan_bytes);
    char *packed = ready->cold_weights ? convoy_stand_in_next(&buffers->weights, plan->packed_bytes)
                                       : buffers->weights.data;
    const bool takes_bytes = plan->whole.type == ELEMENT_INT8;
    if (takes_bytes) { /* the one packed number that speed depends on */
        struct requantization *numbers =
            (void *)(packed + plan->stages.kernel_part.epilogue.numbers_offset);
        numbers->input_zero_point = buffers->zero_point;
    }
    const struct operands operands = {
        .inputs = {[CONV_INPUT] = takes_bytes ? buffers->bytes.data : buffers->input.data,
                   [CONV_PACKED] = packed,
                   [CONV_RESIDUAL] = plan->whole.epilogue.residual ? buffers->residual.data : NULL,
                   [CONV_SCALES] = buffers->scales.data},
        .output = buffers->output.data,
        .scratch = buffers->scratch.data,
        .team = &plan->team,
    };
    const struct job job = stages_job(&plan->stages);
    run_job(&job, &operands);
    return CONVOY_OK;
}

void convoy_ready_kernel_release(struct ready_kernel *ready) {
    convoy_release(ready->kernel_plan.data);
}
