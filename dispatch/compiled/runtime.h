/* What a compiled model needs from the dispatch library. It is private, and may change with any
 * release, so each compiled model carries a copy of these declarations. */
#ifndef CONVOY_DISPATCH_COMPILED_RUNTIME_H
#define CONVOY_DISPATCH_COMPILED_RUNTIME_H

#include <convoy/dispatcher.h>

#include <stddef.h>
#include <stdint.h>

struct operands;
typedef void convoy_kernel_fn(const void *plan, const struct operands *operands, size_t first,
                              size_t end);

/* One layer's work, as in the library's `struct job`. */
struct convoy_step {
    convoy_kernel_fn *kernel;
    const void *plan;
    size_t tasks, threads, scratch_bytes;
};

struct convoy_buffers {
    const void *inputs[5];
    void *output, *scratch;
};

struct convoy_run {
    convoy_parallel_for_fn *parallel_for; /* null on one thread */
    size_t threads;
    char *arena;
    uint64_t float_mode; /* the caller's */
};

struct convoy_runtime {
    convoy_status (*refuse_null)(const char *function, const char *buffer);
    /* Fills in the arena and the mode. Fails only if this CPU lacks `target`, which is a set's
     * number plus the bits of any features. Otherwise `end` must follow. */
    convoy_status (*begin)(const char *function, unsigned target, void *scratch,
                           struct convoy_run *run);
    void (*step)(const struct convoy_run *run, const struct convoy_step *step,
                 const struct convoy_buffers *buffers);
    void (*end)(const struct convoy_run *run);
};

#endif
