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

/* A step's operands: its inputs, and then these. */
enum {
    STEP_OUTPUT = MAX_JOB_INPUTS,
    STEP_SCRATCH,
    STEP_OPERANDS
};

/* A job, and where its operands lie. */
struct step {
    struct job job;
    struct place places[STEP_OPERANDS];
    uint64_t operations; /* that the job executes */

    /* The rest describes the step; no run reads it. */
    size_t plan_bytes; /* of its kernel's plan */
    convoy_layer layer;
    struct shape input_shape, output_shape;
};

/* Starts on a cache line. */
struct constant {
    const void *data;
    size_t bytes;
    convoy_type type; /* of most of it: packed weights may have other numbers among them */
};

/* Starts zeroed. */
struct model_plan {
    struct step *steps;
    struct constant *constants;
    size_t step_count, constant_count;
    size_t arena_bytes;
    struct team team;
    struct owned_conv *convs; /* which hold their steps' plans and packed weights */
    struct heap heap;         /* holds all of the above */
};

struct owned_conv {
    convoy_conv *conv;
    struct owned_conv *older;
};

/* The arena, with room to align it. */
size_t convoy_plan_scratch_bytes(const struct model_plan *plan);

/* Runs the steps from `first` up to `end`. */
void convoy_plan_run(const struct model_plan *plan, size_t first, size_t end,
                     const void *const *inputs, void *const *outputs, void *scratch);

/* The buffers that one step of such a run works on. */
struct operands convoy_step_operands(const struct model_plan *plan, size_t index,
                                     const void *const *inputs, void *const *outputs,
                                     void *scratch);

void convoy_plan_release(struct model_plan *plan);

#endif
