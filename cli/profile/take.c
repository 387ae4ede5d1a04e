/* Layers are timed in order within a run, so each finds the caches as a real run leaves them. Every
 * round also times whole runs, so that drift affects both measurements equally. */
#include "cli/profile/profile.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/report.h"
#include "measure/limits.h"
#include "measure/median.h"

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
    struct profile *profile;
    struct race race;
    struct contestant contestants[CONTESTANT_COUNT];
    convoy_span *spans;
    double overhead_us; /* of a span, in this round */
    size_t runs;        /* with spans, in this round */
    double *layers;     /* [layer][round] */
};

static convoy_status run_layer(const struct runner *runner, size_t index) {
    return convoy_model_run_layer(runner->model, index, (const void *const *)runner->inputs,
                                  runner->outputs, runner->scratch);
}

convoy_status run_with_spans(const struct profile *profile, convoy_span *spans) {
    for (size_t i = 0; i < profile->step_count; i++) {
        TRY(convoy_span_begin(profile->clock, &spans[i]));
        TRY(run_layer(profile->runner, i));
        TRY(convoy_span_end(&spans[i]));
    }
    return CONVOY_OK;
}

/* Adds a row if the step is its layer's first. */
static size_t find_row(struct profile *profile, size_t step) {
    const convoy_layer *first = whole_layer_at(profile->runner->model, step);
    if (first) {
        profile->layers[profile->layer_count].layer = first;
        return profile->layer_count++;
    }
    size_t row = profile->layer_count - 1;
    while (profile->layers[row].layer != convoy_model_layer(profile->runner->model, step)->whole) {
        row--;
    }
    return row;
}

static convoy_status count_operations(struct profile *profile) {
    for (size_t i = 0; i < profile->step_count; i++) {
        convoy_count_scope scope;
        convoy_count_begin(&scope);
        const convoy_status status = run_layer(profile->runner, i);
        TRY(convoy_count_end(&scope));
        TRY(status);
        profile->steps[i] = (struct step_profile){find_row(profile, i), scope.operations};
        profile->layers[profile->steps[i].row].executed += scope.operations;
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
        TRY(convoy_span_begin(sampler->profile->clock, &span));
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
    const struct profile *profile = sampler->profile;
    TRY(run_with_spans(profile, sampler->spans));
    for (size_t i = 0; i < profile->step_count; i++) {
        double us;
        TRY(resolve_duration(&sampler->spans[i], &us));
        layer_rounds(sampler, profile->steps[i].row)[sampler->race.rounds] +=
            fmax(us - sampler->overhead_us, 0);
    }
    sampler->runs++;
    return CONVOY_OK;
}

static convoy_status warm_up_and_plan(struct sampler *sampler, size_t rounds) {
    const struct profile *profile = sampler->profile;
    const convoy_timing_options options = {
        .size = sizeof options, .iterations = 2000, .limit_us = WARM_UP_US};
    convoy_timing timing;
    TRY(convoy_time(run_once, profile->runner, &options, &timing));
    const double run_us = fmax(timing.per_call.median_us, 0.01);
    const size_t affordable = (size_t)fmax(fmin(LIMIT_US / (2 * run_us), 100), FEWEST_ROUNDS);
    sampler->contestants[PEAK] = convoy_peak_contestant(profile->machine.isa);
    sampler->contestants[WHOLE_RUNS] =
        (struct contestant){.work = run_once, .context = profile->runner, .best_us = run_us};
    sampler->contestants[RUNS_WITH_SPANS] = (struct contestant){
        .work = time_layers, .before_turn = time_empty_span, .context = sampler, .best_us = run_us};
    sampler->race = (struct race){.contestants = sampler->contestants,
                                  .count = CONTESTANT_COUNT,
                                  .most_rounds = rounds ? rounds : affordable,
                                  .clock = profile->clock,
                                  .sample_us = ROUND_US};
    return CONVOY_OK;
}

static convoy_status take_rounds(struct sampler *sampler) {
    struct profile *profile = sampler->profile;
    struct race *race = &sampler->race;
    for (size_t round = 0; round < race->most_rounds; round++) {
        show_progress("Profiling", round, race->most_rounds);
        sampler->runs = 0;
        TRY(convoy_race_round(race));
        for (size_t i = 0; i < profile->layer_count; i++) {
            layer_rounds(sampler, i)[round] /= (double)sampler->runs;
        }
    }
    clear_progress();

    profile->peak_gflops =
        convoy_peak_gflops(race, &sampler->contestants[PEAK]) * (double)profile->machine.threads;
    profile->whole = convoy_race_times(race, &sampler->contestants[WHOLE_RUNS]);
    for (size_t i = 0; i < profile->layer_count; i++) {
        profile->layers[i].time = convoy_summarize(layer_rounds(sampler, i), race->rounds);
        profile->layer_sum_us += profile->layers[i].time.median_us;
    }
    return CONVOY_OK;
}

static convoy_status time_everything(struct profile *profile, size_t rounds) {
    struct sampler sampler = {.profile = profile};
    TRY(warm_up_and_plan(&sampler, rounds));
    sampler.spans = convoy_allocate(profile->step_count, sizeof *sampler.spans);
    sampler.layers =
        convoy_allocate(size_mul(profile->layer_count, sampler.race.most_rounds), sizeof(double));
    convoy_status status =
        sampler.spans && sampler.layers ? convoy_race_begin(&sampler.race) : FAIL_OUT_OF_MEMORY();
    if (status == CONVOY_OK) {
        status = take_rounds(&sampler);
    }
    convoy_race_end(&sampler.race);
    convoy_release(sampler.spans);
    convoy_release(sampler.layers);
    return status;
}

convoy_status take_profile(struct profile *profile, size_t rounds) {
    profile->step_count = convoy_model_layer_count(profile->runner->model);
    profile->layers = convoy_allocate(profile->step_count, sizeof *profile->layers);
    profile->steps = convoy_allocate(profile->step_count, sizeof *profile->steps);
    if (!profile->layers || !profile->steps) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(count_operations(profile));
    TRY(time_everything(profile, rounds));
    return measure_memory_levels(profile);
}
