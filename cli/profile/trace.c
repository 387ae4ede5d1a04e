/* Chrome's trace format, which Perfetto opens: one complete ("X") event for each run, and one
 * inside it for each layer or band. */
#include "cli/profile/profile.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/json.h"

#include <math.h>

/* Each run has a span of its own, followed by its layers'. */
static size_t spans_per_run(const struct profile *profile) {
    return 1 + profile->times->step_count;
}

static convoy_status record_runs(const struct profile *profile, convoy_span *spans) {
    const struct model_call call = call_of(profile->runner);
    /* The first is overwritten: it only brings the model back into the caches. */
    TRY(convoy_run_with_spans(&call, profile->clock, spans + 1));
    for (size_t run = 0; run < TRACED_RUNS; run++, spans += spans_per_run(profile)) {
        TRY(convoy_span_begin(profile->clock, &spans[0]));
        TRY(convoy_run_with_spans(&call, profile->clock, spans + 1));
        TRY(convoy_span_end(&spans[0]));
    }
    return CONVOY_OK;
}

/* Viewers keep whole nanoseconds. Rounding both ends alike keeps a layer inside its run. */
static json_t *event_for(const char *name, const char *category, const convoy_span_times *times) {
    const double start_ns = round(1000 * times->start_us), end_ns = round(1000 * times->end_us);
    return json_pack("{s:o, s:s, s:s, s:f, s:f, s:i, s:i}", "name", json_text(name), "cat",
                     category, "ph", "X", "ts", start_ns / 1000, "dur", (end_ns - start_ns) / 1000,
                     "pid", 1, "tid", 1);
}

static json_t *layer_event(const struct profile *profile, size_t step,
                           const convoy_span_times *times) {
    const convoy_layer *layer = convoy_model_layer(profile->runner->model, step);
    json_t *event = event_for(layer->name, "layer", times);
    json_object_set_new(event, "args",
                        json_pack("{s:o, s:o, s:I, s:I, s:I}", "operators",
                                  json_text(layer->operators), "kernel", json_text(layer->kernel),
                                  "flops", (json_int_t)layer->flops, "executed",
                                  (json_int_t)profile->times->steps[step].executed, "bytes",
                                  (json_int_t)layer->bytes));
    return event;
}

static convoy_status add_events(const struct profile *profile, const convoy_span *spans,
                                json_t *events) {
    for (size_t i = 0; i < TRACED_RUNS * spans_per_run(profile); i++) {
        convoy_span_times times;
        TRY(convoy_span_resolve(&spans[i], &spans[0], &times));
        const size_t place = i % spans_per_run(profile);
        json_array_append_new(events, place == 0 ? event_for("run", "run", &times)
                                                 : layer_event(profile, place - 1, &times));
    }
    return CONVOY_OK;
}

/* The spans need no release: the CPU's clocks hold nothing in their ticks. */
convoy_status write_trace(const struct profile *profile, FILE *stream) {
    convoy_span *spans = convoy_allocate(spans_per_run(profile), TRACED_RUNS * sizeof *spans);
    if (!spans) {
        return FAIL_OUT_OF_MEMORY();
    }
    json_t *events = json_pack("[{s:s, s:s, s:i, s:{s:o}}]", "name", "process_name", "ph", "M",
                               "pid", 1, "args", "name", json_text(profile->runner->title));
    convoy_status status = record_runs(profile, spans);
    if (status == CONVOY_OK) {
        status = add_events(profile, spans, events);
    }
    convoy_release(spans);
    if (status != CONVOY_OK) {
        json_decref(events);
        return status;
    }
    return write_json(json_pack("{s:o, s:s, s:{s:s}}", "traceEvents", events, "displayTimeUnit",
                                "ns", "otherData", "clock",
                                convoy_clock_kind_name(profile->clock->kind)),
                      stream);
}
