/* `scripts/compare layers`: a study of the tuner's choice against oneDNN, in one line a layer. */
#include "bench/layers.h"
#include "bench/compare/table.h"
#include "convoy/study.h"
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/problem.h"
#include "frame/dispatcher.h"
#include "frame/json.h"
#include "frame/random_conv.h"

#include <string.h>

/* The parts that kernels play. One for each --kernel follows. */
enum role {
    ONEDNN,
    TUNED,
    ONEDNN_ANY,
    RULE,
    BEST_DIRECT,
    FIRST_FORCED,
    MOST_ROLES = FIRST_FORCED + 16
};

struct comparison {
    const struct arguments *arguments;
    struct race_rules rules;
    struct table table;
    convoy_dispatcher *tuner, *rule;
    const char *kernels[MOST_ROLES];   /* on this layer; empty for a role that none plays */
    convoy_study_row rows[MOST_ROLES]; /* for their numbers only */
    json_t *line;
};

static const char *forced_kernel(const struct comparison *comparison, size_t role) {
    return option_value_at(comparison->arguments, "kernel", role - FIRST_FORCED);
}

/* A forced kernel that refuses the layer sits the race out. */
static convoy_status choose(const struct listed_layer *layer, convoy_dispatcher *dispatcher,
                            const char *forced, const char **kernel) {
    struct conv_operands operands = {0};
    convoy_conv *conv = NULL;
    const convoy_status status =
        create_random_conv(&layer->description, dispatcher, forced, &operands, &conv);
    *kernel = conv ? convoy_conv_kernel(conv) : ""; /* a kernel's name is static */
    convoy_conv_destroy(conv);
    release_operands(&operands);
    return forced && status == CONVOY_UNSUPPORTED ? CONVOY_OK : status;
}

static convoy_status cast_roles(struct comparison *comparison, const struct listed_layer *layer) {
    const struct arguments *arguments = comparison->arguments;
    const char **kernels = comparison->kernels;
    for (size_t role = 0; role < MOST_ROLES; role++) {
        kernels[role] = "";
        comparison->rows[role] = (convoy_study_row){.ratio = NAN, .peak_share = NAN};
    }
    kernels[ONEDNN] = "onednn";
    kernels[ONEDNN_ANY] = has_option(arguments, "any") ? "onednn_any" : "";
    if (has_option(arguments, "rule")) {
        TRY(choose(layer, comparison->rule, NULL, &kernels[RULE]));
    }
    if (has_option(arguments, "peak")) {
        TRY(choose(layer, comparison->tuner, "direct", &kernels[BEST_DIRECT]));
    }
    for (size_t role = FIRST_FORCED; forced_kernel(comparison, role); role++) {
        TRY(choose(layer, comparison->tuner, forced_kernel(comparison, role), &kernels[role]));
    }
    return choose(layer, comparison->tuner, NULL, &kernels[TUNED]);
}

static convoy_status take_row(void *context, const convoy_study_row *row) {
    struct comparison *comparison = context;
    if (row->failure) {
        return FAIL(CONVOY_INVALID, "%s: %s", row->kernel, row->failure);
    }
    for (size_t role = 0; role < MOST_ROLES; role++) {
        if (strcmp(comparison->kernels[role], row->kernel) == 0) {
            comparison->rows[role] = *row;
        }
    }
    if (strcmp(row->kernel, comparison->kernels[ONEDNN]) == 0) {
        const char *implementation = strstr(row->detail, ", ") + 2; /* after the version */
        json_object_set_new(comparison->line, "onednn_kernel", json_text(implementation));
    }
    return CONVOY_OK;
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

static void fill_line(const struct comparison *comparison) {
    const convoy_study_row *rows = comparison->rows;
    const char *const *kernels = comparison->kernels;
    json_t *line = comparison->line;
    json_object_set_new(line, "kernel", json_text(kernels[TUNED]));
    set_number(line, "convoy_us", rows[TUNED].median_us);
    set_number(line, "onednn_us", rows[ONEDNN].median_us);
    set_number(line, "effective_gflops", rows[TUNED].gflops);
    set_number(line, "ratio", rows[TUNED].ratio);
    if (*kernels[ONEDNN_ANY]) {
        set_number(line, "ratio_to_any", rows[TUNED].ratio / rows[ONEDNN_ANY].ratio);
    }
    if (*kernels[RULE]) {
        json_object_set_new(line, "rule_kernel", json_text(kernels[RULE]));
        set_number(line, "rule_over_tuned", rows[RULE].ratio / rows[TUNED].ratio);
    }
    if (*kernels[BEST_DIRECT]) {
        json_object_set_new(line, "direct_kernel", json_text(kernels[BEST_DIRECT]));
        set_number(line, "peak_gflops", rows[BEST_DIRECT].peak_gflops);
        set_number(line, "direct_over_peak", rows[BEST_DIRECT].peak_share);
    }
    for (size_t role = FIRST_FORCED; forced_kernel(comparison, role); role++) {
        set_number(line, forced_kernel(comparison, role), rows[role].ratio);
    }
}

static convoy_status race_layer(struct comparison *comparison, const struct listed_layer *layer) {
    TRY(cast_roles(comparison, layer));
    const convoy_study_options options = {.size = sizeof options,
                                          .layers = (const char *[]){layer->text},
                                          .layer_count = 1,
                                          .kernels = comparison->kernels,
                                          .kernel_count = MOST_ROLES,
                                          .baseline = comparison->kernels[ONEDNN],
                                          .dispatcher = comparison->rule,
                                          .peer = ONEDNN_MODULE,
                                          .rounds = comparison->rules.rounds,
                                          .turn_us = comparison->rules.turn_us,
                                          .row = take_row,
                                          .context = comparison};
    TRY(convoy_study(&options));
    if (!comparison->rows[ONEDNN].kernel) {
        return FAIL(CONVOY_UNSUPPORTED, "oneDNN cannot run this shape");
    }
    fill_line(comparison);
    return CONVOY_OK;
}

static bool holds_any_operand(const struct arguments *arguments, const char *name) {
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (strstr(name, arguments->operands[i])) {
            return true;
        }
    }
    return arguments->operand_count == 0;
}

/* The first `usual` layers are those of shapes.tsv. */
static enum exit_code race_selection(struct comparison *comparison, const struct layer_list *list,
                                     size_t usual) {
    add_columns(comparison);
    begin_table(&comparison->table, comparison->tuner, &comparison->rules,
                ONEDNN_VERSION " in its fastest layout, with the same ceiling and threads");
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_layer *layer = &list->layers[i];
        if (i >= usual || holds_any_operand(comparison->arguments, layer->name)) {
            comparison->line = json_pack("{so so}", "name", json_text(layer->name), "shape",
                                         json_text(layer->text));
            add_row(&comparison->table, comparison->line, race_layer(comparison, layer));
        }
    }
    return finish_table(&comparison->table);
}

static bool is_in_a_name(const struct layer_list *list, size_t usual, const char *word) {
    for (size_t i = 0; i < usual; i++) {
        if (strstr(list->layers[i].name, word)) {
            return true;
        }
    }
    return false;
}

/* A single SHAPE is named as it was typed. */
static convoy_status read_operand(struct layer_list *list, const char *word) {
    const size_t index = list->count;
    TRY(convoy_read_layers(list, word));
    if (list->count > index + 1 || !strchr(word, '=')) {
        return CONVOY_OK;
    }
    convoy_release(list->layers[index].name);
    list->layers[index].name = convoy_copy_text(word);
    return list->layers[index].name ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static enum exit_code run(struct comparison *comparison, struct layer_list *list) {
    const struct arguments *arguments = comparison->arguments;
    const convoy_dispatcher_options by_rule = {.tuning_file = "off"};
    const convoy_dispatcher_options tuned = {.tuning_file = "off",
                                             .measure = CONVOY_MEASURE_ALWAYS};
    if (report_status(read_usual_layers(list)) ||
        report_status(open_dispatcher(arguments, tuned, &comparison->tuner)) ||
        report_status(open_dispatcher(arguments, by_rule, &comparison->rule))) {
        return EXIT_FAILED;
    }
    const size_t usual = list->count;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const char *word = arguments->operands[i];
        const convoy_status status =
            is_in_a_name(list, usual, word) ? CONVOY_OK : read_operand(list, word);
        if (status == CONVOY_IO_ERROR) {
            return usage_error(arguments, "no layer in bench/shapes.tsv has '%s' in its name",
                               word);
        }
        if (status != CONVOY_OK) {
            return report_status(status);
        }
    }
    return race_selection(comparison, list, usual);
}

static enum exit_code compare_layers(const struct arguments *arguments) {
    struct comparison comparison = {.arguments = arguments,
                                    .table.as_json = has_option(arguments, "json")};
    if (!read_race_rules(arguments, &comparison.rules)) {
        return EXIT_USAGE;
    }
    if (forced_kernel(&comparison, MOST_ROLES)) {
        return usage_error(arguments, "at most %d kernels", MOST_ROLES - FIRST_FORCED);
    }
    struct layer_list list = {0};
    const enum exit_code code = run(&comparison, &list);
    convoy_release_layers(&list);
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
