/* The inside of a dispatcher. */
#ifndef CONVOY_DISPATCH_DISPATCHER_H
#define CONVOY_DISPATCH_DISPATCHER_H

#include "convoy/dispatcher.h"
#include "convoy/measure.h"
#include "core/job.h"
#include "dispatch/choice/forcing.h"
#include "dispatch/cpu.h"
#include "dispatch/log.h"
#include "dispatch/tuning/store.h"

struct convoy_dispatcher {
    isa_set isas; /* what both the CPU and the ceiling allow */
    enum isa isa; /* the best of them */
    size_t threads;
    struct team team;
    convoy_measure_mode measure;
    convoy_accuracy accuracy; /* never unset */
    bool refusal_is_error;    /* the `strict` option: a forced kernel may not fall back */
    struct log log;
    struct forcing forcing;
    const char *forcing_source; /* for messages */
    struct tuning_store store;
    struct tuning_session *session; /* null unless a model is being planned */
    bool keeps_originals;      /* its convolutions keep their unpacked weights, to be audited */
    const convoy_clock *clock; /* the tuner's; null is the system clock */
};

static inline bool convoy_dispatcher_allows(const convoy_dispatcher *dispatcher,
                                            const struct conv_kernel *kernel) {
    return can_run(dispatcher->isas, kernel);
}

/* Reads "fast" or "strict". */
convoy_status convoy_read_accuracy(const char *text, convoy_accuracy *accuracy);

/* Fails, listing `names`, if NAME=KERNEL is forced for a name that is not among them. Only whoever
 * creates the convolutions knows all their names. */
convoy_status convoy_dispatcher_check_names(const convoy_dispatcher *dispatcher,
                                            const char *const *names, size_t count);

#endif
