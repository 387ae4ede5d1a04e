#include "kernels/winograd/filters.h"

enum {
    MAX_SIDE = 5
};

struct packing {
    size_t transformed_side;
    double matrix[MAX_POINTS][MAX_TAPS];
    size_t inputs;
};

/* Where one vector of output channels goes. Steps count floats. */
struct destination {
    float *first;
    size_t input_step, tap_step;
};

/* Transforms one input channel of LANES filters. It works in double, so as to round only once. */
ALWAYS_INLINE void transform_filters(size_t side, const struct packing *packing, const vec *taps,
                                     float *to, size_t step) {
    for (size_t y = 0; y < packing->transformed_side; y++) {
        double row[MAX_SIDE][LANES] = {0};
        UNROLLED
        for (size_t tap = 0; tap < side * side; tap++) {
            for (size_t lane = 0; lane < LANES; lane++) {
                row[tap % side][lane] += packing->matrix[y][tap / side] * LANE(taps[tap], lane);
            }
        }
        for (size_t x = 0; x < packing->transformed_side; x++, to += step) {
            for (size_t lane = 0; lane < LANES; lane++) {
                double value = packing->matrix[x][0] * row[0][lane];
                UNROLLED
                for (size_t tap = 1; tap < side; tap++) {
                    value += packing->matrix[x][tap] * row[tap][lane];
                }
                to[lane] = (float)value;
            }
        }
    }
}

/* Packs LANES input channels, from `first` on, of up to LANES filters. */
static void pack_square(size_t side, const struct packing *packing, const float *filters,
                        size_t count, size_t first, struct destination to) {
    const bool is_small = side == 3;
    const size_t positions = is_small ? 3 * 3 : 5 * 5, depth = packing->inputs * positions;
    const size_t inputs = size_min(LANES, packing->inputs - first);
    vec taps[LANES * MAX_SIDE * MAX_SIDE];
    for (size_t done = 0; done < LANES * positions; done += LANES) {
        const size_t at = first * positions + done;
        for (size_t i = 0; i < LANES; i++) {
            taps[done + i] = i < count && at < depth
                                 ? vec_load_up_to(filters + i * depth + at, depth - at)
                                 : vec_zero();
        }
        vec_transpose(taps + done);
    }
    for (size_t i = 0; i < inputs; i++) {
        float *transformed = to.first + (first + i) * to.input_step;
        if (is_small) {
            transform_filters(3, packing, taps + i * positions, transformed, to.tap_step);
        } else {
            transform_filters(5, packing, taps + i * positions, transformed, to.tap_step);
        }
    }
}

void convoy_pack_winograd(struct tile_axis axis, const struct conv_filter *filter,
                          const float *weights, float *packed) {
    struct packing packing = {transformed_taps(axis), .inputs = filter->channels / filter->groups};
    axis_filter_matrix(axis, packing.matrix);
    const struct panel_layout panels = winograd_panels(filter);
    const size_t depth = padded_depth(filter);
    const size_t matrices = packing.transformed_side * packing.transformed_side;
    for (size_t index = 0; index < panels.count; index++) {
        const struct panel panel = panel_at(&panels, index);
        const size_t width = round_up(panel.channels, LANES);
        const size_t strip_width = strips_of(panel.channels).vectors * LANES;
        for (size_t input = 0; input < packing.inputs; input += LANES) {
            for (size_t channel = 0; channel < width; channel += LANES) {
                const size_t within = channel % strip_width, strip = channel - within;
                float *first = packed + (panel.first_slot * matrices + strip) * depth + within;
                const struct destination to = {
                    .first = first,
                    .input_step = size_min(strip_width, width - strip),
                    .tap_step = depth * width,
                };
                const float *filters =
                    weights + (panel.first_channel + channel) * filter_depth(filter);
                pack_square(filter_taps(axis), &packing, filters, panel.channels - channel, input,
                            to);
            }
        }
    }
}
