#include "study/layers/columns.h"

#include "core/error.h"
#include "core/size.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_HEADINGS = 6,
    MOST_DIGITS = 9,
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

bool convoy_is_whole_layer(const char *cell) {
    return strchr(cell, '=') || convoy_is_descriptor(cell);
}

bool convoy_read_header(const struct cells *row, struct columns *columns) {
    start_columns(row, columns);
    size_t *at = columns->at, found = 0;
    for (size_t i = 0; i < row->count; i++) {
        const enum column column = column_named(row->at[i]);
        if (convoy_is_whole_layer(row->at[i])) {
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

/* A spreadsheet may write 64 as 64.0, 64,00 or 6.4E+01. Three decimals alone may be thousands. */
static bool read_whole_number(const char *cell, size_t *number) {
    size_t fraction = 0, decimals = 0, exponent = 0;
    if (!convoy_read_size(&cell, number)) {
        return false;
    }
    if (*cell == '.' || *cell == ',') {
        decimals = strspn(++cell, "0123456789");
        convoy_read_size(&cell, &fraction);
    }
    const bool scientific = ascii_lower(*cell) == 'e';
    cell += scientific ? 1 + (cell[1] == '+') : 0;
    if (scientific ? !convoy_read_size(&cell, &exponent) : decimals == 3) {
        return false;
    }
    if (*cell || exponent > MOST_DIGITS || decimals > MOST_DIGITS) {
        return false;
    }
    size_t scale = 1;
    for (; decimals > 0; decimals--) {
        scale *= 10;
    }
    *number = size_add(size_mul(*number, scale), fraction);
    for (; exponent > 0; exponent--) {
        *number = size_mul(*number, 10);
    }
    const bool whole = *number < SIZE_MAX && *number % scale == 0;
    *number /= scale;
    return whole;
}

/* Such as 3x5, 2c or {8,16}. */
static bool is_part_of_a_shape(const char *cell) {
    return *cell == '{' || convoy_is_word(cell, "same") ||
           cell[strspn(cell, "0123456789xXcChH*/")] == '\0';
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
        char digits[24];
        size_t number;
        if (read_whole_number(cell, &number)) {
            snprintf(digits, sizeof digits, "%zu", number);
            cell = digits;
        } else if (column != COLUMN_FUSION && !is_part_of_a_shape(cell)) {
            return FAIL(CONVOY_INVALID,
                        "%s is \"%.40s\", but should be a whole number, in digits only", heading,
                        cell);
        }
        used += (size_t)snprintf(shape + used, TYPED_SHAPE_BYTES - used, "%s%s",
                                 *cell ? known[column].before : "", cell);
        if (used >= TYPED_SHAPE_BYTES) {
            return FAIL(CONVOY_INVALID, "the row is too long");
        }
    }
    return CONVOY_OK;
}
