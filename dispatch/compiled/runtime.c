/* A small program links only what this file and its own kernels refer to. Keep the kernel list,
 * the heap, OpenMP and libm out of it. */
#include "dispatch/compiled/runtime.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/job.h"
#include "core/memory.h"
#include "dispatch/compiled/symbol.h"
#include "dispatch/cpu.h"
#include "dispatch/stages.h"
#include "fingerprint.h"

#include <string.h>

static convoy_status refuse_null(const char *function, const char *buffer) {
    return FAIL(CONVOY_INVALID, "%s: %s is null", function, buffer);
}

static convoy_status begin(const char *function, unsigned isa, void *scratch,
                           struct convoy_run *run) {
    const isa_set isas = convoy_cpu_isas();
    if (!(isas & ISA_BIT(isa))) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "%s needs %s, which this CPU lacks: compile the model with --isa %s", function,
                    convoy_isa_name(isa), convoy_isa_name(convoy_best_isa(isas)));
    }
    run->arena = align_to_cache_line(scratch);
    run->float_mode = flush_denormals();
    return CONVOY_OK;
}

static void step(const struct convoy_run *run, const struct convoy_step *step,
                 const struct convoy_buffers *buffers) {
    const struct job job = {step->kernel, step->plan, step->tasks, step->threads,
                            step->scratch_bytes};
    const struct team team = {.parallel_for = run->parallel_for, .fixed_size = run->threads};
    struct operands operands = {
        .output = buffers->output, .scratch = buffers->scratch, .team = &team};
    _Static_assert(sizeof operands.inputs == sizeof buffers->inputs, "both have as many inputs");
    memcpy(operands.inputs, buffers->inputs, sizeof operands.inputs);
    run_job(&job, &operands);
}

/* The stored stages lack their pointers, so where those are needed, a copy gets them. */
static void conv(const struct convoy_conv_layer *layer, const void *input, const void *residual,
                 void *output, void *scratch) {
    const struct conv_stages *stored = layer->stages;
    const struct team team = {.parallel_for = layer->parallel_for, .fixed_size = layer->team_size};
    const struct operands operands = {
        {[CONV_INPUT] = input, [CONV_PACKED] = layer->weights, [CONV_RESIDUAL] = residual},
        output,
        scratch,
        &team};
    if (!layer->passes && !layer->parallel_for) {
        layer->kernel(layer->plan, &operands, 0, stored->kernel.tasks);
        return;
    }
    struct conv_stages stages = *stored;
    stages.kernel.run = layer->kernel;
    stages.kernel.plan = layer->plan;
    stages.pass_functions = layer->passes;
    const struct job job = stages_job(&stages);
    run_job(&job, &operands);
}

static void end(const struct convoy_run *run) {
    restore_float_mode((float_mode)run->float_mode);
}

const struct convoy_runtime RUNTIME_SYMBOL = {refuse_null, begin, step, conv, end};
const char convoy_runtime_symbol[] = RUNTIME_SYMBOL_TEXT;
