/* The record of how a convolution's kernel was chosen. */
#ifndef CONVOY_DISPATCH_CHOICE_CHOICE_H
#define CONVOY_DISPATCH_CHOICE_CHOICE_H

#include "kernels/kernel.h"

enum choice_origin {
    CHOSEN_BY_RULE,
    CHOSEN_BY_FORCE, /* one kernel was named; within a forced family the other origins apply */
    CHOSEN_FROM_FILE,
    CHOSEN_BY_MEASURING
};

static inline const char *convoy_origin_name(enum choice_origin origin) {
    static const char *const names[] = {[CHOSEN_BY_RULE] = "rule",
                                        [CHOSEN_BY_FORCE] = "forced",
                                        [CHOSEN_FROM_FILE] = "remembered",
                                        [CHOSEN_BY_MEASURING] = "measured"};
    return names[origin];
}

struct timed_kernel {
    const struct conv_kernel *kernel;
    double median_us;
};

struct choice {
    enum choice_origin origin;
    struct timed_kernel *candidates; /* what the tuner timed, fastest first */
    size_t candidate_count;
};

#endif
