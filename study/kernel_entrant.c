/* A built-in kernel or a plugin, in a study. It runs as it does in a user's call. */
#include "core/error.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plugin_row.h"
#include "study/stage.h"

#include <string.h>

static convoy_status bind(void *context) {
    struct entrant *entrant = context;
    const struct stage *stage = entrant->stage;
    entrant->tensors[0] = stage->input;
    entrant->tensors[1] = stage->residual;
    entrant->tensors[2] = stage->output;
    entrant->tensors[3] = (struct region){stage->scratch.data, entrant->plan.scratch_bytes};
    return CONVOY_OK;
}

static convoy_status pack(void *context) {
    const struct entrant *entrant = context;
    const struct stage *stage = entrant->stage;
    const struct conv_parameters parameters = parameters_of(&stage->check.random.operands);
    void *packed = stage->constants[PACKED_WEIGHTS].data;
    convoy_pack_parameters(&entrant->plan, &parameters, packed);
    convoy_write_kernel_plan(&entrant->plan, packed, stage->constants[KERNEL_PLAN].data);
    return CONVOY_OK;
}

static convoy_status take_stage(void *context) {
    const struct entrant *entrant = context;
    struct stage *stage = entrant->stage;
    convoy_conv *conv = &stage->conv;
    *conv = (convoy_conv){.packed = stage->constants[PACKED_WEIGHTS].data,
                          .kernel_plan = stage->constants[KERNEL_PLAN].data,
                          .plan = entrant->plan};
    conv->plan.stages.kernel.plan = conv->kernel_plan;
    conv->job = stages_job(&conv->plan.stages);
    return CONVOY_OK;
}

static convoy_status run(void *context) {
    const struct stage *stage = ((const struct entrant *)context)->stage;
    return convoy_conv_run_any(&stage->conv, stage->input.data,
                               stage->residual.bytes ? stage->residual.data : NULL,
                               stage->output.data, stage->scratch.data);
}

static const struct entrant_kind kind = {
    .bind = bind, .pack = pack, .take_stage = take_stage, .run = run};

/* A plugin may crash, so none of it runs in this process before it has passed in another. */
static convoy_status vet_plugin(struct entrant *entrant) {
    struct check_result result;
    TRY(convoy_check_isolated(&entrant->stage->check, entrant->invitation->kernel, &result));
    if (result.verdict == CHECK_REFUSED) {
        return FAIL(CONVOY_UNSUPPORTED, "%s", result.report);
    }
    if (result.verdict == CHECK_FAILED) {
        memcpy(entrant->failure, result.report, sizeof entrant->failure);
        entrant->row.error = result.error > 0 ? result.error : NAN;
    }
    return CONVOY_OK;
}

convoy_status convoy_plan_kernel_entrant(struct entrant *entrant) {
    const struct conv_kernel *kernel = entrant->invitation->kernel;
    const convoy_dispatcher *dispatcher = entrant->stage->study->options.dispatcher;
    const bool is_plugin = kernel->family == FAMILY_PLUGIN;
    const struct conv_plan *plan = &entrant->plan;
    entrant->kind = &kind;
    entrant->row.family = convoy_family_name(kernel);
    entrant->row.isa = convoy_isa_name(kernel->isa);
    if (dispatcher->accuracy == CONVOY_ACCURACY_STRICT && !kernel->exact) {
        return FAIL(CONVOY_UNSUPPORTED, "it is not exact, and accuracy is strict");
    }
    TRY(is_plugin ? vet_plugin(entrant) : CONVOY_OK);
    if (*entrant->failure) {
        return CONVOY_OK;
    }
    const char *refusal =
        convoy_plan_conv(kernel, &entrant->stage->request, dispatcher->isa, &entrant->plan);
    if (refusal) {
        return FAIL(CONVOY_UNSUPPORTED, "%s", refusal);
    }
    entrant->constants[PACKED_WEIGHTS].bytes = plan->packed_bytes;
    entrant->constants[KERNEL_PLAN].bytes = plan->kernel_plan_bytes;
    entrant->error_bound = kernel->error_bound;
    entrant->estimate = is_plugin ? INFINITY : plan->cycles;
    entrant->row.executed = (double)plan->operations;
    entrant->row.packed_bytes =
        is_plugin ? convoy_plugin_packed_bytes(plan->kernel_plan_bytes) : plan->packed_bytes;
    entrant->row.scratch_bytes = plan->scratch_bytes;
    return CONVOY_OK;
}
