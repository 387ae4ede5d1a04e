/* A line per kernel along a sweep's axis, in a panel for each value of any other axes. A strip
 * above each panel shows which family is the fastest, and dashed lines show where that changes. */
#include "cli/study/axes.h"
#include "cli/study/chart.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <math.h>
#include <string.h>

enum {
    MOST_KERNELS = 512,
    FEW_KERNELS = 10, /* are all named in the legend */
    MOST_COLUMNS = 3,
    LEFT_MARGIN = 64,
    TOP_MARGIN = 44, /* of a panel: its title and its strip */
    BOTTOM_MARGIN = 48,
    STRIP_HEIGHT = 16,
    LEGEND_WIDTH = 320,
    LEGEND_LINE = 19,
    TICK_SPACING = 32
};

static const char *const dashes[] = {"none", "8 3", "2 3", "10 3 2 3", "4 4", "14 4", "1 6"};

struct line {
    const convoy_study_row *row; /* any of the kernel's */
    const char *dash;            /* null for a faint line, which the legend leaves out */
};

struct sweep_chart {
    const struct results *results;
    FILE *svg;
    struct sweep_axes axes;
    struct line lines[MOST_KERNELS];
    size_t line_count, named_count;
    size_t least_x, most_x;
    int width, height; /* of a panel's plotting area */

    /* The panel that is being drawn, and its layers from left to right. */
    double left, top;
    struct speed_scale scale;
    size_t points[CONVOY_STUDY_MOST_LAYERS];
    size_t point_count;
};

static const struct layer_result *layer_at(const struct sweep_chart *chart, size_t point) {
    return &chart->results->layers[chart->points[point]];
}

static bool is_logarithmic(const struct sweep_chart *chart) {
    return chart->least_x > 0 && chart->most_x >= 8 * chart->least_x;
}

static double warp(const struct sweep_chart *chart, size_t value) {
    return is_logarithmic(chart) ? log((double)value) : (double)value;
}

static double x_at(const struct sweep_chart *chart, size_t point) {
    const double low = warp(chart, chart->least_x), high = warp(chart, chart->most_x);
    return chart->left +
           chart->width * (warp(chart, chart->axes.x[chart->points[point]]) - low) / (high - low);
}

static double y_at(const struct sweep_chart *chart, double speed) {
    return chart->top + chart->height * (1 - speed / chart->scale.top);
}

/* Null past the most. */
static struct line *find_line(struct sweep_chart *chart, const convoy_study_row *row) {
    size_t i = 0;
    while (i < chart->line_count && strcmp(chart->lines[i].row->kernel, row->kernel) != 0) {
        i++;
    }
    if (i == chart->line_count && i < MOST_KERNELS) {
        chart->lines[chart->line_count++].row = row;
    }
    return i < MOST_KERNELS ? &chart->lines[i] : NULL;
}

static void name_line(struct sweep_chart *chart, struct line *line) {
    size_t relatives = 0;
    for (const struct line *next = chart->lines; next < chart->lines + chart->line_count; next++) {
        relatives += next->dash && strcmp(next->row->family, line->row->family) == 0;
    }
    if (!line->dash) {
        line->dash = dashes[relatives % COUNT_OF(dashes)];
        chart->named_count++;
    }
}

/* The legend has every plugin, and each kernel that is its family's best somewhere. */
static void choose_lines(struct sweep_chart *chart) {
    const struct results *results = chart->results;
    for (const struct layer_result *layer = results->layers;
         layer < results->layers + results->count; layer++) {
        for (const convoy_study_row *row = layer->rows; row < layer->rows + layer->count; row++) {
            struct line *line = row->failure ? NULL : find_line(chart, row);
            if (line &&
                (best_of_family(layer, row->family) == row || strcmp(row->family, "plugin") == 0)) {
                name_line(chart, line);
            }
        }
    }
    for (size_t i = 0; chart->line_count <= FEW_KERNELS && i < chart->line_count; i++) {
        name_line(chart, &chart->lines[i]);
    }
}

static void gather_points(struct sweep_chart *chart, size_t panel) {
    const size_t *x = chart->axes.x;
    double fastest = 0;
    chart->point_count = 0;
    for (size_t layer = 0; layer < chart->results->count; layer++) {
        if (chart->axes.panel[layer] == panel) {
            size_t place = chart->point_count++;
            for (; place > 0 && x[chart->points[place - 1]] > x[layer]; place--) {
                chart->points[place] = chart->points[place - 1];
            }
            chart->points[place] = layer;
            fastest = fmax(fastest, speed_of(layer_at(chart, place), layer_at(chart, place)->rows));
        }
    }
    chart->scale = scale_up_to(fastest);
}

static void draw_grid(const struct sweep_chart *chart) {
    FILE *svg = chart->svg;
    const double bottom = chart->top + chart->height;
    for (long tick = 0; tick <= lround(chart->scale.top / chart->scale.step); tick++) {
        const double speed = (double)tick * chart->scale.step, y = y_at(chart, speed);
        draw_line(svg, chart->left, y, chart->left + chart->width, y, "#e4e4e4", 1);
        fprintf(svg, "<text x='%.1f' y='%.1f' text-anchor='end'>%g</text>\n", chart->left - 8,
                y + 4, speed);
    }
    double labelled = -INFINITY;
    for (size_t point = 0; point < chart->point_count; point++) {
        const double x = x_at(chart, point);
        draw_line(svg, x, bottom, x, bottom + 4, "#888", 1);
        if (x - labelled >= TICK_SPACING) {
            fprintf(svg, "<text x='%.1f' y='%.1f' text-anchor='middle'>%zu</text>\n", x,
                    bottom + 18, chart->axes.x[chart->points[point]]);
            labelled = x;
        }
    }
    draw_text(svg, chart->left + chart->width / 2.0, bottom + 36,
              "text-anchor='middle' " SMALL_TEXT, chart->axes.title, (size_t)chart->width / 6);
    fprintf(svg,
            "<text transform='translate(%.1f %.1f) rotate(-90)' text-anchor='middle' " SMALL_TEXT
            ">GFLOP/s</text>\n",
            chart->left - 44, chart->top + chart->height / 2.0);
}

/* Null if the kernel was not timed on the layer. */
static const convoy_study_row *row_of(const struct layer_result *layer, const struct line *line) {
    for (const convoy_study_row *row = layer->rows; row < layer->rows + layer->count; row++) {
        if (!row->failure && strcmp(row->kernel, line->row->kernel) == 0) {
            return row;
        }
    }
    return NULL;
}

static void begin_path(FILE *svg, const struct line *line) {
    fprintf(svg, "<path fill='none' stroke='%s' stroke-width='%d' stroke-dasharray='%s' d='",
            colour_of(line->row->family), line->dash ? 2 : 1, line->dash ? line->dash : "none");
}

/* A path breaks where there is no row. */
static void extend_path(const struct sweep_chart *chart, size_t point,
                        const convoy_study_row *previous, const convoy_study_row *row) {
    if (row) {
        fprintf(chart->svg, "%c%.1f %.1f", previous ? 'L' : 'M', x_at(chart, point),
                y_at(chart, speed_of(layer_at(chart, point), row)));
    }
}

static void draw_kernel(const struct sweep_chart *chart, const struct line *line) {
    FILE *svg = chart->svg;
    fprintf(svg, "<g opacity='%s'>\n", line->dash ? "1" : "0.22");
    begin_path(svg, line);
    const convoy_study_row *row = NULL;
    for (size_t point = 0; point < chart->point_count; point++) {
        const convoy_study_row *previous = row;
        row = row_of(layer_at(chart, point), line);
        extend_path(chart, point, previous, row);
    }
    fputs("'><title>", svg);
    write_escaped(svg, line->row->kernel, SIZE_MAX);
    fputs("</title></path>\n", svg);
    for (size_t point = 0; point < chart->point_count; point++) {
        if ((row = row_of(layer_at(chart, point), line))) {
            draw_row_dot(svg, x_at(chart, point),
                         y_at(chart, speed_of(layer_at(chart, point), row)), line->dash ? 3 : 1.5,
                         row);
        }
    }
    fputs("</g>\n", svg);
}

static bool starts_family(const struct sweep_chart *chart, const struct line *line) {
    const struct line *first = chart->lines;
    while (strcmp(first->row->family, line->row->family) != 0) {
        first++;
    }
    return first == line;
}

/* A wide, pale line under the kernels' follows the best of them. */
static void draw_family(const struct sweep_chart *chart, const char *family) {
    fprintf(
        chart->svg,
        "<path fill='none' stroke='%s' stroke-width='9' stroke-linejoin='round' opacity='0.14' d='",
        colour_of(family));
    const convoy_study_row *row = NULL;
    for (size_t point = 0; point < chart->point_count; point++) {
        const convoy_study_row *previous = row;
        row = best_of_family(layer_at(chart, point), family);
        extend_path(chart, point, previous, row);
    }
    fputs("'/>\n", chart->svg);
}

static const char *winner_at(const struct sweep_chart *chart, size_t point) {
    const convoy_study_row *first = layer_at(chart, point)->rows;
    return first->failure ? "none" : first->family;
}

/* NaN if the other family does not take the layer. */
static double lead_over(const struct layer_result *layer, const char *other_family) {
    const convoy_study_row *other = best_of_family(layer, other_family);
    return other ? speed_of(layer, layer->rows) - speed_of(layer, other) : NAN;
}

/* Between `point` and the next, where the two winners' best speeds meet. Returns its x. */
static double draw_crossover(const struct sweep_chart *chart, size_t point) {
    const double before = lead_over(layer_at(chart, point), winner_at(chart, point + 1));
    const double after = lead_over(layer_at(chart, point + 1), winner_at(chart, point));
    const double share = before + after > 0 ? before / (before + after) : 0.5;
    const double x = x_at(chart, point) + share * (x_at(chart, point + 1) - x_at(chart, point));
    fprintf(
        chart->svg,
        "<path d='M%.1f %.1fV%.1f' stroke='#222' stroke-dasharray='4 4'><title>crossover from %s "
        "to %s, between %zu and %zu</title></path>\n",
        x, chart->top - 4, chart->top + chart->height, winner_at(chart, point),
        winner_at(chart, point + 1), chart->axes.x[chart->points[point]],
        chart->axes.x[chart->points[point + 1]]);
    return x;
}

static void draw_winners(const struct sweep_chart *chart) {
    double start = x_at(chart, 0);
    for (size_t point = 0; point < chart->point_count; point++) {
        const char *family = winner_at(chart, point);
        const bool is_last = point + 1 == chart->point_count;
        if (!is_last && strcmp(family, winner_at(chart, point + 1)) == 0) {
            continue;
        }
        const double end = is_last ? x_at(chart, point) : draw_crossover(chart, point);
        fprintf(chart->svg, "<rect x='%.1f' y='%.1f' width='%.1f' height='%d' fill='%s'/>\n", start,
                chart->top - 4 - STRIP_HEIGHT, end - start, STRIP_HEIGHT, colour_of(family));
        if (end - start > 7 * (double)strlen(family)) {
            draw_text(chart->svg, (start + end) / 2, chart->top - 8,
                      "text-anchor='middle' font-size='11' fill='white'", family, SIZE_MAX);
        }
        start = end;
    }
}

static void draw_panel(struct sweep_chart *chart, size_t panel) {
    gather_points(chart, panel);
    char title[AXIS_TEXT_BYTES];
    describe_panel(chart->results, &chart->axes, chart->points[0], title);
    draw_text(chart->svg, chart->left, chart->top - STRIP_HEIGHT - 10, "font-weight='bold'", title,
              (size_t)chart->width / 7);
    draw_grid(chart);
    for (size_t i = 0; i < chart->line_count; i++) {
        if (starts_family(chart, &chart->lines[i])) {
            draw_family(chart, chart->lines[i].row->family);
        }
    }
    for (int named = 0; named < 2; named++) { /* those go on top */
        for (size_t i = 0; i < chart->line_count; i++) {
            if ((chart->lines[i].dash != NULL) == named) {
                draw_kernel(chart, &chart->lines[i]);
            }
        }
    }
    draw_winners(chart);
}

static const char *const notes[] = {
    "Faint lines are the families' other kernels.", "A pale band follows each family's best.",
    "The strip names the fastest family, and a", "dashed line marks each crossover.",
    "GFLOP/s counts the direct algorithm's operations."};

static void draw_legend(const struct sweep_chart *chart, int x) {
    const struct line *end = chart->lines + chart->line_count;
    int y = HEADING_HEIGHT + TOP_MARGIN - 12;
    for (const struct line *family = chart->lines; family < end; family++) {
        for (const struct line *line = family; line < end && starts_family(chart, family); line++) {
            if (line->dash && strcmp(line->row->family, family->row->family) == 0) {
                begin_path(chart->svg, line);
                fprintf(chart->svg, "M%d %dh40'/>\n", x, y);
                draw_text(chart->svg, x + 48, y + 4, "font-size='12'", line->row->kernel, 36);
                y += LEGEND_LINE;
            }
        }
    }
    for (size_t i = chart->named_count == chart->line_count; i < COUNT_OF(notes); i++) {
        y += LEGEND_LINE - 4;
        draw_text(chart->svg, x, y, SMALL_TEXT, notes[i], SIZE_MAX);
    }
}

static void draw(struct sweep_chart *chart) {
    const struct results *results = chart->results;
    chart->least_x = SIZE_MAX;
    for (size_t i = 0; i < results->count; i++) {
        chart->least_x = size_min(chart->least_x, chart->axes.x[i]);
        chart->most_x = size_max(chart->most_x, chart->axes.x[i]);
    }
    choose_lines(chart);
    const int panels = (int)chart->axes.panel_count;
    const int columns = panels == 4 ? 2 : panels < MOST_COLUMNS ? panels : MOST_COLUMNS;
    chart->width = panels == 1 ? 700 : 380;
    chart->height = panels == 1 ? 420 : 260;
    const int across = LEFT_MARGIN + chart->width + MARGIN;
    const int down = TOP_MARGIN + chart->height + BOTTOM_MARGIN;
    const int legend = TOP_MARGIN + LEGEND_LINE * (int)(chart->named_count + COUNT_OF(notes));
    char title[2 * AXIS_TEXT_BYTES];
    snprintf(title, sizeof title, "%s to %s", results->layers[0].rows->shape,
             results->layers[results->count - 1].rows->shape);
    const int all_panels = (panels + columns - 1) / columns * down;
    begin_chart(results, chart->svg, columns * across + LEGEND_WIDTH,
                HEADING_HEIGHT + (all_panels > legend ? all_panels : legend), title);
    for (int panel = 0; panel < panels; panel++) {
        const int row = panel / columns, column = panel % columns;
        chart->left = column * across + LEFT_MARGIN;
        chart->top = HEADING_HEIGHT + row * down + TOP_MARGIN;
        draw_panel(chart, (size_t)panel);
    }
    draw_legend(chart, columns * across);
}

convoy_status draw_sweep_chart(const struct results *results, FILE *svg, bool *drawn) {
    struct sweep_chart *chart = convoy_allocate(1, sizeof *chart);
    if (!chart) {
        return FAIL_OUT_OF_MEMORY();
    }
    chart->results = results;
    chart->svg = svg;
    *drawn = find_axes(results, &chart->axes);
    if (*drawn) {
        draw(chart);
    }
    convoy_release(chart);
    return CONVOY_OK;
}
