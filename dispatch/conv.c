#include "dispatch/conv.h"

#include "convoy/conv_int8.h"
#include "convoy/measure.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "core/shared.h"

#include <string.h>

/* Takes over one ownership of `packed`, even if it fails. */
static convoy_status assemble(const struct conv_plan *plan, void *packed, convoy_conv **conv) {
    convoy_conv *created = convoy_allocate(1, sizeof *created);
    void *kernel_plan = created ? convoy_allocate_aligned(plan->kernel_plan_bytes, 1) : NULL;
    if (!kernel_plan) {
        convoy_release(created);
        convoy_shared_release(packed);
        return FAIL(CONVOY_OUT_OF_MEMORY, "out of memory for a plan of %zu bytes",
                    plan->kernel_plan_bytes);
    }
    convoy_write_kernel_plan(plan, packed, kernel_plan);
    *created = (convoy_conv){.packed = packed,
                             .kernel_plan = kernel_plan,
                             .packed_clamp = NO_EPILOGUE.clamp,
                             .plan = *plan};
    const struct conv_problem *whole = &plan->whole;
    created->needs_model = whole->input_stride != whole->shape.channels ||
                           whole->output_stride != whole->shape.out_channels ||
                           whole->prologue.kind != PROLOGUE_NONE;
    created->plan.stages.kernel.plan = kernel_plan;
    created->job = stages_job(&created->plan.stages);
    *conv = created;
    return CONVOY_OK;
}

convoy_status convoy_conv_from_plan(const struct conv_plan *plan,
                                    const struct conv_parameters *parameters, convoy_conv **conv) {
    void *packed = convoy_shared_allocate(plan->packed_bytes);
    if (!packed) {
        return FAIL(CONVOY_OUT_OF_MEMORY, "out of memory for %zu bytes of packed weights",
                    plan->packed_bytes);
    }
    convoy_pack_parameters(plan, parameters, packed);
    return assemble(plan, packed, conv);
}

struct conv_request convoy_conv_request(const convoy_conv *conv) {
    return (struct conv_request){.problem = conv->plan.whole,
                                 .output_layout = conv->plan.stages.output_layout,
                                 .team = conv->plan.team,
                                 .rising_table = conv->plan.rising_table};
}

static bool need_the_same_weights(const struct conv_problem *a, const struct conv_problem *b) {
    const struct conv_filter filters[] = {filter_of(&a->shape), filter_of(&b->shape)};
    return memcmp(&filters[0], &filters[1], sizeof *filters) == 0 &&
           memcmp(&a->quantized, &b->quantized, sizeof a->quantized) == 0 &&
           activation_has_slopes(a->epilogue.activation) ==
               activation_has_slopes(b->epilogue.activation);
}

convoy_status convoy_conv_share(const convoy_conv *conv, const struct conv_request *request,
                                convoy_conv **sharing) {
    if (!need_the_same_weights(&conv->plan.whole, &request->problem)) {
        return FAIL(CONVOY_INVALID, "its weights were packed for another filter");
    }
    struct conv_plan plan;
    const char *refusal = convoy_plan_conv(conv->plan.kernel, request, conv->plan.pass_isa, &plan);
    if (refusal) {
        return FAIL(CONVOY_UNSUPPORTED, "its kernel, %s, refuses the new shape: %s",
                    conv->plan.kernel->name, refusal);
    }
    TRY(assemble(&plan, convoy_shared_retain(conv->packed), sharing));
    (*sharing)->original = conv->original ? convoy_shared_retain(conv->original) : NULL;
    (*sharing)->packed_clamp = conv->packed_clamp;
    (*sharing)->choice.origin = conv->choice.origin;
    return CONVOY_OK;
}

void convoy_conv_destroy(convoy_conv *conv) {
    if (conv) {
        convoy_shared_release(conv->packed);
        convoy_shared_release(conv->original);
        convoy_release(conv->kernel_plan);
        convoy_release(conv->choice.candidates);
        convoy_release(conv);
    }
}

__attribute__((cold, noinline)) static convoy_status
explain_buffers(enum element_type type, const convoy_conv *conv, const struct operands *given) {
    const char *function = type == ELEMENT_INT8 ? "convoy_conv_run_int8" : "convoy_conv_run";
    const void *input = given->inputs[CONV_INPUT], *residual = given->inputs[CONV_RESIDUAL];
    if (!conv || !input || !given->output) {
        return FAIL(CONVOY_INVALID, "%s: %s is null", function,
                    conv ? (input ? "output" : "input") : "conv");
    }
    if (conv->plan.whole.type != type) {
        return FAIL(CONVOY_INVALID, "%s: the convolution is %s, so run it with %s", function,
                    element_name(conv->plan.whole.type),
                    type == ELEMENT_INT8 ? "convoy_conv_run" : "convoy_conv_run_int8");
    }
    if (conv->needs_model) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "%s: this layer works on channel slices or scales "
                    "its input, so it runs only inside its model: use convoy_model_run_layer",
                    function);
    }
    if (conv->plan.whole.epilogue.residual != (residual != NULL)) {
        return FAIL(CONVOY_INVALID, "%s: the convolution was created %s", function,
                    residual ? "without a residual, but one is given"
                             : "with a residual, but none is given");
    }
    return FAIL(CONVOY_INVALID, "%s: scratch is null, but %zu bytes are needed", function,
                conv->plan.scratch_bytes);
}

static inline convoy_status run(enum element_type type, const convoy_conv *conv, const void *input,
                                const void *residual, void *output, void *scratch) {
    if (!conv || !input || !output || conv->needs_model || conv->plan.whole.type != type ||
        conv->plan.whole.epilogue.residual != (residual != NULL) ||
        (!scratch && conv->plan.scratch_bytes > 0)) {
        return explain_buffers(
            type, conv,
            &(struct operands){.inputs = {[CONV_INPUT] = input, [CONV_RESIDUAL] = residual},
                               .output = output});
    }
    const struct operands operands = {
        .inputs = {[CONV_INPUT] = input, [CONV_PACKED] = conv->packed, [CONV_RESIDUAL] = residual},
        .output = output,
        .scratch = scratch ? align_to_cache_line(scratch) : NULL,
        .team = &conv->plan.team,
    };
    convoy_count_add(conv->plan.operations);
    const float_mode caller = flush_denormals();
    run_job(&conv->job, &operands);
    restore_float_mode(caller);
    return CONVOY_OK;
}

convoy_status convoy_conv_run(const convoy_conv *conv, const float *input, float *output,
                              void *scratch) {
    return run(ELEMENT_FLOAT32, conv, input, NULL, output, scratch);
}

convoy_status convoy_conv_run_residual(const convoy_conv *conv, const float *input,
                                       const float *residual, float *output, void *scratch) {
    return run(ELEMENT_FLOAT32, conv, input, residual, output, scratch);
}

convoy_status convoy_conv_run_int8(const convoy_conv *conv, const void *input, void *output,
                                   void *scratch) {
    return run(ELEMENT_INT8, conv, input, NULL, output, scratch);
}

convoy_status convoy_conv_run_any(const convoy_conv *conv, const void *input, const void *residual,
                                  void *output, void *scratch) {
    return run(conv->plan.whole.type, conv, input, residual, output, scratch);
}

size_t convoy_conv_scratch_bytes(const convoy_conv *conv) {
    return conv->plan.scratch_bytes;
}

size_t convoy_conv_output_height(const convoy_conv *conv) {
    return pooled_height(&conv->plan.whole);
}

size_t convoy_conv_output_width(const convoy_conv *conv) {
    return pooled_width(&conv->plan.whole);
}

const char *convoy_conv_kernel(const convoy_conv *conv) {
    return conv->plan.kernel->name;
}
