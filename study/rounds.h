/* A study's rules for a race: who takes part in each round, and when it ends. */
#ifndef CONVOY_STUDY_ROUNDS_H
#define CONVOY_STUDY_ROUNDS_H

#include "study/ratio.h"

struct schedule {
    double seconds;
    size_t rounds;                     /* if not 0, all take part in exactly this many */
    const struct contestant *baseline; /* may be null */
    const struct contestant *probe;    /* is no kernel; may be null */
    /* Whether the user picked this contestant out, from its context. May be null. */
    bool (*is_picked)(const void *context);
    double *share_done;
};

/* The race has begun. */
convoy_status convoy_hold_rounds(struct race *race, const struct schedule *schedule);

/* The baseline's time over the contestant's, with an interval that allows for what more rounds
 * cannot average out. */
struct ratio convoy_study_ratio(const struct race *race, const struct contestant *contestant,
                                const struct contestant *baseline);

#endif
