#include "dispatch/plugin_row.h"

#include "core/memory.h"
#include "core/size.h"
#include "dispatch/kernel_list.h"
#include "kernels/plain_packing.h"

/* For a kernel that gives no estimate. */
#define GUESSED_FLOPS_PER_CYCLE 8.0

/* A user's packing may depend on the image's size. So the weights are kept plainly, and what the
 * user's kernel packs from them is part of each plan. */
struct plugin_plan {
    const convoy_kernel *user;
    convoy_kernel_problem problem;
    _Alignas(CACHE_LINE) char packed[];
};

static convoy_kernel_problem public_problem(const convoy_kernel *user,
                                            const struct conv_problem *problem) {
    const struct epilogue *epilogue = &problem->epilogue;
    const struct caches *caches = &problem->caches;
    convoy_kernel_problem told = {
        .shape = problem->shape,
        .out_height = problem->out_height,
        .out_width = problem->out_width,
        .context = user->context,
        .residual = epilogue->residual,
        .clamp_min = epilogue->clamp.min,
        .clamp_max = epilogue->clamp.max,
        .activation = epilogue->activation.kind,
        .activation_alpha = epilogue->activation.alpha,
        .activation_beta = epilogue->activation.beta,
        .pool_height = problem->pool_height,
        .pool_width = problem->pool_width,
        .input_layout = problem->input_layout,
        .input_stride = problem->input_stride,
        .output_stride = problem->output_stride,
        .threads = problem->threads,
        .cache_bytes = {caches->first_level, caches->second_level, caches->last_level},
        .cold_output = problem->cold_output,
    };
    told.shape.batch = user->run ? 1 : told.shape.batch;
    return told;
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_kernel *user = self->variant;
    const convoy_kernel_problem told = public_problem(user, problem);
    return user->refuses ? user->refuses(&told) : NULL;
}

static uint64_t fusion_bits(const struct epilogue *epilogue) {
    return (epilogue->residual ? CONVOY_FUSES_RESIDUAL : 0) |
           (has_clamp(epilogue->clamp) ? CONVOY_FUSES_CLAMP : 0) |
           (has_activation(epilogue) ? CONVOY_FUSES_ACTIVATION(epilogue->activation.kind) : 0);
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_kernel *user = self->variant;
    const convoy_kernel_problem told = public_problem(user, problem);
    const uint64_t fused = user->fuses ? user->fuses(&told) : 0;
    return (fusion_bits(&problem->epilogue) & ~fused ? 0 : EXTRA_EPILOGUE) |
           (fused & CONVOY_FUSES_POOL ? EXTRA_POOL : 0) |
           (fused & CONVOY_FUSES_NCHW_INPUT ? EXTRA_NCHW_INPUT : 0) |
           (fused & CONVOY_FUSES_INPUT_STRIDE ? EXTRA_STRIDED_INPUT : 0) |
           (fused & CONVOY_FUSES_OUTPUT_STRIDE ? EXTRA_STRIDED_OUTPUT : 0);
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_kernel *user = self->variant;
    const convoy_kernel_problem told = public_problem(user, problem);
    const double cycles = user->cycles ? user->cycles(&told) : 0;
    const size_t tasks = user->tasks ? size_max(user->tasks(&told), 1) : 1;
    return (struct conv_needs){
        .plan_bytes = size_add(sizeof(struct plugin_plan), user->packed_bytes(&told)),
        .scratch_bytes = user->scratch_bytes ? user->scratch_bytes(&told) : 0,
        .tasks = user->run ? problem->shape.batch : tasks,
        .operations = user->operations ? user->operations(&told) : nominal_flops(problem),
        .cycles = cycles > 0 && isfinite(cycles)
                      ? cycles
                      : (double)nominal_flops(problem) / GUESSED_FLOPS_PER_CYCLE,
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *memory) {
    struct plugin_plan *plan = memory;
    const float *bias = packed;
    plan->user = self->variant;
    plan->problem = public_problem(plan->user, problem);
    if (activation_has_slopes(problem->epilogue.activation)) {
        plan->problem.activation_slopes = bias + problem->epilogue.numbers_offset / sizeof(float);
    }
    plan->user->pack(&plan->problem, bias + problem->shape.out_channels, bias, plan->packed);
    plan->problem.activation_slopes = NULL;
}

/* A task is one image. */
static void run_images(const void *memory, const struct operands *operands, size_t first,
                       size_t end) {
    const struct plugin_plan *plan = memory;
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t inputs = shape->height * shape->width * shape->channels;
    const size_t outputs = plan->problem.out_height * plan->problem.out_width * shape->out_channels;
    for (size_t image = first; image < end; image++) {
        plan->user->run(&plan->problem, plan->packed,
                        (const float *)operands->inputs[CONV_INPUT] + image * inputs,
                        (float *)operands->output + image * outputs, operands->scratch);
    }
}

static void run_tasks(const void *memory, const struct operands *operands, size_t first,
                      size_t end) {
    const struct plugin_plan *plan = memory;
    const convoy_kernel_buffers buffers = {
        .packed = plan->packed,
        .input = operands->inputs[CONV_INPUT],
        .residual = plan->problem.residual ? operands->inputs[CONV_RESIDUAL] : NULL,
        .output = operands->output,
        .scratch = operands->scratch,
    };
    plan->user->run_tasks(&plan->problem, &buffers, first, end);
}

struct conv_kernel convoy_plugin_row(const convoy_kernel *user, enum isa isa) {
    return (struct conv_kernel){
        .name = user->name,
        .family = FAMILY_PLUGIN,
        .isa = isa,
        .error_bound = user->error_bound > 0 ? user->error_bound : DIRECT_ERROR_BOUND,
        .exact = user->exact,
        .variant = user,
        .refuses = refuses,
        .extras = extras,
        .packed_bytes = packed_bytes,
        .pack = pack,
        .needs = needs,
        .plan = write_plan,
        .run = user->run ? run_images : run_tasks,
    };
}

bool convoy_plugin_has_tasks(const struct conv_kernel *kernel) {
    return kernel->run == run_tasks;
}

size_t convoy_plugin_packed_bytes(size_t plan_bytes) {
    return plan_bytes - sizeof(struct plugin_plan);
}
