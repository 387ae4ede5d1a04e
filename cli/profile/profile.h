/* A model's profile: how it is taken, and the four ways to show it. */
#ifndef CONVOY_CLI_PROFILE_PROFILE_H
#define CONVOY_CLI_PROFILE_PROFILE_H

#include "dispatch/cpu.h"
#include "frame/runner.h"
#include "model/profile.h"
#include "study/layers/layers.h"

#include <stdio.h>

enum {
    MEMORY_LEVELS = 4,
    TRACED_RUNS = 10
};

struct memory_level {
    const char *name; /* "L1" */
    size_t capacity;
    size_t probed_bytes;
    double gigabytes_per_second;
};

/* What follows from a layer's measurements. Not finite if it was too quick to time. */
struct layer_rates {
    double share; /* of all layers' time */
    double flops_per_byte;
    double gflops; /* nominal, so Winograd's may pass the peak */
    double executed_gflops;
    double fma_share;                 /* executed operations, against the peak; NaN in 8 bits */
    const struct memory_level *level; /* the nearest one that can hold the layer's bytes */
    double bandwidth_share;
};

struct profile {
    struct runner *runner;
    struct machine machine;
    const convoy_clock *clock;

    /* Both limits are one core's, times the threads. */
    double peak_gflops;
    struct memory_level levels[MEMORY_LEVELS];

    convoy_profile *times;
    double layer_sum_us;
};

/* Needs the fields down to `clock`, and fills in the rest. With `rounds` at 0 it picks how many.
 * Destroy `times` even after a failure. */
convoy_status take_profile(struct profile *profile, size_t rounds);

static inline struct model_call call_of(const struct runner *runner) {
    return (struct model_call){runner->model, (const void *const *)runner->inputs, runner->outputs,
                               runner->scratch};
}

convoy_status measure_memory_levels(struct profile *profile);

struct layer_rates rates_of(const struct profile *profile, const convoy_layer_profile *layer);

/* What it computes in. "int8" stands for signed and unsigned bytes, as in a SHAPE. */
const char *type_of(const convoy_layer *layer);

/* Returns `text`, or null unless the layer is a convolution. */
const char *shape_of(const convoy_layer *layer, char text[LAYER_TEXT_BYTES]);

void print_profile_table(const struct profile *profile);
convoy_status print_profile_json(const struct profile *profile);

/* Makes a few more runs, and writes them in Chrome's trace format. */
convoy_status write_trace(const struct profile *profile, FILE *stream);

convoy_status write_roofline(const struct profile *profile, FILE *stream);

#endif
