/* Timing kernels against each other on one layer. */
#ifndef CONVOY_DISPATCH_TUNING_RACE_H
#define CONVOY_DISPATCH_TUNING_RACE_H

#include "dispatch/choice/choice.h"
#include "dispatch/choice/layer.h"
#include "dispatch/tuning/stand_in.h"

struct race_terms {
    struct conv_request request; /* the layer's, or a crop of it; no entrant may refuse it */
    size_t least_rounds;         /* unless only one kernel is left, or the budget is spent twice */
    double budget_us;
    /* Runs read their weights from successive parts of this much memory. With 0, they stay warm. */
    size_t cold_bytes;
    bool favours_first; /* the first entrant wins, unless another is faster beyond noise */
};

/* Fills in each entrant's time for the whole layer, and says which won. Fails only for lack of
 * memory. */
convoy_status convoy_race(const struct layer *layer, const struct race_terms *terms,
                          struct race_buffers *buffers, struct timed_kernel *entrants, size_t count,
                          const struct conv_kernel **winner);

#endif
