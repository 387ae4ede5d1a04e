/* `scripts/compare layers`: single convolutions against oneDNN. */
#include "bench/layers.h"
#include "bench/compare/onednn.h"
#include "bench/compare/table.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/dispatcher.h"
#include "dispatch/problem.h"
#include "frame/dispatcher.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/tensor.h"
#include "kernels/probe/probe.h"

#include <string.h>

/* The first contestants. One for each --kernel follows. */
enum {
    ONEDNN,
    TUNED,
    ONEDNN_ANY,
    RULE,
    BEST_DIRECT,
    FMA_PEAK,
    FIRST_FORCED,
    MAX_CONTESTANTS = FIRST_FORCED + 16
};

enum {
    PROBE_ROUNDS = 10000 /* some tens of microseconds */
};

struct comparison {
    const struct arguments *arguments;
    struct race_rules rules;
    struct table table;
    convoy_dispatcher *tuner, *rule;
};

struct entry {
    convoy_conv *conv;
    const float *input;
    float *output;
    void *scratch;
};

struct layer_race {
    struct layer_data data;
    float *output, *onednn_output;
    size_t output_count;
    struct onednn_conv *onednn, *onednn_any;
    struct entry entries[MAX_CONTESTANTS];
    struct contestant contestants[MAX_CONTESTANTS];
};

static const char *forced_kernel(const struct comparison *comparison, size_t contestant) {
    return option_value_at(comparison->arguments, "kernel", contestant - FIRST_FORCED);
}

static convoy_status run_entry(void *entry) {
    const struct entry *self = entry;
    return convoy_conv_run(self->conv, self->input, self->output, self->scratch);
}

static convoy_status run_probe(void *probe) {
    ((const struct probe *)probe)->multiply_add(PROBE_ROUNDS, 1);
    return CONVOY_OK;
}

static convoy_status make_data(struct layer_race *race, const char *shape_text) {
    struct layer_data *data = &race->data;
    convoy_conv_shape shape;
    struct conv_request request;
    TRY(convoy_conv_shape_parse(shape_text, &shape));
    TRY(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
    data->problem = request.problem;
    data->input = random_floats(batch_input_floats(&data->problem), 1);
    data->weights = random_floats(weight_floats(&data->problem.shape), 2);
    data->bias = random_floats(shape.out_channels, 3);
    race->output_count = batch_output_floats(&data->problem);
    race->output = convoy_allocate_aligned(race->output_count, sizeof(float));
    race->onednn_output = convoy_allocate_aligned(race->output_count, sizeof(float));
    return data->input && data->weights && data->bias && race->output && race->onednn_output
               ? CONVOY_OK
               : FAIL_OUT_OF_MEMORY();
}

/* A forced kernel that refuses the layer sits the race out. */
static convoy_status enter_convoy(struct layer_race *race, size_t contestant,
                                  convoy_dispatcher *dispatcher, const char *kernel) {
    const struct layer_data *data = &race->data;
    struct entry *entry = &race->entries[contestant];
    const convoy_conv_options options = {
        .size = sizeof options, .dispatcher = dispatcher, .kernel = kernel};
    const convoy_status status =
        convoy_conv_create(&data->problem.shape, data->weights, data->bias, &options, &entry->conv);
    if (status != CONVOY_OK) {
        return kernel && status == CONVOY_UNSUPPORTED ? CONVOY_OK : status;
    }
    entry->input = data->input;
    entry->output = race->output;
    entry->scratch = convoy_allocate_aligned(convoy_conv_scratch_bytes(entry->conv), 1);
    if (!entry->scratch) {
        return FAIL_OUT_OF_MEMORY();
    }
    race->contestants[contestant] = (struct contestant){.work = run_entry, .context = entry};
    memset(race->output, 0xff, race->output_count * sizeof(float)); /* NaN */
    TRY(run_entry(entry));
    if (check_agreement(race->output, race->onednn_output, race->output_count, "oneDNN")) {
        return FAIL(CONVOY_INVALID, "%s: %s", convoy_conv_kernel(entry->conv), convoy_last_error());
    }
    return CONVOY_OK;
}

static convoy_status enter_everyone(const struct comparison *comparison, struct layer_race *race) {
    TRY(create_onednn_conv(&race->data, &comparison->rules, ONEDNN_FASTEST, &race->onednn));
    TRY(read_onednn_output(race->onednn, race->onednn_output));
    race->contestants[ONEDNN] =
        (struct contestant){.work = run_onednn_conv, .context = race->onednn};
    TRY(enter_convoy(race, TUNED, comparison->tuner, NULL));
    if (has_option(comparison->arguments, "any")) {
        TRY(create_onednn_conv(&race->data, &comparison->rules, ONEDNN_OWN, &race->onednn_any));
        race->contestants[ONEDNN_ANY] =
            (struct contestant){.work = run_onednn_conv, .context = race->onednn_any};
    }
    if (has_option(comparison->arguments, "rule")) {
        TRY(enter_convoy(race, RULE, comparison->rule, NULL));
    }
    if (has_option(comparison->arguments, "peak")) {
        static const struct probe *const probes[ISA_COUNT] = PER_ISA(convoy_probe);
        const struct probe *probe = probes[comparison->tuner->isa];
        race->contestants[FMA_PEAK] =
            (struct contestant){.work = run_probe, .context = (void *)probe};
        TRY(enter_convoy(race, BEST_DIRECT, comparison->tuner, "direct"));
    }
    for (size_t i = FIRST_FORCED; forced_kernel(comparison, i); i++) {
        TRY(enter_convoy(race, i, comparison->tuner, forced_kernel(comparison, i)));
    }
    return CONVOY_OK;
}

static void release_race(struct layer_race *race) {
    for (size_t i = 0; i < MAX_CONTESTANTS; i++) {
        convoy_conv_destroy(race->entries[i].conv);
        convoy_release(race->entries[i].scratch);
    }
    destroy_onednn_conv(race->onednn);
    destroy_onednn_conv(race->onednn_any);
    convoy_release(race->data.input);
    convoy_release(race->data.weights);
    convoy_release(race->data.bias);
    convoy_release(race->output);
    convoy_release(race->onednn_output);
}

static void add_columns(struct comparison *comparison) {
    struct table *table = &comparison->table;
    add_column(table, "name", "layer", CELL_NAME);
    add_column(table, "kernel", "kernel", CELL_NAME);
    add_column(table, "convoy_us", "convoy us", CELL_MICROSECONDS);
    add_column(table, "onednn_us", "oneDNN us", CELL_MICROSECONDS);
    add_column(table, "effective_gflops", "eff. GFLOP/s", CELL_GFLOPS);
    add_column(table, "ratio", "ratio", CELL_RATIO);
    if (has_option(comparison->arguments, "any")) {
        add_column(table, "ratio_to_any", "ratio to `any`", CELL_RATIO);
    }
    if (has_option(comparison->arguments, "rule")) {
        add_column(table, "rule_kernel", "rule's kernel", CELL_NAME);
        add_column(table, "rule_over_tuned", "its speed", CELL_SHARE);
    }
    if (has_option(comparison->arguments, "peak")) {
        add_column(table, "direct_kernel", "best direct", CELL_NAME);
        add_column(table, "direct_over_peak", "of FMA peak", CELL_SHARE);
    }
    for (size_t i = FIRST_FORCED; forced_kernel(comparison, i); i++) {
        add_column(table, forced_kernel(comparison, i), forced_kernel(comparison, i), CELL_RATIO);
    }
}

static void set_kernel(json_t *row, const char *key, const struct entry *entry) {
    json_object_set_new(row, key, json_text(entry->conv ? convoy_conv_kernel(entry->conv) : NULL));
}

static void fill_row(const struct comparison *comparison, const struct layer_race *race,
                     json_t *row) {
    const struct contestant *all = race->contestants;
    const double flops = (double)nominal_flops(&race->data.problem);
    set_kernel(row, "kernel", &race->entries[TUNED]);
    json_object_set_new(row, "onednn_kernel", json_text(describe_onednn_conv(race->onednn)));
    set_number(row, "convoy_us", median_us(&all[TUNED]));
    set_number(row, "onednn_us", median_us(&all[ONEDNN]));
    set_number(row, "effective_gflops", flops / median_us(&all[TUNED]) / 1000);
    set_number(row, "ratio", speedup(&all[TUNED], &all[ONEDNN]));
    if (all[ONEDNN_ANY].work) {
        set_number(row, "ratio_to_any", speedup(&all[TUNED], &all[ONEDNN_ANY]));
    }
    if (all[RULE].work) {
        set_kernel(row, "rule_kernel", &race->entries[RULE]);
        set_number(row, "rule_over_tuned", speedup(&all[RULE], &all[TUNED]));
    }
    if (all[FMA_PEAK].work) {
        const struct probe *probe = all[FMA_PEAK].context;
        const size_t cores = convoy_dispatcher_threads(comparison->tuner);
        const double probe_flops = (double)(PROBE_ROUNDS * probe->flops_per_round * cores);
        set_kernel(row, "direct_kernel", &race->entries[BEST_DIRECT]);
        set_number(row, "peak_gflops", probe_flops / median_us(&all[FMA_PEAK]) / 1000);
        set_number(row, "direct_over_peak",
                   speedup(&all[BEST_DIRECT], &all[FMA_PEAK]) * flops / probe_flops);
    }
    for (size_t i = FIRST_FORCED; forced_kernel(comparison, i); i++) {
        set_number(row, forced_kernel(comparison, i), speedup(&all[i], &all[ONEDNN]));
    }
}

static convoy_status race_layer(const struct comparison *comparison, struct layer_race *race,
                                const char *shape, json_t *row) {
    TRY(make_data(race, shape));
    TRY(enter_everyone(comparison, race));
    TRY(run_race(&comparison->rules, race->contestants, MAX_CONTESTANTS));
    fill_row(comparison, race, row);
    return CONVOY_OK;
}

static void compare_layer(struct comparison *comparison, const char *name, const char *shape) {
    struct layer_race race = {0};
    json_t *row = json_pack("{so so}", "name", json_text(name), "shape", json_text(shape));
    add_row(&comparison->table, row, race_layer(comparison, &race, shape, row));
    release_race(&race);
}

static bool is_shape(const char *word) {
    return strchr(word, '=') != NULL;
}

static bool names_any_layer(const char *word) {
    for (size_t i = 0; i < bench_layer_count; i++) {
        if (strstr(bench_layers[i].name, word)) {
            return true;
        }
    }
    return false;
}

static bool is_selected(const struct arguments *arguments, const char *name) {
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (strstr(name, arguments->operands[i])) {
            return true;
        }
    }
    return arguments->operand_count == 0;
}

static enum exit_code race_selection(struct comparison *comparison) {
    const struct arguments *arguments = comparison->arguments;
    char peer[128];
    snprintf(peer, sizeof peer, "%s in its fastest layout, with the same ceiling and threads",
             onednn_version());
    add_columns(comparison);
    begin_table(&comparison->table, comparison->tuner, &comparison->rules, peer);
    for (size_t i = 0; i < bench_layer_count; i++) {
        if (is_selected(arguments, bench_layers[i].name)) {
            compare_layer(comparison, bench_layers[i].name, bench_layers[i].shape);
        }
    }
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (is_shape(arguments->operands[i])) {
            compare_layer(comparison, arguments->operands[i], arguments->operands[i]);
        }
    }
    return finish_table(&comparison->table);
}

static convoy_status prepare(struct comparison *comparison) {
    const convoy_dispatcher_options by_rule = {.tuning_file = "off"};
    const convoy_dispatcher_options tuned = {.tuning_file = "off",
                                             .measure = CONVOY_MEASURE_ALWAYS};
    TRY(open_dispatcher(comparison->arguments, tuned, &comparison->tuner));
    TRY(open_dispatcher(comparison->arguments, by_rule, &comparison->rule));
    return start_onednn(comparison->tuner);
}

static enum exit_code compare_layers(const struct arguments *arguments) {
    struct comparison comparison = {.arguments = arguments,
                                    .table.as_json = has_option(arguments, "json")};
    if (!read_race_rules(arguments, &comparison.rules)) {
        return EXIT_USAGE;
    }
    if (forced_kernel(&comparison, MAX_CONTESTANTS)) {
        return usage_error(arguments, "at most %d kernels", MAX_CONTESTANTS - FIRST_FORCED);
    }
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const char *word = arguments->operands[i];
        if (!is_shape(word) && !names_any_layer(word)) {
            return usage_error(arguments, "no layer in bench/shapes.tsv has '%s' in its name",
                               word);
        }
    }
    enum exit_code code = report_status(prepare(&comparison));
    if (code == EXIT_OK) {
        code = race_selection(&comparison);
    }
    convoy_dispatcher_destroy(comparison.tuner);
    convoy_dispatcher_destroy(comparison.rule);
    return code;
}

int main(int argc, char **argv) {
    const struct command command = {
        .program = "scripts/compare layers",
        .name = "layers",
        .usage = "[NAME | SHAPE]... [OPTIONS]",
        .summary = "Race convolutions against oneDNN",
        .description =
            "The layers are the SHAPEs, and those in bench/shapes.tsv whose name holds a "
            "NAME; by default, all\nof that file. CONVOY_ISA and CONVOY_THREADS apply "
            "to both sides.",
        .max_operands = SIZE_MAX,
        .options =
            (const struct option_spec[]){
                {.name = "any",
                 .help = "add the ratio to oneDNN in the layout that it picks itself"},
                {.name = "rule", .help = "add the rule's kernel, and its speed over the tuner's"},
                {.name = "peak", .help = "add the best direct kernel's share of the FMA peak"},
                {.name = "kernel",
                 .value = "NAME",
                 .repeat = OPTION_REPEATED,
                 .help = "add the ratio of this kernel, or of this family's best"},
                RACE_OPTIONS,
                {0}},
        .run = compare_layers,
    };
    watch_json_allocations();
    return (int)run_command(&command, argv + 1, (size_t)argc - 1);
}
