#include "study/layers/columns.h"

#include "core/error.h"
#include "core/size.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_HEADINGS = 6,
    LONGEST_HEADING = 32
};

static const struct {
    /* In lower case, without spaces or underscores. Messages use the first. */
    const char *headings[MOST_HEADINGS];
    const char *before;    /* in a SHAPE */
    const char *otherwise; /* for an empty cell; null if it is needed */
} known[COLUMN_COUNT] = {
    [COLUMN_NAME] = {.headings = {"name", "layer", "layername"}},
    [COLUMN_SHAPE] = {.headings = {"shape", "descriptor"}},
    [COLUMN_BATCH] = {{"n", "batch", "mb"}, "", "1"},
    [COLUMN_CHANNELS] = {{"c", "channels", "inchannels", "ic"}, "x", NULL},
    [COLUMN_HEIGHT] = {{"h", "height", "ih"}, "x", NULL},
    [COLUMN_WIDTH] = {{"w", "width", "iw"}, "x", "h"},
    [COLUMN_OUT_CHANNELS] = {{"k", "outchannels", "oc"}, ",k=", NULL},
    [COLUMN_FILTER] = {{"r", "f", "filter", "filterheight", "kh"}, ",f=", NULL},
    [COLUMN_FILTER_WIDTH] = {{"s", "filterwidth", "kw"}, "x", ""},
    [COLUMN_STRIDE] = {{"stride", "strides"}, ",s=", ""},
    [COLUMN_PADDING] = {{"pad", "p", "padding", "pads"}, ",p=", ""},
    [COLUMN_DILATION] = {{"dilation", "d", "dilations"}, ",d=", ""},
    [COLUMN_GROUPS] = {{"groups", "g", "group"}, ",g=", ""},
    [COLUMN_FUSION] = {{"fusion"}, ",", ""},
};

/* COLUMN_COUNT for an unknown heading. */
static enum column column_named(const char *cell) {
    char heading[LONGEST_HEADING] = "";
    for (size_t length = 0; *cell && length < LONGEST_HEADING - 1; cell++) {
        if (!strchr("# _-", *cell)) {
            heading[length++] = ascii_lower(*cell);
        }
    }
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        for (size_t i = 0; i < MOST_HEADINGS && known[column].headings[i]; i++) {
            if (strcmp(heading, known[column].headings[i]) == 0) {
                return column;
            }
        }
    }
    return COLUMN_COUNT;
}

static void start_columns(const struct cells *row, struct columns *columns) {
    columns->count = row->count;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        columns->at[column] = NO_COLUMN;
    }
}

bool convoy_read_header(const struct cells *row, struct columns *columns) {
    start_columns(row, columns);
    size_t *at = columns->at, found = 0;
    for (size_t i = 0; i < row->count; i++) {
        const enum column column = column_named(row->at[i]);
        if (strchr(row->at[i], '=')) {
            return false;
        }
        if (column < COLUMN_COUNT && at[column] == NO_COLUMN) {
            at[column] = i;
            found++;
        }
    }
    /* After r, s is the filter's width. Beside f, it is the stride, as in a SHAPE. */
    if (at[COLUMN_STRIDE] == NO_COLUMN && convoy_is_word(cell_at(row, at[COLUMN_FILTER]), "f") &&
        convoy_is_word(cell_at(row, at[COLUMN_FILTER_WIDTH]), "s")) {
        at[COLUMN_STRIDE] = at[COLUMN_FILTER_WIDTH];
        at[COLUMN_FILTER_WIDTH] = NO_COLUMN;
    }
    return at[COLUMN_SHAPE] != NO_COLUMN || found >= 4;
}

bool convoy_assume_header(const struct cells *row, struct columns *columns) {
    start_columns(row, columns);
    columns->at[COLUMN_NAME] = 0;
    size_t index = 1;
    for (enum column column = COLUMN_BATCH; column <= COLUMN_GROUPS; column++) {
        const char *cell = cell_at(row, index);
        if (*cell < '0' || *cell > '9') {
            return false;
        }
        columns->at[column] = index++;
    }
    return row->count == index;
}

/* A spreadsheet may write a whole number as 64.0 or 64,00. Three zeros may be thousands. */
static size_t length_without_decimals(const char *cell) {
    const size_t digits = strspn(cell, "0123456789");
    if (digits == 0 || (cell[digits] != '.' && cell[digits] != ',')) {
        return strlen(cell);
    }
    const size_t zeros = strspn(cell + digits + 1, "0");
    return zeros != 3 && cell[digits + 1 + zeros] == '\0' ? digits : strlen(cell);
}

convoy_status convoy_join_columns(const struct cells *row, const struct columns *columns,
                                  char shape[TYPED_SHAPE_BYTES]) {
    if (row->count > columns->count) {
        return FAIL(CONVOY_INVALID, "it has %zu cells, but there are %zu columns", row->count,
                    columns->count);
    }
    size_t used = 0;
    for (enum column column = COLUMN_BATCH; column < COLUMN_COUNT; column++) {
        const char *cell = cell_at(row, columns->at[column]), *heading = known[column].headings[0];
        cell = *cell ? cell : known[column].otherwise;
        if (!cell) {
            return FAIL(CONVOY_INVALID, "it has no value for the column %s", heading);
        }
        const size_t length = length_without_decimals(cell);
        if (column != COLUMN_FUSION && *cell != '{' && strcspn(cell, ".,= '") < length) {
            return FAIL(CONVOY_INVALID,
                        "%s is \"%.40s\", but should be a whole number, in digits only", heading,
                        cell);
        }
        used += (size_t)snprintf(shape + used, TYPED_SHAPE_BYTES - used, "%s%.*s",
                                 length ? known[column].before : "", (int)length, cell);
        if (used >= TYPED_SHAPE_BYTES) {
            return FAIL(CONVOY_INVALID, "the row is too long");
        }
    }
    return CONVOY_OK;
}
