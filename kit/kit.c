/* The part of the kit that every plugin needs, once for each of its instruction sets. It presents a
 * kernel written to kernels/kernel.h as a convoy_kernel, whose context it is. */
#include "kit/kit.h"

#include "kernels/epilogue/activation.c" // NOLINT(bugprone-suspicious-include)

/* One more than convoy accepts, so that it says when there are too many. */
enum {
    MOST_KERNELS = 65
};

/* What CONVOY_PLUGIN would define. Every instruction set's copy of this file shares it. */
__attribute__((weak, visibility("default")))
const convoy_kernel *convoy_kit_kernels[MOST_KERNELS + 1] __asm__("convoy_plugin_kernels");

/* The packed block is this, and then the plan, the kernel's packed weights and any slopes. */
struct block {
    size_t weights; /* their offset in bytes */
    _Alignas(CACHE_LINE) char plan[];
};

#define FUSES_BIT(kind, ...) | CONVOY_FUSES_ACTIVATION(CONVOY_ACTIVATION_##kind)

/* A later convoy may have more activations than this kit. It does those in a pass. */
static const uint64_t known_epilogues =
    CONVOY_FUSES_RESIDUAL | CONVOY_FUSES_CLAMP ACTIVATIONS(FUSES_BIT);

static struct conv_problem own_problem(const convoy_kernel_problem *told) {
    return (struct conv_problem){
        .shape = told->shape,
        .out_height = told->out_height,
        .out_width = told->out_width,
        .input_layout = told->input_layout,
        .input_stride = told->input_stride,
        .output_stride = told->output_stride,
        .epilogue = {.residual = told->residual,
                     .clamp = {told->clamp_min, told->clamp_max},
                     .activation = {told->activation, told->activation_alpha,
                                    told->activation_beta}},
        .pool_height = told->pool_height,
        .pool_width = told->pool_width,
        .threads = told->threads,
        .cold_output = told->cold_output,
        .caches = {told->cache_bytes[0], told->cache_bytes[1], told->cache_bytes[2]},
    };
}

static const char *refuses(const convoy_kernel_problem *told) {
    const struct conv_kernel *kernel = told->context;
    const struct conv_problem problem = own_problem(told);
    if (kernel->type != ELEMENT_FLOAT32 || kernel->features) {
        return "a plugin works on floats, and needs no more of the CPU than its instruction set";
    }
    return kernel->refuses(kernel, &problem);
}

static uint64_t fuses(const convoy_kernel_problem *told) {
    const struct conv_kernel *kernel = told->context;
    const struct conv_problem problem = own_problem(told);
    const unsigned extras = kernel->extras(kernel, &problem);
    return (extras & EXTRA_EPILOGUE ? known_epilogues : 0) |
           (extras & EXTRA_POOL ? CONVOY_FUSES_POOL : 0) |
           (extras & EXTRA_NCHW_INPUT ? CONVOY_FUSES_NCHW_INPUT : 0) |
           (extras & EXTRA_STRIDED_INPUT ? CONVOY_FUSES_INPUT_STRIDE : 0) |
           (extras & EXTRA_STRIDED_OUTPUT ? CONVOY_FUSES_OUTPUT_STRIDE : 0);
}

static struct conv_needs needs_of(const convoy_kernel_problem *told) {
    const struct conv_kernel *kernel = told->context;
    const struct conv_problem problem = own_problem(told);
    return kernel->needs(kernel, &problem);
}

static size_t scratch_bytes(const convoy_kernel_problem *told) {
    return needs_of(told).scratch_bytes;
}

static size_t tasks(const convoy_kernel_problem *told) {
    return needs_of(told).tasks;
}

static uint64_t operations(const convoy_kernel_problem *told) {
    return needs_of(told).operations;
}

static double cycles(const convoy_kernel_problem *told) {
    return needs_of(told).cycles;
}

struct block_parts {
    size_t weights, slopes, bytes;
};

/* Slopes have room to read a whole vector from any one. */
static struct block_parts lay_out_block(const convoy_kernel_problem *told) {
    const struct conv_kernel *kernel = told->context;
    const struct conv_filter filter = filter_of(&told->shape);
    struct block_parts parts = {0};
    parts.weights = sizeof(struct block) + round_up(needs_of(told).plan_bytes, CACHE_LINE);
    parts.bytes = parts.weights + kernel->packed_bytes(kernel, &filter);
    if (activation_has_slopes(own_problem(told).epilogue.activation)) {
        parts.slopes = reserve_part(&parts.bytes, filter.out_channels + LANES);
    }
    return parts;
}

static size_t packed_bytes(const convoy_kernel_problem *told) {
    return lay_out_block(told).bytes;
}

static void pack(const convoy_kernel_problem *told, const float *weights, const float *bias,
                 void *packed) {
    const struct conv_kernel *kernel = told->context;
    const struct conv_filter filter = filter_of(&told->shape);
    const struct block_parts parts = lay_out_block(told);
    struct conv_problem problem = own_problem(told);
    struct block *block = packed;
    block->weights = parts.weights;
    if (parts.slopes) {
        memcpy(writable_part_at(block, parts.slopes), told->activation_slopes,
               filter.out_channels * sizeof(float));
        problem.epilogue.numbers_offset = parts.slopes - parts.weights;
    }
    kernel->pack(kernel, &filter, weights, bias, writable_part_at(block, parts.weights));
    kernel->plan(kernel, &problem, part_at(block, parts.weights), block->plan);
}

static void run_tasks(const convoy_kernel_problem *told, const convoy_kernel_buffers *buffers,
                      size_t first, size_t end) {
    const struct conv_kernel *kernel = told->context;
    const struct block *block = buffers->packed;
    const struct operands operands = {
        .inputs = {[CONV_INPUT] = buffers->input,
                   [CONV_PACKED] = part_at(block, block->weights),
                   [CONV_RESIDUAL] = buffers->residual},
        .output = buffers->output,
        .scratch = buffers->scratch,
    };
    kernel->run(block->plan, &operands, first, end);
}

ON_ANY_CPU void convoy_kit_announce(const struct conv_kernel *kernel, convoy_kernel *announced) {
    *announced = (convoy_kernel){
        .size = sizeof(convoy_kernel),
        .name = announced->name,
        .isa = SIMD_TEXT,
        .error_bound = kernel->error_bound,
        .refuses = refuses,
        .packed_bytes = packed_bytes,
        .scratch_bytes = scratch_bytes,
        .pack = pack,
        .exact = kernel->exact,
        .run_tasks = run_tasks,
        .tasks = tasks,
        .fuses = fuses,
        .operations = operations,
        .cycles = cycles,
        .context = kernel,
    };
    for (size_t i = 0; i < MOST_KERNELS; i++) {
        if (!convoy_kit_kernels[i]) {
            convoy_kit_kernels[i] = announced;
            return;
        }
    }
}
