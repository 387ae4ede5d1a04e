/* A machine's speed drifts, so kernels take turns: each round times every one that is left, warm
 * and with the layer's real fusion. One drops out when even its best time is far behind. */
#include "dispatch/tuning/race.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/conv.h"

#include <math.h>

enum {
    LEAST_ROUNDS = 5,
    MOST_ROUNDS = 15,
    ROUNDS_BEFORE_JUDGING = 3,
    MOST_CALLS_PER_SAMPLE = 256
};

#define BUDGET_US 30000.0       /* after this, the race ends with its least rounds */
#define SAMPLE_US 25.0          /* long beside the clock's own cost, short beside a time slice */
#define COLD_START_US 500.0     /* more than cold caches add to a run */
#define INTERRUPTION_US 50000.0 /* what other programs can add to one on a busy machine */
#define HOPELESS_AT_ONCE 2.0
#define HOPELESS_LATER 1.25

/* A larger batch is raced on some of its images, and the times scaled up. */
#define MOST_FLOPS_RACED 500000000U

struct runner {
    convoy_conv *conv; /* null once it has dropped out */
    size_t calls;      /* per sample */
    double samples_us[MOST_ROUNDS];
    size_t sample_count;
    double best_us, median_us;
    double leading_us; /* when it last was in the race */
};

struct race {
    const struct layer *layer;
    struct conv_request request;
    struct runner *runners;
    size_t count;
    float *input, *residual, *output;
    void *scratch;
    size_t scratch_bytes;
    const convoy_conv *running;
    double spent_us;
};

static convoy_status run_once(void *context) {
    const struct race *race = context;
    return convoy_conv_run_residual(race->running, race->input, race->residual, race->output,
                                    race->scratch);
}

static convoy_status time_calls(struct race *race, struct runner *runner, double *us_per_call) {
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock = race->layer->dispatcher->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = 1,
                                           .batch = runner->calls};
    convoy_timing timing;
    race->running = runner->conv;
    TRY(convoy_time(run_once, race, &options, &timing));
    *us_per_call = timing.per_call.median_us;
    race->spent_us += *us_per_call * (double)runner->calls;
    runner->best_us = fmin(runner->best_us, *us_per_call);
    return CONVOY_OK;
}

static convoy_status take_turn(struct race *race, struct runner *runner) {
    double *sample = &runner->samples_us[runner->sample_count++];
    if (runner->best_us < 10 * COLD_START_US) { /* the others have had the caches: warm up */
        TRY(time_calls(race, runner, sample));
    }
    TRY(time_calls(race, runner, sample));
    runner->median_us = convoy_summarize(runner->samples_us, runner->sample_count).median_us;
    return CONVOY_OK;
}

static double leading_median(const struct race *race) {
    double leading = INFINITY;
    for (size_t i = 0; i < race->count; i++) {
        leading = race->runners[i].conv ? fmin(leading, race->runners[i].median_us) : leading;
    }
    return leading;
}

/* Returns how many are left. The leader always is. */
static size_t drop_those_behind(struct race *race, double factor) {
    const double leading = leading_median(race);
    size_t left = 0;
    for (struct runner *runner = race->runners; runner < race->runners + race->count; runner++) {
        runner->leading_us = runner->conv ? leading : runner->leading_us;
        if (runner->best_us > factor * leading) {
            if (runner->sample_count < ROUNDS_BEFORE_JUDGING) { /* one may be an interruption */
                runner->median_us = runner->best_us;
            }
            convoy_conv_destroy(runner->conv);
            runner->conv = NULL;
        }
        left += runner->conv != NULL;
    }
    return left;
}

static convoy_status prepare(struct race *race, const struct conv_kernel *kernel,
                             struct runner *runner) {
    const struct layer *layer = race->layer;
    struct conv_plan plan;
    if (convoy_plan_conv(kernel, &race->request, layer->dispatcher->isa, &plan)) {
        return FAIL(CONVOY_UNSUPPORTED, "%s refuses a smaller batch of the same layer",
                    kernel->name);
    }
    if (plan.scratch_bytes > race->scratch_bytes) {
        convoy_release(race->scratch);
        race->scratch = convoy_allocate_aligned(plan.scratch_bytes, 1);
        race->scratch_bytes = plan.scratch_bytes;
        if (!race->scratch) {
            return FAIL_OUT_OF_MEMORY();
        }
    }
    return convoy_conv_from_plan(&plan, &layer->parameters, &runner->conv);
}

/* Two single calls size the samples, and weed out the hopeless before the next one is packed. */
static convoy_status enter(struct race *race, const struct conv_kernel *kernel) {
    struct runner *runner = &race->runners[race->count++];
    *runner = (struct runner){.calls = 1, .best_us = INFINITY, .median_us = INFINITY};
    TRY(prepare(race, kernel, runner));
    const double leading = leading_median(race);
    TRY(time_calls(race, runner, &runner->median_us));
    if (runner->best_us < 2 * HOPELESS_AT_ONCE * leading + INTERRUPTION_US) {
        TRY(time_calls(race, runner, &runner->median_us));
    }
    runner->median_us = runner->best_us;
    runner->calls = (size_t)ceil(fmin(SAMPLE_US / runner->best_us, MOST_CALLS_PER_SAMPLE));
    if (runner->best_us < COLD_START_US) { /* too quick to judge by single calls */
        TRY(take_turn(race, runner));
        runner->sample_count = 0; /* not timed beside the others */
    }
    drop_those_behind(race, HOPELESS_AT_ONCE);
    return CONVOY_OK;
}

static convoy_status run_rounds(struct race *race) {
    race->spent_us = 0;
    for (size_t round = 1; round <= MOST_ROUNDS; round++) {
        /* Back and forth, so that a steady drift favours neither end. */
        for (size_t i = 0; i < race->count; i++) {
            struct runner *runner = &race->runners[round % 2 ? i : race->count - 1 - i];
            if (runner->conv) {
                TRY(take_turn(race, runner));
            }
        }
        const size_t left = drop_those_behind(race, round < ROUNDS_BEFORE_JUDGING ? HOPELESS_AT_ONCE
                                                                                  : HOPELESS_LATER);
        if (race->spent_us > BUDGET_US && (left == 1 || round >= LEAST_ROUNDS)) {
            break;
        }
    }
    return CONVOY_OK;
}

/* If the machine slowed down after a runner dropped out, so would that runner have. */
static double final_median(const struct race *race, const struct runner *runner) {
    return runner->median_us * fmax(1, leading_median(race) / runner->leading_us);
}

static convoy_status set_up(struct race *race, size_t entrants) {
    struct conv_problem *problem = &race->request.problem;
    const uint64_t image_flops = nominal_flops(problem) / problem->shape.batch;
    const size_t images = round_up(MOST_FLOPS_RACED / image_flops + 1, problem->threads);
    problem->shape.batch = size_min(problem->shape.batch, images);

    const size_t outputs = batch_output_floats(problem);
    race->runners = convoy_allocate(entrants, sizeof *race->runners);
    race->input = convoy_allocate_aligned(batch_input_floats(problem), sizeof(float));
    race->output = convoy_allocate_aligned(outputs, sizeof(float));
    race->residual =
        problem->epilogue.residual ? convoy_allocate_aligned(outputs, sizeof(float)) : NULL;
    if (!race->runners || !race->input || !race->output ||
        (problem->epilogue.residual && !race->residual)) {
        return FAIL_OUT_OF_MEMORY();
    }
    random_fill(&(uint64_t){0}, 1, race->input, batch_input_floats(problem));
    return CONVOY_OK;
}

static convoy_status hold(struct race *race, struct timed_kernel *entrants, size_t count,
                          const struct conv_kernel **winner) {
    TRY(set_up(race, count));
    for (size_t i = 0; i < count; i++) {
        TRY(enter(race, entrants[i].kernel));
    }
    TRY(run_rounds(race));
    const double scale = (double)race->layer->request->problem.shape.batch /
                         (double)race->request.problem.shape.batch;
    size_t fastest = 0;
    for (size_t i = 0; i < count; i++) {
        entrants[i].median_us = scale * final_median(race, &race->runners[i]);
        fastest = entrants[i].median_us < entrants[fastest].median_us ? i : fastest;
    }
    *winner = entrants[fastest].kernel;
    return CONVOY_OK;
}

convoy_status convoy_race(const struct layer *layer, struct timed_kernel *entrants, size_t count,
                          const struct conv_kernel **winner) {
    struct race race = {.layer = layer, .request = *layer->request};
    convoy_count_scope uncounted;
    convoy_count_begin_for(&uncounted, NULL);
    const convoy_status status = hold(&race, entrants, count, winner);
    convoy_count_end(&uncounted);

    for (size_t i = 0; i < race.count; i++) {
        convoy_conv_destroy(race.runners[i].conv);
    }
    convoy_release(race.runners);
    convoy_release(race.input);
    convoy_release(race.residual);
    convoy_release(race.output);
    convoy_release(race.scratch);
    return status;
}
