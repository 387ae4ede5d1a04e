/* Everyone takes part in enough rounds for an interval. After those, the time goes where it decides
 * something: to the contenders, which are near the baseline or near the fastest.
 *
 * The race ends on time, or when the contenders' intervals are narrow. It never looks at which side
 * of 1 they are on: stopping on that would find differences that do not exist. */
#include "study/rounds.h"

#include "core/error.h"
#include "measure/clock.h"

#include <math.h>

enum {
    ROUNDS_BEFORE_STOPPING = 30 /* the width of an interval from fewer is itself a matter of luck */
};

#define NEAR 1.25
#define NARROW 1.01      /* an interval's high end over its low end */
#define LEAST_SHARE 0.05 /* of its time, a race lasts in any case */

/* Two copies of one function differ by up to about this much, according to where their code lies.
 * That is the same in every round. */
#define CODE_PLACEMENT 1.005

static bool is_near(double a_us, double b_us) {
    return a_us < NEAR * b_us && b_us < NEAR * a_us;
}

/* Quickest calls are compared, since no interruption lengthens those. */
static double fastest_us(const struct race *race, const struct schedule *schedule) {
    double fastest = INFINITY;
    for (size_t i = 0; i < race->count; i++) {
        const struct contestant *next = &race->contestants[i];
        fastest = next == schedule->probe ? fastest : fmin(fastest, next->best_us);
    }
    return fastest;
}

static bool is_contender(const struct schedule *schedule, const struct contestant *contestant,
                         double fastest) {
    return contestant != schedule->probe &&
           (contestant == schedule->baseline || is_near(contestant->best_us, fastest) ||
            (schedule->baseline && is_near(contestant->best_us, schedule->baseline->best_us)));
}

/* All the others together get as much time as the contenders do. */
static void choose_who_rests(struct race *race, const struct schedule *schedule) {
    const double fastest = fastest_us(race, schedule);
    struct contestant *end = race->contestants + race->count;
    double contenders_us = 0, others = 0;
    for (struct contestant *next = race->contestants; next < end; next++) {
        next->resting = next != schedule->probe && !is_contender(schedule, next, fastest);
        contenders_us += next->resting ? 0 : next->spent_us;
        others += next->resting;
    }
    for (struct contestant *next = race->contestants; next < end; next++) {
        next->resting &= next->spent_us * others > contenders_us;
    }
}

static bool is_precise(const struct race *race, const struct schedule *schedule) {
    const double fastest = fastest_us(race, schedule);
    for (size_t i = 0; schedule->baseline && i < race->count; i++) {
        if (is_contender(schedule, &race->contestants[i], fastest)) {
            const struct ratio ratio =
                convoy_race_ratio(race, &race->contestants[i], schedule->baseline);
            if (!(ratio.high <= NARROW * ratio.low)) {
                return false;
            }
        }
    }
    return true;
}

static convoy_status hold_for_everyone(struct race *race, const struct schedule *schedule,
                                       size_t rounds, double share) {
    while (race->rounds < rounds) {
        TRY(convoy_race_round(race));
        *schedule->share_done = share * (double)race->rounds / (double)rounds;
    }
    return CONVOY_OK;
}

convoy_status convoy_hold_rounds(struct race *race, const struct schedule *schedule) {
    if (schedule->rounds) {
        return hold_for_everyone(race, schedule, schedule->rounds, 1);
    }
    const double opening_share = 0.3;
    TRY(hold_for_everyone(race, schedule, ROUNDS_FOR_AN_INTERVAL, opening_share));
    const uint64_t start_ns = convoy_monotonic_ns();
    size_t next_look = ROUNDS_BEFORE_STOPPING;
    for (double share = 0; share < 1 && race->rounds < race->most_rounds;) {
        choose_who_rests(race, schedule);
        TRY(convoy_race_round(race));
        share = ticks_between(start_ns, convoy_monotonic_ns()) / (1e9 * schedule->seconds);
        *schedule->share_done = opening_share + (1 - opening_share) * fmin(share, 1);
        if (race->rounds >= next_look && share >= LEAST_SHARE) {
            if (is_precise(race, schedule)) {
                break;
            }
            next_look = race->rounds + race->rounds / 2;
        }
    }
    return CONVOY_OK;
}

struct ratio convoy_study_ratio(const struct race *race, const struct contestant *contestant,
                                const struct contestant *baseline) {
    if (contestant == baseline) {
        return (struct ratio){1, 1, 1};
    }
    struct ratio ratio = convoy_race_ratio(race, contestant, baseline);
    ratio.low /= CODE_PLACEMENT;
    ratio.high *= CODE_PLACEMENT;
    return ratio;
}
