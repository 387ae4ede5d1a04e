#include "dispatch/plan.h"

#include "core/float_mode.h"
#include "core/memory.h"
#include "core/openmp.h"
#include "core/size.h"

#include <string.h>

#define PASS_CYCLES_PER_FLOAT 0.25
#define PASS_START_CYCLES 50.0

static bool gathers_in_a_pass(const struct conv_problem *part, unsigned extras) {
    const bool nchw = part->input_layout == CONVOY_NCHW;
    return part->quantized.signed_input || (nchw && !(extras & EXTRA_NCHW_INPUT)) ||
           (part->input_stride != part->shape.channels && !(extras & EXTRA_STRIDED_INPUT)) ||
           (part->prologue.kind != PROLOGUE_NONE && (nchw || !(extras & EXTRA_PROLOGUE)));
}

/* A kernel pools its sums before the epilogue. That is right for a clamp or a rising table, but no
 * kernel is asked to do it under an activation: either the activation or the pool becomes a pass.
 */
static bool pools_in_a_pass(const struct conv_plan *plan, unsigned extras) {
    const struct conv_problem *part = &plan->stages.kernel_part;
    return has_pool(part) &&
           (!(extras & EXTRA_POOL) || (part->quantized.has_table && !plan->rising_table) ||
            !activation_never_falls(part->epilogue.activation));
}

/* Takes what the kernel won't do out of its part. Returns the passes that must do it instead. */
static unsigned remove_extras(struct conv_plan *plan) {
    const struct conv_kernel *kernel = plan->kernel;
    struct conv_stages *stages = &plan->stages;
    struct conv_problem *part = &stages->kernel_part;
    const unsigned extras = kernel->extras(kernel, part);
    unsigned passes = 0;
    if (gathers_in_a_pass(part, extras)) {
        part->prologue = (struct prologue){.kind = PROLOGUE_NONE};
        passes |= PASS_GATHER;
        part->quantized.signed_input = false;
        part->input_layout = CONVOY_NHWC;
        part->input_stride = part->shape.channels;
    }
    if (pools_in_a_pass(plan, extras)) {
        passes |= PASS_POOL;
        part->pool_height = part->pool_width = 1;
    }
    if (part->quantized.signed_output ||
        (part->output_stride != part->shape.out_channels &&
         (passes & PASS_POOL || !(extras & EXTRA_STRIDED_OUTPUT)))) {
        passes |= PASS_SCATTER;
        part->quantized.signed_output = false;
        part->output_stride = part->shape.out_channels;
    }
    if (has_epilogue(&part->epilogue) &&
        (!(extras & EXTRA_EPILOGUE) || (has_pool(part) && has_activation(&part->epilogue)))) {
        passes |= PASS_FINISH;
        stages->finish = part->epilogue;
        part->epilogue = NO_EPILOGUE;
    }
    return passes;
}

/* Repeats until the kernel agrees to exactly the problem that it will be given. */
static const char *split_work(struct conv_plan *plan) {
    const struct conv_kernel *kernel = plan->kernel;
    struct conv_stages *stages = &plan->stages;
    unsigned added = stages->output_layout == CONVOY_NCHW ? PASS_SCATTER : 0;
    do {
        stages->passes |= added;
        if (stages->passes) {
            stages->kernel_part.shape.batch = 1;
        }
        const char *refusal = kernel->refuses(kernel, &stages->kernel_part);
        if (refusal) {
            return refusal;
        }
        added = remove_extras(plan);
    } while (added);
    return NULL;
}

/* For one image. */
static double pass_cycles(const struct conv_stages *stages) {
    const size_t results = output_image_floats(&stages->kernel_part);
    const size_t scattered =
        output_image_floats(&stages->whole) * (1 + stages->whole.epilogue.residual);
    const size_t gathered = input_image_floats(&stages->whole.shape) *
                            (1 + (stages->whole.prologue.kind != PROLOGUE_NONE));
    const size_t floats = (stages->passes & PASS_GATHER ? gathered : 0) +
                          (stages->passes & PASS_FINISH ? results : 0) +
                          (stages->passes & PASS_POOL ? results : 0) +
                          (stages->passes & PASS_SCATTER ? scattered : 0);
    return PASS_CYCLES_PER_FLOAT * (double)floats +
           PASS_START_CYCLES * __builtin_popcount(stages->passes);
}

static size_t threads_for(const struct conv_request *request, double cycles) {
    const size_t allowed = request->problem.threads;
    return request->all_threads ? allowed : threads_worth_starting(cycles, allowed);
}

/* The slowest thread's part of `cycles`. */
static double shared_cycles(double cycles, size_t tasks, size_t threads) {
    return threads > 1
               ? cycles * (double)divide_up(tasks, threads) / (double)tasks + THREAD_START_CYCLES
               : cycles;
}

static size_t image_rounds(const struct conv_stages *stages) {
    return stages->passes ? stages->whole.shape.batch : 1;
}

/* Sharing whole images spreads the passes too, so it goes first where it keeps the threads busy. */
static struct conv_needs assign_threads(const struct conv_request *request,
                                        struct conv_plan *plan) {
    struct conv_stages *stages = &plan->stages;
    struct conv_problem *part = &stages->kernel_part;
    struct conv_needs needs = plan->kernel->needs(plan->kernel, part);
    const size_t images = image_rounds(stages);
    const size_t for_batch = size_min(
        images, threads_for(request, (double)images * (needs.cycles + pass_cycles(stages))));
    const size_t for_image = threads_for(request, needs.cycles);
    const bool even = for_batch <= 1 || images % for_batch == 0 || images >= 4 * for_batch;

    stages->image_threads =
        for_batch > for_image || (for_batch == for_image && even) ? for_batch : 1;
    if (stages->image_threads == 1 && for_image > 1) {
        part->threads = for_image;
        needs = plan->kernel->needs(plan->kernel, part);
    }
    stages->kernel.threads = size_max(size_min(part->threads, needs.tasks), 1);
    stages->kernel.tasks = needs.tasks;
    return needs;
}

static size_t staging_bytes(const struct conv_problem *problem, bool needed, size_t elements) {
    return needed ? round_up(elements * element_bytes(problem->type), CACHE_LINE) : 0;
}

static void lay_out_scratch(size_t kernel_bytes, struct conv_plan *plan) {
    struct conv_stages *stages = &plan->stages;
    const struct conv_problem *whole = &stages->whole;
    const bool pools = stages->passes & PASS_POOL, scatters = stages->passes & PASS_SCATTER;
    stages->input_bytes =
        staging_bytes(whole, stages->passes & PASS_GATHER, input_image_floats(&whole->shape));
    stages->output_bytes =
        staging_bytes(whole, pools || scatters, output_image_floats(&stages->kernel_part));
    stages->spare_bytes = staging_bytes(whole, scatters && (pools || whole->epilogue.residual),
                                        output_image_floats(whole));
    stages->kernel.scratch_bytes = round_up(kernel_bytes, CACHE_LINE);

    const struct job job = stages_job(stages);
    const size_t bytes = job_scratch_bytes(&job);
    plan->used_scratch_bytes = bytes - (stages->kernel.scratch_bytes - kernel_bytes);
    plan->scratch_bytes = bytes > 0 ? bytes + CACHE_LINE - 1 : 0;
}

/* Slopes follow the kernel's own packed weights, with room to read a whole vector from any one.
 * So do an 8-bit layer's numbers. */
static void lay_out_packed_weights(struct conv_plan *plan, struct epilogue *epilogue) {
    const struct conv_filter filter = filter_of(&plan->whole.shape);
    plan->packed_bytes = plan->kernel->packed_bytes(plan->kernel, &filter);
    if (activation_has_slopes(epilogue->activation)) {
        epilogue->numbers_offset = round_up(plan->packed_bytes, CACHE_LINE);
        plan->packed_bytes =
            epilogue->numbers_offset + filter.out_channels * sizeof(float) + CACHE_LINE;
    } else if (plan->whole.type == ELEMENT_INT8) {
        epilogue->numbers_offset = round_up(plan->packed_bytes, CACHE_LINE);
        plan->packed_bytes = epilogue->numbers_offset +
                             lay_out_numbers(&plan->whole.quantized, filter.out_channels).bytes;
    }
}

static const struct conv_passes *passes_for(const struct conv_kernel *kernel, enum isa isa) {
    static const struct conv_passes *const float_passes[ISA_COUNT] = PER_ISA(convoy_conv_passes);
    static const struct conv_passes *const byte_passes[ISA_COUNT] = PER_ISA(convoy_byte_passes);
    const bool bytes = kernel->type == ELEMENT_INT8;
    return kernel->own_passes ? kernel->own_passes[bytes]
                              : (bytes ? byte_passes : float_passes)[isa];
}

const char *convoy_plan_conv(const struct conv_kernel *kernel, const struct conv_request *request,
                             enum isa pass_isa, struct conv_plan *plan) {
    if (kernel->type != request->problem.type) {
        return convoy_type_refusal(kernel);
    }
    *plan = (struct conv_plan){
        .kernel = kernel,
        .whole = request->problem,
        .stages = {.kernel.run = kernel->run,
                   .output_layout = request->output_layout,
                   .whole = request->problem,
                   .kernel_part = request->problem},
        .team = request->team.parallel_for ? request->team
                                           : convoy_openmp_team(request->problem.threads),
        .pass_isa = pass_isa,
        .rising_table = request->rising_table,
    };
    struct conv_stages *stages = &plan->stages;
    stages->kernel_part.threads = 1;
    if (kernel->pairs_pixels && request->problem.unrelated_pixels) {
        return "it would mix the rows of a matrix product";
    }
    const char *refusal = split_work(plan);
    if (refusal) {
        return refusal;
    }
    const struct conv_needs needs = assign_threads(request, plan);
    if (needs.scratch_bytes > PTRDIFF_MAX / 2 / MAX_THREADS) {
        return "its scratch would overflow";
    }
    lay_out_scratch(needs.scratch_bytes, plan);
    lay_out_packed_weights(plan, stages->passes & PASS_FINISH ? &stages->finish
                                                              : &stages->kernel_part.epilogue);

    const size_t images = image_rounds(stages);
    if (stages->passes) {
        stages->pass_functions = passes_for(kernel, pass_isa);
    }
    plan->kernel_plan_bytes = needs.plan_bytes;
    plan->operations = images * needs.operations;
    const double image_cycles =
        shared_cycles(needs.cycles, needs.tasks, stages->kernel.threads) + pass_cycles(stages);
    plan->cycles = shared_cycles((double)images * image_cycles, images, stages->image_threads);
    return NULL;
}

void convoy_pack_parameters(const struct conv_plan *plan, const struct conv_parameters *parameters,
                            void *packed) {
    const struct conv_filter filter = filter_of(&plan->whole.shape);
    if (plan->whole.type == ELEMENT_INT8) {
        const struct integer_bias bias = {parameters->bias,
                                          parameters->quantization->numbers.input_zero_point};
        plan->kernel->pack(plan->kernel, &filter, parameters->weights, &bias, packed);
        convoy_pack_numbers(&plan->whole, parameters->quantization,
                            (char *)packed + plan->stages.kernel_part.epilogue.numbers_offset);
        return;
    }
    const float_mode caller = flush_denormals();
    plan->kernel->pack(plan->kernel, &filter, parameters->weights, parameters->bias, packed);
    restore_float_mode(caller);
    if (activation_has_slopes(plan->whole.epilogue.activation)) {
        const size_t bytes = filter.out_channels * sizeof(float);
        memcpy((char *)packed + plan->packed_bytes - CACHE_LINE - bytes, parameters->slopes, bytes);
    }
}

void convoy_write_kernel_plan(const struct conv_plan *plan, const void *packed, void *kernel_plan) {
    const float_mode caller = flush_denormals();
    plan->kernel->plan(plan->kernel, &plan->stages.kernel_part, packed, kernel_plan);
    restore_float_mode(caller);
}
