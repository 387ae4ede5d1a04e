/* Timing a function: warm up, find a batch long enough for the clock, take samples. */
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "measure/clock.h"

#include <stdbool.h>

enum {
    DEFAULT_WARMUP = 10,
    DEFAULT_ITERATIONS = 100,
    LARGEST_BATCH = 1 << 20 /* ends the search on a clock that stands still */
};

struct timer {
    convoy_work_fn *work;
    void *context;
    convoy_timing_options options; /* with the defaults filled in */
    uint64_t started_ns;
};

static bool has_used(const struct timer *timer, double share_of_limit) {
    const double limit_ns = 1000 * timer->options.limit_us * share_of_limit;
    return limit_ns > 0 && ticks_between(timer->started_ns, convoy_monotonic_ns()) >= limit_ns;
}

static convoy_status synchronize(const struct timer *timer) {
    return timer->options.synchronize ? timer->options.synchronize(timer->context) : CONVOY_OK;
}

/* The system clock can only see queued work finish by waiting for it. A device stamps the end
 * itself, so the wait stays outside its span. */
static convoy_status record_batch(const struct timer *timer, size_t batch, convoy_span *span) {
    TRY(synchronize(timer));
    TRY(convoy_span_begin(timer->options.clock, span));
    for (size_t call = 0; call < batch; call++) {
        TRY(timer->work(timer->context));
    }
    if (timer->options.clock->kind == CONVOY_CLOCK_DEVICE) {
        TRY(convoy_span_end(span));
        return synchronize(timer);
    }
    TRY(synchronize(timer));
    return convoy_span_end(span);
}

static convoy_status take_sample(const struct timer *timer, size_t batch, double *us_per_call) {
    convoy_span span = {0};
    convoy_span_times times = {0};
    convoy_status status = record_batch(timer, batch, &span);
    if (status == CONVOY_OK) {
        status = convoy_span_resolve(&span, NULL, &times);
    }
    convoy_span_release(&span);
    *us_per_call = times.duration_us / (double)batch;
    return status;
}

/* After the first sample, later ones may be half as long, so that work near the threshold does not
 * keep restarting. If one is shorter still, the first was slowed by a cold start or a stall. */
static bool is_too_short(const struct timer *timer, size_t batch, double us_per_call, bool first) {
    const double shortest_us = timer->options.clock->shortest_sample_us * (first ? 1 : 0.5);
    return !timer->options.batch && batch < LARGEST_BATCH &&
           us_per_call * (double)batch < shortest_us;
}

static convoy_status measure(const struct timer *timer, double *samples, convoy_timing *timing) {
    const double warmup_share = 0.25;
    for (size_t call = 0; call < timer->options.warmup && !has_used(timer, warmup_share); call++) {
        TRY(timer->work(timer->context));
    }
    size_t batch = timer->options.batch ? timer->options.batch : 1;
    size_t count = 0;
    while (count == 0 || (count < timer->options.iterations && !has_used(timer, 1))) {
        TRY(take_sample(timer, batch, &samples[count]));
        if (is_too_short(timer, batch, samples[count], count == 0)) {
            batch *= 2;
            count = 0;
        } else {
            count++;
        }
    }
    *timing = (convoy_timing){
        .per_call = convoy_summarize(samples, count),
        .batch = batch,
        .clock = timer->options.clock->kind,
    };
    return CONVOY_OK;
}

static convoy_status read_options(const convoy_timing_options *given, convoy_timing_options *to) {
    TRY(READ_OPTIONS(convoy_timing_options, given, to));
    if (!(to->limit_us >= 0)) {
        return FAIL(CONVOY_INVALID, "the time limit is %g", to->limit_us);
    }
    if (to->warmup == 0) {
        to->warmup = DEFAULT_WARMUP;
    } else if (to->warmup == CONVOY_NO_WARMUP) {
        to->warmup = 0;
    }
    if (to->iterations == 0) {
        to->iterations = DEFAULT_ITERATIONS;
    }
    return convoy_clock_validate(&to->clock);
}

convoy_status convoy_time(convoy_work_fn *work, void *context, const convoy_timing_options *options,
                          convoy_timing *timing) {
    if (!timing) {
        return FAIL(CONVOY_INVALID, "the place for the timing is null");
    }
    *timing = (convoy_timing){0};
    if (!work) {
        return FAIL(CONVOY_INVALID, "the function to time is null");
    }
    struct timer timer = {.work = work, .context = context};
    TRY(read_options(options, &timer.options));
    double *samples = convoy_allocate(timer.options.iterations, sizeof *samples);
    if (!samples) {
        return FAIL_OUT_OF_MEMORY();
    }
    timer.started_ns = convoy_monotonic_ns();
    const convoy_status status = measure(&timer, samples, timing);
    convoy_release(samples);
    return status;
}
