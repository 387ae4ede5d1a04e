/* The inside of a dispatcher. */
#ifndef CONVOY_DISPATCH_DISPATCHER_H
#define CONVOY_DISPATCH_DISPATCHER_H

#include "convoy/dispatcher.h"
#include "convoy/measure.h"
#include "core/job.h"
#include "dispatch/choice/forcing.h"
#include "dispatch/cpu.h"
#include "dispatch/log.h"
#include "dispatch/target.h"
#include "dispatch/tuning/store.h"

struct convoy_dispatcher {
    isa_set isas;                      /* what both the CPU and the ceiling allow */
    enum isa isa;                      /* the best of them */
    bool has_target;                   /* `isas` are those of a target instead */
    const struct foreign_cpu *foreign; /* null unless it plans for another CPU */
    /* It then chooses the kernels that take the least memory, by rule, and plans as if the caches
     * were tiny. Any kernel but a workhorse of the best set is taken to add `code_bytes`. */
    bool prefers_size;
    size_t code_bytes;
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

/* Chooses kernels for `target`, whatever the isa option and CONVOY_ISA say. A null target is this
 * CPU. For a foreign one it chooses by rule, and only scalar models can be run. */
convoy_status convoy_dispatcher_create_for(const struct target *target,
                                           const convoy_dispatcher_options *options,
                                           convoy_dispatcher **dispatcher);

/* The kernels that it knows, whether or not it allows them. */
size_t convoy_known_kernel_count(const convoy_dispatcher *dispatcher);
const struct conv_kernel *convoy_known_kernel_at(const convoy_dispatcher *dispatcher, size_t index);

/* Those of the CPU that it plans for. */
struct caches convoy_dispatcher_caches(const convoy_dispatcher *dispatcher);

/* What this CPU has, under the ceiling that `option` or else CONVOY_ISA names. */
convoy_status convoy_allowed_isas(const char *option, isa_set *isas);

/* Reads "fast" or "strict". */
convoy_status convoy_read_accuracy(const char *text, convoy_accuracy *accuracy);

/* Fails, listing `names`, if NAME=KERNEL is forced for a name that is not among them. Only whoever
 * creates the convolutions knows all their names. */
convoy_status convoy_dispatcher_check_names(const convoy_dispatcher *dispatcher,
                                            const char *const *names, size_t count);

#endif
