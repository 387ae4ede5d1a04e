/* What a two-dimensional tile does along one of its axes.
 *
 * At stride 1 that is a form from transforms.h. At stride 2, a three-tap filter splits into two
 * phases: its outer taps meet only the even inputs, which is F(m, 2), and its middle tap meets only
 * the odd inputs, which need no transform.
 *
 * Either way a tile has as many values as inputs along the axis. They are stored in these places:
 *
 *     stride 1     infinity  0  +p0  -p0  +p1  -p1 ...
 *     stride 2     infinity  odd input  0  odd input  +p0  odd input  -p0 ...
 *
 * Infinity, if the form has it, comes first so that a shortened form uses the first places. */
#ifndef CONVOY_KERNELS_WINOGRAD_AXIS_H
#define CONVOY_KERNELS_WINOGRAD_AXIS_H

#include "kernels/winograd/transforms.h"

enum {
    MAX_PLACES = 11
};

struct tile_axis {
    struct winograd_form form; /* at stride 2, of the even phase */
    size_t stride;
};

ALWAYS_INLINE size_t filter_taps(struct tile_axis axis) {
    return (axis.form.taps - 1) * axis.stride + 1;
}

ALWAYS_INLINE size_t place_count(struct tile_axis axis) {
    return (point_count(axis.form) - 1) * axis.stride + 1;
}

ALWAYS_INLINE size_t place_of_point(struct tile_axis axis, size_t point) {
    const size_t index = point + has_infinity(axis.form);
    return index == point_count(axis.form) ? 0 : index * axis.stride;
}

/* A bit for each place that the first `outputs` outputs depend on. Only the last output needs
 * infinity. */
static inline unsigned places_needed(struct tile_axis axis, size_t outputs) {
    unsigned places = (1U << place_count(axis)) - 1;
    for (size_t unused = outputs; unused < axis.form.outputs; unused++) {
        places &= has_infinity(axis.form) ? ~1U : ~0U;
        places &= axis.stride == 2 ? ~(2U << 2 * unused) : ~0U;
    }
    return places;
}

/* The transformed filter has a tap for each point. All the odd inputs share one more. */
ALWAYS_INLINE size_t transformed_taps(struct tile_axis axis) {
    return point_count(axis.form) + axis.stride - 1;
}

/* The transformed taps are in the order in which the places first use them. */
ALWAYS_INLINE size_t tap_of_place(struct tile_axis axis, size_t place) {
    return axis.stride == 1 || place == 0 ? place : place % 2 ? 1 : place / 2 + 1;
}

/* Row i makes transformed tap i from the filter's taps. The matrix arrives zeroed. */
static inline void axis_filter_matrix(struct tile_axis axis, double matrix[MAX_POINTS][MAX_TAPS]) {
    double by_point[MAX_POINTS][MAX_TAPS] = {0};
    filter_matrix(axis.form, by_point);
    for (size_t point = 0; point < point_count(axis.form); point++) {
        double *row = matrix[tap_of_place(axis, place_of_point(axis, point))];
        for (size_t tap = 0; tap < axis.form.taps; tap++) {
            row[tap * axis.stride] = by_point[point][tap];
        }
    }
    if (axis.stride == 2) {
        matrix[tap_of_place(axis, 1)][1] = 1;
    }
}

/* Turns a line of inputs into the values in each place. */
ALWAYS_INLINE void transform_line(struct tile_axis axis, vec *line) {
    vec inputs[MAX_POINTS], values[MAX_POINTS];
    UNROLLED
    for (size_t i = 0; i < point_count(axis.form); i++) {
        inputs[i] = line[i * axis.stride];
    }
    input_transform(axis.form, inputs, values);
    UNROLLED
    for (size_t point = 0; point < point_count(axis.form); point++) {
        line[place_of_point(axis, point)] = values[point];
    }
}

/* Turns the products in each place into outputs. */
ALWAYS_INLINE void untransform_line(struct tile_axis axis, const vec *line, vec *outputs) {
    vec products[MAX_POINTS];
    UNROLLED
    for (size_t point = 0; point < point_count(axis.form); point++) {
        products[point] = line[place_of_point(axis, point)];
    }
    output_transform(axis.form, products, outputs);
    UNROLLED
    for (size_t i = 0; i < (axis.stride - 1) * axis.form.outputs; i++) {
        outputs[i] += line[2 * i + 1];
    }
}

#endif
