/* The roofline: each layer's speed against its operations per byte, under the machine's limits.
 * Both axes are logarithmic, and span whole powers of ten. */
#include "cli/profile/profile.h"
#include "cli/svg.h"

#include <math.h>

enum {
    WIDTH = 960,
    HEIGHT = 560,
    LEFT = 70,
    RIGHT = 620,
    TOP = 70,
    BOTTOM = 500,
    LEGEND_LEFT = 650,
    DOT_RADIUS = 5,
    NAMED_LAYERS = 8, /* the slowest get a colour and a line in the legend */
    LEGEND_CHARACTERS = 36
};

static const char *const colours[NAMED_LAYERS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                  "#e69f00", "#56b4e9", "#7b4fa3", "#8c6d31"};

struct decades {
    int low, high;
};

struct chart {
    const struct profile *profile;
    FILE *svg;
    struct decades x, y;
    const convoy_layer_profile *named[NAMED_LAYERS];
    size_t named_count;
};

static double x_at(const struct chart *chart, double flops_per_byte) {
    return LEFT +
           (RIGHT - LEFT) * (log10(flops_per_byte) - chart->x.low) / (chart->x.high - chart->x.low);
}

static double y_at(const struct chart *chart, double gflops) {
    return BOTTOM -
           (BOTTOM - TOP) * (log10(gflops) - chart->y.low) / (chart->y.high - chart->y.low);
}

static bool can_plot(double value) {
    return isfinite(value) && value > 0;
}

static bool has_point(const struct layer_rates *rates) {
    return can_plot(rates->flops_per_byte) && can_plot(rates->gflops);
}

/* The arithmetic that really ran, over the same bytes. */
static double executed_per_byte(const convoy_layer_profile *row) {
    return (double)row->executed / (double)row->layer->bytes;
}

static void widen(struct decades *decades, double value) {
    const double margin = 1.15;
    if (can_plot(value)) {
        decades->low = (int)fmin(decades->low, floor(log10(value / margin)));
        decades->high = (int)fmax(decades->high, ceil(log10(value * margin)));
    }
}

static void name_if_slow(struct chart *chart, const convoy_layer_profile *row) {
    for (size_t place = 0; place < chart->named_count; place++) {
        if (row->time.median_us > chart->named[place]->time.median_us) {
            const convoy_layer_profile *displaced = chart->named[place];
            chart->named[place] = row;
            row = displaced;
        }
    }
    if (chart->named_count < NAMED_LAYERS) {
        chart->named[chart->named_count++] = row;
    }
}

/* Makes room for every point, and for each roof from the left edge to its corner. */
static void lay_out(struct chart *chart) {
    const struct profile *profile = chart->profile;
    chart->x = (struct decades){-1, 1};
    chart->y = (struct decades){0, 1};
    widen(&chart->y, profile->peak_gflops);
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        const struct layer_rates rates = rates_of(profile, &profile->times->layers[i]);
        if (has_point(&rates)) {
            widen(&chart->x, rates.flops_per_byte);
            widen(&chart->x, executed_per_byte(&profile->times->layers[i]));
            widen(&chart->y, rates.gflops);
            widen(&chart->y, rates.executed_gflops);
            name_if_slow(chart, &profile->times->layers[i]);
        }
    }
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        widen(&chart->x, profile->peak_gflops / profile->levels[i].gigabytes_per_second);
    }
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        widen(&chart->y, pow(10, chart->x.low) * profile->levels[i].gigabytes_per_second);
    }
}

static void draw_axes(const struct chart *chart) {
    FILE *svg = chart->svg;
    for (int decade = chart->x.low; decade <= chart->x.high; decade++) {
        const double x = x_at(chart, pow(10, decade));
        draw_line(svg, x, TOP, x, BOTTOM, "#ddd", 1);
        fprintf(svg, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x, BOTTOM + 18,
                pow(10, decade));
    }
    for (int decade = chart->y.low; decade <= chart->y.high; decade++) {
        const double y = y_at(chart, pow(10, decade));
        draw_line(svg, LEFT, y, RIGHT, y, "#ddd", 1);
        fprintf(svg, "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", LEFT - 8, y + 4,
                pow(10, decade));
    }
    fprintf(svg, "<text x='%d' y='%d' text-anchor='middle'>Operations per byte</text>\n",
            (LEFT + RIGHT) / 2, BOTTOM + 42);
    fprintf(svg, "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
            (TOP + BOTTOM) / 2, "GFLOP/s");
}

static void draw_roofs(const struct chart *chart) {
    const struct profile *profile = chart->profile;
    const double roof = y_at(chart, profile->peak_gflops);
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        const double speed = profile->levels[i].gigabytes_per_second;
        const double foot = y_at(chart, pow(10, chart->x.low) * speed);
        const double corner = x_at(chart, profile->peak_gflops / speed);
        draw_line(chart->svg, LEFT, foot, corner, roof, "#888", 1);
        draw_line(chart->svg, corner, roof, RIGHT, roof, "#222", 1.5);
        fprintf(chart->svg,
                "<text transform='translate(%d %.1f) rotate(%.1f)' x='10' y='-3' font-size='11' "
                "fill='#555'>%s %.0f GB/s</text>\n",
                LEFT, foot, atan2(roof - foot, corner - LEFT) * 180 / M_PI, profile->levels[i].name,
                speed);
    }
    fprintf(chart->svg, "<text x='%.1f' y='%.1f'>FMA peak %.0f GFLOP/s, in float32</text>\n",
            x_at(chart, profile->peak_gflops / profile->levels[0].gigabytes_per_second), roof - 7,
            profile->peak_gflops);
}

static void draw_ring(FILE *svg, double x, double y, const char *colour) {
    fprintf(svg,
            "<circle cx='%.1f' cy='%.1f' r='4' fill='white' stroke='%s' stroke-width='1.5'/>\n", x,
            y, colour);
}

static void draw_layer(const struct chart *chart, const convoy_layer_profile *row,
                       const char *colour) {
    const struct layer_rates rates = rates_of(chart->profile, row);
    if (!has_point(&rates)) {
        return;
    }
    const double x = x_at(chart, rates.flops_per_byte), y = y_at(chart, rates.gflops);
    if (row->executed > 0) {
        const double ring_x = x_at(chart, executed_per_byte(row));
        const double ring_y = y_at(chart, rates.executed_gflops);
        draw_line(chart->svg, x, y, ring_x, ring_y, colour, 1);
        draw_ring(chart->svg, ring_x, ring_y, colour);
    }
    draw_dot(chart->svg, x, y, DOT_RADIUS, colour, row->layer->name);
}

static void draw_legend(const struct chart *chart) {
    FILE *svg = chart->svg;
    int y = TOP + 10;
    for (size_t i = 0; i < chart->named_count; i++, y += 42) {
        const convoy_layer_profile *row = chart->named[i];
        draw_dot(svg, LEGEND_LEFT, y - 4, DOT_RADIUS, colours[i], row->layer->name);
        fprintf(svg, "<text x='%d' y='%d'>", LEGEND_LEFT + 14, y);
        write_escaped(svg, row->layer->name, LEGEND_CHARACTERS);
        fprintf(svg, "</text>\n<text x='%d' y='%d' font-size='11' fill='#555'>%.2f us, %.0f%%, ",
                LEGEND_LEFT + 14, y + 15, row->time.median_us,
                100 * rates_of(chart->profile, row).share);
        write_escaped(svg, row->layer->kernel, LEGEND_CHARACTERS);
        fputs("</text>\n", svg);
    }
    const char *const notes[] = {"nominal operations (Winograd, FFT: effective)",
                                 "executed operations", "Quicker layers are grey. Those without",
                                 "nominal operations are left out."};
    draw_dot(svg, LEGEND_LEFT, BOTTOM - 58, DOT_RADIUS, "#555", "nominal");
    draw_ring(svg, LEGEND_LEFT, BOTTOM - 40, "#555");
    for (int i = 0; i < 4; i++) {
        fprintf(svg, "<text x='%d' y='%d' font-size='11' fill='#555'>%s</text>\n", LEGEND_LEFT + 14,
                BOTTOM - 54 + 18 * i, notes[i]);
    }
}

static void draw_heading(const struct chart *chart) {
    const struct profile *profile = chart->profile;
    fprintf(chart->svg, "<text x='%d' y='28' font-size='17'>Roofline of ", LEFT);
    write_escaped(chart->svg, profile->runner->title, 80);
    fprintf(chart->svg, "</text>\n<text x='%d' y='48' fill='#555'>", LEFT);
    char cpu[CPU_NAME_BYTES];
    write_escaped(chart->svg, convoy_cpu_name(cpu), SIZE_MAX);
    fprintf(chart->svg, ", %s, %zu thread%s, %s; %.2f us a run</text>\n",
            convoy_isa_name(profile->machine.isa), profile->machine.threads,
            profile->machine.threads == 1 ? "" : "s", compiler_name(),
            profile->times->whole.median_us);
}

convoy_status write_roofline(const struct profile *profile, FILE *stream) {
    struct chart chart = {.profile = profile, .svg = stream};
    lay_out(&chart);
    begin_svg(stream, WIDTH, HEIGHT);
    draw_heading(&chart);
    draw_axes(&chart);
    draw_roofs(&chart);
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        draw_layer(&chart, &profile->times->layers[i], "#bbb");
    }
    /* The named layers are drawn again in colour, with the slowest on top. */
    for (size_t i = chart.named_count; i > 0; i--) {
        draw_layer(&chart, chart.named[i - 1], colours[i - 1]);
    }
    draw_legend(&chart);
    fputs("</svg>\n", stream);
    return CONVOY_OK;
}
