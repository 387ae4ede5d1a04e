/* The tuner's rules for a race: a kernel drops out when even its best time is far behind the
 * leader's median. */
#include "dispatch/tuning/race.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "dispatch/tuning/crop.h"
#include "dispatch/tuning/ready_kernel.h"
#include "measure/race.h"

#include <math.h>

enum {
    MOST_ROUNDS = 15,
    ROUNDS_BEFORE_JUDGING = 3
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
    struct contestant *timed; /* it rests once it has dropped out */
    double median_us;
    double leaders_median_us; /* when this one last was in the race */
};

struct contest {
    const struct layer *layer;
    const struct race_terms *terms;
    struct race race;
    struct entrant *entrants, *end;
};

static double leaders_median(const struct contest *contest) {
    double lowest = INFINITY;
    for (const struct entrant *next = contest->entrants; next < contest->end; next++) {
        lowest = next->timed->resting ? lowest : fmin(lowest, next->median_us);
    }
    return lowest;
}

/* Returns how many are left. The leader always is. */
static size_t drop_those_behind(struct contest *contest, double factor, double allowance_us) {
    const double leading = leaders_median(contest);
    size_t left = 0;
    for (struct entrant *next = contest->entrants; next < contest->end; next++) {
        struct contestant *timed = next->timed;
        if (timed->resting) {
            continue;
        }
        next->leaders_median_us = leading;
        timed->resting = timed->best_us > factor * leading + allowance_us;
        if (timed->resting && timed->turns < ROUNDS_BEFORE_JUDGING) {
            next->median_us = timed->best_us; /* with so few, the median may be an interruption */
        }
        left += !timed->resting;
    }
    return left;
}

/* A first call loads each kernel's code, and shows how many calls a sample needs. */
static convoy_status warm_up(struct contest *contest) {
    for (struct entrant *next = contest->entrants; next < contest->end; next++) {
        TRY(convoy_race_sample(&contest->race, next->timed, &next->median_us));
    }
    drop_those_behind(contest, 2 * HOPELESS_AT_ONCE, INTERRUPTION_US);
    return CONVOY_OK;
}

static bool is_over(const struct race *race, const struct race_terms *terms, size_t left) {
    if (race->rounds == MOST_ROUNDS || race->spent_us > 2 * terms->budget_us ||
        (left == 1 && terms->favours_first)) {
        return true;
    }
    return race->spent_us > fmin(terms->budget_us, LONG_ENOUGH_US) &&
           (left == 1 || race->rounds >= terms->least_rounds);
}

static convoy_status run_rounds(struct contest *contest) {
    struct race *race = &contest->race;
    size_t left;
    do {
        TRY(convoy_race_round(race));
        for (struct entrant *next = contest->entrants; next < contest->end; next++) {
            if (!next->timed->resting) {
                next->median_us = convoy_race_times(race, next->timed).median_us;
            }
        }
        left = drop_those_behind(
            contest, race->rounds < ROUNDS_BEFORE_JUDGING ? HOPELESS_AT_ONCE : HOPELESS_LATER, 0);
    } while (!is_over(race, contest->terms, left));
    return CONVOY_OK;
}

/* If the machine slowed down after an entrant dropped out, that entrant would have too. */
static double final_median(const struct contest *contest, const struct entrant *entrant) {
    return entrant->median_us * fmax(1, leaders_median(contest) / entrant->leaders_median_us);
}

static bool is_clearly_faster(const struct contest *contest, const struct entrant *challenger,
                              const struct entrant *favourite) {
    const double margin = SAMPLE_NOISE / sqrt((double)challenger->timed->turns);
    return challenger->timed->best_us < favourite->timed->best_us &&
           final_median(contest, challenger) < (1 - margin) * final_median(contest, favourite);
}

static size_t find_winner(const struct contest *contest) {
    const struct entrant *fastest = contest->entrants;
    for (const struct entrant *next = fastest; next < contest->end; next++) {
        fastest = final_median(contest, next) < final_median(contest, fastest) ? next : fastest;
    }
    if (contest->terms->favours_first && !is_clearly_faster(contest, fastest, contest->entrants)) {
        return 0;
    }
    return (size_t)(fastest - contest->entrants);
}

static convoy_status hold(struct contest *contest, struct race_buffers *buffers,
                          struct timed_kernel *results, const struct conv_kernel **winner) {
    const struct race_terms *terms = contest->terms;
    for (size_t i = 0; i < contest->race.count; i++) {
        struct entrant *entrant = &contest->entrants[i];
        entrant->timed = &contest->race.contestants[i];
        entrant->timed->work = convoy_run_ready_kernel;
        entrant->timed->context = &entrant->ready;
        TRY(convoy_ready_kernel(contest->layer, &terms->request, results[i].kernel,
                                terms->cold_bytes, buffers, &entrant->ready));
    }
    TRY(convoy_race_begin(&contest->race));
    TRY(warm_up(contest));
    TRY(run_rounds(contest));
    const double fraction =
        cropped_fraction(&terms->request.problem, &contest->layer->request->problem);
    for (size_t i = 0; i < contest->race.count; i++) {
        results[i].median_us = final_median(contest, &contest->entrants[i]) / fraction;
    }
    *winner = results[find_winner(contest)].kernel;
    return CONVOY_OK;
}

convoy_status convoy_race(const struct layer *layer, const struct race_terms *terms,
                          struct race_buffers *buffers, struct timed_kernel *entrants, size_t count,
                          const struct conv_kernel **winner) {
    struct contest contest = {
        .layer = layer,
        .terms = terms,
        .race = {.contestants = convoy_allocate(count, sizeof(struct contestant)),
                 .count = count,
                 .most_rounds = MOST_ROUNDS,
                 .clock = layer->dispatcher->clock,
                 .sample_us = SAMPLE_US,
                 .warm_below_us = terms->cold_bytes ? 0 : NEEDS_WARMING_US},
        .entrants = convoy_allocate(count, sizeof *contest.entrants)};
    convoy_status status =
        contest.entrants && contest.race.contestants ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
    if (status == CONVOY_OK) {
        contest.end = contest.entrants + count;
        const float_mode caller = flush_denormals();
        status = hold(&contest, buffers, entrants, winner);
        restore_float_mode(caller);
        for (size_t i = 0; i < count; i++) {
            convoy_ready_kernel_release(&contest.entrants[i].ready);
        }
    }
    convoy_race_end(&contest.race);
    convoy_release(contest.race.contestants);
    convoy_release(contest.entrants);
    return status;
}
