#include "cli/study/chart.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 1240,
    LEFT = 380,
    RIGHT = 980,
    TOP = HEADING_HEIGHT + 24,
    FOOT = 56,
    LAYER_HEIGHT = 38,
    BAR_HEIGHT = 18,
    LABEL_CHARACTERS = 52
};

struct list_chart {
    const struct results *results;
    FILE *svg;
    struct speed_scale scale;
};

static double x_at(const struct list_chart *chart, double speed) {
    return LEFT + (RIGHT - LEFT) * speed / chart->scale.top;
}

static void draw_grid(const struct list_chart *chart, int bottom) {
    for (long tick = 0; tick <= lround(chart->scale.top / chart->scale.step); tick++) {
        const double speed = (double)tick * chart->scale.step, x = x_at(chart, speed);
        draw_line(chart->svg, x, TOP, x, bottom, "#e4e4e4", 1);
        fprintf(chart->svg, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x,
                bottom + 18, speed);
    }
    draw_text(chart->svg, (LEFT + RIGHT) / 2.0, bottom + 40, "text-anchor='middle'", SPEED_TITLE,
              SIZE_MAX);
}

static bool is_first_of_family(const struct results *results, size_t layer,
                               const convoy_study_row *row) {
    for (size_t i = 0; i < layer; i++) {
        if (best_of_family(&results->layers[i], row->family)) {
            return false;
        }
    }
    return best_of_family(&results->layers[layer], row->family) == row;
}

static void draw_legend(const struct list_chart *chart) {
    const struct results *results = chart->results;
    double x = LEFT;
    for (size_t layer = 0; layer < results->count; layer++) {
        for (size_t i = 0; i < results->layers[layer].count; i++) {
            const convoy_study_row *row = &results->layers[layer].rows[i];
            if (is_first_of_family(results, layer, row)) {
                draw_dot(chart->svg, x, TOP - 18, 5, colour_of(row->family), row->family);
                draw_text(chart->svg, x + 10, TOP - 14, "", row->family, SIZE_MAX);
                x += 36 + 7 * (double)strlen(row->family);
            }
        }
    }
}

/* The end of a long name tells layers apart better than its start. */
static void draw_name(FILE *svg, double y, const char *name) {
    char shortened[LABEL_CHARACTERS + 8];
    if (strlen(name) > LABEL_CHARACTERS) {
        const char *end = name + strlen(name) - LABEL_CHARACTERS;
        while ((*end & 0xC0) == 0x80) { /* within a UTF-8 character */
            end++;
        }
        snprintf(shortened, sizeof shortened, "...%s", end);
        name = shortened;
    }
    draw_text(svg, LEFT - 12, y, "text-anchor='end' font-size='12'", name, SIZE_MAX);
}

static void draw_layer(const struct list_chart *chart, const struct layer_result *layer, double y) {
    const convoy_study_row *first = layer->rows;
    draw_name(chart->svg, y - 1, first->layer);
    if (strcmp(first->layer, first->shape) != 0) {
        draw_text(chart->svg, LEFT - 12, y + 12, "text-anchor='end' font-size='10' fill='#666'",
                  first->shape, 70);
    }
    draw_line(chart->svg, LEFT, y, RIGHT, y, "#eee", 1);
    for (int large = 0; large < 2; large++) { /* each family's best goes on top */
        fprintf(chart->svg, "<g fill-opacity='%s'>\n", large ? "0.9" : "0.35");
        for (const convoy_study_row *row = first; row < first + layer->count; row++) {
            if (!row->failure && (best_of_family(layer, row->family) == row) == large) {
                draw_row_dot(chart->svg, x_at(chart, speed_of(layer, row)), y, large ? 6 : 3, row);
            }
        }
        fputs("</g>\n", chart->svg);
    }
    draw_text(chart->svg, RIGHT + 14, y + 4, SMALL_TEXT, first->failure ? "" : first->kernel, 40);
}

static void draw_bar(const struct list_chart *chart, const struct layer_result *layer,
                     const convoy_study_row *row, double y) {
    FILE *svg = chart->svg;
    draw_name(svg, y + 4, row->kernel);
    if (row->failure) {
        draw_text(svg, LEFT + 4, y + 4, SMALL_TEXT, "wrong, so not timed", SIZE_MAX);
        return;
    }
    const double speed = speed_of(layer, row);
    fprintf(svg, "<rect x='%d' y='%.1f' width='%.1f' height='12' fill='%s'/>\n", LEFT, y - 6,
            x_at(chart, speed) - LEFT, colour_of(row->family));
    if (row->ratio_low < row->ratio_high) {
        draw_line(svg, x_at(chart, speed * row->ratio_low / row->ratio), y,
                  fmin(x_at(chart, speed * row->ratio_high / row->ratio), RIGHT), y, "#444", 1.5);
    }
    fprintf(svg, "<text x='%d' y='%.1f' " SMALL_TEXT ">%.*f us</text>\n", RIGHT + 14, y + 4,
            row->median_us < 100 ? 2 : 0, row->median_us);
}

static void draw_bars(const struct list_chart *chart) {
    const struct layer_result *layer = chart->results->layers;
    const int bottom = TOP + BAR_HEIGHT * (int)layer->count;
    begin_chart(chart->results, chart->svg, WIDTH, bottom + FOOT, layer->rows->layer);
    draw_grid(chart, bottom);
    for (size_t i = 0; i < layer->count; i++) {
        draw_bar(chart, layer, &layer->rows[i], TOP + BAR_HEIGHT * ((double)i + 0.5));
    }
}

static void draw_layers(const struct list_chart *chart, int distinct) {
    const struct results *results = chart->results;
    const int bottom = TOP + LAYER_HEIGHT * distinct;
    begin_chart(results, chart->svg, WIDTH, bottom + FOOT,
                "Every kernel on each distinct layer. The large dots are each family's best");
    draw_grid(chart, bottom);
    draw_text(chart->svg, RIGHT + 14, TOP - 14, "", "fastest", SIZE_MAX);
    double y = TOP + LAYER_HEIGHT / 2.0;
    for (size_t i = 0; i < results->count; i++) {
        if (!results->layers[i].rows->same_as) {
            draw_layer(chart, &results->layers[i], y);
            y += LAYER_HEIGHT;
        }
    }
}

void draw_list_chart(const struct results *results, FILE *svg) {
    double fastest = 0;
    int distinct = 0;
    for (size_t i = 0; i < results->count; i++) {
        fastest = fmax(fastest, speed_of(&results->layers[i], results->layers[i].rows));
        distinct += !results->layers[i].rows->same_as;
    }
    const struct list_chart chart = {results, svg, scale_up_to(fastest)};
    if (distinct == 1) {
        draw_bars(&chart);
    } else {
        draw_layers(&chart, distinct);
    }
    draw_legend(&chart);
}
