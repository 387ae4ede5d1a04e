#include "kernels/winograd/filters.h"

/* One tap or point of LANES filters. The transform works in double, so as to round only once. */
typedef double lane_values[LANES];

/* The sum of `count` values, `step` apart, each times its coefficient. */
static inline void combine(const double *coefficients, size_t count, lane_values *values,
                           size_t step, lane_values result) {
    lane_values sum = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            sum[lane] += coefficients[i] * values[i * step][lane];
        }
    }
    memcpy(result, sum, sizeof sum);
}

/* Writes a vector for each point, `step` floats apart. */
static void transform_filters(struct winograd_form form, double matrix[MAX_POINTS][MAX_TAPS],
                              lane_values *taps, float *to, size_t step) {
    for (size_t y = 0; y < point_count(form); y++) {
        lane_values row[MAX_TAPS], value;
        for (size_t x = 0; x < form.taps; x++) {
            combine(matrix[y], form.taps, taps + x, form.taps, row[x]);
        }
        for (size_t x = 0; x < point_count(form); x++, to += step) {
            combine(matrix[x], form.taps, row, 1, value);
            for (size_t lane = 0; lane < LANES; lane++) {
                to[lane] = (float)value[lane];
            }
        }
    }
}

void convoy_pack_winograd(struct winograd_form form, const struct panel_layout *panels,
                          const struct conv_filter *filter, const float *weights, float *packed) {
    const size_t inputs = filter->channels / filter->groups;
    const size_t positions = form.taps * form.taps, points = point_count(form) * point_count(form);
    double matrix[MAX_POINTS][MAX_TAPS] = {0};
    filter_matrix(form, matrix);
    for (size_t index = 0; index < panels->count; index++) {
        const struct panel panel = panel_at(panels, index);
        const size_t width = round_up(panel.channels, LANES);
        float *to = packed + panel.first_slot * points * inputs;
        for (size_t input = 0; input < inputs; input++) {
            for (size_t first = 0; first < width; first += LANES, to += LANES) {
                lane_values taps[MAX_TAPS * MAX_TAPS];
                for (size_t lane = 0; lane < LANES; lane++) {
                    const size_t at =
                        ((panel.first_channel + first + lane) * inputs + input) * positions;
                    for (size_t tap = 0; tap < positions; tap++) {
                        taps[tap][lane] = first + lane < panel.channels ? weights[at + tap] : 0;
                    }
                }
                transform_filters(form, matrix, taps, to, inputs * width);
            }
        }
    }
}
