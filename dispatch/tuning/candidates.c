#include "dispatch/tuning/candidates.h"

#include "core/error.h"
#include "core/size.h"
#include "dispatch/check/check.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plugin_row.h"

#include <math.h>
#include <stdlib.h>

/* A kernel is worth timing if its estimate is near the best one, or if timing it costs next to
 * nothing. Each family's best gets more room, so that small layers show them all. */
#define NEAR_BEST 2.5
#define TRIVIAL_CYCLES 1e5
#define FAMILY_BEST_CYCLES 1e7

/* About what one core reads from main memory. */
#define COLD_BYTES_PER_CYCLE 8.0

static convoy_status check_request(const struct conv_request *request,
                                   const struct conv_kernel *kernel, struct check_result *result) {
    struct check_case check;
    convoy_status status = convoy_float_case_prepare(request, 0, &check);
    if (status == CONVOY_OK) {
        status = convoy_check_isolated(&check, kernel, result);
    }
    convoy_case_release(&check);
    return status;
}

/* A plugin may be wrong or crash, so it must pass the check on this very shape before it runs in
 * this process, even if the tuning file names it. It runs plainly, since fusion can hide a fault,
 * and then with the layer's own fusion and threads if it has a part in those. */
static convoy_status vet_plugin(const struct layer *layer, const struct conv_kernel *kernel,
                                bool *passed) {
    struct conv_request own = *layer->request, plain;
    own.problem.shape.batch = size_min(own.problem.shape.batch, 2);
    own.team = (struct team){0};
    TRY(convoy_make_request(&own.problem.shape, &(convoy_conv_options){0}, &plain));

    struct check_result result;
    convoy_status status = check_request(&plain, kernel, &result);
    if (status == CONVOY_OK && result.verdict == CHECK_PASSED && convoy_plugin_has_tasks(kernel)) {
        status = check_request(&own, kernel, &result);
    }
    *passed = status == CONVOY_OK && result.verdict == CHECK_PASSED;
    if (status == CONVOY_OK && result.verdict == CHECK_REFUSED) {
        log_refusal(layer, kernel, result.report);
    } else if (!*passed && status != CONVOY_OUT_OF_MEMORY) {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_WARNING, "leaving out a plugin: %s",
                   status == CONVOY_OK ? result.report : convoy_last_error());
    }
    return status == CONVOY_OUT_OF_MEMORY ? status : CONVOY_OK;
}

convoy_status convoy_consider_kernel(const struct layer *layer, struct selection selection,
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

static int by_estimate(const void *a, const void *b) {
    const struct candidate *x = a, *y = b;
    const bool x_is_plugin = x->kernel->family == FAMILY_PLUGIN;
    const bool y_is_plugin = y->kernel->family == FAMILY_PLUGIN;
    return x_is_plugin != y_is_plugin ? x_is_plugin - y_is_plugin
                                      : (x->cycles > y->cycles) - (x->cycles < y->cycles);
}

/* Keeps the first whatever its estimate. Returns how many are left. */
static size_t drop_hopeless(struct candidate *candidates, size_t count) {
    const double limit = fmax(NEAR_BEST * candidates[0].cycles, TRIVIAL_CYCLES);
    bool family_seen[FAMILY_PLUGIN + 1] = {false};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const double cycles = candidates[i].cycles;
        const enum kernel_family family = candidates[i].kernel->family;
        if (cycles <= limit || family == FAMILY_PLUGIN ||
            (!family_seen[family] && cycles <= FAMILY_BEST_CYCLES)) {
            candidates[kept++] = candidates[i];
        }
        family_seen[family] = true;
    }
    return kept;
}

/* The rule's estimates take the weights to be in the cache. */
static double loading_cycles(const struct conv_plan *plan) {
    return (double)plan->packed_bytes / COLD_BYTES_PER_CYCLE;
}

convoy_status convoy_list_candidates(const struct layer *layer, struct selection selection,
                                     bool cold_weights, struct candidate *candidates,
                                     size_t *count) {
    size_t rules_choice = 0;
    double lowest_cycles = INFINITY;
    *count = 0;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct conv_plan plan;
        bool usable;
        TRY(convoy_consider_kernel(layer, selection, kernel, &plan, &usable));
        if (!usable) {
            continue;
        }
        if (kernel->family != FAMILY_PLUGIN && plan.cycles < lowest_cycles) {
            lowest_cycles = plan.cycles;
            rules_choice = *count;
        }
        candidates[(*count)++] =
            (struct candidate){kernel, plan.cycles + (cold_weights ? loading_cycles(&plan) : 0)};
    }
    if (*count == 0) {
        return FAIL(CONVOY_UNSUPPORTED, "no plugin passes the check");
    }
    const struct candidate first = candidates[rules_choice];
    candidates[rules_choice] = candidates[0];
    candidates[0] = first;
    qsort(candidates + 1, *count - 1, sizeof *candidates, by_estimate);
    *count = drop_hopeless(candidates, *count);
    return CONVOY_OK;
}
