/* The parts of profiling that the command's trace also uses. */
#ifndef CONVOY_MODEL_INNER_PROFILE_H
#define CONVOY_MODEL_INNER_PROFILE_H

#include "convoy/model_profile.h"

struct convoy_profile {
    convoy_statistics whole;
    double core_peak_gflops;
    convoy_layer_profile *layers;
    size_t layer_count;
    /* What a run does in turn: a whole layer, or one part of a layer that runs band by band. */
    struct step_profile {
        size_t row; /* among the layers */
        uint64_t executed;
    } * steps;
    size_t step_count;
};

/* The arguments of convoy_model_run. */
struct model_call {
    const convoy_model *model;
    const void *const *inputs;
    void *const *outputs;
    void *scratch;
};

/* Runs the model once, with one of `spans` around each step. */
convoy_status convoy_run_with_spans(const struct model_call *call, const convoy_clock *clock,
                                    convoy_span *spans);

#endif
