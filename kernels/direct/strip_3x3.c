/* Depthwise 3x3 along a strip of a few rows, with the filter in registers.
 *
 * Each input column is loaded once, and added to the sums of all the outputs that it reaches. At
 * stride 1 a row has three sums at a time, which take turns so that none is ever moved:
 *
 *     input column     0      1      2      3      4
 *     sums[0]        tap 0  tap 1  tap 2  tap 0  tap 1     outputs 0 and 3, stored after tap 2
 *     sums[1]               tap 0  tap 1  tap 2  tap 0     outputs 1 and 4
 *     sums[2]                      tap 0  tap 1  tap 2     output 2
 */
#include "kernels/direct/strip.h"

enum {
    TAPS = 3
};

/* The constants that the loops are specialised on. */
struct style {
    size_t stride, rows;
};

/* One sum for each row. */
typedef vec column_sums[MOST_STRIP_ROWS];

struct walk {
    struct addresses inputs, outputs; /* of each row, at the current column */
    size_t input_step, output_step, rows_inside;
    const vec *packed;
    vec weights[TAPS * TAPS];
    vec bias, min, max; /* only where there are registers for them */
};

ALWAYS_INLINE size_t input_rows(struct style style) {
    return (style.rows - 1) * style.stride + TAPS;
}

ALWAYS_INLINE void start_sums(struct style style, const struct walk *walk, column_sums sums) {
    const vec bias = REGISTERS == 32 ? walk->bias : *(const volatile vec *)walk->packed;
    FOR_EACH_BELOW (row, style.rows, MOST_STRIP_ROWS) {
        sums[row] = bias;
    }
}

/* Adds the current input column to the sums that have it under each tap. Any of them may be null.
 */
ALWAYS_INLINE void add_column(struct style style, struct walk *walk, vec *tap_0, vec *tap_1,
                              vec *tap_2) {
    vec *const sums[TAPS] = {tap_0, tap_1, tap_2};
    walk->rows_inside = opaque_offset(walk->rows_inside);
    UNROLLED
    for (size_t y = 0; y < input_rows(style); y++) {
        if (is_read(walk->rows_inside, y, input_rows(style), TAPS)) {
            const vec value = vec_load(address_at(&walk->inputs, y));
            FOR_EACH_BELOW (row, style.rows, MOST_STRIP_ROWS) {
                const size_t tap_y = y - row * style.stride;
                UNROLLED
                for (size_t tap = 0; tap < TAPS; tap++) {
                    if (tap_y < TAPS && sums[tap]) {
                        sums[tap][row] = vec_accumulate_in_order(
                            value, walk->weights[tap_y * TAPS + tap], sums[tap][row]);
                    }
                }
            }
        }
    }
}

ALWAYS_INLINE void next_column(struct style style, struct walk *walk) {
    move_addresses(&walk->inputs, input_rows(style), walk->input_step);
}

ALWAYS_INLINE void store_column(struct style style, const struct strip *strip, struct walk *walk,
                                column_sums sums) {
    const vec min = REGISTERS == 32 ? walk->min : strip->min;
    FOR_EACH_BELOW (row, style.rows, MOST_STRIP_ROWS) {
        sums[row] = vec_in_register(vec_max(min, sums[row]));
    }
    const vec max = REGISTERS == 32 ? walk->max : strip->max;
    FOR_EACH_BELOW (row, style.rows, MOST_STRIP_ROWS) {
        vec_store(address_at(&walk->outputs, row), vec_min(max, sums[row]));
    }
    move_addresses(&walk->outputs, style.rows, walk->output_step);
}

/* Stores `oldest`, which lacks only its last tap, and leaves `next` in that state. At stride 1,
 * `next` already has its first tap, and `newest` gets its own. */
ALWAYS_INLINE void step(struct style style, const struct strip *strip, struct walk *walk,
                        column_sums oldest, column_sums next, column_sums newest) {
    if (style.stride == 1) {
        start_sums(style, walk, newest);
        add_column(style, walk, newest, next, oldest);
    } else {
        start_sums(style, walk, next);
        add_column(style, walk, next, NULL, oldest);
        next_column(style, walk);
        add_column(style, walk, NULL, next, NULL);
    }
    next_column(style, walk);
    store_column(style, strip, walk, oldest);
}

ALWAYS_INLINE void copy_sums(struct style style, column_sums to, const column_sums from) {
    FOR_EACH_BELOW (row, style.rows, MOST_STRIP_ROWS) {
        to[row] = from[row];
    }
}

ALWAYS_INLINE void walk_strip(struct style style, const struct strip *strip, struct walk *walk) {
    column_sums a, b, c;
    start_sums(style, walk, a);
    start_sums(style, walk, b);
    if (strip->x.before == 0) {
        add_column(style, walk, a, NULL, NULL);
    }
    next_column(style, walk);
    add_column(style, walk, style.stride == 1 ? b : NULL, a, NULL);
    next_column(style, walk);

    for (size_t left = strip->x.outputs; --left > 0;) {
        step(style, strip, walk, a, b, c);
        if (--left == 0) {
            copy_sums(style, a, b);
            break;
        }
        if (style.stride == 2) {
            step(style, strip, walk, b, a, NULL);
            continue;
        }
        step(style, strip, walk, b, c, a);
        if (--left == 0) {
            copy_sums(style, a, c);
            break;
        }
        step(style, strip, walk, c, a, b);
    }

    if (strip->x.after == 0) {
        add_column(style, walk, NULL, NULL, a);
    }
    store_column(style, strip, walk, a);
}

ALWAYS_INLINE void run_strip(struct style style, const struct strip *strip) {
    struct walk walk = {.input_step = strip->x.input_step,
                        .output_step = strip->x.output_step,
                        .rows_inside = inputs_inside(&strip->y, input_rows(style)),
                        .packed = strip->packed,
                        .min = strip->min,
                        .max = strip->max};
    for (size_t channel = 0; channel < strip->channels; channel += LANES) {
        const size_t at = size_min(channel, strip->channels - LANES) * sizeof(float);
        walk.inputs = addresses_from(strip->input + at, strip->y.input_step, input_rows(style));
        walk.outputs = addresses_from(strip->output + at, strip->y.output_step, style.rows);
        walk.bias = walk.packed[0];
        UNROLLED
        for (size_t tap = 0; tap < COUNT_OF(walk.weights); tap++) {
            walk.weights[tap] = vec_in_register(walk.packed[1 + tap]);
        }
        walk_strip(style, strip, &walk);
        walk.packed += 1 + COUNT_OF(walk.weights);
    }
}

#define STRIP_FUNCTION(stride, rows)                                                               \
    static void strip_##stride##_##rows(const struct strip *strip) {                               \
        if ((rows) <= MOST_STRIP_ROWS) {                                                           \
            run_strip((struct style){stride, rows}, strip);                                        \
        }                                                                                          \
    }

STRIP_FUNCTION(1, 1)
STRIP_FUNCTION(1, 2)
STRIP_FUNCTION(1, 3)
STRIP_FUNCTION(1, 4)
STRIP_FUNCTION(2, 1)
STRIP_FUNCTION(2, 2)
STRIP_FUNCTION(2, 3)
STRIP_FUNCTION(2, 4)

strip_fn *const convoy_strips_3x3[2][4] = {{strip_1_1, strip_1_2, strip_1_3, strip_1_4},
                                           {strip_2_1, strip_2_2, strip_2_3, strip_2_4}};
