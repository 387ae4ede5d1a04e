#include "dispatch/choice/choose.h"

#include "core/error.h"
#include "core/text.h"
#include "dispatch/kernel_list.h"
#include "dispatch/tuning/tuner.h"

/* Neither a plugin nor its estimate has been checked, so the rule takes one only when told to. */
static bool rule_considers(const convoy_dispatcher *dispatcher, struct selection selection,
                           const struct conv_kernel *kernel) {
    return convoy_selects(selection, kernel) && convoy_dispatcher_allows(dispatcher, kernel) &&
           (kernel->family != FAMILY_PLUGIN || selection.family);
}

static bool is_strict(const struct layer *layer) {
    return layer->dispatcher->accuracy == CONVOY_ACCURACY_STRICT;
}

/* Returns null, or why the kernel cannot run the layer. */
static const char *plan_kernel(const struct layer *layer, struct selection selection,
                               const struct conv_kernel *kernel, struct conv_plan *plan) {
    if (selection.exact_only && !kernel->exact) {
        return is_strict(layer) ? "it is not exact, and accuracy is strict" : "it is not exact";
    }
    return convoy_plan_conv(kernel, layer->request, layer->dispatcher->isa, plan);
}

/* Flash and RAM together. The naive kernels need the least of all, but are a hundred times slower.
 */
static size_t footprint(const convoy_dispatcher *dispatcher, const struct conv_plan *plan) {
    const struct conv_kernel *kernel = plan->kernel;
    if (kernel->family == FAMILY_NAIVE) {
        return SIZE_MAX;
    }
    return plan->packed_bytes + plan->kernel_plan_bytes + plan->scratch_bytes +
           (kernel->workhorse && kernel->isa == dispatcher->isa ? 0 : dispatcher->code_bytes);
}

/* Kernels that wait for their weights all have the same estimate. The widest vectors are no slower
 * there, and much faster if the model is later reshaped to a larger batch or image. */
static bool is_cheaper(const convoy_dispatcher *dispatcher, const struct conv_plan *plan,
                       const struct conv_plan *other) {
    if (dispatcher->prefers_size && footprint(dispatcher, plan) != footprint(dispatcher, other)) {
        return footprint(dispatcher, plan) < footprint(dispatcher, other);
    }
    return plan->cycles < other->cycles ||
           (plan->cycles == other->cycles && plan->kernel->isa > other->kernel->isa);
}

/* The rule: the lowest estimate wins. Returns null, or a reason if every kernel refuses. */
static const char *plan_by_rule(const struct layer *layer, struct selection selection,
                                struct conv_plan *best) {
    const convoy_dispatcher *dispatcher = layer->dispatcher;
    const char *first_refusal = NULL, *wrong_type = NULL;
    bool found = false;
    for (size_t i = 0; i < convoy_known_kernel_count(dispatcher); i++) {
        const struct conv_kernel *kernel = convoy_known_kernel_at(dispatcher, i);
        if (!rule_considers(dispatcher, selection, kernel)) {
            continue;
        }
        if (kernel->type != layer->request->problem.type) {
            wrong_type = convoy_type_refusal(kernel);
            continue;
        }
        struct conv_plan plan;
        const char *refusal = plan_kernel(layer, selection, kernel, &plan);
        if (refusal) {
            log_refusal(layer, kernel, refusal);
            first_refusal = first_refusal ? first_refusal : refusal;
            continue;
        }
        convoy_log(&dispatcher->log, CONVOY_LOG_DETAIL, "%s: %s is estimated at %.0f cycles",
                   layer->label, kernel->name, plan.cycles);
        if (!found || is_cheaper(dispatcher, &plan, best)) {
            *best = plan;
            found = true;
        }
    }
    return found ? NULL : first_refusal ? first_refusal : wrong_type;
}

/* Narrows `selection` to the accuracy that the layer needs, and plans within it. What the user
 * forces overrides the model's caution, but not strict accuracy. */
static const char *plan_accurately(const struct layer *layer, struct selection *selection,
                                   struct conv_plan *plan) {
    selection->exact_only = is_strict(layer) || layer->why_exact;
    const char *refusal = plan_by_rule(layer, *selection, plan);
    if (!refusal || is_strict(layer) || !layer->why_exact) {
        return refusal;
    }
    selection->exact_only = false;
    refusal = plan_by_rule(layer, *selection, plan);
    if (!refusal) {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_WARNING,
                   "%s: using the forced %s, which is not exact, although %s", layer->label,
                   convoy_selection_name(*selection), layer->why_exact);
    }
    return refusal;
}

static convoy_status insist_on(const struct layer *layer, struct selection *selection,
                               struct conv_plan *plan) {
    const char *refusal = plan_accurately(layer, selection, plan);
    if (refusal) {
        return FAIL(CONVOY_UNSUPPORTED, "%s refuses it: %s", convoy_selection_name(*selection),
                    refusal);
    }
    return CONVOY_OK;
}

/* Finds the narrowest forced selection that can run the layer, and the rule's plan within it. */
static convoy_status select_kernels(const struct layer *layer, struct selection *selection,
                                    struct conv_plan *plan) {
    const convoy_dispatcher *dispatcher = layer->dispatcher;
    if (layer->forced && *convoy_skip_blanks(layer->forced)) {
        TRY(convoy_read_selection(layer->forced, dispatcher, selection));
        return insist_on(layer, selection, plan);
    }
    const struct forced_item *items[] = {
        layer->name ? convoy_forcing_find(&dispatcher->forcing, layer->name) : NULL,
        convoy_forcing_find(&dispatcher->forcing, NULL)};
    for (size_t i = 0; i < 2; i++) {
        if (!items[i]) {
            continue;
        }
        *selection = items[i]->selection;
        if (dispatcher->refusal_is_error) {
            return insist_on(layer, selection, plan);
        }
        const char *refusal = plan_accurately(layer, selection, plan);
        if (!refusal) {
            return CONVOY_OK;
        }
        convoy_log(&dispatcher->log, CONVOY_LOG_WARNING,
                   "%s: falling back, because the forced %s refuses it: %s", layer->label,
                   convoy_selection_name(*selection), refusal);
    }
    *selection = (struct selection){0};
    return insist_on(layer, selection, plan);
}

convoy_status convoy_choose(const struct layer *layer, struct conv_plan *plan,
                            struct choice *choice) {
    if (layer->why_exact) {
        convoy_log(&layer->dispatcher->log, CONVOY_LOG_DETAIL,
                   "%s: needs an exact kernel, because %s", layer->label, layer->why_exact);
    }
    struct selection selection;
    TRY(select_kernels(layer, &selection, plan));
    choice->origin = selection.kernel ? CHOSEN_BY_FORCE : CHOSEN_BY_RULE;
    TRY(layer->dispatcher->prefers_size ? CONVOY_OK : convoy_tune(layer, selection, plan, choice));

    char fusion[FUSION_TEXT_BYTES];
    convoy_log(&layer->dispatcher->log, CONVOY_LOG_DETAIL, "%s: chose %s (%s; %s; threads %zu)",
               layer->label, plan->kernel->name, convoy_origin_name(choice->origin),
               convoy_fusion_text(layer->request, fusion), planned_threads(plan));
    return CONVOY_OK;
}
