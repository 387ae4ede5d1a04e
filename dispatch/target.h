/* The CPU that a model is compiled for. dispatch/targets/ makes these. */
#ifndef CONVOY_DISPATCH_TARGET_H
#define CONVOY_DISPATCH_TARGET_H

#include "dispatch/cpu.h"
#include "kernels/tensor/tensor.h"

/* One set's build of a tensor kernel. */
struct tensor_code {
    task_fn *run; /* null in a twin */
    tensor_needs_fn *needs;
};

/* A CPU that is not this one, and the kernels that stand in for the library's own. */
struct foreign_cpu {
    const struct conv_kernel *const *kernels;
    const size_t *kernel_count;
    struct tensor_code (*find_tensor_code)(const char *name, enum isa isa);
    struct caches caches;
    struct core core;
};

struct target {
    isa_set isas; /* the sets and features that its kernels may need */
    /* Null if the library's kernels are planned as for this CPU. */
    const struct foreign_cpu *foreign;
};

#endif
