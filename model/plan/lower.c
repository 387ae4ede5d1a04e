/* Turns nodes into a plan: all of a graph's, or a single node whose inputs are constants, so that
 * its result can be computed while loading. */
#include "core/error.h"
#include "dispatch/dispatcher.h"
#include "dispatch/tuning/session.h"
#include "model/ops/int8/step.h"
#include "model/plan/workload.h"

static convoy_status outside_view(struct planner *planner, const struct value *value,
                                  enum region region, size_t index, struct view *view) {
    const convoy_type type = planner->folding ? value->type : outside_type(value);
    TRY(convoy_new_view(planner, type, &value->shape, convoy_row_major(), view));
    view->buffer->place = (struct place){.region = region, .index = index};
    return CONVOY_OK;
}

/* Names the steps that serve an input or an output. */
static convoy_status name_after(struct planner *planner, const struct value *value,
                                const char *operators) {
    planner->operators = operators;
    planner->name = convoy_heap_copy_text(&planner->plan->heap, value->name);
    return planner->name ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static convoy_status load_input(struct planner *planner, struct value *value, size_t index) {
    TRY(outside_view(planner, value, REGION_INPUT, index, &value->view));
    if (!value->half || !value->readers) {
        return CONVOY_OK;
    }
    struct value halves = temporary(&value->view);
    TRY(name_after(planner, value, "Input"));
    return convoy_plan_cast(planner, &halves, value->type, false, &value->view);
}

/* Floats are brought into order before they become float16, since they transpose faster. */
static convoy_status store_output(struct planner *planner, struct value *value, size_t index) {
    struct view outside, view;
    TRY(name_after(planner, value, "Output"));
    TRY(outside_view(planner, value, REGION_OUTPUT, index, &outside));
    if (outside.buffer->type == value->type) {
        return convoy_store(planner, value, &outside);
    }
    TRY(convoy_ordered_view(planner, value, convoy_row_major(), &view));
    struct value floats = temporary(&view);
    TRY(convoy_plan_cast(planner, &floats, CONVOY_FLOAT16, false, &view));
    struct value halves = temporary(&view);
    return convoy_store(planner, &halves, &outside);
}

static convoy_status store_outputs(struct planner *planner, struct value *const *outputs,
                                   size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (outputs[i]->known && shape_count(&outputs[i]->shape)) {
            TRY(store_output(planner, outputs[i], i));
        }
    }
    TRY(convoy_band_chains(planner));
    convoy_link_next_weights(planner);
    return convoy_place_buffers(planner);
}

static convoy_status lower_node(struct planner *planner, struct node *node) {
    struct heap *heap = &planner->plan->heap;
    planner->node = node;
    planner->name = convoy_heap_copy_text(heap, node->name);
    const char *fused = node->int8     ? node->int8->operators
                        : node->fusion ? node->fusion->operators
                                       : NULL;
    planner->operators = fused ? convoy_heap_copy_text(heap, fused) : node->op->name;
    if (!planner->name || !planner->operators) {
        return CONVOY_OUT_OF_MEMORY;
    }
    return node->op->lower(planner, node);
}

/* Weights are in memory unpacked only from here until their last reader has packed them. */
static convoy_status lower_and_release(struct planner *planner, struct graph *graph,
                                       struct node *node) {
    if (!(node->op->traits & PACKS_WEIGHTS) || !node->inputs[1]->data) {
        return lower_node(planner, node);
    }
    struct value *weights = node->inputs[1];
    TRY(node->int8 ? CONVOY_OK : convoy_align_data(graph, weights));
    TRY(lower_node(planner, node));
    convoy_set_use(&node->uses[1], NULL);
    if (!weights->readers && !weights->view.buffer) {
        convoy_release_data(graph, weights);
    }
    return CONVOY_OK;
}

static convoy_status lower_graph(struct planner *planner, struct graph *graph) {
    for (size_t i = 0; i < graph->input_count; i++) {
        struct value *value = graph->inputs[i].value;
        if (!value->data) {
            TRY(load_input(planner, value, i));
        }
    }
    TRY(convoy_assign_slots(planner, graph));
    for (struct node *node = graph->first; node; node = node->next) {
        const convoy_status status = lower_and_release(planner, graph, node);
        if (status != CONVOY_OK) {
            return convoy_blame_node(node, status);
        }
    }
    return store_outputs(planner, graph->outputs, graph->output_count);
}

convoy_status convoy_plan_graph(struct graph *graph, convoy_dispatcher *dispatcher,
                                struct model_plan *plan) {
    struct planner planner = {.plan = plan,
                              .dispatcher = dispatcher,
                              .isa = dispatcher->isa,
                              .threads = dispatcher->threads};
    plan->team = dispatcher->team;
    struct tuning_session session = {0};
    convoy_add_graph_to_workload(graph, &session.workload);
    dispatcher->session = &session;
    const convoy_status status = lower_graph(&planner, graph);
    dispatcher->session = NULL;
    convoy_session_release(&session);
    convoy_heap_release(&planner.heap);
    return status;
}

static convoy_status compute(struct planner *planner, struct heap *heap, struct node *node) {
    TRY(lower_node(planner, node));
    TRY(store_outputs(planner, node->outputs, node->output_count));
    const struct model_plan *plan = planner->plan;
    void *scratch = convoy_heap_allocate(&planner->heap, convoy_plan_scratch_bytes(plan), 1);
    void **results = convoy_heap_allocate(&planner->heap, node->output_count, sizeof *results);
    if (!scratch || !results) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < node->output_count; i++) {
        struct value *value = node->outputs[i];
        value->data = results[i] = convoy_heap_allocate(heap, value_bytes(value), 1);
        if (!results[i]) {
            return CONVOY_OUT_OF_MEMORY;
        }
    }
    convoy_plan_run(plan, 0, plan->step_count, NULL, results, scratch);
    return CONVOY_OK;
}

static void forget_views(struct value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i]) {
            values[i]->view.buffer = NULL;
            values[i]->exclusive = false;
        }
    }
}

convoy_status convoy_fold(struct heap *heap, struct node *node, convoy_dispatcher *dispatcher) {
    /* A foreign CPU's kernels may not run here. The generic ones do on every host. */
    convoy_dispatcher on_host = {.isas = ISA_BIT(ISA_GENERIC),
                                 .isa = ISA_GENERIC,
                                 .threads = 1,
                                 .accuracy = dispatcher->accuracy};
    dispatcher = dispatcher->foreign ? &on_host : dispatcher;
    struct model_plan plan = {.team = dispatcher->team}; /* a convolution may still use threads */
    struct planner planner = {.plan = &plan,
                              .dispatcher = dispatcher,
                              .isa = dispatcher->isa,
                              .threads = 1,
                              .folding = true};
    const convoy_status status = compute(&planner, heap, node);
    forget_views(node->inputs, node->input_count);
    forget_views(node->outputs, node->output_count);
    convoy_heap_release(&planner.heap);
    convoy_plan_release(&plan);
    return status;
}
