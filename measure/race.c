#include "measure/race.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"
#include "measure/median.h"

#include <math.h>

enum {
    SAMPLES_PER_TURN = 64 /* at most: a longer turn has longer samples */
};

#define QUICKEST_CALL_US 0.1 /* limits a batch, even on a clock that stands still */
#define WARMING_SHARE 0.25   /* of a turn */

convoy_status convoy_race_begin(struct race *race) {
    race->order = convoy_allocate(race->count, sizeof *race->order);
    race->spare = convoy_allocate(size_mul(race->count + 1, race->most_rounds), sizeof(double));
    if (!race->order || !race->spare) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < race->count; i++) {
        struct contestant *contestant = &race->contestants[i];
        race->order[i] = i;
        contestant->round_us = race->spare + (i + 1) * race->most_rounds;
        contestant->best_us = contestant->best_us > 0 ? contestant->best_us : INFINITY;
    }
    return CONVOY_OK;
}

void convoy_race_end(struct race *race) {
    convoy_release(race->order);
    convoy_release(race->spare);
}

static double quickest_us(const struct contestant *contestant) {
    return fmax(contestant->best_us, QUICKEST_CALL_US);
}

static double calls_per_sample(const struct race *race, const struct contestant *contestant) {
    const double sample_us = fmax(race->sample_us, race->turn_us / SAMPLES_PER_TURN);
    return contestant->before_call ? 1 : 1 + floor(sample_us / quickest_us(contestant));
}

convoy_status convoy_race_sample(struct race *race, struct contestant *contestant,
                                 double *us_per_call) {
    const double calls = calls_per_sample(race, contestant);
    if (contestant->before_call) {
        TRY(contestant->before_call(contestant->context));
    }
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock = race->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = 1,
                                           .batch = (size_t)calls};
    convoy_timing timing;
    TRY(convoy_time(contestant->work, contestant->context, &options, &timing));
    *us_per_call = timing.per_call.median_us;
    race->spent_us += *us_per_call * calls;
    contestant->spent_us += *us_per_call * calls;
    contestant->best_us = fmin(contestant->best_us, *us_per_call);
    return CONVOY_OK;
}

/* Samples count for their undisturbed length, so that an interruption does not end the turn and
 * become its median. */
static convoy_status sample_for(struct race *race, struct contestant *contestant, double us,
                                size_t least, double *median_us) {
    double samples[SAMPLES_PER_TURN];
    size_t count = 0;
    while (count < SAMPLES_PER_TURN && (count < least || us > 0)) {
        TRY(convoy_race_sample(race, contestant, &samples[count++]));
        us -= calls_per_sample(race, contestant) * quickest_us(contestant);
    }
    *median_us = convoy_median(samples, count);
    return CONVOY_OK;
}

static convoy_status take_turn(struct race *race, struct contestant *contestant) {
    double *time = &contestant->round_us[race->rounds];
    *time = NAN;
    if (contestant->resting) {
        return CONVOY_OK;
    }
    if (contestant->before_turn) {
        TRY(contestant->before_turn(contestant->context));
    }
    if (contestant->best_us < race->warm_below_us) {
        TRY(sample_for(race, contestant, WARMING_SHARE * race->turn_us, 1, time));
    }
    contestant->turns++;
    const size_t least =
        contestant->best_us < race->turn_us ? 3 : 1; /* outvotes one interruption */
    return sample_for(race, contestant, (1 - WARMING_SHARE) * race->turn_us, least, time);
}

convoy_status convoy_race_round(struct race *race) {
    size_t *order = race->order;
    for (size_t i = 1; race->shuffled && i < race->count; i++) {
        const size_t other = random_between(&race->random_state, 0, i), moved = order[i];
        order[i] = order[other];
        order[other] = moved;
    }
    for (size_t i = 0; i < race->count; i++) {
        const size_t next = order[race->rounds % 2 ? race->count - 1 - i : i];
        TRY(take_turn(race, &race->contestants[next]));
    }
    race->rounds++;
    return CONVOY_OK;
}

convoy_statistics convoy_race_times(const struct race *race, const struct contestant *contestant) {
    size_t count = 0;
    for (size_t round = 0; round < race->rounds; round++) {
        race->spare[count] = contestant->round_us[round];
        count += !isnan(race->spare[count]);
    }
    return convoy_summarize(race->spare, count);
}
