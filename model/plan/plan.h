/* All that a run reads: a list of steps over numbered buffers. It is plain data, so it can be
 * interpreted, as here, or printed as C. */
#ifndef CONVOY_MODEL_PLAN_PLAN_H
#define CONVOY_MODEL_PLAN_PLAN_H

#include "convoy/model.h"
#include "kernels/tensor/tensor.h"
#include "model/graph/shape.h"
#include "model/heap.h"

enum region {
    REGION_NONE,
    REGION_ARENA, /* the caller's scratch, from its first cache line on */
    REGION_INPUT,
    REGION_OUTPUT,
    REGION_CONSTANT
};

struct place {
    enum region region;
    size_t index;  /* of the input, the output or the constant */
    size_t offset; /* in bytes */
};

/* Either `run(params, a, b, out)`, where `run` is the function named "convoy_" + layer.kernel; or
 * `layer.conv` from `a` to `out`, with `b` as its residual. */
struct step {
    tensor_fn *run;
    const void *params;
    struct place a, b, out, scratch;
    uint64_t operations; /* that `run` executes; a convolution counts its own */
    size_t params_bytes;
    convoy_layer layer;
    struct shape a_shape, out_shape; /* for describing the step; no run reads them */
};

/* Starts on a cache line. */
struct constant {
    const void *data;
    size_t bytes;
};

/* Starts zeroed. */
struct plan {
    struct step *steps;
    struct constant *constants;
    size_t step_count, constant_count;
    size_t arena_bytes;
    struct owned_conv *convs;
    struct heap heap; /* holds all of the above */
};

struct owned_conv {
    convoy_conv *conv;
    struct owned_conv *older;
};

/* The arena, with room to align it. */
size_t convoy_plan_scratch_bytes(const struct plan *plan);

/* Runs the steps from `first` up to `end`. */
void convoy_plan_run(const struct plan *plan, size_t first, size_t end, const void *const *inputs,
                     void *const *outputs, void *scratch);

void convoy_plan_release(struct plan *plan);

#endif
