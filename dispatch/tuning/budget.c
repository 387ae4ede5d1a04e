#include "dispatch/tuning/budget.h"

#include "core/size.h"
#include "dispatch/kernel_list.h"
#include "dispatch/tuning/crop.h"

#include <math.h>

#define CYCLES_PER_US 3500.0  /* near enough for a budget */
#define LONGEST_RUN_US 3000.0 /* a layer that takes longer is cropped */

/* On first use, a layer gets its share of the model's budget, and the time of a few runs. */
#define MODEL_BUDGET_US 250000.0
#define OWN_RUNS 2
#define LEAST_SHARE 0.002 /* no kernel could speed up the model by more than its layer's share */

/* On first use, a kernel estimated this much slower than the rule's choice stays out, unless timing
 * it costs next to nothing. */
#define LONG_SHOT 1.6
#define TRIVIAL_RUN_US 30.0

enum {
    QUICK_ROUNDS = 3,
    THOROUGH_ROUNDS = 5,
    RUNS_PER_ENTRANT = 1 + QUICK_ROUNDS, /* with one to warm up */
    USUAL_ENTRANTS = 4,
    MOST_COLD_BYTES = 256 << 20
};

static bool all_accept(const struct layer *layer, const struct conv_request *request,
                       const struct candidate *candidates, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct conv_plan plan;
        if (convoy_plan_conv(candidates[i].kernel, request, layer->dispatcher->isa, &plan)) {
            return false;
        }
    }
    return true;
}

static bool has_plugin(const struct candidate *candidates, size_t count) {
    return candidates[count - 1].kernel->family == FAMILY_PLUGIN;
}

/* A plugin has been checked on the layer's own image, and may run on no other. An FFT's tiles are
 * so large that a part of the image says little about the whole. */
static bool needs_whole_image(const struct candidate *candidates, size_t count) {
    bool has_fft = false;
    for (size_t i = 0; i < count; i++) {
        has_fft |= candidates[i].kernel->family == FAMILY_FFT;
    }
    return has_fft || has_plugin(candidates, count);
}

static struct conv_request crop_request(const struct layer *layer, double run_us,
                                        const struct candidate *candidates, size_t count) {
    const struct conv_request *whole = layer->request;
    const double fraction = run_us * CYCLES_PER_US / candidates[0].cycles;
    struct conv_request crop = *whole;
    crop.problem = needs_whole_image(candidates, count)
                       ? convoy_crop_batch(&whole->problem, fraction)
                       : convoy_crop(&whole->problem, fraction);
    return all_accept(layer, &crop, candidates, count) ? crop : *whole;
}

static size_t affordable_entrants(const struct layer *layer, const struct race_terms *terms,
                                  const struct candidate *candidates, size_t count) {
    const double fraction = cropped_fraction(&terms->request.problem, &layer->request->problem);
    double cost_us = 0;
    for (size_t i = 0; i < count; i++) {
        const double run_us = fraction * candidates[i].cycles / CYCLES_PER_US;
        const bool long_shot = candidates[i].cycles > LONG_SHOT * candidates[0].cycles;
        cost_us += RUNS_PER_ENTRANT * run_us;
        if (cost_us > terms->budget_us || (long_shot && run_us > TRIVIAL_RUN_US)) {
            return i;
        }
    }
    return count;
}

static size_t cold_bytes(const struct workload *workload, struct caches caches) {
    const size_t bytes = 2 * size_min(workload->weight_bytes, caches.last_level);
    return weights_are_cold(workload, caches) ? size_min(bytes, MOST_COLD_BYTES) : 0;
}

size_t convoy_budget_race(const struct layer *layer, const struct workload *workload,
                          const struct candidate *candidates, size_t count,
                          struct race_terms *terms) {
    const struct conv_problem *problem = &layer->request->problem;
    const bool always = layer->dispatcher->measure == CONVOY_MEASURE_ALWAYS;
    *terms = (struct race_terms){.cold_bytes = cold_bytes(workload, problem->caches)};
    if (always || has_plugin(candidates, count)) {
        terms->request = crop_request(layer, LONGEST_RUN_US, candidates, count);
        terms->least_rounds = THOROUGH_ROUNDS;
        terms->budget_us = INFINITY;
        return always || count > 1 ? count : 0;
    }
    const double share = convoy_workload_share(workload, problem);
    terms->budget_us = share * MODEL_BUDGET_US + OWN_RUNS * candidates[0].cycles / CYCLES_PER_US;
    const double run_us = terms->budget_us / (USUAL_ENTRANTS * RUNS_PER_ENTRANT);
    terms->request = crop_request(layer, fmin(run_us, LONGEST_RUN_US), candidates, count);
    terms->least_rounds = QUICK_ROUNDS;
    terms->favours_first = true;
    const size_t entrants = affordable_entrants(layer, terms, candidates, count);
    return share >= LEAST_SHARE && entrants > 1 ? entrants : 0;
}
