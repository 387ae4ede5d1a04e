/* A comparison's results: a Markdown table that grows row by row, or one JSON document. */
#ifndef CONVOY_BENCH_COMPARE_TABLE_H
#define CONVOY_BENCH_COMPARE_TABLE_H

#include "convoy/dispatcher.h"
#include "frame/command.h"

#include <jansson.h>

#define RACE_OPTIONS                                                                               \
    {.name = "rounds", .value = "N", .help = "rounds in each race (default 21)"},                  \
        {.name = "turn-ms", .value = "MS", .help = "each side's time in a round (default 20)"},    \
        {.name = "quick", .help = "9 rounds of 8 ms"}, JSON_OPTION

struct race_rules {
    size_t rounds;
    double turn_us;
};

/* Reads RACE_OPTIONS. False after reporting a usage error. */
bool read_race_rules(const struct arguments *arguments, struct race_rules *rules);

enum cell_kind {
    CELL_NAME,
    CELL_MICROSECONDS,
    CELL_GFLOPS,
    CELL_RATIO, /* these two get a geometric mean and a minimum */
    CELL_SHARE
};

enum {
    MAX_COLUMNS = 48,
    LABEL_BYTES = 96
};

struct column {
    char key[LABEL_BYTES]; /* in each row's object */
    char heading[LABEL_BYTES];
    enum cell_kind kind;
};

struct table {
    bool as_json;
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    json_t *document, *rows;
    size_t failures;
};

void add_column(struct table *table, const char *key, const char *heading, enum cell_kind kind);

/* Call it after adding the columns. `peers` says who is raced, in which version and how. */
void begin_table(struct table *table, const convoy_dispatcher *dispatcher,
                 const struct race_rules *rules, const char *peers);

/* NaN leaves the cell empty. */
void set_number(json_t *row, const char *key, double value);

/* Takes over `row`. Unless `status` is CONVOY_OK, the row records convoy_last_error(). */
void add_row(struct table *table, json_t *row, convoy_status status);

/* Adds the summary. Fails if any row did. */
enum exit_code finish_table(struct table *table);

#endif
