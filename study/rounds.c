/* Everyone takes part in enough rounds for an interval. After those, the time goes where it decides
 * something: most to the baseline's rivals, then to the leaders. Rounds with few in them are short,
 * so the machine has little time to change within one.
 *
 * The race ends on time, or when those kernels' intervals are narrow. It never looks at which side
 * of 1 they are on: stopping on that would find differences that do not exist. */
#include "study/rounds.h"

#include "core/error.h"
#include "core/memory.h"
#include "measure/clock.h"

#include <math.h>

enum {
    ROUNDS_BEFORE_STOPPING = 30 /* the width of an interval from fewer is itself a matter of luck */
};

#define NEAR 1.06
#define NARROW 1.01       /* an interval's high end over its low end */
#define LEAST_SHARE 0.05  /* of its time, a race lasts in any case */
#define OPENING_SHARE 0.3 /* of the progress bar, for the first rounds */

/* Two copies of one function differ by up to about this much, according to where their code lies.
 * That is the same in every round. */
#define CODE_PLACEMENT 1.005

enum standing {
    RIVAL,  /* it may be near the baseline */
    LEADER, /* it is near the fastest, or a rival that makes way for those the user picked */
    OTHER,
    PROBE,
    STANDING_COUNT
};

/* The time that each group gets, for each second of the rivals'. */
static const double shares[STANDING_COUNT] = {[LEADER] = 0.4, [OTHER] = 0.25, [PROBE] = 0.05};

struct judge {
    struct race *race;
    const struct schedule *schedule;
    const struct contestant *pacer; /* the baseline, or else the fastest so far */
    enum standing *standings;
};

static const struct contestant *find_pacer(const struct race *race,
                                           const struct schedule *schedule) {
    const struct contestant *pacer = schedule->baseline;
    for (size_t i = 0; !schedule->baseline && i < race->count; i++) {
        const struct contestant *next = &race->contestants[i];
        pacer =
            next != schedule->probe && (!pacer || next->best_us < pacer->best_us) ? next : pacer;
    }
    return pacer;
}

static bool is_picked(const struct judge *judge, size_t index) {
    const struct schedule *schedule = judge->schedule;
    return schedule->is_picked && schedule->is_picked(judge->race->contestants[index].context);
}

/* A plugin's author asks about the plugin, however many other kernels are close. */
static void make_way_for_the_picked(const struct judge *judge) {
    const size_t count = judge->race->count,
                 pacer = (size_t)(judge->pacer - judge->race->contestants);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        any |= i != pacer && judge->standings[i] == RIVAL && is_picked(judge, i);
    }
    for (size_t i = 0; any && i < count; i++) {
        if (i != pacer && judge->standings[i] == RIVAL && !is_picked(judge, i)) {
            judge->standings[i] = LEADER;
        }
    }
}

/* Sets the standings. Returns whether the rivals' and the leaders' intervals are all narrow. */
static bool take_stock(const struct judge *judge) {
    const struct race *race = judge->race;
    double highest = 1;
    for (size_t i = 0; i < race->count; i++) {
        if (&race->contestants[i] != judge->schedule->probe) {
            highest =
                fmax(highest, convoy_race_ratio(race, &race->contestants[i], judge->pacer).median);
        }
    }
    bool narrow = true;
    for (size_t i = 0; i < race->count; i++) {
        const struct ratio ratio = convoy_race_ratio(race, &race->contestants[i], judge->pacer);
        judge->standings[i] = &race->contestants[i] == judge->schedule->probe ? PROBE
                              : !(ratio.low > NEAR || ratio.high * NEAR < 1)  ? RIVAL
                              : ratio.median * NEAR * NEAR > highest          ? LEADER
                                                                              : OTHER;
        narrow &= judge->standings[i] > LEADER || ratio.high <= NARROW * ratio.low;
    }
    make_way_for_the_picked(judge);
    return narrow;
}

static void choose_who_rests(const struct judge *judge) {
    struct contestant *all = judge->race->contestants;
    double spent_us[STANDING_COUNT] = {0}, members[STANDING_COUNT] = {0};
    for (size_t i = 0; i < judge->race->count; i++) {
        spent_us[judge->standings[i]] += all[i].spent_us;
        members[judge->standings[i]]++;
    }
    for (size_t i = 0; i < judge->race->count; i++) {
        const enum standing standing = judge->standings[i];
        all[i].resting = standing != RIVAL &&
                         all[i].spent_us * members[standing] > shares[standing] * spent_us[RIVAL];
    }
}

static convoy_status hold_for_everyone(struct race *race, const struct schedule *schedule,
                                       size_t rounds, double share) {
    while (race->rounds < rounds) {
        TRY(convoy_race_round(race));
        *schedule->share_done = share * (double)race->rounds / (double)rounds;
    }
    return CONVOY_OK;
}

static convoy_status hold_for_the_undecided(const struct judge *judge) {
    struct race *race = judge->race;
    const uint64_t start_ns = convoy_monotonic_ns();
    size_t next_look = 0;
    for (double share = 0; share < 1 && race->rounds < race->most_rounds;) {
        if (race->rounds >= next_look) {
            if (take_stock(judge) && race->rounds >= ROUNDS_BEFORE_STOPPING &&
                share >= LEAST_SHARE) {
                break;
            }
            next_look = race->rounds + race->rounds / 4;
        }
        choose_who_rests(judge);
        TRY(convoy_race_round(race));
        share = ticks_between(start_ns, convoy_monotonic_ns()) / (1e9 * judge->schedule->seconds);
        *judge->schedule->share_done = OPENING_SHARE + (1 - OPENING_SHARE) * fmin(share, 1);
    }
    return CONVOY_OK;
}

convoy_status convoy_hold_rounds(struct race *race, const struct schedule *schedule) {
    if (schedule->rounds) {
        return hold_for_everyone(race, schedule, schedule->rounds, 1);
    }
    TRY(hold_for_everyone(race, schedule, ROUNDS_FOR_AN_INTERVAL, OPENING_SHARE));
    const struct judge judge = {race, schedule, find_pacer(race, schedule),
                                convoy_allocate(race->count, sizeof *judge.standings)};
    const convoy_status status =
        judge.standings ? hold_for_the_undecided(&judge) : FAIL_OUT_OF_MEMORY();
    convoy_release(judge.standings);
    return status;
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
