/* How long `convoy time` warms up and samples. */
#ifndef CONVOY_CLI_TIME_SAMPLING_H
#define CONVOY_CLI_TIME_SAMPLING_H

#include "convoy/measure.h"

#include <stdbool.h>

/* Counts as in convoy_timing_options, except that zero means enough for a repeatable result. */
struct sampling {
    size_t warmup, iterations;
};

convoy_status sample_work(convoy_work_fn *work, void *context, struct sampling sampling,
                          convoy_timing *timing);

/* Whether the standard deviation is above a tenth of the median. */
bool has_wide_spread(const convoy_statistics *times);

#endif
