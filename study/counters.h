/* Counting what the calling thread does, through Linux's perf_event_open. */
#ifndef CONVOY_STUDY_COUNTERS_H
#define CONVOY_STUDY_COUNTERS_H

#include "measure/race.h"

enum counter {
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS,
    COUNTER_CACHE_MISSES, /* of the last level, on most CPUs */
    COUNTER_COUNT
};

/* As in struct perf_event_attr. */
struct event {
    uint32_t type;
    uint64_t config;
};

extern const struct event convoy_hardware_events[COUNTER_COUNT];

/* Gives the contestant an untimed turn, and finds each event's median count in one call. That is
 * NaN where the CPU, the virtual machine or the system's settings do not give it. */
convoy_status convoy_count_events(const struct event events[COUNTER_COUNT],
                                  const struct contestant *contestant,
                                  double per_call[COUNTER_COUNT]);

#endif
