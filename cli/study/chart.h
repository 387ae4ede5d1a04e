/* What a study's charts share. Each shows GFLOP/s, and gives each family a colour. */
#ifndef CONVOY_CLI_STUDY_CHART_H
#define CONVOY_CLI_STUDY_CHART_H

#include "cli/study/results.h"
#include "cli/svg.h"

#include <stdbool.h>

#define SMALL_TEXT "font-size='11' fill='#555'"
#define SPEED_TITLE "GFLOP/s, counting the direct algorithm's operations"

enum {
    HEADING_HEIGHT = 76,
    MARGIN = 24
};

/* From 0 to a round number, with ticks. */
struct speed_scale {
    double top, step;
};

struct speed_scale scale_up_to(double speed);

/* The baseline's speed times the row's ratio, which no drift between rounds disturbs. */
double speed_of(const struct layer_result *layer, const convoy_study_row *row);

/* Null if none of the family was timed on the layer. */
const convoy_study_row *best_of_family(const struct layer_result *layer, const char *family);

const char *colour_of(const char *family);

/* Opens the document, and names the machine and the conditions under `title`. */
void begin_chart(const struct results *results, FILE *svg, int width, int height,
                 const char *title);

/* With the layer, the kernel and its time as a tooltip. */
void draw_row_dot(FILE *svg, double x, double y, double radius, const convoy_study_row *row);

/* A line per kernel. Sets `*drawn` unless the layers do not form a sweep. */
convoy_status draw_sweep_chart(const struct results *results, FILE *svg, bool *drawn);

/* A line of dots per layer; or for a single one, a bar per kernel. */
void draw_list_chart(const struct results *results, FILE *svg);

#endif
