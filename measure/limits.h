/* What one core of this machine can do at best, measured now. `isa` must be one that it has. */
#ifndef CONVOY_MEASURE_LIMITS_H
#define CONVOY_MEASURE_LIMITS_H

#include "convoy/status.h"
#include "kernels/isa.h"
#include "measure/race.h"

#include <stddef.h>

/* Speed drifts, so the FMA peak is measured in the same race as what it is compared with. */
struct contestant convoy_peak_contestant(enum isa isa);
double convoy_peak_gflops(const struct race *race, const struct contestant *peak);

/* Reads `bytes` over and over for about `duration_us`, so the size decides which cache, or memory,
 * is measured. */
convoy_status convoy_peak_bandwidth(enum isa isa, size_t bytes, double duration_us,
                                    double *gigabytes_per_second);

#endif
