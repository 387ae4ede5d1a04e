#include "study/counters.h"

#include "core/error.h"
#include "measure/median.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_SAMPLES = 9
};

#define SAMPLE_US 200.0 /* makes the reads themselves a small part */
#define LONGEST_US 20e3

const struct event convoy_hardware_events[COUNTER_COUNT] = {
    [COUNTER_CYCLES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    [COUNTER_INSTRUCTIONS] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    [COUNTER_CACHE_MISSES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
};

/* Pinned, it counts all the time or cannot be read, and is never an estimate from a part. */
static int open_counter(struct event event) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = event.type,
                                         .config = event.config,
                                         .pinned = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static double read_counter(int file) {
    uint64_t count;
    return file >= 0 && read(file, &count, sizeof count) == sizeof count ? (double)count : NAN;
}

static convoy_status call_if_given(convoy_work_fn *function, void *context) {
    return function ? function(context) : CONVOY_OK;
}

static convoy_status take_samples(const int *files, const struct contestant *contestant,
                                  double per_call[COUNTER_COUNT]) {
    const double call_us = fmax(contestant->best_us, 0.1);
    const size_t calls = contestant->before_call ? 1 : 1 + (size_t)(SAMPLE_US / call_us);
    const size_t wanted = (size_t)fmin(1 + LONGEST_US / call_us, MOST_SAMPLES);
    double samples[COUNTER_COUNT][MOST_SAMPLES];
    size_t counts[COUNTER_COUNT] = {0};
    TRY(call_if_given(contestant->before_turn, contestant->context));
    for (size_t sample = 0; sample < wanted; sample++) {
        double before[COUNTER_COUNT];
        TRY(call_if_given(contestant->before_call, contestant->context));
        for (size_t i = 0; i < COUNTER_COUNT; i++) {
            before[i] = read_counter(files[i]);
        }
        for (size_t call = 0; call < calls; call++) {
            TRY(contestant->work(contestant->context));
        }
        for (size_t i = 0; i < COUNTER_COUNT; i++) {
            samples[i][counts[i]] = (read_counter(files[i]) - before[i]) / (double)calls;
            counts[i] += !isnan(samples[i][counts[i]]);
        }
    }
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        per_call[i] = convoy_median(samples[i], counts[i]);
    }
    return CONVOY_OK;
}

convoy_status convoy_count_events(const struct event events[COUNTER_COUNT],
                                  const struct contestant *contestant,
                                  double per_call[COUNTER_COUNT]) {
    int files[COUNTER_COUNT];
    bool any = false;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        files[i] = open_counter(events[i]);
        any |= files[i] >= 0;
        per_call[i] = NAN;
    }
    const convoy_status status = any ? take_samples(files, contestant, per_call) : CONVOY_OK;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (files[i] >= 0) {
            close(files[i]);
        }
    }
    return status;
}
