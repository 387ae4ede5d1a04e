/* Layers are timed in order within a run, so each finds the caches as a real run leaves them. Every
 * round also times whole runs and the FMA peak, so that drift affects them all equally. */
#include "model/profile.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/size.h"
#include "measure/limits.h"
#include "measure/median.h"
#include "model/model.h"

#include <math.h>

#define ROUND_US 200.0  /* of runs, which averages out the steps of the clock */
#define WARM_UP_US 20e3 /* lets the core reach its speed */
#define LIMIT_US 3e6    /* slow models get fewer rounds */

enum {
    FEWEST_ROUNDS = 3
};

enum {
    PEAK,
    WHOLE_RUNS,
    RUNS_WITH_SPANS,
    CONTESTANT_COUNT
};

struct sampler {
    struct model_call call;
    convoy_profile_options options; /* with a clock */
    convoy_profile *profile;
    struct race race;
    struct contestant contestants[CONTESTANT_COUNT];
    convoy_span *spans;
    double overhead_us; /* of a span, in this round */
    size_t runs;        /* with spans, in this round */
    double *layers;     /* [layer][round] */
};

static convoy_status run_whole(void *context) {
    const struct model_call *call = context;
    return convoy_model_run(call->model, call->inputs, call->outputs, call->scratch);
}

static convoy_status run_step(const struct model_call *call, size_t index) {
    return convoy_model_run_layer(call->model, index, call->inputs, call->outputs, call->scratch);
}

convoy_status convoy_run_with_spans(const struct model_call *call, const convoy_clock *clock,
                                    convoy_span *spans) {
    const size_t count = convoy_model_layer_count(call->model);
    for (size_t i = 0; i < count; i++) {
        TRY(convoy_span_begin(clock, &spans[i]));
        TRY(run_step(call, i));
        TRY(convoy_span_end(&spans[i]));
    }
    return CONVOY_OK;
}

/* Adds a row if the step is its layer's first. */
static size_t find_row(convoy_profile *profile, const convoy_layer *step) {
    if (step->part == 0) {
        profile->layers[profile->layer_count].layer = step->whole ? step->whole : step;
        return profile->layer_count++;
    }
    size_t row = profile->layer_count - 1;
    while (profile->layers[row].layer != step->whole) {
        row--;
    }
    return row;
}

static convoy_status count_operations(const struct model_call *call, convoy_profile *profile) {
    for (size_t i = 0; i < profile->step_count; i++) {
        convoy_count_scope scope;
        convoy_count_begin(&scope);
        const convoy_status status = run_step(call, i);
        TRY(convoy_count_end(&scope));
        TRY(status);
        const size_t row = find_row(profile, convoy_model_layer(call->model, i));
        profile->steps[i] = (struct step_profile){row, scope.operations};
        profile->layers[row].executed += scope.operations;
    }
    return CONVOY_OK;
}

static convoy_status resolve_duration(convoy_span *span, double *us) {
    convoy_span_times times = {0};
    const convoy_status status = convoy_span_resolve(span, NULL, &times);
    convoy_span_release(span);
    *us = times.duration_us;
    return status;
}

/* Finds what reading the clock adds to a span: a good part of the time of a small layer. */
static convoy_status time_empty_span(void *context) {
    struct sampler *sampler = context;
    double samples[16];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        convoy_span span;
        TRY(convoy_span_begin(sampler->options.clock, &span));
        TRY(convoy_span_end(&span));
        TRY(resolve_duration(&span, &samples[i]));
    }
    sampler->overhead_us = convoy_median(samples, COUNT_OF(samples));
    return CONVOY_OK;
}

static double *layer_rounds(const struct sampler *sampler, size_t row) {
    return sampler->layers + row * sampler->race.most_rounds;
}

static convoy_status time_layers(void *context) {
    struct sampler *sampler = context;
    const convoy_profile *profile = sampler->profile;
    TRY(convoy_run_with_spans(&sampler->call, sampler->options.clock, sampler->spans));
    for (size_t i = 0; i < profile->step_count; i++) {
        double us;
        TRY(resolve_duration(&sampler->spans[i], &us));
        layer_rounds(sampler, profile->steps[i].row)[sampler->race.rounds] +=
            fmax(us - sampler->overhead_us, 0);
    }
    sampler->runs++;
    return CONVOY_OK;
}

static convoy_status warm_up_and_plan(struct sampler *sampler) {
    const convoy_timing_options options = {
        .size = sizeof options, .iterations = 2000, .limit_us = WARM_UP_US};
    convoy_timing timing;
    TRY(convoy_time(run_whole, &sampler->call, &options, &timing));
    const double run_us = fmax(timing.per_call.median_us, 0.01);
    const size_t affordable = (size_t)fmax(fmin(LIMIT_US / (2 * run_us), 100), FEWEST_ROUNDS);
    const size_t asked = sampler->options.rounds;
    sampler->contestants[PEAK] = convoy_peak_contestant(sampler->call.model->isa);
    sampler->contestants[WHOLE_RUNS] =
        (struct contestant){.work = run_whole, .context = &sampler->call, .best_us = run_us};
    sampler->contestants[RUNS_WITH_SPANS] = (struct contestant){
        .work = time_layers, .before_turn = time_empty_span, .context = sampler, .best_us = run_us};
    sampler->race = (struct race){.contestants = sampler->contestants,
                                  .count = CONTESTANT_COUNT,
                                  .most_rounds = asked ? asked : affordable,
                                  .clock = sampler->options.clock,
                                  .sample_us = ROUND_US};
    return CONVOY_OK;
}

static convoy_status take_rounds(struct sampler *sampler) {
    const convoy_profile_options *options = &sampler->options;
    convoy_profile *profile = sampler->profile;
    struct race *race = &sampler->race;
    TRY(convoy_race_begin(race));
    for (size_t round = 0; round < race->most_rounds; round++) {
        TRY(options->progress ? options->progress(options->context, round, race->most_rounds)
                              : CONVOY_OK);
        sampler->runs = 0;
        TRY(convoy_race_round(race));
        for (size_t i = 0; i < profile->layer_count; i++) {
            layer_rounds(sampler, i)[round] /= (double)sampler->runs;
        }
    }
    profile->core_peak_gflops = convoy_peak_gflops(race, &sampler->contestants[PEAK]);
    profile->whole = convoy_race_times(race, &sampler->contestants[WHOLE_RUNS]);
    for (size_t i = 0; i < profile->layer_count; i++) {
        profile->layers[i].time = convoy_summarize(layer_rounds(sampler, i), race->rounds);
    }
    return CONVOY_OK;
}

/* Leaves what it allocates in `sampler`, even if it fails. */
static convoy_status take_profile(struct sampler *sampler) {
    convoy_profile *profile = sampler->profile;
    profile->step_count = convoy_model_layer_count(sampler->call.model);
    profile->layers = convoy_allocate(profile->step_count, sizeof *profile->layers);
    profile->steps = convoy_allocate(profile->step_count, sizeof *profile->steps);
    sampler->spans = convoy_allocate(profile->step_count, sizeof *sampler->spans);
    if (!profile->layers || !profile->steps || !sampler->spans) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(count_operations(&sampler->call, profile));
    TRY(warm_up_and_plan(sampler));
    sampler->layers =
        convoy_allocate(size_mul(profile->layer_count, sampler->race.most_rounds), sizeof(double));
    return sampler->layers ? take_rounds(sampler) : FAIL_OUT_OF_MEMORY();
}

convoy_status convoy_model_profile(const convoy_model *model, const void *const *inputs,
                                   void *const *outputs, void *scratch,
                                   const convoy_profile_options *options,
                                   convoy_profile **profile) {
    if (!profile) {
        return FAIL(CONVOY_INVALID, "profile is null");
    }
    *profile = NULL;
    if (!model) {
        return FAIL(CONVOY_INVALID, "model is null");
    }
    struct sampler sampler = {.call = {model, inputs, outputs, scratch}};
    TRY(READ_OPTIONS(convoy_profile_options, options, &sampler.options));
    if (!sampler.options.clock && convoy_clock_cpu(&sampler.options.clock) != CONVOY_OK) {
        sampler.options.clock = convoy_clock_system();
    }
    sampler.profile = convoy_allocate(1, sizeof *sampler.profile);
    const convoy_status status = sampler.profile ? take_profile(&sampler) : FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; sampler.spans && i < convoy_model_layer_count(model); i++) {
        convoy_span_release(&sampler.spans[i]);
    }
    convoy_release(sampler.spans);
    convoy_race_end(&sampler.race);
    convoy_release(sampler.layers);
    if (status == CONVOY_OK) {
        *profile = sampler.profile;
    } else {
        convoy_profile_destroy(sampler.profile);
    }
    return status;
}

void convoy_profile_destroy(convoy_profile *profile) {
    if (profile) {
        convoy_release(profile->layers);
        convoy_release(profile->steps);
        convoy_release(profile);
    }
}

const convoy_statistics *convoy_profile_whole(const convoy_profile *profile) {
    return &profile->whole;
}

size_t convoy_profile_layer_count(const convoy_profile *profile) {
    return profile->layer_count;
}

const convoy_layer_profile *convoy_profile_layer(const convoy_profile *profile, size_t index) {
    return index < profile->layer_count ? &profile->layers[index] : NULL;
}
