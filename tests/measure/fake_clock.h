/* A clock that moves only when a test moves it. */
#ifndef CONVOY_TESTS_MEASURE_FAKE_CLOCK_H
#define CONVOY_TESTS_MEASURE_FAKE_CLOCK_H

#include "convoy/measure.h"

struct fake_clock {
    convoy_clock clock;
    double now; /* in microseconds */
    size_t recorded, released, resolved;
    size_t failing_record; /* counted from 1 */
};

static convoy_status fake_record(void *context, convoy_tick *tick) {
    struct fake_clock *fake = context;
    if (fake->recorded + 1 == fake->failing_record) {
        return CONVOY_IO_ERROR;
    }
    fake->recorded++;
    *tick = (convoy_tick)(fake->now * 1000);
    return CONVOY_OK;
}

static convoy_status fake_elapsed(void *context, convoy_tick from, convoy_tick to, double *us) {
    ((struct fake_clock *)context)->resolved++;
    *us = ((double)to - (double)from) / 1000;
    return CONVOY_OK;
}

static void fake_release(void *context, convoy_tick tick) {
    (void)tick;
    ((struct fake_clock *)context)->released++;
}

static void start_fake_clock(struct fake_clock *fake, convoy_clock_kind kind) {
    *fake = (struct fake_clock){.now = 1000};
    fake->clock = (convoy_clock){.size = sizeof(convoy_clock),
                                 .kind = kind,
                                 .context = fake,
                                 .record = fake_record,
                                 .elapsed = fake_elapsed,
                                 .release = fake_release};
}

#endif
