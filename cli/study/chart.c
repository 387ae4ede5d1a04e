#include "cli/study/chart.h"

#include "core/error.h"
#include "core/size.h"
#include "dispatch/cpu.h"

#include <math.h>
#include <string.h>

struct speed_scale scale_up_to(double speed) {
    const double most_ticks = 6;
    speed = speed > 0 && isfinite(speed) ? speed : 1;
    double step = pow(10, floor(log10(speed / most_ticks)));
    const double factor = speed / most_ticks / step;
    step *= factor > 5 ? 10 : factor > 2 ? 5 : 2;
    return (struct speed_scale){step * ceil(speed / step), step};
}

double speed_of(const struct layer_result *layer, const convoy_study_row *row) {
    for (size_t i = 0; row->baseline && i < layer->count; i++) {
        if (strcmp(layer->rows[i].kernel, row->baseline) == 0) {
            return layer->rows[i].gflops * row->ratio;
        }
    }
    return row->gflops;
}

const convoy_study_row *best_of_family(const struct layer_result *layer, const char *family) {
    for (const convoy_study_row *row = layer->rows; row < layer->rows + layer->count; row++) {
        if (!row->failure && strcmp(row->family, family) == 0) {
            return row;
        }
    }
    return NULL;
}

const char *colour_of(const char *family) {
    static const char *const colours[][2] = {
        {"naive", "#888888"}, {"im2col", "#e69f00"}, {"direct", "#0072b2"}, {"winograd", "#009e73"},
        {"fft", "#7b4fa3"},   {"plugin", "#d6336c"}, {"onednn", "#111111"}};
    for (size_t i = 0; i < COUNT_OF(colours); i++) {
        if (strcmp(family, colours[i][0]) == 0) {
            return colours[i][1];
        }
    }
    return "#8c6d31";
}

void begin_chart(const struct results *results, FILE *svg, int width, int height,
                 const char *title) {
    const char *cold = results->layers[0].rows->cold;
    const size_t threads = results->machine.threads;
    char cpu[CPU_NAME_BYTES], conditions[2 * CPU_NAME_BYTES];
    snprintf(conditions, sizeof conditions, "%s, %s, %zu thread%s, %s; %s", convoy_cpu_name(cpu),
             convoy_isa_name(results->machine.isa), threads, threads == 1 ? "" : "s",
             compiler_name(),
             strcmp(cold, "none") == 0  ? "warm caches"
             : strcmp(cold, "all") == 0 ? "cold caches"
                                        : "cold weights");
    begin_svg(svg, width, height);
    draw_text(svg, MARGIN, 30, "font-size='17'", title, 110);
    draw_text(svg, MARGIN, 50, "fill='#555'", conditions, SIZE_MAX);
}

void draw_row_dot(FILE *svg, double x, double y, double radius, const convoy_study_row *row) {
    char tooltip[512];
    snprintf(tooltip, sizeof tooltip, "%s: %.4g us on %.300s", row->kernel, row->median_us,
             row->layer);
    draw_dot(svg, x, y, radius, colour_of(row->family), tooltip);
}

convoy_status write_plot(const struct results *results, FILE *stream) {
    bool drawn;
    TRY(draw_sweep_chart(results, stream, &drawn));
    if (!drawn) {
        draw_list_chart(results, stream);
    }
    fputs("</svg>\n", stream);
    return CONVOY_OK;
}
