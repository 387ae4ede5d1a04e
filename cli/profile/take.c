/* Layers are timed in order within a run, so each finds the caches as a real run leaves them. Every
 * round also times whole runs, so that drift affects both measurements equally. */
#include "cli/profile/profile.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/report.h"
#include "measure/limits.h"

#include <math.h>

#define ROUND_US 200.0  /* of runs, which averages out the steps of the clock */
#define WARM_UP_US 20e3 /* lets the core reach its speed */
#define LIMIT_US 3e6    /* slow models get fewer rounds */
#define PEAK_PROBE_US 1000.0

enum {
    FEWEST_ROUNDS = 3,
    ROUNDS_PER_PEAK = 10
};

struct sampler {
    struct profile *profile;
    size_t rounds, runs_per_round;
    convoy_span *spans;
    double *wholes, *peaks; /* one for each round */
    double *layers;         /* [layer][round] */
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

/* What reading the clock adds to a span: a good part of the time of a small layer. */
static convoy_status time_empty_span(const convoy_clock *clock, double *us) {
    double samples[16];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        convoy_span span;
        TRY(convoy_span_begin(clock, &span));
        TRY(convoy_span_end(&span));
        TRY(resolve_duration(&span, &samples[i]));
    }
    *us = convoy_summarize(samples, COUNT_OF(samples)).median_us;
    return CONVOY_OK;
}

static convoy_status time_layers(const struct sampler *sampler, size_t round) {
    const struct profile *profile = sampler->profile;
    double overhead_us;
    TRY(time_empty_span(profile->clock, &overhead_us));
    for (size_t run = 0; run < sampler->runs_per_round; run++) {
        TRY(run_with_spans(profile, sampler->spans));
        for (size_t i = 0; i < profile->step_count; i++) {
            double us;
            TRY(resolve_duration(&sampler->spans[i], &us));
            sampler->layers[profile->steps[i].row * sampler->rounds + round] +=
                fmax(us - overhead_us, 0) / (double)sampler->runs_per_round;
        }
    }
    return CONVOY_OK;
}

static convoy_status time_whole(const struct sampler *sampler, size_t round) {
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock = sampler->profile->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = 1,
                                           .batch = sampler->runs_per_round};
    convoy_timing timing;
    TRY(convoy_time(run_once, sampler->profile->runner, &options, &timing));
    sampler->wholes[round] = timing.per_call.median_us;
    return CONVOY_OK;
}

static convoy_status warm_up_and_plan(struct sampler *sampler) {
    const convoy_timing_options options = {
        .size = sizeof options, .iterations = 2000, .limit_us = WARM_UP_US};
    convoy_timing timing;
    TRY(convoy_time(run_once, sampler->profile->runner, &options, &timing));
    const double run_us = fmax(timing.per_call.median_us, 0.01);
    sampler->runs_per_round = (size_t)ceil(ROUND_US / run_us);
    if (sampler->rounds == 0) {
        sampler->rounds = (size_t)fmax(fmin(LIMIT_US / (2 * run_us), 100), FEWEST_ROUNDS);
    }
    return CONVOY_OK;
}

static convoy_status take_rounds(const struct sampler *sampler) {
    struct profile *profile = sampler->profile;
    size_t peak_count = 0;
    for (size_t round = 0; round < sampler->rounds; round++) {
        show_progress("Profiling", round, sampler->rounds);
        if (round % ROUNDS_PER_PEAK == 0) {
            TRY(convoy_peak_gflops(profile->machine.isa, PEAK_PROBE_US,
                                   &sampler->peaks[peak_count++]));
        }
        TRY(time_whole(sampler, round));
        TRY(time_layers(sampler, round));
    }
    clear_progress();

    profile->peak_gflops =
        convoy_summarize(sampler->peaks, peak_count).median_us * (double)profile->machine.threads;
    profile->whole = convoy_summarize(sampler->wholes, sampler->rounds);
    for (size_t i = 0; i < profile->layer_count; i++) {
        profile->layers[i].time =
            convoy_summarize(sampler->layers + i * sampler->rounds, sampler->rounds);
        profile->layer_sum_us += profile->layers[i].time.median_us;
    }
    return CONVOY_OK;
}

static convoy_status time_everything(struct profile *profile, size_t rounds) {
    struct sampler sampler = {.profile = profile, .rounds = rounds};
    TRY(warm_up_and_plan(&sampler));
    sampler.spans = convoy_allocate(profile->step_count, sizeof *sampler.spans);
    sampler.wholes = convoy_allocate(sampler.rounds, sizeof(double));
    sampler.peaks = convoy_allocate(sampler.rounds, sizeof(double));
    sampler.layers =
        convoy_allocate(size_mul(profile->layer_count, sampler.rounds), sizeof(double));
    const convoy_status status = sampler.spans && sampler.wholes && sampler.peaks && sampler.layers
                                     ? take_rounds(&sampler)
                                     : FAIL_OUT_OF_MEMORY();
    convoy_release(sampler.spans);
    convoy_release(sampler.wholes);
    convoy_release(sampler.peaks);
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
