#include "study/threads.h"

#include "core/error.h"

enum {
    TRIES = 7
};

#define CROWDED_US 500.0 /* long beside waking a thread, short beside a time slice */

static void do_nothing(void *context, size_t index) {
    (void)context, (void)index;
}

static convoy_status start_and_join(void *context) {
    const convoy_dispatcher *dispatcher = context;
    dispatcher->team.parallel_for(dispatcher->team.context, dispatcher->threads, do_nothing, NULL);
    return CONVOY_OK;
}

convoy_status convoy_watch_threads(struct study *study) {
    convoy_dispatcher *dispatcher = study->options.dispatcher;
    if (study->warned_of_threads || dispatcher->threads == 1 || !dispatcher->team.parallel_for) {
        return CONVOY_OK;
    }
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock = dispatcher->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = TRIES,
                                           .batch = 1};
    convoy_timing timing;
    TRY(convoy_time(start_and_join, dispatcher, &options, &timing));
    if (timing.per_call.median_us > CROWDED_US) {
        study->warned_of_threads = true;
        convoy_log(&dispatcher->log, CONVOY_LOG_WARNING,
                   "%zu threads take %.0f us to do nothing, so they are waiting for cores, and the "
                   "times include that. Stop other programs, use fewer threads, or set "
                   "OMP_PROC_BIND=true",
                   dispatcher->threads, timing.per_call.median_us);
    }
    return CONVOY_OK;
}
