#include "dispatch/tuning/tuner.h"

#include "core/error.h"
#include "core/memory.h"
#include "dispatch/kernel_list.h"
#include "dispatch/tuning/budget.h"
#include "dispatch/tuning/session.h"

#include <stdlib.h>

/* One layer's tuning. */
struct tuning {
    const struct layer *layer;
    struct selection selection;
    struct tuning_session *session;
    bool cold_weights;
    char key[TUNING_LINE_BYTES];
    struct conv_plan *plan;
    struct choice *choice;
};

static convoy_status recall(const struct tuning *tuning) {
    const struct layer *layer = tuning->layer;
    const char *name = convoy_table_find(&layer->dispatcher->store.table, tuning->key);
    if (!name) {
        return CONVOY_OK;
    }
    const struct conv_kernel *kernel = convoy_kernel_named(name);
    struct conv_plan remembered;
    bool usable = false;
    if (kernel) {
        TRY(convoy_consider_kernel(layer, tuning->selection, kernel, &remembered, &usable));
    }
    if (usable) {
        *tuning->plan = remembered;
        tuning->choice->origin = CHOSEN_FROM_FILE;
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

static void log_race(const struct tuning *tuning, const struct race_terms *terms) {
    const struct layer *layer = tuning->layer;
    const struct log *log = &layer->dispatcher->log;
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    convoy_log(log, CONVOY_LOG_DETAIL, "%s: raced on %s with %s weights", layer->label,
               convoy_conv_shape_format(&terms->request.problem.shape, shape),
               tuning->cold_weights ? "cold" : "warm");
    for (size_t i = 0; i < tuning->choice->candidate_count; i++) {
        const struct timed_kernel *timed = &tuning->choice->candidates[i];
        convoy_log(log, CONVOY_LOG_DETAIL, "%s: %s takes %.2f us", layer->label,
                   timed->kernel->name, timed->median_us);
    }
}

/* Without a race, the first candidate wins. */
static convoy_status race_if_it_pays(const struct tuning *tuning, struct candidate *candidates,
                                     const struct conv_kernel **winner) {
    const struct layer *layer = tuning->layer;
    struct choice *choice = tuning->choice;
    size_t count;
    TRY(convoy_list_candidates(layer, tuning->selection, tuning->cold_weights, candidates, &count));
    struct race_terms terms;
    count = convoy_budget_race(layer, &tuning->session->workload, candidates, count, &terms);
    *winner = candidates[0].kernel;
    if (count == 0) {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_DETAIL, "%s: a race would not pay",
                   layer->label);
        return CONVOY_OK;
    }
    for (size_t i = 0; i < count; i++) {
        choice->candidates[i].kernel = candidates[i].kernel;
    }
    TRY(convoy_race(layer, &terms, &tuning->session->buffers, choice->candidates, count, winner));
    choice->candidate_count = count;
    qsort(choice->candidates, count, sizeof *choice->candidates, by_time);
    log_race(tuning, &terms);
    return convoy_session_keep(tuning->session, tuning->key, choice);
}

static convoy_status measure(const struct tuning *tuning) {
    const struct layer *layer = tuning->layer;
    struct choice *choice = tuning->choice;
    choice->candidates = convoy_allocate(convoy_kernel_count(), sizeof *choice->candidates);
    if (!choice->candidates) {
        return FAIL_OUT_OF_MEMORY();
    }
    const struct conv_kernel *winner = NULL;
    if (convoy_session_recall(tuning->session, tuning->key, choice)) {
        winner = choice->candidates[0].kernel;
    } else {
        struct candidate *candidates = convoy_allocate(convoy_kernel_count(), sizeof *candidates);
        const convoy_status status =
            candidates ? race_if_it_pays(tuning, candidates, &winner) : FAIL_OUT_OF_MEMORY();
        convoy_release(candidates);
        TRY(status);
    }
    struct conv_plan plan;
    if (convoy_plan_conv(winner, layer->request, layer->dispatcher->isa, &plan)) {
        return CONVOY_OK; /* it won for a convolution with this matrix product's shape */
    }
    if (choice->candidate_count > 0 && !tuning->selection.kernel) {
        choice->origin = CHOSEN_BY_MEASURING;
    }
    *tuning->plan = plan;
    return CONVOY_OK;
}

static convoy_status recall_or_measure(const struct tuning *tuning) {
    convoy_dispatcher *dispatcher = tuning->layer->dispatcher;
    const bool always = dispatcher->measure == CONVOY_MEASURE_ALWAYS;
    if (tuning->selection.kernel) { /* nothing to choose, but its time may be wanted */
        return always ? measure(tuning) : CONVOY_OK;
    }
    if (!always) {
        TRY(recall(tuning));
    }
    if (tuning->choice->origin == CHOSEN_FROM_FILE || dispatcher->measure == CONVOY_MEASURE_NEVER) {
        return CONVOY_OK;
    }
    TRY(measure(tuning));
    return convoy_store_remember(&dispatcher->store, tuning->key, tuning->plan->kernel->name,
                                 &dispatcher->log);
}

convoy_status convoy_tune(const struct layer *layer, struct selection selection,
                          struct conv_plan *plan, struct choice *choice) {
    convoy_dispatcher *dispatcher = layer->dispatcher;
    if (dispatcher->measure == CONVOY_MEASURE_NEVER && dispatcher->store.table.count == 0) {
        return CONVOY_OK;
    }
    struct tuning_session alone = {0};
    struct tuning tuning = {.layer = layer,
                            .selection = selection,
                            .session = dispatcher->session ? dispatcher->session : &alone,
                            .plan = plan,
                            .choice = choice};
    tuning.cold_weights =
        weights_are_cold(&tuning.session->workload, layer->request->problem.caches);
    convoy_store_key(&dispatcher->store, dispatcher->isas, layer->request, tuning.cold_weights,
                     selection, tuning.key);
    const convoy_status status = recall_or_measure(&tuning);
    convoy_session_release(&alone);
    return status;
}
