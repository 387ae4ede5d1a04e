/* What every source that defines kernels for the current instruction set needs. */
#ifndef CONVOY_KERNELS_DEFINE_H
#define CONVOY_KERNELS_DEFINE_H

#include "core/memory.h"
#include "core/size.h"
#include "kernels/kernel.h"
#include "kernels/simd/simd.h"

/* Defines the kernel `label`_avx2 (or _neon, ...) from the file's own functions named refuses,
 * extras, needs, pack and run. */
#define DEFINE_KERNEL(label, kernel_family, kernel_variant)                                        \
    DEFINE_KERNEL_RUNNING(run, label, kernel_family, kernel_variant)

/* A `run` of its own lets a static link leave out the code of the file's other variants. */
#define DEFINE_KERNEL_RUNNING(run_function, label, kernel_family, kernel_variant)                  \
    const struct conv_kernel SIMD_NAME(convoy_kernel_##label) = {                                  \
        .name = #label "_" SIMD_TEXT,                                                              \
        .family = (kernel_family),                                                                 \
        .isa = SIMD_ISA,                                                                           \
        .error_bound =                                                                             \
            (kernel_family) == FAMILY_WINOGRAD ? WINOGRAD_ERROR_BOUND : DIRECT_ERROR_BOUND,        \
        .exact = (kernel_family) != FAMILY_WINOGRAD,                                               \
        .variant = (kernel_variant),                                                               \
        .refuses = refuses,                                                                        \
        .extras = extras,                                                                          \
        .needs = needs,                                                                            \
        .pack = pack,                                                                              \
        .run = (run_function),                                                                     \
    }

ALWAYS_INLINE vec clamp_vector(vec value, struct clamp clamp) {
    return vec_clamp(value, vec_broadcast(clamp.min), vec_broadcast(clamp.max));
}

/* Packed data is a plan, then parts that the plan finds by their offsets. This reserves the next
 * part, of `count` floats or offsets, on a cache line of its own. */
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

/* Rounding error grows with the length of a sum. Past this many terms, one sum in a register
 * would come near DIRECT_ERROR_BOUND. */
enum {
    LONGEST_SUM = 8192
};

/* The sizes that blocking assumes, in bytes. They are a Zen 2's; newer cores have more. */
enum {
    SECOND_LEVEL_CACHE = 512 << 10,
    LAST_LEVEL_CACHE = 16 << 20
};

/* Cost estimates count cycles of a core with two FMA units. Without FMA, a multiply-add is two
 * instructions and a register copy. */
#define CYCLES_PER_FMA (SIMD_ISA == ISA_GENERIC ? 0.7 : 0.5)

/* The cost of arithmetic that streams through `bytes` of weights: the slower of the two decides. */
static inline double streaming_cycles(double cycles, size_t bytes) {
    const double per_cycle = bytes > LAST_LEVEL_CACHE / 2 ? 10
                             : bytes > SECOND_LEVEL_CACHE ? 20
                                                          : 64;
    const double waiting = (double)bytes / per_cycle;
    return (cycles > waiting ? cycles : waiting) + waiting / 16;
}

#endif
