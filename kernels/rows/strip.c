#include "kernels/rows/strip.h"
#include "kernels/padding.h"

/* Fills one vector of each line. `whole` means that none of its lanes is padding. */
ALWAYS_INLINE void transform_vector(size_t points, bool whole, const struct strip_input *strip,
                                    struct overlap lanes, float *to) {
    vec column[MAX_POINTS], values[MAX_POINTS];
    size_t at = strip->top * strip->image_step + lanes.source;
    UNROLLED
    for (size_t row = 0; row < points; row++, at = opaque_offset(at + strip->image_step)) {
        column[row] = vec_zero();
        if (strip->top + row < strip->image_height) {
            column[row] = whole ? vec_load(strip->image + at)
                                : vec_load_into(strip->image + at, lanes.before, lanes.inside);
        }
    }
    if (points > 1) {
        input_transform((struct winograd_form){.outputs = points, .taps = 1}, column, values);
    } else {
        values[0] = column[0];
    }
    at = 0;
    UNROLLED
    for (size_t line = 0; line < points; line++, at = opaque_offset(at + strip->line_step)) {
        vec_store(to + at, values[line]);
    }
}

ALWAYS_INLINE void transform_input(size_t points, const struct strip_input *given) {
    const struct strip_input strip = *given;
    for (size_t at = 0; at < strip.line_step; at += LANES) {
        const struct overlap lanes =
            overlap_of(strip.left + at, LANES, strip.pad, strip.image_step);
        if (!IS_FALLBACK && lanes.inside == LANES) {
            transform_vector(points, true, &strip, lanes, strip.lines + at);
        } else if (lanes.inside > 0) {
            transform_vector(points, false, &strip, lanes, strip.lines + at);
        } else {
            UNROLLED
            for (size_t line = 0; line < points; line++) {
                vec_store(strip.lines + line * strip.line_step + at, vec_zero());
            }
        }
    }
}

static void copy_input(const struct strip_input *given) {
    struct strip_input row = *given;
    for (size_t i = 0; i < row.rows; i++, row.top++, row.lines += row.line_step) {
        transform_input(1, &row);
    }
}

/* One vector from each line becomes the strip's outputs there, pooled down the column. */
ALWAYS_INLINE void finish_column(struct winograd_form form, size_t pool,
                                 const struct strip_output *strip, size_t column, vec *pooled) {
    vec sums[MAX_POINTS], outputs[MAX_OUTPUTS];
    UNROLLED
    for (size_t line = 0; line < point_count(form); line++) {
        sums[line] = strip->sums[line * strip->line_vectors + column];
    }
    if (form.taps > 1) {
        output_transform(form, sums, outputs);
    }
    UNROLLED
    for (size_t row = 0; row < form.outputs; row++) {
        const vec value = form.taps > 1 ? outputs[row] : sums[row];
        pooled[row / pool] = row % pool ? vec_max(pooled[row / pool], value) : value;
    }
}

/* Stores `lanes` floats of each row. A pool excludes a residual. */
ALWAYS_INLINE void store_column(size_t rows, size_t pool, const struct strip_output *strip,
                                size_t at, size_t lanes, const vec *values) {
    UNROLLED_UNLESS_FALLBACK
    for (size_t row = 0; row < rows; row++, at += strip->row_step) {
        if (row < strip->rows) {
            store_sum(&strip->store, at, lanes, pool > 1, values[row] + vec_load(strip->bias));
        }
    }
}

ALWAYS_INLINE void finish_pixels(struct winograd_form form, size_t pool,
                                 const struct strip_output *given) {
    const struct strip_output strip = *given;
    const size_t rows = form.outputs / pool;
    for (size_t x = 0; x < strip.columns; x++) {
        vec largest[MAX_OUTPUTS], next[MAX_OUTPUTS];
        finish_column(form, pool, &strip, x * pool, largest);
        UNROLLED
        for (size_t across = 1; across < pool; across++) {
            finish_column(form, pool, &strip, x * pool + across, next);
            UNROLLED
            for (size_t row = 0; row < rows; row++) {
                largest[row] = vec_max(largest[row], next[row]);
            }
        }
        store_column(rows, pool, &strip, x * strip.store.stride, strip.channels, largest);
    }
}

/* Two output pixels at a time, from one vector of pairs, or from two under a 2x2 pool. A shuffle
 * puts the pixels' channels one after the other, as the output has them. */
ALWAYS_INLINE void finish_pairs(struct winograd_form form, size_t pool,
                                const struct strip_output *given) {
    const struct strip_output strip = *given;
    const size_t rows = form.outputs / pool;
    for (size_t x = 0; x < strip.columns; x += 2) {
        const bool both = x + 1 < strip.columns;
        vec left[MAX_OUTPUTS], right[MAX_OUTPUTS];
        finish_column(form, pool, &strip, x * pool / 2, left);
        if (pool == 2) {
            finish_column(form, pool, &strip, x + both, right);
        }
        UNROLLED
        for (size_t row = 0; row < rows; row++) {
            const vec pixels = pool == 2 ? vec_max_pairs(left[row], right[row]) : left[row];
            left[row] = vec_shuffle(pixels, strip.unpairing);
        }
        store_column(rows, pool, &strip, x * strip.store.stride, strip.channels << both, left);
    }
}

#define OUTPUT_FUNCTION(finish, outputs, taps, pool)                                               \
    static void finish##_##outputs##_##taps##_##pool(const struct strip_output *strip) {           \
        finish((struct winograd_form){outputs, taps, 0}, pool, strip);                             \
    }

#define OUTPUT_FUNCTIONS(outputs, taps)                                                            \
    OUTPUT_FUNCTION(finish_pixels, outputs, taps, 1)                                               \
    OUTPUT_FUNCTION(finish_pixels, outputs, taps, 2)                                               \
    OUTPUT_FUNCTION(finish_pairs, outputs, taps, 1)                                                \
    OUTPUT_FUNCTION(finish_pairs, outputs, taps, 2)

#define INPUT_FUNCTION(points)                                                                     \
    static void transform_input_##points(const struct strip_input *strip) {                        \
        transform_input(points, strip);                                                            \
    }

INPUT_FUNCTION(6)
INPUT_FUNCTION(8)
INPUT_FUNCTION(10)
OUTPUT_FUNCTIONS(6, 1)
OUTPUT_FUNCTIONS(4, 3)
OUTPUT_FUNCTIONS(6, 3)
OUTPUT_FUNCTIONS(4, 5)
OUTPUT_FUNCTIONS(6, 5)
OUTPUT_FUNCTION(finish_pixels, 6, 1, 3)
OUTPUT_FUNCTION(finish_pixels, 6, 3, 3)
OUTPUT_FUNCTION(finish_pixels, 6, 5, 3)

#define DEFINE_STEPS(outputs, taps, input_function, pool_of_3)                                     \
    const struct strip_steps STRIP_STEPS(outputs, taps) = {                                        \
        .form = {outputs, taps, 0},                                                                \
        .input = (input_function),                                                                 \
        .output = {{finish_pixels_##outputs##_##taps##_1, finish_pixels_##outputs##_##taps##_2,    \
                    pool_of_3},                                                                    \
                   {HAS_PAIRS ? finish_pairs_##outputs##_##taps##_1 : NULL,                        \
                    HAS_PAIRS ? finish_pairs_##outputs##_##taps##_2 : NULL, NULL}},                \
    }

DEFINE_STEPS(6, 1, copy_input, finish_pixels_6_1_3);
DEFINE_STEPS(4, 3, transform_input_6, NULL);
DEFINE_STEPS(6, 3, transform_input_8, finish_pixels_6_3_3);
DEFINE_STEPS(4, 5, transform_input_8, NULL);
DEFINE_STEPS(6, 5, transform_input_10, finish_pixels_6_5_3);
