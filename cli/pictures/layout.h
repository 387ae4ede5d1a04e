/* Which axes of a model's input hold a picture's rows, columns and channels. */
#ifndef CONVOY_CLI_PICTURES_LAYOUT_H
#define CONVOY_CLI_PICTURES_LAYOUT_H

#include "convoy/model_outline.h"

enum {
    MAX_LAYOUT_RANK = 4
};

/* N is the batch, C the channels, H the height and W the width. The list ends with null. */
extern const char *const layout_names[];

struct layout {
    const char *axes; /* one of layout_names, or "NP", where P is a square of pixels in one row */
    size_t batch, channels, height, width; /* 0 where the model leaves it open */
};

/* `axes` is the user's choice, or null to go by the shape. The channels are never left open. */
convoy_status find_layout(const convoy_declared_tensor *input, const char *axes,
                          struct layout *layout);

/* Returns the rank. */
size_t layout_dims(const struct layout *layout, size_t dims[MAX_LAYOUT_RANK]);

#endif
