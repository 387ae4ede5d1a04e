#include "bench/compare/table.h"

#include "dispatch/cpu.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_WIDTH = 26,
    NUMBER_WIDTH = 9,
    MAX_ROUNDS = 1001,
    LONGEST_TURN_MS = 10000
};

bool read_race_rules(const struct arguments *arguments, struct race_rules *rules) {
    const bool quick = has_option(arguments, "quick");
    size_t turn_ms = quick ? 8 : 20;
    *rules = (struct race_rules){.rounds = quick ? 9 : 21};
    const bool valid = option_number(arguments, "rounds", 1, MAX_ROUNDS, &rules->rounds) &&
                       option_number(arguments, "turn-ms", 1, LONGEST_TURN_MS, &turn_ms);
    rules->turn_us = 1000 * (double)turn_ms;
    return valid;
}

void add_column(struct table *table, const char *key, const char *heading, enum cell_kind kind) {
    struct column *column = &table->columns[table->column_count++];
    snprintf(column->key, sizeof column->key, "%s", key);
    snprintf(column->heading, sizeof column->heading, "%s", heading);
    column->kind = kind;
}

/* Negative for a column that is aligned to the left, as printf has it. */
static int column_width(const struct column *column) {
    const int heading = (int)strlen(column->heading);
    const int least = column->kind == CELL_NAME ? NAME_WIDTH : NUMBER_WIDTH;
    const int width = heading > least ? heading : least;
    return column->kind == CELL_NAME ? -width : width;
}

static void print_headings(const struct table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        print_text("| %*s ", column_width(&table->columns[i]), table->columns[i].heading);
    }
    puts("|");
    for (size_t i = 0; i < table->column_count; i++) {
        const int width = column_width(&table->columns[i]);
        putchar('|');
        for (int dash = 0; dash <= abs(width); dash++) {
            putchar('-');
        }
        putchar(width < 0 ? '-' : ':');
    }
    puts("|");
}

static void print_cell(const struct column *column, const json_t *value) {
    const int width = column_width(column);
    const double number = json_number_value(value);
    if (!json_is_number(value)) {
        print_text("| %*s ", width, json_is_string(value) ? json_string_value(value) : "");
    } else if (column->kind == CELL_SHARE) {
        printf("| %*.0f%% ", width - 1, 100 * number);
    } else if (column->kind == CELL_RATIO) {
        printf("| %*.2f ", width, number);
    } else {
        printf("| %*.*f ", width, column->kind == CELL_GFLOPS || number >= 100 ? 0 : 2, number);
    }
}

static void print_row(const struct table *table, const json_t *row) {
    for (size_t i = 0; i < table->column_count; i++) {
        print_cell(&table->columns[i], json_object_get(row, table->columns[i].key));
    }
    puts("|");
    fflush(stdout);
}

void begin_table(struct table *table, const convoy_dispatcher *dispatcher,
                 const struct race_rules *rules, const char *peers) {
    char cpu[CPU_NAME_BYTES];
    convoy_cpu_name(cpu);
    const char *isa = convoy_dispatcher_isa(dispatcher);
    const size_t threads = convoy_dispatcher_threads(dispatcher);
    const double turn_ms = rules->turn_us / 1000;
    table->rows = json_array();
    table->document =
        json_pack("{si so ss ss ss sI ss sI sf so}", "version", 1, "cpu", json_text(cpu),
                  "compiler", CONVOY_COMPILER, "convoy", CONVOY_COMPARED_VERSION, "isa", isa,
                  "threads", (json_int_t)threads, "peers", peers, "rounds",
                  (json_int_t)rules->rounds, "turn_ms", turn_ms, "rows", table->rows);
    if (table->as_json) {
        return;
    }
    print_text("%s; convoy %s built by %s, with %s on %zu thread%s.\nAgainst %s.\n", cpu,
               CONVOY_COMPARED_VERSION, CONVOY_COMPILER, isa, threads, threads == 1 ? "" : "s",
               peers);
    printf("Medians of %zu alternating rounds of %g ms. A ratio above 1 means that convoy is "
           "faster.\n\n",
           rules->rounds, turn_ms);
    print_headings(table);
}

void set_number(json_t *row, const char *key, double value) {
    json_object_set_new(row, key, json_number(value));
}

void add_row(struct table *table, json_t *row, convoy_status status) {
    if (status != CONVOY_OK) {
        table->failures++;
        json_object_set_new(row, "error", json_text(convoy_last_error()));
        report_error("%s: %s", json_string_value(json_object_get(row, "name")),
                     convoy_last_error());
    }
    if (!table->as_json) {
        print_row(table, row);
    }
    json_array_append_new(table->rows, row);
}

/* Over the rows that have a value. */
static void summarize_column(const json_t *rows, const char *key, json_t *means, json_t *minima) {
    double log_sum = 0, least = NAN, count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        if (json_is_number(value)) {
            log_sum += log(json_number_value(value));
            least = fmin(least, json_number_value(value));
            count++;
        }
    }
    set_number(means, key, count ? exp(log_sum / count) : NAN);
    set_number(minima, key, least);
}

enum exit_code finish_table(struct table *table) {
    json_t *means = json_pack("{ss}", "name", "geometric mean");
    json_t *minima = json_pack("{ss}", "name", "minimum");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->kind == CELL_RATIO || column->kind == CELL_SHARE) {
            summarize_column(table->rows, column->key, means, minima);
        }
    }
    json_object_set_new(table->document, "geometric_mean", means);
    json_object_set_new(table->document, "minimum", minima);
    enum exit_code code = EXIT_OK;
    if (table->as_json) {
        code = report_status(print_json(table->document));
    } else {
        print_row(table, means);
        print_row(table, minima);
        json_decref(table->document);
    }
    return table->failures
               ? report_error("%zu failed, and the summary leaves them out", table->failures)
               : code;
}
