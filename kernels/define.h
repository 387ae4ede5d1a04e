/* What every source that defines kernels for the current instruction set needs. */
#ifndef CONVOY_KERNELS_DEFINE_H
#define CONVOY_KERNELS_DEFINE_H

#include "core/memory.h"
#include "core/size.h"
#include "kernels/epilogue/store.h"
#include "kernels/kernel.h"
#include "kernels/passes/passes.h"
#include "kernels/simd/simd.h"

/* Defines the kernel `label`_avx2 (or _neon, ...) from the file's own functions named refuses,
 * extras, packed_bytes, pack, needs, write_plan and run. The last arguments state its family, its
 * error bound and whether it is exact.
 *
 * `run` is given the variant first. Each kernel gets an entry point of its own around that, so that
 * a compiled model links neither the other variants nor the code that packs and plans. */
#define DEFINE_KERNEL(label, kernel_variant, ...)                                                  \
    ANNOUNCE_KERNEL(label)                                                                         \
    ENTRY_POINT SIMD_NAME(convoy_##label)(const void *plan, const struct operands *operands,       \
                                          size_t first, size_t end) {                              \
        run((kernel_variant), plan, operands, first, end);                                         \
    }                                                                                              \
    const struct conv_kernel SIMD_NAME(convoy_kernel_##label) = {                                  \
        .name = #label "_" SIMD_TEXT,                                                              \
        .isa = SIMD_ISA,                                                                           \
        .variant = (kernel_variant),                                                               \
        .refuses = refuses,                                                                        \
        .extras = extras,                                                                          \
        .packed_bytes = packed_bytes,                                                              \
        .pack = pack,                                                                              \
        .needs = needs,                                                                            \
        .plan = write_plan,                                                                        \
        HOW_TO_RUN(SIMD_NAME(convoy_##label)),                                                     \
        __VA_ARGS__,                                                                               \
    }

/* A twin only chooses, packs and plans, so the compiler may drop the rest. */
#if defined(SIMD_TWIN)
#define ENTRY_POINT static __attribute__((unused)) void
#define HOW_TO_RUN(entry_point) .run = NULL
#elif defined(SIMD_SCALAR)
#define ENTRY_POINT void
#define HOW_TO_RUN(entry_point)                                                                    \
    .run = (entry_point), .own_passes = (const struct conv_passes *const[]) {                      \
        &convoy_conv_passes_scalar, &convoy_byte_passes_scalar                                     \
    }
#else
#define ENTRY_POINT void
#define HOW_TO_RUN(entry_point) .run = (entry_point)
#endif

/* In a plugin, kit/kit.h has defined this. A built-in kernel has a row in list.c instead. */
#ifndef ANNOUNCE_KERNEL
#define ANNOUNCE_KERNEL(label)
#endif

/* Plans and packed weights are made of parts, which are found by their offsets in bytes. This
 * reserves the next part, of `count` floats or 32-bit offsets, on a cache line of its own. */
static inline size_t reserve_part(size_t *total_bytes, size_t count) {
    const size_t offset = round_up(*total_bytes, CACHE_LINE);
    *total_bytes = offset + count * sizeof(float);
    return offset;
}

static inline const void *part_at(const void *memory, size_t offset) {
    return (const char *)memory + offset;
}

static inline void *writable_part_at(void *memory, size_t offset) {
    return (char *)memory + offset;
}

static inline const float *packed_part(const struct operands *operands, size_t offset) {
    return part_at(operands->inputs[CONV_PACKED], offset);
}

/* The usual packed form: the bias, and then the weights from this offset. */
struct packed_parts {
    size_t weights, bytes;
};

static inline struct packed_parts lay_out_packed(size_t bias_floats, size_t weight_floats) {
    struct packed_parts parts = {.bytes = bias_floats * sizeof(float)};
    parts.weights = reserve_part(&parts.bytes, weight_floats);
    return parts;
}

static inline const float *input_image(const struct conv_problem *problem,
                                       const struct operands *operands, size_t image) {
    return (const float *)operands->inputs[CONV_INPUT] + image * input_image_step(problem);
}

/* Rounding error grows with the length of a sum. Past this many terms, one sum in a register
 * would come near DIRECT_ERROR_BOUND. */
enum {
    LONGEST_SUM = 8192
};

/* Cost estimates count cycles of a core with two FMA units. Without FMA, a multiply-add is two
 * instructions and a register copy. */
#define CYCLES_PER_FMA (SIMD_ISA == ISA_GENERIC ? 0.7 : 0.5)

/* The cost of arithmetic that reads through `bytes` of weights: the slower of the two decides. */
static inline double streaming_cycles(const struct conv_problem *problem, double cycles,
                                      size_t bytes) {
    const double per_cycle = bytes > problem->caches.last_level / 4 ? 10
                             : stays_near(problem, bytes)           ? 64
                                                                    : 20;
    const double waiting = (double)bytes / per_cycle;
    return (cycles > waiting ? cycles : waiting) + waiting / 16;
}

/* The time to fetch `bytes` of packed weights from main memory. Inside a network, that is where a
 * run finds them, unless the layer is so small that its network probably fits the caches. */
static inline double cold_weight_cycles(const struct conv_problem *problem, size_t bytes) {
    const size_t filter_bytes =
        conv_depth(&problem->shape) * problem->shape.out_channels * sizeof(float);
    return stays_near(problem, 4 * filter_bytes) ? 0 : (double)bytes / 8;
}

#endif
