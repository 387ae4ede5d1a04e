#include "bench/convolutions.h"

#include "bench/fixture.h"
#include "bench/probes.h"
#include "bench/shim.h"
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/check/check.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"

#include <stdio.h>
#include <string.h>

/* One kernel on one layer. */
struct pairing {
    struct workload *layer;
    struct conv_plan plan;
    bool trusted; /* it has passed the check, or none is wanted */
};

struct workload {
    struct workload *next;
    char name[LAYER_TEXT_BYTES];
    struct conv_request request;
    struct pairing pairings[];
};

static struct workload *layers;

/* Benchmarks run layer by layer, and each is called several times, so the last set-up is kept. */
static struct {
    struct fixture fixture;
    const struct workload *layer;
    const struct pairing *pairing;
} ready;

/* A plugin may crash, so it is first checked in a separate process. */
static convoy_status check_plugin(const struct pairing *pairing) {
    struct check_case check;
    struct check_result result;
    convoy_status status = convoy_case_prepare(&pairing->layer->request, 0, &check);
    if (status == CONVOY_OK) {
        status = convoy_check_isolated(&check, pairing->plan.kernel, &result);
    }
    convoy_case_release(&check);
    TRY(status);
    return result.verdict == CHECK_PASSED
               ? CONVOY_OK
               : FAIL(CONVOY_INVALID, "wrong, so not timed: %s", result.report);
}

static convoy_status prepare(struct pairing *pairing) {
    if (ready.pairing == pairing) {
        return CONVOY_OK;
    }
    ready.pairing = NULL;
    if (ready.layer != pairing->layer) {
        ready.layer = NULL;
        release_fixture(&ready.fixture);
        TRY(fill_fixture(&ready.fixture, &pairing->layer->request.problem));
        ready.layer = pairing->layer;
    }
    if (!pairing->trusted && pairing->plan.kernel->family == FAMILY_PLUGIN) {
        TRY(check_plugin(pairing));
        pairing->trusted = true;
    }
    TRY(load_kernel(&ready.fixture, &pairing->plan));
    if (!pairing->trusted) {
        TRY(check_output(&ready.fixture, &pairing->layer->request));
        pairing->trusted = true;
    }
    ready.pairing = pairing;
    return CONVOY_OK;
}

static void time_running(bench_state *state, void *context) {
    const struct pairing *pairing = context;
    if (prepare(context) != CONVOY_OK) {
        bench_fail(state, convoy_last_error());
        return;
    }
    const struct fixture *fixture = &ready.fixture;
    const enum isa isa = pairing->plan.kernel->isa;
    const double pace_before = measure_pace_us(isa);
    while (bench_keep_running(state)) {
        convoy_conv_run_any(fixture->conv, fixture->operands.input, NULL, fixture->output,
                            fixture->scratch);
    }
    bench_report(state, "pace_us", (pace_before + measure_pace_us(isa)) / 2);
    bench_report_rate(state, "GFLOP", 1e-9 * (double)nominal_flops(&pairing->plan.whole));
    bench_report_rate(state, "executed_GFLOP", 1e-9 * (double)pairing->plan.operations);
}

static void time_packing(bench_state *state, void *context) {
    const struct conv_plan *plan = &((const struct pairing *)context)->plan;
    if (prepare(context) != CONVOY_OK) {
        bench_fail(state, convoy_last_error());
        return;
    }
    const struct fixture *fixture = &ready.fixture;
    const struct conv_parameters parameters = parameters_of(&fixture->operands);
    const convoy_conv *conv = fixture->conv;
    while (bench_keep_running(state)) { /* a plugin packs while it plans, so both are timed */
        memset(conv->packed, 0, plan->packed_bytes); /* as every kernel expects */
        memset(conv->kernel_plan, 0, plan->kernel_plan_bytes);
        convoy_pack_parameters(plan, &parameters, conv->packed);
        convoy_write_kernel_plan(plan, conv->packed, conv->kernel_plan);
    }
    bench_report_rate(state, "packed_GB", 1e-9 * (double)plan->packed_bytes);
}

static void register_pairing(const char *kind, bench_fn *function, struct pairing *pairing) {
    char name[2 * CONVOY_SHAPE_TEXT_BYTES];
    snprintf(name, sizeof name, "%s/%s/%s", kind, pairing->plan.kernel->name, pairing->layer->name);
    bench_register(name, function, pairing);
}

static bool is_registered(const char *name) {
    const struct workload *layer = layers;
    while (layer && strcmp(layer->name, name) != 0) {
        layer = layer->next;
    }
    return layer != NULL;
}

convoy_status register_layer(const convoy_dispatcher *dispatcher, const struct listed_layer *listed,
                             bool check) {
    struct conv_request request;
    char text[LAYER_TEXT_BYTES];
    const struct conv_description plain = {.shape = listed->description.shape,
                                           .type = listed->description.type};
    TRY(convoy_described_request(&plain, &request));
    request.problem.threads = dispatcher->threads;
    const bool is_named = strcmp(listed->name, listed->text) != 0;
    const char *name = is_named ? listed->name : convoy_layer_text(&request.problem, text);
    if (is_registered(name)) {
        return CONVOY_OK;
    }

    struct workload *layer =
        convoy_allocate(1, sizeof *layer + convoy_kernel_count() * sizeof(struct pairing));
    if (!layer) {
        return FAIL_OUT_OF_MEMORY();
    }
    layer->next = layers;
    layer->request = request;
    snprintf(layer->name, sizeof layer->name, "%s", name);
    layers = layer;

    bench_declare_counter("pace_us");
    bench_declare_counter("GFLOP");
    bench_declare_counter("executed_GFLOP");
    bench_declare_counter("packed_GB");
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct pairing *pairing = &layer->pairings[i];
        *pairing = (struct pairing){.layer = layer, .trusted = !check};
        if (convoy_dispatcher_allows(dispatcher, kernel) &&
            !convoy_plan_conv(kernel, &request, dispatcher->isa, &pairing->plan)) {
            register_pairing("conv", time_running, pairing);
            register_pairing("pack", time_packing, pairing);
        }
    }
    return CONVOY_OK;
}

void release_layers(void) {
    release_fixture(&ready.fixture);
    while (layers) {
        struct workload *next = layers->next;
        convoy_release(layers);
        layers = next;
    }
}
