#include "tests/model/trial.h"

#include "dispatch/dispatcher.h"
#include "dispatch/targets/targets.h"
#include "model/model.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

convoy_status create_dispatcher(const convoy_dispatcher_options *settings,
                                convoy_dispatcher **dispatcher) {
    const struct target scalar = {ISA_BIT(ISA_SCALAR), convoy_foreign_cpu(ISA_SCALAR)};
    const bool is_scalar = settings->isa && strcmp(settings->isa, "scalar") == 0;
    return convoy_dispatcher_create_for(is_scalar ? &scalar : NULL, settings, dispatcher);
}

convoy_status load_text_model_with(const struct text_model *text,
                                   convoy_dispatcher_options settings, convoy_model **model) {
    settings.size = sizeof settings;
    settings.tuning_file = "off";
    convoy_model_options options = {
        .size = sizeof options, .inputs = text->inputs.at, .input_count = text->inputs.count};
    convoy_status status = create_dispatcher(&settings, &options.dispatcher);
    if (status == CONVOY_OK) {
        status = convoy_model_load_memory(text->file.data, text->file.size, &options, model);
        convoy_dispatcher_destroy(options.dispatcher);
    }
    return status;
}

convoy_status load_text_model(const struct text_model *text, const char *isa,
                              convoy_model **model) {
    return load_text_model_with(text, (convoy_dispatcher_options){.isa = isa}, model);
}

static void *poisoned(size_t bytes) {
    return bytes ? memset(malloc(bytes), 0xFF, bytes) : NULL;
}

struct tensors run_model(const convoy_model *model, const struct tensors *inputs) {
    const void *in[MOST_TENSORS];
    void *out[MOST_TENSORS];
    struct tensors outputs = {.count = convoy_model_output_count(model)};
    assert_int_equal(convoy_model_input_count(model), inputs->count);
    assert_in_range(outputs.count, 1, MOST_TENSORS);
    for (size_t i = 0; i < inputs->count; i++) {
        in[i] = inputs->at[i].data;
    }
    for (size_t i = 0; i < outputs.count; i++) {
        convoy_tensor *output = &outputs.at[i];
        *output = *convoy_model_output(model, i);
        output->data = out[i] = poisoned(convoy_tensor_bytes(output));
    }
    void *scratch = poisoned(convoy_model_scratch_bytes(model));
    assert_ok(convoy_model_run(model, in, out, scratch));
    free(scratch);
    return outputs;
}

void release_outputs(struct tensors *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        free((void *)outputs->at[i].data);
    }
}

#define FEW_ULPS (4 * FLT_EPSILON)

/* The error allowed: `relative` times each value's scale, or without those, times the largest. */
struct bound {
    double relative;
    const float *scales;
};

static double largest_magnitude(const convoy_tensor *tensor) {
    double largest = 0;
    for (size_t i = 0; tensor->data && i < element_count(tensor); i++) {
        const double value = fabs(element_at(tensor, i));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    return largest;
}

static void assert_within(const convoy_tensor *got, const convoy_tensor *expected,
                          struct bound bound, const char *context) {
    if (got->type != expected->type || got->rank != expected->rank ||
        memcmp(got->dims, expected->dims, got->rank * sizeof(size_t)) != 0) {
        fail_msg("%s\n%s has the wrong type or shape", context, got->name);
    }
    const double largest = largest_magnitude(expected);
    const double relative = expected->type == CONVOY_FLOAT32 ? bound.relative : 0;
    for (size_t i = 0; expected->data && i < element_count(expected); i++) {
        const double a = element_at(got, i), b = element_at(expected, i);
        const double allowed = relative * (bound.scales ? bound.scales[i] : largest);
        if (!(a == b || (isfinite(b) && fabs(a - b) <= allowed) || (isnan(a) && isnan(b)))) {
            fail_msg("%s\n%s[%zu] is %.9g, not %.9g", context, got->name, i, a, b);
        }
    }
}

void assert_tensor(const convoy_tensor *got, const convoy_tensor *expected, const char *context) {
    assert_within(got, expected, (struct bound){FEW_ULPS, NULL}, context);
}

static struct bound bound_of(const convoy_model *model, const float *scales) {
    const size_t steps = scales ? 1 : convoy_model_layer_count(model); /* each adds its error */
    struct bound bound = {FEW_ULPS * (double)size_max(steps, 1), scales};
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = convoy_model_layer(model, i);
        if (layer->conv) {
            const double own =
                strstr(layer->kernel, "winograd") ? WINOGRAD_ERROR_BOUND : DIRECT_ERROR_BOUND;
            bound = (struct bound){fmax(bound.relative, own), NULL};
        }
    }
    return bound;
}

static void in_reverse(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context;
    while (count-- > 0) {
        task(task_context, count);
    }
}

/* Small steps never get threads, so this gives each task a share of its own. The shares run in
 * turn, so they can use the same scratch. */
static void assert_tasks_independent(convoy_model *model, const struct tensors *inputs,
                                     const struct tensors *outputs, const char *context) {
    model->plan.team = (struct team){.parallel_for = in_reverse};
    for (size_t i = 0; i < model->plan.step_count; i++) {
        struct step *step = &model->plan.steps[i];
        if (!step->layer.conv) {
            step->job.threads = step->job.tasks;
            step->job.scratch_bytes = 0;
        }
    }
    struct tensors again = run_model(model, inputs);
    for (size_t i = 0; i < outputs->count; i++) {
        const size_t bytes = convoy_tensor_bytes(&outputs->at[i]);
        if (bytes > 0 && memcmp(again.at[i].data, outputs->at[i].data, bytes) != 0) {
            fail_msg("%s\n%s depends on how its tasks are shared", context, outputs->at[i].name);
        }
    }
    release_outputs(&again);
}

static void check_on_every_set(const struct text_model *text, const float *scales, bool exactly,
                               const char *context) {
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        if (isa != ISA_SCALAR && !(convoy_cpu_isas() & ISA_BIT(isa))) {
            continue;
        }
        char where[8192];
        snprintf(where, sizeof where, "with %s: %.8000s", convoy_isa_name(isa), context);
        convoy_model *model = NULL;
        if (load_text_model(text, convoy_isa_name(isa), &model) != CONVOY_OK) {
            fail_msg("%s\n%s", where, convoy_last_error());
            return;
        }
        struct tensors outputs = run_model(model, &text->inputs);
        for (size_t i = 0; i < outputs.count; i++) {
            if (text->outputs.at[i].data || text->outputs.at[i].rank) {
                assert_within(&outputs.at[i], &text->outputs.at[i],
                              exactly ? (struct bound){0} : bound_of(model, i == 0 ? scales : NULL),
                              where);
            }
        }
        assert_tasks_independent(model, &text->inputs, &outputs, where);
        release_outputs(&outputs);
        convoy_model_destroy(model);
    }
}

void check_text_model_closely(const struct text_model *text, const float *scales,
                              const char *context) {
    check_on_every_set(text, scales, false, context);
}

void check_text_model_exactly(const struct text_model *text, const char *context) {
    check_on_every_set(text, NULL, true, context);
}

void check_text_model(const struct text_model *text, const char *context) {
    check_text_model_closely(text, NULL, context);
}

void check_text(const char *text) {
    struct text_model model = text_model("%s", text);
    check_text_model(&model, text);
    release_text_model(&model);
}

const char *layers_of(const convoy_model *model) {
    static char text[1024];
    text[0] = '\0';
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s", i ? " " : "",
                 convoy_model_layer(model, i)->operators);
    }
    return text;
}
