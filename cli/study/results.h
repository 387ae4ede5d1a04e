/* A study's rows, and the four ways to show them. */
#ifndef CONVOY_CLI_STUDY_RESULTS_H
#define CONVOY_CLI_STUDY_RESULTS_H

#include "convoy/study.h"
#include "frame/machine.h"

#include <stdio.h>

/* One layer's rows, the fastest first. */
struct layer_result {
    convoy_study_row *rows;
    size_t count;
};

/* Starts zeroed, but for its machine. */
struct results {
    struct machine machine;
    struct layer_result layers[CONVOY_STUDY_MOST_LAYERS];
    size_t count;
    size_t failures; /* rows of wrong kernels */
};

/* Copies the row and its text. */
convoy_status keep_row(struct results *results, const convoy_study_row *row);
void release_results(struct results *results);

static inline const void *field_in(const convoy_study_row *row, const convoy_study_field *field) {
    return (const char *)row + field->offset;
}

/* The table grows layer by layer. */
void print_layer_table(const struct results *results, size_t layer);
void print_table_notes(const struct results *results);

json_t *results_json(const struct results *results);
convoy_status write_csv(const struct results *results, FILE *stream);
convoy_status write_plot(const struct results *results, FILE *stream);

#endif
