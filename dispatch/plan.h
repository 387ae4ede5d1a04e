/* How one kernel would carry out a request: its share of the work, the passes that do the rest,
 * the threads, the memory and the cost. Planning is cheap, and allocates nothing. */
#ifndef CONVOY_DISPATCH_PLAN_H
#define CONVOY_DISPATCH_PLAN_H

#include "dispatch/quantized.h"
#include "dispatch/stages.h"

struct conv_plan {
    const struct conv_kernel *kernel;
    struct conv_problem whole; /* as it was requested */
    struct conv_stages
        stages; /* complete but for the kernel's own plan, which is not written yet */
    struct team team;
    enum isa pass_isa;
    bool rising_table;         /* as requested */
    size_t packed_bytes;       /* the kernel's weights, and then any slopes or 8-bit numbers */
    size_t kernel_plan_bytes;  /* what the kernel's `plan` writes */
    size_t scratch_bytes;      /* with room to align it */
    size_t used_scratch_bytes; /* from its aligned start to the last byte that is touched */
    uint64_t operations;       /* that the kernel executes in one run */
    double cycles;             /* the rule's estimate of a run's duration */
};

/* Returns null, or why the kernel refuses. The passes use `pass_isa`. */
const char *convoy_plan_conv(const struct conv_kernel *kernel, const struct conv_request *request,
                             enum isa pass_isa, struct conv_plan *plan);

/* Why a kernel refuses a layer of another type. */
static inline const char *convoy_type_refusal(const struct conv_kernel *kernel) {
    return kernel->type == ELEMENT_INT8 ? "it takes only int8 layers"
                                        : "it takes only float32 layers";
}

/* The threads that one run really uses. */
static inline size_t planned_threads(const struct conv_plan *plan) {
    return plan->stages.image_threads * plan->stages.kernel.threads;
}

/* A layer's constants, as convoy_conv_create takes them. */
struct conv_parameters {
    const void *weights;
    const void *bias;                             /* may be null */
    const float *slopes;                          /* null unless the activation has them */
    const struct conv_quantization *quantization; /* null unless the layer is an 8-bit one */
};

/* Of each of those weights. */
static inline size_t given_weight_bytes(enum element_type type) {
    return type == ELEMENT_INT8 ? sizeof(int16_t) : sizeof(float);
}

/* Each fills zeroed memory, of plan->packed_bytes or plan->kernel_plan_bytes. */
void convoy_pack_parameters(const struct conv_plan *plan, const struct conv_parameters *parameters,
                            void *packed);
void convoy_write_kernel_plan(const struct conv_plan *plan, const void *packed, void *kernel_plan);

#endif
