/* How much racing a layer is worth: on what part of it, among how many kernels, and how long. */
#ifndef CONVOY_DISPATCH_TUNING_BUDGET_H
#define CONVOY_DISPATCH_TUNING_BUDGET_H

#include "dispatch/tuning/candidates.h"
#include "dispatch/tuning/race.h"
#include "dispatch/tuning/workload.h"

/* Sets the terms of a race. Returns how many of the `candidates` enter it, from the first on, or 0
 * if no race would pay. */
size_t convoy_budget_race(const struct layer *layer, const struct workload *workload,
                          const struct candidate *candidates, size_t count,
                          struct race_terms *terms);

#endif
