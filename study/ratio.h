/* How much faster one contestant of a race is than another. */
#ifndef CONVOY_STUDY_RATIO_H
#define CONVOY_STUDY_RATIO_H

#include "measure/race.h"

enum {
    ROUNDS_FOR_AN_INTERVAL = 6 /* with fewer, even the whole range holds the median under 95% */
};

struct ratio {
    double median;    /* NaN if they shared no round */
    double low, high; /* the median's 95% interval; NaN with too few rounds */
};

/* `rival`'s time over `contestant`'s, in the rounds that both took part in. */
struct ratio convoy_race_ratio(const struct race *race, const struct contestant *contestant,
                               const struct contestant *rival);

#endif
