/* Where a model's time goes, layer by layer. */
#ifndef CONVOY_MODEL_PROFILE_H
#define CONVOY_MODEL_PROFILE_H

#include "convoy/measure.h"
#include "convoy/model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start from `{.size = sizeof(convoy_profile_options)}`; zero is every field's default. */
typedef struct convoy_profile_options {
    size_t size;
    const convoy_clock *clock; /* null: the CPU's counter if it has one, else the system clock */
    size_t rounds;             /* 100, or fewer for a model that would take over 3 s */
    /* Called before each round. Anything but CONVOY_OK stops the profile, and is its result. */
    convoy_status (*progress)(void *context, size_t done, size_t total);
    void *context;
} convoy_profile_options;

/* A layer that runs band by band has one of these, for all its bands. Later releases may append
 * fields. */
typedef struct convoy_layer_profile {
    const convoy_layer *layer; /* lasts as long as the model */
    convoy_statistics time;    /* over the rounds */
    uint64_t executed;         /* operations, which for Winograd are fewer than `layer->flops` */
} convoy_layer_profile;

typedef struct convoy_profile convoy_profile;

/* Runs the model many times, on buffers as for convoy_model_run, and times its layers. `options`
 * may be null. The caller owns the profile. Thread-safe, if the clock is. Fails as convoy_model_run
 * does, or with CONVOY_OUT_OF_MEMORY or what a callback returned, and leaves `*profile` null. */
CONVOY_API convoy_status convoy_model_profile(const convoy_model *model, const void *const *inputs,
                                              void *const *outputs, void *scratch,
                                              const convoy_profile_options *options,
                                              convoy_profile **profile);

/* Accepts null. */
CONVOY_API void convoy_profile_destroy(convoy_profile *profile);

/* The rest only read, so they are thread-safe. What they return lasts as long as `profile`; an
 * index out of range gives null. */

/* The time of plain runs, with no clock read between layers. */
CONVOY_API const convoy_statistics *convoy_profile_whole(const convoy_profile *profile);

CONVOY_API size_t convoy_profile_layer_count(const convoy_profile *profile);
CONVOY_API const convoy_layer_profile *convoy_profile_layer(const convoy_profile *profile,
                                                            size_t index);

#ifdef __cplusplus
}
#endif

#endif
