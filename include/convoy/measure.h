/* Clocks, timing statistics, spans and operation counts: what the tuner and the profiler use, open
 * to any code. All times are in microseconds. */
#ifndef CONVOY_MEASURE_H
#define CONVOY_MEASURE_H

#include "convoy/status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Clocks ---- */

typedef enum convoy_clock_kind {
    CONVOY_CLOCK_SYSTEM = 0, /* wall time; a sample includes the synchronise that follows it */
    CONVOY_CLOCK_DEVICE = 1  /* hardware timestamps; a sample ends before that synchronise */
} convoy_clock_kind;

/* A moment, in a form that only its clock understands: a counter's value, or an event's handle. */
typedef uint64_t convoy_tick;

/* To supply your own, start from `{.size = sizeof(convoy_clock)}` and set `record` and `elapsed`.
 */
typedef struct convoy_clock {
    size_t size;
    const char *name; /* the built-in ones: "monotonic", "tsc", "cntvct", "cuda" */
    convoy_clock_kind kind;
    double shortest_sample_us; /* quicker calls are timed in batches; 0 never batches */
    void *context;
    /* Marks this moment, without waiting for anything. */
    convoy_status (*record)(void *context, convoy_tick *tick);
    /* May wait until the device has reached both ticks. Negative if `to` came first. */
    convoy_status (*elapsed)(void *context, convoy_tick from, convoy_tick to, double *us);
    /* Called once for each recorded tick. Null if ticks hold nothing. */
    void (*release)(void *context, convoy_tick tick);
} convoy_clock;

/* "system" or "device". The text is static. Thread-safe. */
CONVOY_API const char *convoy_clock_kind_name(convoy_clock_kind kind);

/* Monotonic wall time. The clock is static, and any number of threads may use it. */
CONVOY_API const convoy_clock *convoy_clock_system(void);

/* The CPU's own counter: the invariant TSC, which the first call takes 5 ms to calibrate, or Arm's
 * virtual counter. Static and thread-safe too. CONVOY_UNSUPPORTED where there is none. */
CONVOY_API convoy_status convoy_clock_cpu(const convoy_clock **clock);

/* CUDA events on `stream`, a CUstream or cudaStream_t (null: the default stream). Loads the driver
 * now, and uses the thread's current context, or makes the first GPU's primary one current.
 * CONVOY_UNSUPPORTED without a driver or a GPU; any failure leaves `*clock` null. The caller owns
 * the clock, and one thread at a time may use it. The stream must outlast it, and so must the
 * context, unless it is a primary one: the clock retains that. */
CONVOY_API convoy_status convoy_clock_cuda_create(void *stream, convoy_clock **clock);

/* Accepts null. Release the clock's spans first. */
CONVOY_API void convoy_clock_cuda_destroy(convoy_clock *clock);

/* ---- Timing a function ---- */

/* Anything but CONVOY_OK stops the measurement, and becomes its result. */
typedef convoy_status convoy_work_fn(void *context);

#define CONVOY_NO_WARMUP ((size_t)-1)

/* Start from `{.size = sizeof(convoy_timing_options)}`; zero is every field's default. */
typedef struct convoy_timing_options {
    size_t size;
    const convoy_clock *clock;   /* null: the system clock */
    size_t warmup;               /* untimed calls: 10, or none for CONVOY_NO_WARMUP */
    size_t iterations;           /* samples: 100 */
    size_t batch;                /* calls per sample: as many as the clock needs */
    double limit_us;             /* of wall time: past it, stop with the samples so far, or one */
    convoy_work_fn *synchronize; /* called with the work's context before and after each sample */
} convoy_timing_options;

typedef struct convoy_statistics {
    double mean_us;
    double stddev_us; /* of a sample, so over count - 1; 0 for a single one */
    double median_us, min_us, max_us;
    size_t count;
} convoy_statistics;

typedef struct convoy_timing {
    convoy_statistics per_call;
    size_t batch;            /* the calls behind each sample */
    convoy_clock_kind clock; /* how it was timed */
    uint64_t reserved[8];    /* zero: room for later releases to say more */
} convoy_timing;

/* Times `work(context)`. `options` may be null. Fails with CONVOY_INVALID, CONVOY_OUT_OF_MEMORY or
 * what a callback returned, leaving `*timing` zeroed. As thread-safe as the clock and the work. */
CONVOY_API convoy_status convoy_time(convoy_work_fn *work, void *context,
                                     const convoy_timing_options *options, convoy_timing *timing);

/* Summarises samples taken some other way, and leaves them sorted. All zero for none.
 * Thread-safe. */
CONVOY_API convoy_statistics convoy_summarize(double *samples_us, size_t count);

/* ---- Spans ---- */

/* A start and an end, recorded cheaply and resolved later. The caller holds it, and leaves its
 * fields alone. Its clock must outlast it. One thread at a time may use a span. */
typedef struct convoy_span {
    const convoy_clock *clock;
    convoy_tick ticks[2];
    size_t recorded;
} convoy_span;

typedef struct convoy_span_times {
    double start_us, end_us; /* since the epoch */
    double duration_us;
    convoy_clock_kind clock; /* how it was timed */
    uint64_t reserved[2];    /* zero */
} convoy_span_times;

/* A null `clock` is the system clock. Fails with CONVOY_INVALID or what the clock returned. */
CONVOY_API convoy_status convoy_span_begin(const convoy_clock *clock, convoy_span *span);

/* CONVOY_INVALID unless the span has begun and not yet ended. */
CONVOY_API convoy_status convoy_span_end(convoy_span *span);

/* May wait for the device. The epoch is the start of `epoch`, a span on the same clock that need
 * not have ended; null stands for `span` itself. CONVOY_INVALID if `span` has not ended. */
CONVOY_API convoy_status convoy_span_resolve(const convoy_span *span, const convoy_span *epoch,
                                             convoy_span_times *times);

/* Gives the span's ticks back to the clock. Accepts null, and a zeroed or released span. */
CONVOY_API void convoy_span_release(convoy_span *span);

/* ---- Operation counts ---- */

/* Counts the arithmetic that one thread executes between a begin and an end; a multiply-add is two.
 * The caller holds it, usually on the stack. None of these functions allocates or takes a lock. */
typedef struct convoy_count_scope {
    uint64_t operations; /* read it once the scope has ended */
    struct convoy_count_scope *parent, *outer;
} convoy_count_scope;

/* Opens a scope on this thread. When it ends, its count is added to the scope around it, if any. */
CONVOY_API void convoy_count_begin(convoy_count_scope *scope);

/* Opens a scope on a worker thread, whose count goes to `parent` instead: a scope of any thread
 * that stays open for longer, or null. Any number of workers may share one parent. */
CONVOY_API void convoy_count_begin_for(convoy_count_scope *scope, convoy_count_scope *parent);

/* CONVOY_INVALID, changing nothing, unless `scope` is this thread's innermost. */
CONVOY_API convoy_status convoy_count_end(convoy_count_scope *scope);

/* This thread's innermost scope, to hand to workers. Null outside any. */
CONVOY_API convoy_count_scope *convoy_count_current(void);

/* Adds to this thread's innermost scope. Outside any it does nothing. */
CONVOY_API void convoy_count_add(uint64_t operations);

#ifdef __cplusplus
}
#endif

#endif
