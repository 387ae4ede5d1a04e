/* Lists with a header, whose columns hold a SHAPE or each of its numbers. */
#ifndef CONVOY_STUDY_LAYERS_COLUMNS_H
#define CONVOY_STUDY_LAYERS_COLUMNS_H

#include "study/layers/cells.h"
#include "study/layers/parts.h"

#define NO_COLUMN SIZE_MAX

enum column {
    COLUMN_NAME,
    COLUMN_SHAPE,
    COLUMN_BATCH,
    COLUMN_CHANNELS,
    COLUMN_HEIGHT,
    COLUMN_WIDTH,
    COLUMN_OUT_CHANNELS,
    COLUMN_FILTER,
    COLUMN_FILTER_WIDTH,
    COLUMN_STRIDE,
    COLUMN_PADDING,
    COLUMN_DILATION,
    COLUMN_GROUPS,
    COLUMN_FUSION,
    COLUMN_COUNT
};

struct columns {
    size_t at[COLUMN_COUNT]; /* each one's cell, or NO_COLUMN */
    size_t count;            /* of the header's cells */
};

/* Whether the cell holds a descriptor, or more of a SHAPE than its sizes. */
bool convoy_is_whole_layer(const char *cell);

/* False, unless the row is a header. */
bool convoy_read_header(const struct cells *row, struct columns *columns);

/* False, unless the row is a name and then n, c, h, w, k, r, s, stride, pad, dilation, groups. */
bool convoy_assume_header(const struct cells *row, struct columns *columns);

/* Writes the SHAPE that a row's numbers make. */
convoy_status convoy_join_columns(const struct cells *row, const struct columns *columns,
                                  char shape[TYPED_SHAPE_BYTES]);

#endif
