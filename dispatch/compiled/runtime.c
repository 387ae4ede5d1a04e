/* A small program links only what this file and its own kernels refer to. Keep the kernel list,
 * the heap, OpenMP and libm out of it. */
#include "dispatch/compiled/runtime.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/job.h"
#include "core/memory.h"
#include "dispatch/compiled/symbol.h"
#include "dispatch/cpu.h"
#include "fingerprint.h"

#include <string.h>

static convoy_status refuse_null(const char *function, const char *buffer) {
    return FAIL(CONVOY_INVALID, "%s: %s is null", function, buffer);
}

static convoy_status begin(const char *function, unsigned target, void *scratch,
                           struct convoy_run *run) {
    const isa_set isas = convoy_cpu_isas();
    const isa_set needs = ISA_BIT(target & ~FEATURE_BITS) | (target & FEATURE_BITS);
    if ((isas & needs) != needs) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "%s needs %s, which this CPU lacks: compile the model with --isa %s", function,
                    convoy_target_name(needs), convoy_isa_name(convoy_best_isa(isas)));
    }
    run->arena = align_to_cache_line(scratch);
    run->float_mode = flush_denormals();
    return CONVOY_OK;
}

#define SAME_PLACE(field, own) (offsetof(struct job, field) == offsetof(struct convoy_step, own))
_Static_assert(sizeof(struct job) == sizeof(struct convoy_step) && SAME_PLACE(run, kernel) &&
                   SAME_PLACE(plan, plan) && SAME_PLACE(tasks, tasks) &&
                   SAME_PLACE(threads, threads),
               "a compiled model writes the job in a convolution's stages as a convoy_step");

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

static void end(const struct convoy_run *run) {
    restore_float_mode((float_mode)run->float_mode);
}

const struct convoy_runtime RUNTIME_SYMBOL = {refuse_null, begin, step, end};
const char convoy_runtime_symbol[] = RUNTIME_SYMBOL_TEXT;
