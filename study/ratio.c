/* The interval is the sign test's: it runs between two of the sorted ratios, and assumes nothing
 * about their distribution. */
#include "study/ratio.h"

#include "measure/median.h"

#include <math.h>

#define CHANCE_ON_EACH_SIDE 0.025

/* The highest rank that few tosses of a fair coin stay below: the interval starts at that ratio,
 * counted from 1. It is 0 if there is none. */
static size_t lower_rank(size_t count) {
    double log_chance = -(double)count * M_LN2; /* of exactly `rank` heads */
    double chance = exp(log_chance);            /* of at most that many */
    size_t rank = 0;
    while (chance <= CHANCE_ON_EACH_SIDE) {
        log_chance += log((double)(count - rank) / (double)(rank + 1));
        chance += exp(log_chance);
        rank++;
    }
    return rank;
}

struct ratio convoy_race_ratio(const struct race *race, const struct contestant *contestant,
                               const struct contestant *rival) {
    double *ratios = race->spare;
    size_t count = 0;
    for (size_t round = 0; round < race->rounds; round++) {
        ratios[count] = rival->round_us[round] / contestant->round_us[round];
        count += !isnan(ratios[count]);
    }
    const double median = convoy_median(ratios, count);
    const size_t rank = lower_rank(count);
    return rank ? (struct ratio){median, ratios[rank - 1], ratios[count - rank]}
                : (struct ratio){median, NAN, NAN};
}
