/* A header, and a line for each row. What was not measured is empty. */
#include "cli/study/results.h"
#include "core/text.h"
#include "frame/text.h"

#include <math.h>
#include <string.h>

/* A spreadsheet would run text that starts like a formula, unless an apostrophe comes first. */
static bool looks_like_a_formula(const char *text) {
    const char first = *convoy_skip_blanks(text);
    return (first && strchr("=+-@", first)) || *text == '\t' || *text == '\r';
}

static void write_text(const char *text, FILE *stream) {
    const char *quote = strpbrk(text, ",;\" \t\r\n") ? "\"" : "";
    fprintf(stream, "%s%s", quote, looks_like_a_formula(text) ? "'" : "");
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0) {
            fputs("\xEF\xBF\xBD", stream); /* the replacement character */
        }
        fprintf(stream, "%.*s%s", (int)length, text, *text == '"' ? "\"" : "");
        text += length ? length : 1;
    }
    fputs(quote, stream);
}

static void write_value(const convoy_study_field *field, const void *value, FILE *stream) {
    if (field->type == CONVOY_FIELD_TEXT) {
        const char *text = *(const char *const *)value;
        write_text(text ? text : "", stream);
    } else if (field->type == CONVOY_FIELD_COUNT) {
        fprintf(stream, "%zu", *(const size_t *)value);
    } else if (isfinite(*(const double *)value)) {
        const double number = *(const double *)value;
        fprintf(stream, "%.*g", number == floor(number) ? 17 : 6, number);
    }
}

/* The header, for a null row. */
static void write_line(const convoy_study_row *row, FILE *stream) {
    for (size_t i = 0; convoy_study_field_at(i); i++) {
        const convoy_study_field *field = convoy_study_field_at(i);
        fprintf(stream, "%s%s", i ? "," : "", row ? "" : field->name);
        if (row) {
            write_value(field, field_in(row, field), stream);
        }
    }
    fputc('\n', stream);
}

convoy_status write_csv(const struct results *results, FILE *stream) {
    write_line(NULL, stream);
    for (size_t layer = 0; layer < results->count; layer++) {
        for (size_t i = 0; i < results->layers[layer].count; i++) {
            write_line(&results->layers[layer].rows[i], stream);
        }
    }
    return CONVOY_OK;
}
