#include "dispatch/tuning/tuner.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/check/check.h"
#include "dispatch/kernel_list.h"

#include <math.h>
#include <stdlib.h>

/* A kernel is worth timing if its estimate is near the best one, or if timing it costs next to
 * nothing. Each family's best gets more room, so that small layers show them all. */
#define NEAR_BEST 2.5
#define TRIVIAL_CYCLES 1e5
#define FAMILY_BEST_CYCLES 1e7

/* Nobody has vouched for a plugin, so it must pass the check on this very shape before it runs in
 * this process, even when remembered: it may have been rebuilt since. */
static convoy_status vet_plugin(const struct layer *layer, const struct conv_kernel *kernel,
                                bool *passed) {
    convoy_conv_shape shape = layer->request->problem.shape;
    shape.batch = size_min(shape.batch, 2);
    struct conv_request plain;
    TRY(convoy_make_request(&shape, &(convoy_conv_options){0}, &plain));

    struct check_case check;
    struct check_result result;
    convoy_status status = convoy_case_prepare(&plain, 0, &check);
    if (status == CONVOY_OK) {
        status = convoy_check_isolated(&check, kernel, &result);
    }
    convoy_case_release(&check);
    *passed = status == CONVOY_OK && result.verdict == CHECK_PASSED;
    if (status == CONVOY_OK && result.verdict == CHECK_REFUSED) {
        log_refusal(layer, kernel, result.report);
    } else if (!*passed && status != CONVOY_OUT_OF_MEMORY) {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_WARNING, "leaving out a plugin: %s",
                   status == CONVOY_OK ? result.report : convoy_last_error());
    }
    return status == CONVOY_OUT_OF_MEMORY ? status : CONVOY_OK;
}

/* Sets `*usable`, and if so `*plan`. */
static convoy_status consider(const struct layer *layer, struct selection selection,
                              const struct conv_kernel *kernel, struct conv_plan *plan,
                              bool *usable) {
    const convoy_dispatcher *dispatcher = layer->dispatcher;
    *usable = convoy_selects(selection, kernel) && convoy_dispatcher_allows(dispatcher, kernel) &&
              (kernel->exact || !selection.exact_only);
    if (*usable && kernel->family == FAMILY_PLUGIN && !selection.kernel) {
        TRY(vet_plugin(layer, kernel, usable));
    }
    *usable = *usable && !convoy_plan_conv(kernel, layer->request, dispatcher->isa, plan);
    return CONVOY_OK;
}

static convoy_status recall(const struct layer *layer, struct selection selection, const char *key,
                            struct conv_plan *plan, struct choice *choice) {
    const struct tuning_store *store = &layer->dispatcher->store;
    const char *name = convoy_table_find(&store->table, key);
    if (!name) {
        return CONVOY_OK;
    }
    const struct conv_kernel *kernel = convoy_kernel_named(name);
    struct conv_plan remembered;
    bool usable = false;
    if (kernel) {
        TRY(consider(layer, selection, kernel, &remembered, &usable));
    }
    if (usable) {
        *plan = remembered;
        choice->origin = CHOSEN_FROM_FILE;
    } else {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_WARNING,
                   "%s: ignoring the tuning file's choice, %s, which %s", layer->label, name,
                   kernel ? "cannot run it" : "does not exist");
    }
    return CONVOY_OK;
}

static int by_time(const void *a, const void *b) {
    const double a_us = ((const struct timed_kernel *)a)->median_us;
    const double b_us = ((const struct timed_kernel *)b)->median_us;
    return (a_us > b_us) - (a_us < b_us);
}

/* Lists the usable kernels, best estimate first. Until the race, their times are those estimates.
 */
static convoy_status list_candidates(const struct layer *layer, struct selection selection,
                                     struct choice *choice) {
    const size_t kernels = convoy_kernel_count();
    choice->candidates = convoy_allocate(kernels, sizeof *choice->candidates);
    if (!choice->candidates) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < kernels; i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct conv_plan plan;
        bool usable;
        TRY(consider(layer, selection, kernel, &plan, &usable));
        if (usable) {
            choice->candidates[choice->candidate_count++] = (struct timed_kernel){
                kernel, kernel->family == FAMILY_PLUGIN ? INFINITY : plan.cycles};
        }
    }
    qsort(choice->candidates, choice->candidate_count, sizeof *choice->candidates, by_time);
    return CONVOY_OK;
}

static void drop_hopeless(struct choice *choice) {
    const double limit = fmax(NEAR_BEST * choice->candidates[0].median_us, TRIVIAL_CYCLES);
    bool family_seen[FAMILY_PLUGIN + 1] = {false};
    size_t kept = 0;
    for (size_t i = 0; i < choice->candidate_count; i++) {
        const double cycles = choice->candidates[i].median_us;
        const enum kernel_family family = choice->candidates[i].kernel->family;
        if (cycles <= limit || family == FAMILY_PLUGIN ||
            (!family_seen[family] && cycles <= FAMILY_BEST_CYCLES)) {
            choice->candidates[kept++] = choice->candidates[i];
        }
        family_seen[family] = true;
    }
    choice->candidate_count = kept;
}

static convoy_status measure(const struct layer *layer, struct selection selection,
                             struct conv_plan *plan, struct choice *choice) {
    const convoy_dispatcher *dispatcher = layer->dispatcher;
    TRY(list_candidates(layer, selection, choice));
    if (choice->candidate_count == 0) {
        return FAIL(CONVOY_UNSUPPORTED, "no plugin passes the check");
    }
    drop_hopeless(choice);
    const struct conv_kernel *winner = choice->candidates[0].kernel;
    if (choice->candidate_count > 1 || dispatcher->measure == CONVOY_MEASURE_ALWAYS) {
        TRY(convoy_race(layer, choice->candidates, choice->candidate_count, &winner));
        qsort(choice->candidates, choice->candidate_count, sizeof *choice->candidates, by_time);
        choice->origin = selection.kernel ? CHOSEN_BY_FORCE : CHOSEN_BY_MEASURING;
    } else {
        choice->candidate_count = 0; /* a walkover needs no timing */
    }
    for (size_t i = 0; i < choice->candidate_count; i++) {
        convoy_log(&dispatcher->log, CONVOY_LOG_DETAIL, "%s: %s takes %.2f us", layer->label,
                   choice->candidates[i].kernel->name, choice->candidates[i].median_us);
    }
    convoy_plan_conv(winner, layer->request, dispatcher->isa, plan);
    return CONVOY_OK;
}

convoy_status convoy_tune(const struct layer *layer, struct selection selection,
                          struct conv_plan *plan, struct choice *choice) {
    convoy_dispatcher *dispatcher = layer->dispatcher;
    const bool always = dispatcher->measure == CONVOY_MEASURE_ALWAYS;
    if (selection.kernel) { /* nothing to choose, but its time may be wanted */
        return always ? measure(layer, selection, plan, choice) : CONVOY_OK;
    }
    if (dispatcher->measure == CONVOY_MEASURE_NEVER && dispatcher->store.table.count == 0) {
        return CONVOY_OK;
    }
    /* Each selection has keys of its own, so its winners never stand in for another's. */
    char key[TUNING_LINE_BYTES];
    convoy_store_key(&dispatcher->store, dispatcher->isa, layer->request, selection, key);
    if (!always) {
        TRY(recall(layer, selection, key, plan, choice));
    }
    if (choice->origin == CHOSEN_FROM_FILE || dispatcher->measure == CONVOY_MEASURE_NEVER) {
        return CONVOY_OK;
    }
    TRY(measure(layer, selection, plan, choice));
    return convoy_store_remember(&dispatcher->store, key, plan->kernel->name, &dispatcher->log);
}
