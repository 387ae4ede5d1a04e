/* Creating a dispatcher: each setting comes from the options, or else from its variable. */
#include "dispatch/dispatcher.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/openmp.h"
#include "core/options.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/caches.h"
#include "dispatch/cpu_count.h"
#include "dispatch/kernel_list.h"

#include <stdlib.h>

static bool is_set(const char *text) {
    return text && *convoy_skip_blanks(text);
}

/* Null when unset. A privileged program takes no settings from its caller's environment. */
static const char *setting(const char *option, const char *variable) {
    const char *text = is_set(option) ? option : secure_getenv(variable);
    return is_set(text) ? text : NULL;
}

convoy_status convoy_allowed_isas(const char *option, isa_set *isas) {
    const char *text = setting(option, "CONVOY_ISA");
    *isas = convoy_cpu_isas();
    if (!text) {
        return CONVOY_OK;
    }
    enum isa ceiling;
    if (convoy_read_isa(text, &ceiling) != CONVOY_OK) {
        return FAIL(CONVOY_INVALID, "%s: %s", text == option ? "the isa option" : "CONVOY_ISA",
                    convoy_last_error());
    }
    *isas &= convoy_isas_up_to(ceiling);
    return CONVOY_OK;
}

static convoy_status parse_threads(const char *text, size_t *threads) {
    if (convoy_is_word(text, "auto")) {
        *threads = CONVOY_THREADS_AUTO;
        return CONVOY_OK;
    }
    const char *next = convoy_skip_blanks(text);
    if (!convoy_read_size(&next, threads) || is_set(next) || *threads == 0 ||
        *threads > MAX_THREADS) {
        return FAIL(CONVOY_INVALID,
                    "CONVOY_THREADS: \"%s\" is neither auto nor a count from 1 to %d", text,
                    MAX_THREADS);
    }
    return CONVOY_OK;
}

static convoy_status read_threads(const convoy_dispatcher_options *options,
                                  convoy_dispatcher *dispatcher) {
    const bool has_threads = options->parallel_for || convoy_has_threads();
    size_t threads = options->threads;
    const char *text = setting(NULL, "CONVOY_THREADS");
    if (threads == 0 && text) {
        TRY(parse_threads(text, &threads));
    }
    if (threads == CONVOY_THREADS_AUTO) {
        threads = has_threads ? size_min(convoy_usable_cpus(), MAX_THREADS) : 1;
    }
    if (threads > MAX_THREADS) {
        return FAIL(CONVOY_INVALID, "%zu threads is more than the limit of %d", threads,
                    MAX_THREADS);
    }
    if (threads > 1 && !has_threads) {
        convoy_log(&dispatcher->log, CONVOY_LOG_WARNING,
                   "this build has no OpenMP, so it uses one thread instead of %zu", threads);
        threads = 1;
    }
    dispatcher->threads = size_max(threads, 1);
    dispatcher->team = options->parallel_for
                           ? (struct team){.parallel_for = options->parallel_for,
                                           .context = options->parallel_for_context}
                           : convoy_openmp_team(dispatcher->threads);
    return CONVOY_OK;
}

static convoy_status read_verbose(bool option, bool *verbose) {
    static const char *const words[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    const char *text = setting(NULL, "CONVOY_VERBOSE");
    *verbose = option;
    if (option || !text) {
        return CONVOY_OK;
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (convoy_is_word(text, words[i])) {
            *verbose = i % 2;
            return CONVOY_OK;
        }
    }
    return FAIL(CONVOY_INVALID, "CONVOY_VERBOSE: \"%s\" is neither 0 nor 1", text);
}

convoy_status convoy_read_accuracy(const char *text, convoy_accuracy *accuracy) {
    if (convoy_is_word(text, "fast")) {
        *accuracy = CONVOY_ACCURACY_FAST;
    } else if (convoy_is_word(text, "strict")) {
        *accuracy = CONVOY_ACCURACY_STRICT;
    } else {
        return FAIL(CONVOY_INVALID, "\"%s\" is neither fast nor strict", text);
    }
    return CONVOY_OK;
}

static convoy_status choose_accuracy(convoy_accuracy option, convoy_accuracy *accuracy) {
    if ((unsigned)option > CONVOY_ACCURACY_STRICT) {
        return FAIL(CONVOY_INVALID, "%d is not a convoy_accuracy", (int)option);
    }
    const char *text = setting(NULL, "CONVOY_ACCURACY");
    *accuracy = option;
    if (option == CONVOY_ACCURACY_UNSET &&
        convoy_read_accuracy(text ? text : "fast", accuracy) != CONVOY_OK) {
        return FAIL(CONVOY_INVALID, "CONVOY_ACCURACY: %s", convoy_last_error());
    }
    return CONVOY_OK;
}

static convoy_status blame_forcing(const convoy_dispatcher *dispatcher, convoy_status status) {
    return status == CONVOY_OK
               ? status
               : FAIL(status, "%s: %s", dispatcher->forcing_source, convoy_last_error());
}

static convoy_status read_forcing(const char *option, convoy_dispatcher *dispatcher) {
    const char *text = setting(option, "CONVOY_KERNEL");
    if (!text) {
        return CONVOY_OK;
    }
    dispatcher->forcing_source = text == option ? "the kernel option" : "CONVOY_KERNEL";
    return blame_forcing(dispatcher, convoy_forcing_read(text, dispatcher, &dispatcher->forcing));
}

static convoy_status open_tuning_file(const convoy_dispatcher_options *options,
                                      convoy_dispatcher *dispatcher) {
    const char *path = setting(options->tuning_file, "CONVOY_TUNING");
    path = path ? path : options->default_tuning_file;
    if (!is_set(path)) {
        return CONVOY_OK;
    }
    if (convoy_is_word(path, "off")) {
        if (dispatcher->measure == CONVOY_MEASURE_UNKNOWN) {
            dispatcher->measure = CONVOY_MEASURE_NEVER;
        }
        return CONVOY_OK;
    }
    return convoy_store_open(&dispatcher->store, path, dispatcher->measure != CONVOY_MEASURE_NEVER,
                             &dispatcher->log);
}

static convoy_status configure(const struct target *target,
                               const convoy_dispatcher_options *options,
                               convoy_dispatcher *dispatcher) {
    if ((unsigned)options->measure > CONVOY_MEASURE_ALWAYS) {
        return FAIL(CONVOY_INVALID, "%d is not a convoy_measure_mode", (int)options->measure);
    }
    dispatcher->measure = options->measure;
    dispatcher->refusal_is_error = options->strict;
    dispatcher->log = (struct log){.write = options->log, .context = options->log_context};
    TRY(read_verbose(options->verbose, &dispatcher->log.verbose));
    TRY(choose_accuracy(options->accuracy, &dispatcher->accuracy));
    if (target) {
        dispatcher->isas = target->isas;
        dispatcher->has_target = true;
        dispatcher->foreign = target->foreign;
    } else {
        TRY(convoy_allowed_isas(options->isa, &dispatcher->isas));
    }
    dispatcher->isa = convoy_best_isa(dispatcher->isas);
    TRY(read_threads(options, dispatcher));
    TRY(read_forcing(options->kernel, dispatcher));
    if (dispatcher->foreign) {
        dispatcher->measure = CONVOY_MEASURE_NEVER;
        return CONVOY_OK;
    }
    return open_tuning_file(options, dispatcher);
}

convoy_status convoy_dispatcher_create(const convoy_dispatcher_options *options,
                                       convoy_dispatcher **dispatcher) {
    return convoy_dispatcher_create_for(NULL, options, dispatcher);
}

convoy_status convoy_dispatcher_create_for(const struct target *target,
                                           const convoy_dispatcher_options *options,
                                           convoy_dispatcher **dispatcher) {
    if (!dispatcher) {
        return FAIL(CONVOY_INVALID, "convoy_dispatcher_create: dispatcher is null");
    }
    *dispatcher = NULL;
    convoy_dispatcher_options known;
    TRY(READ_OPTIONS(convoy_dispatcher_options, options, &known));
    convoy_dispatcher *created = convoy_allocate(1, sizeof *created);
    const convoy_status status =
        created ? configure(target, &known, created) : FAIL_OUT_OF_MEMORY();
    if (status == CONVOY_OK) {
        *dispatcher = created;
    } else {
        convoy_dispatcher_destroy(created);
    }
    return status;
}

void convoy_dispatcher_destroy(convoy_dispatcher *dispatcher) {
    if (dispatcher) {
        convoy_forcing_release(&dispatcher->forcing);
        convoy_store_release(&dispatcher->store);
        convoy_release(dispatcher);
    }
}

const char *convoy_dispatcher_isa(const convoy_dispatcher *dispatcher) {
    return convoy_isa_name(dispatcher->isa);
}

size_t convoy_dispatcher_threads(const convoy_dispatcher *dispatcher) {
    return dispatcher->threads;
}

size_t convoy_known_kernel_count(const convoy_dispatcher *dispatcher) {
    return dispatcher->foreign ? *dispatcher->foreign->kernel_count : convoy_kernel_count();
}

const struct conv_kernel *convoy_known_kernel_at(const convoy_dispatcher *dispatcher,
                                                 size_t index) {
    return dispatcher->foreign ? dispatcher->foreign->kernels[index] : convoy_kernel_at(index);
}

struct caches convoy_dispatcher_caches(const convoy_dispatcher *dispatcher) {
    if (dispatcher->prefers_size) {
        return (struct caches){4 << 10, 32 << 10, 128 << 10};
    }
    return dispatcher->foreign ? dispatcher->foreign->caches : convoy_cpu_caches();
}

convoy_status convoy_dispatcher_check_names(const convoy_dispatcher *dispatcher,
                                            const char *const *names, size_t count) {
    return blame_forcing(dispatcher,
                         convoy_forcing_check_nodes(&dispatcher->forcing, names, count));
}
