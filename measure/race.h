/* Timing rivals against each other on a machine whose speed drifts: they take turns in short
 * rounds, so that the drift affects all alike. The tuner, studies, profiles and the comparisons
 * with peers all race this way. Each has its own rule for who takes part in a round, and when to
 * stop. */
#ifndef CONVOY_MEASURE_RACE_H
#define CONVOY_MEASURE_RACE_H

#include "convoy/measure.h"

#include <stdbool.h>

struct contestant {
    convoy_work_fn *work;
    convoy_work_fn *before_turn; /* untimed; may be null */
    convoy_work_fn *before_call; /* likewise. With one, each call is timed on its own */
    void *context;
    bool resting; /* sits out rounds while this is set */

    /* The race keeps the rest. */
    double *round_us; /* the median call of each turn, or NaN for a round that it sat out */
    size_t turns;
    double best_us; /* the quickest call so far. A known one may be given beforehand */
    double spent_us;
};

struct race {
    struct contestant *contestants;
    size_t count;
    size_t most_rounds;
    const convoy_clock *clock; /* null: the system clock */
    double sample_us;          /* quicker calls are timed in batches this long */
    double turn_us;            /* a turn takes samples for this long, and at least one */
    /* A turn starts by bringing back the caches, predictions and threads that others took over,
     * unless a call takes longer than this. */
    double warm_below_us;
    /* Rounds go back and forth, which cancels a steady drift even in a few. Shuffled, they also
     * make it a matter of chance whom a disturbance hits, as a confidence interval needs. */
    bool shuffled;

    /* The race keeps the rest. */
    size_t rounds;
    double spent_us;
    size_t *order;
    double *spare; /* room for a value from each round */
    uint64_t random_state;
};

/* End the race even if this fails. */
convoy_status convoy_race_begin(struct race *race);
void convoy_race_end(struct race *race);

/* Gives a turn to each contestant that is not resting. Call it up to `most_rounds` times. */
convoy_status convoy_race_round(struct race *race);

/* Times one sample outside any round. */
convoy_status convoy_race_sample(struct race *race, struct contestant *contestant,
                                 double *us_per_call);

/* Of its turns. All zero without any. */
convoy_statistics convoy_race_times(const struct race *race, const struct contestant *contestant);

#endif
