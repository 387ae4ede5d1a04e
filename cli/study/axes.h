/* Finding a sweep's axes in the layers themselves. A shell expands unquoted braces before the
 * command sees them, so the words that it was given may not show a sweep. */
#ifndef CONVOY_CLI_STUDY_AXES_H
#define CONVOY_CLI_STUDY_AXES_H

#include "cli/study/results.h"

#include <stdbool.h>

enum {
    AXIS_TEXT_BYTES = 256
};

/* The axis with the most values runs along the chart. The others make panels. */
struct sweep_axes {
    size_t x[CONVOY_STUDY_MOST_LAYERS];     /* each layer's place on that axis */
    size_t panel[CONVOY_STUDY_MOST_LAYERS]; /* counted from 0 */
    size_t panel_count;
    char title[AXIS_TEXT_BYTES]; /* "channels", and what changes with them */
    unsigned panel_axes;
};

/* False if the layers have names of their own, or too few lie on a line. */
bool find_axes(const struct results *results, struct sweep_axes *axes);

/* What sets the layer's panel apart from the others: "height 28, filter height 3". */
void describe_panel(const struct results *results, const struct sweep_axes *axes, size_t layer,
                    char text[AXIS_TEXT_BYTES]);

#endif
