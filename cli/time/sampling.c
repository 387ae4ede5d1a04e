#include "cli/time/sampling.h"

#include "core/error.h"
#include "measure/clock.h"

/* A core that was idle takes tens of milliseconds to reach its full speed. */
#define WARMUP_NS 1e8

/* A hundred such samples outlast a neighbour's short bursts. */
#define SHORTEST_SAMPLE_US 5000.0

#define LIMIT_US 5e6
#define WIDE_SPREAD 0.1

static convoy_status warm_up(convoy_work_fn *work, void *context) {
    const uint64_t start = convoy_monotonic_ns();
    do {
        TRY(work(context));
    } while (ticks_between(start, convoy_monotonic_ns()) < WARMUP_NS);
    return CONVOY_OK;
}

convoy_status sample_work(convoy_work_fn *work, void *context, struct sampling sampling,
                          convoy_timing *timing) {
    convoy_clock clock = *convoy_clock_system();
    convoy_timing_options options = {.size = sizeof options,
                                     .clock = &clock,
                                     .warmup = sampling.warmup,
                                     .iterations = sampling.iterations};
    if (sampling.iterations == 0) {
        clock.shortest_sample_us = SHORTEST_SAMPLE_US;
        options.limit_us = LIMIT_US;
    }
    if (sampling.warmup == 0) {
        TRY(warm_up(work, context));
    }
    return convoy_time(work, context, &options, timing);
}

bool has_wide_spread(const convoy_statistics *times) {
    return times->stddev_us > WIDE_SPREAD * times->median_us;
}
