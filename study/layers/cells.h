/* Splitting a row of a spreadsheet's text into cells. */
#ifndef CONVOY_STUDY_LAYERS_CELLS_H
#define CONVOY_STUDY_LAYERS_CELLS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_CELLS = 128,
    ROW_BYTES = 16384
};

struct cells {
    const char *at[MOST_CELLS]; /* without quotes, or blanks around them */
    size_t count;               /* up to the last that is not empty */
    const char *end;            /* where the next row starts */
    size_t lines;               /* that the row takes: a quoted cell may hold line ends */
    char text[ROW_BYTES];
};

/* Splits the row that `text` starts with. A delimiter between quotes or braces does not count.
 * Returns null, or what is wrong with the row. */
const char *convoy_split_row(const char *text, char delimiter, struct cells *cells);

/* Empty past the last. */
static inline const char *cell_at(const struct cells *cells, size_t index) {
    return index < cells->count ? cells->at[index] : "";
}

#endif
