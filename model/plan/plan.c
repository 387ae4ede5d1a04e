#include "model/plan/plan.h"

#include "convoy/measure.h"
#include "core/float_mode.h"
#include "core/memory.h"

struct memory {
    char *arena;
    const void *const *inputs;
    void *const *outputs;
    const struct constant *constants;
};

static inline void *address(const struct memory *memory, const struct place *place) {
    if (place->region == REGION_NONE) {
        return NULL;
    }
    if (place->region == REGION_ARENA) {
        return memory->arena + place->offset;
    }
    if (place->region == REGION_INPUT) {
        return (char *)memory->inputs[place->index] + place->offset;
    }
    if (place->region == REGION_OUTPUT) {
        return (char *)memory->outputs[place->index] + place->offset;
    }
    return (char *)memory->constants[place->index].data + place->offset;
}

static inline struct operands operands_of(const struct step *step, const struct memory *memory,
                                          const struct team *team) {
    struct operands operands = {.output = address(memory, &step->places[STEP_OUTPUT]),
                                .scratch = address(memory, &step->places[STEP_SCRATCH]),
                                .team = team};
    for (size_t i = 0; i < MAX_JOB_INPUTS; i++) {
        operands.inputs[i] = address(memory, &step->places[i]);
    }
    return operands;
}

static inline void run_step(const struct step *step, const struct memory *memory,
                            const struct team *team) {
    const struct operands operands = operands_of(step, memory, team);
    convoy_count_add(step->operations);
    run_job(&step->job, &operands);
}

struct operands convoy_step_operands(const struct model_plan *plan, size_t index,
                                     const void *const *inputs, void *const *outputs,
                                     void *scratch) {
    const struct memory memory = {scratch ? align_to_cache_line(scratch) : NULL, inputs, outputs,
                                  plan->constants};
    return operands_of(&plan->steps[index], &memory, &plan->team);
}

void convoy_plan_run(const struct model_plan *plan, size_t first, size_t end,
                     const void *const *inputs, void *const *outputs, void *scratch) {
    const struct memory memory = {scratch ? align_to_cache_line(scratch) : NULL, inputs, outputs,
                                  plan->constants};
    const float_mode caller = flush_denormals();
    for (size_t i = first; i < end; i++) {
        run_step(&plan->steps[i], &memory, &plan->team);
    }
    restore_float_mode(caller);
}

size_t convoy_plan_scratch_bytes(const struct model_plan *plan) {
    return plan->arena_bytes ? plan->arena_bytes + CACHE_LINE - 1 : 0;
}

void convoy_plan_release(struct model_plan *plan) {
    for (const struct owned_conv *owned = plan->convs; owned; owned = owned->older) {
        convoy_conv_destroy(owned->conv);
    }
    convoy_heap_release(&plan->heap);
    *plan = (struct model_plan){0};
}
