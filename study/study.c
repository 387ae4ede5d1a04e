#include "study/study.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "measure/clock.h"

#include <math.h>

#define USUAL_SECONDS 12.0 /* for all the layers */
#define LEAST_SECONDS 1.0  /* for each */
#define USUAL_TURN_US 1000.0
#define REPORT_EVERY_NS 100e6

static const char *const cold_names[] = {
    [CONVOY_COLD_NONE] = "none", [CONVOY_COLD_WEIGHTS] = "weights", [CONVOY_COLD_ALL] = "all"};

static convoy_status report_now(struct study *study) {
    const convoy_study_options *options = &study->options;
    study->reported_ns = convoy_monotonic_ns();
    const double done = ((double)study->races_done + study->share_of_race) / (double)study->races;
    return options->progress ? options->progress(options->context, done) : CONVOY_OK;
}

convoy_status convoy_study_report(struct study *study) {
    return ticks_between(study->reported_ns, convoy_monotonic_ns()) < REPORT_EVERY_NS
               ? CONVOY_OK
               : report_now(study);
}

static convoy_status check_strings(const char *name, const char *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!strings || !strings[i]) {
            return FAIL(CONVOY_INVALID, "convoy_study: %s[%zu] is null", name, i);
        }
    }
    return CONVOY_OK;
}

static convoy_status check_options(const convoy_study_options *options) {
    if (!options->row || options->layer_count == 0) {
        return FAIL(CONVOY_INVALID, "a study needs %s",
                    options->row ? "at least one layer" : "a function for its rows");
    }
    if ((unsigned)options->cold > CONVOY_COLD_ALL) {
        return FAIL(CONVOY_INVALID, "%d is not a convoy_study_cold", (int)options->cold);
    }
    if (!(options->seconds >= 0 && options->turn_us >= 0) ||
        isinf(options->seconds + options->turn_us)) {
        return FAIL(CONVOY_INVALID, "a study cannot take %g seconds, in turns of %g us",
                    options->seconds, options->turn_us);
    }
    if (options->rounds > MOST_STUDY_ROUNDS) {
        return FAIL(CONVOY_INVALID, "a study has at most %d rounds, not %zu", MOST_STUDY_ROUNDS,
                    options->rounds);
    }
    TRY(check_strings("layers", options->layers, options->layer_count));
    return check_strings("kernels", options->kernels, options->kernel_count);
}

/* Only a model's shapes are wanted, so nothing is forced or measured. */
static convoy_status read_layers(struct study *study) {
    const convoy_study_options *options = &study->options;
    convoy_dispatcher by_rule = *options->dispatcher;
    by_rule.forcing = (struct forcing){0};
    by_rule.store = (struct tuning_store){0};
    by_rule.measure = CONVOY_MEASURE_NEVER;
    const convoy_model_options models = {.size = sizeof models,
                                         .dispatcher = &by_rule,
                                         .inputs = options->inputs,
                                         .input_count = options->input_count};
    study->list = (struct layer_list){.log = &options->dispatcher->log, .models = &models};
    convoy_status status = CONVOY_OK;
    for (size_t i = 0; status == CONVOY_OK && i < options->layer_count; i++) {
        status = convoy_read_layers(&study->list, options->layers[i]);
    }
    study->list.models = NULL;
    for (size_t i = 0; i < study->list.count; i++) {
        study->races += study->list.layers[i].original == i;
    }
    return status;
}

static convoy_status hand_over(const struct study *study, size_t index,
                               const struct layer_rows *rows) {
    const convoy_study_options *options = &study->options;
    const struct listed_layer *layer = &study->list.layers[index];
    if (rows->count == 0) {
        convoy_log(&options->dispatcher->log, CONVOY_LOG_WARNING,
                   "%s: none of those kernels takes it", layer->name);
    }
    for (size_t i = 0; i < rows->count; i++) {
        convoy_study_row row = rows->rows[i];
        row.layer = layer->name;
        row.shape = layer->text;
        row.same_as = layer->original == index ? NULL : study->list.layers[layer->original].name;
        row.layer_index = index;
        row.numbers = layer->description.shape;
        row.fusion = layer->text + layer->fusion_start;
        row.threads = options->dispatcher->threads;
        row.cold = cold_names[options->cold];
        TRY(options->row(options->context, &row));
    }
    return CONVOY_OK;
}

static convoy_status race_layers(struct study *study, struct layer_rows *results) {
    size_t row_count = 0;
    for (size_t i = 0; i < study->list.count; i++) {
        const struct listed_layer *layer = &study->list.layers[i];
        if (layer->original == i) {
            TRY(report_now(study));
            TRY(convoy_study_layer(study, layer, &results[i]));
            study->races_done++;
            study->share_of_race = 0;
        }
        TRY(hand_over(study, i, &results[layer->original]));
        row_count += results[i].count;
    }
    TRY(report_now(study));
    return row_count ? CONVOY_OK
                     : FAIL(CONVOY_UNSUPPORTED, "none of those kernels takes any of the layers");
}

static convoy_status conduct(struct study *study) {
    convoy_study_options *options = &study->options;
    TRY(read_layers(study));
    TRY(convoy_make_lineup(options, &study->lineup));
    if (options->seconds == 0) {
        options->seconds = fmax(USUAL_SECONDS / (double)study->races, LEAST_SECONDS);
    }
    if (options->turn_us == 0) {
        options->turn_us = USUAL_TURN_US;
    }
    struct layer_rows *results = convoy_allocate(study->list.count, sizeof *results);
    if (!results) {
        return FAIL_OUT_OF_MEMORY();
    }
    const convoy_status status = race_layers(study, results);
    for (size_t i = 0; i < study->list.count; i++) {
        convoy_release(results[i].rows);
    }
    convoy_release(results);
    return status;
}

convoy_status convoy_study(const convoy_study_options *options) {
    struct study study = {0};
    TRY(READ_OPTIONS(convoy_study_options, options, &study.options));
    TRY(check_options(&study.options));
    convoy_dispatcher *own_dispatcher = NULL;
    if (!study.options.dispatcher) {
        const convoy_dispatcher_options plain = {.size = sizeof plain, .tuning_file = "off"};
        TRY(convoy_dispatcher_create(&plain, &own_dispatcher));
        study.options.dispatcher = own_dispatcher;
    }
    const convoy_status status = conduct(&study);
    convoy_release(study.lineup.invitations);
    convoy_release_layers(&study.list);
    convoy_dispatcher_destroy(own_dispatcher);
    return status;
}
