/* A machine's speed drifts, so kernels take turns: each round times every one that is left. One
 * drops out when even its best time is far behind the leader's median. */
#include "dispatch/tuning/race.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "dispatch/tuning/crop.h"
#include "dispatch/tuning/ready_kernel.h"

#include <math.h>

enum {
    MOST_ROUNDS = 15,
    ROUNDS_BEFORE_JUDGING = 3,
    MOST_CALLS_PER_SAMPLE = 256
};

#define LONG_ENOUGH_US 30000.0  /* after this, the race ends with its least rounds */
#define SAMPLE_US 25.0          /* long beside the clock's own cost, short beside a time slice */
#define NEEDS_WARMING_US 500.0  /* a longer run hardly notices that another kernel ran before it */
#define INTERRUPTION_US 50000.0 /* what other programs can add to one run on a busy machine */
#define HOPELESS_AT_ONCE 2.0
#define HOPELESS_LATER 1.25
#define SAMPLE_NOISE 0.1 /* of one sample; a median's shrinks with the root of their number */

struct entrant {
    struct ready_kernel ready;
    bool dropped;
    double samples_us[MOST_ROUNDS];
    size_t sample_count;
    double best_us, median_us;
    double leaders_median_us; /* when this one last was in the race */
};

struct race {
    const struct layer *layer;
    const struct race_terms *terms;
    struct entrant *entrants;
    size_t count;
    double spent_us;
};

/* Times one call, or the mean of several if they are too short for the clock. */
static convoy_status take_sample(struct race *race, struct entrant *entrant, double *us_per_call) {
    const double calls = fmin(1 + floor(SAMPLE_US / entrant->best_us), MOST_CALLS_PER_SAMPLE);
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock = race->layer->dispatcher->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = 1,
                                           .batch = (size_t)calls};
    convoy_timing timing;
    TRY(convoy_time(convoy_run_ready_kernel, &entrant->ready, &options, &timing));
    *us_per_call = timing.per_call.median_us;
    race->spent_us += *us_per_call * calls;
    entrant->best_us = fmin(entrant->best_us, *us_per_call);
    return CONVOY_OK;
}

static convoy_status take_turn(struct race *race, struct entrant *entrant) {
    double *sample = &entrant->samples_us[entrant->sample_count++];
    if (entrant->best_us < NEEDS_WARMING_US && !entrant->ready.cold_weights) {
        TRY(take_sample(race, entrant, sample));
    }
    TRY(take_sample(race, entrant, sample));
    entrant->median_us = convoy_summarize(entrant->samples_us, entrant->sample_count).median_us;
    return CONVOY_OK;
}

static double leaders_median(const struct race *race) {
    double lowest = INFINITY;
    for (size_t i = 0; i < race->count; i++) {
        lowest = race->entrants[i].dropped ? lowest : fmin(lowest, race->entrants[i].median_us);
    }
    return lowest;
}

/* Returns how many are left. The leader always is. */
static size_t drop_those_behind(struct race *race, double factor, double allowance_us) {
    const double leading = leaders_median(race);
    size_t left = 0;
    for (struct entrant *next = race->entrants; next < race->entrants + race->count; next++) {
        if (next->dropped) {
            continue;
        }
        next->leaders_median_us = leading;
        next->dropped = next->best_us > factor * leading + allowance_us;
        if (next->dropped && next->sample_count < ROUNDS_BEFORE_JUDGING) {
            next->median_us = next->best_us; /* with so few, the median may be an interruption */
        }
        left += !next->dropped;
    }
    return left;
}

/* A first call loads each kernel's code, and shows how many calls a sample needs. */
static convoy_status warm_up(struct race *race) {
    for (size_t i = 0; i < race->count; i++) {
        TRY(take_sample(race, &race->entrants[i], &race->entrants[i].median_us));
    }
    drop_those_behind(race, 2 * HOPELESS_AT_ONCE, INTERRUPTION_US);
    return CONVOY_OK;
}

static bool is_over(const struct race *race, size_t rounds, size_t left) {
    const struct race_terms *terms = race->terms;
    if (race->spent_us > 2 * terms->budget_us || (left == 1 && terms->favours_first)) {
        return true;
    }
    return race->spent_us > fmin(terms->budget_us, LONG_ENOUGH_US) &&
           (left == 1 || rounds >= terms->least_rounds);
}

static convoy_status run_rounds(struct race *race) {
    for (size_t round = 1; round <= MOST_ROUNDS; round++) {
        /* Back and forth, so that a steady drift favours neither end. */
        for (size_t i = 0; i < race->count; i++) {
            struct entrant *entrant = &race->entrants[round % 2 ? i : race->count - 1 - i];
            if (!entrant->dropped) {
                TRY(take_turn(race, entrant));
            }
        }
        const double factor = round < ROUNDS_BEFORE_JUDGING ? HOPELESS_AT_ONCE : HOPELESS_LATER;
        if (is_over(race, round, drop_those_behind(race, factor, 0))) {
            break;
        }
    }
    return CONVOY_OK;
}

/* If the machine slowed down after an entrant dropped out, that entrant would have too. */
static double final_median(const struct race *race, const struct entrant *entrant) {
    return entrant->median_us * fmax(1, leaders_median(race) / entrant->leaders_median_us);
}

static bool is_clearly_faster(const struct race *race, const struct entrant *challenger,
                              const struct entrant *favourite) {
    const double margin = SAMPLE_NOISE / sqrt((double)challenger->sample_count);
    return challenger->best_us < favourite->best_us &&
           final_median(race, challenger) < (1 - margin) * final_median(race, favourite);
}

static size_t find_winner(const struct race *race) {
    const struct entrant *fastest = race->entrants;
    for (const struct entrant *next = fastest; next < race->entrants + race->count; next++) {
        fastest = final_median(race, next) < final_median(race, fastest) ? next : fastest;
    }
    if (race->terms->favours_first && !is_clearly_faster(race, fastest, race->entrants)) {
        return 0;
    }
    return (size_t)(fastest - race->entrants);
}

static convoy_status hold(struct race *race, struct race_buffers *buffers,
                          struct timed_kernel *results, const struct conv_kernel **winner) {
    const struct race_terms *terms = race->terms;
    for (size_t i = 0; i < race->count; i++) {
        race->entrants[i].best_us = INFINITY;
        TRY(convoy_ready_kernel(race->layer, &terms->request, results[i].kernel, terms->cold_bytes,
                                buffers, &race->entrants[i].ready));
    }
    TRY(warm_up(race));
    TRY(run_rounds(race));
    const double fraction =
        cropped_fraction(&terms->request.problem, &race->layer->request->problem);
    for (size_t i = 0; i < race->count; i++) {
        results[i].median_us = final_median(race, &race->entrants[i]) / fraction;
    }
    *winner = results[find_winner(race)].kernel;
    return CONVOY_OK;
}

convoy_status convoy_race(const struct layer *layer, const struct race_terms *terms,
                          struct race_buffers *buffers, struct timed_kernel *entrants, size_t count,
                          const struct conv_kernel **winner) {
    struct race race = {.layer = layer, .terms = terms, .count = count};
    race.entrants = convoy_allocate(count, sizeof *race.entrants);
    if (!race.entrants) {
        return FAIL_OUT_OF_MEMORY();
    }
    const float_mode caller = flush_denormals();
    const convoy_status status = hold(&race, buffers, entrants, winner);
    restore_float_mode(caller);
    for (size_t i = 0; i < count; i++) {
        convoy_ready_kernel_release(&race.entrants[i].ready);
    }
    convoy_release(race.entrants);
    return status;
}
