/* Depthwise 5x5 and 7x7 down a strip of a few columns, one output row at a time.
 *
 * These filters don't fit in the registers, but one of their rows does. Each input under it is
 * loaded once, and added to the sums of all the outputs that it reaches. Nothing is multiplied by
 * padding, which is a third of a 5x5 window on a 7x7 image. */
#include "kernels/direct/strip.h"

enum {
    MOST_TAPS = 7
};

/* The constants that the loops are specialised on. */
struct style {
    size_t taps, stride, columns;
};

ALWAYS_INLINE size_t input_columns(struct style style) {
    return (style.columns - 1) * style.stride + style.taps;
}

ALWAYS_INLINE void add_row(struct style style, const struct addresses *inputs, size_t inside,
                           const vec *weights, vec sums[MOST_STRIP_COLUMNS]) {
    vec taps[MOST_TAPS];
    UNROLLED
    for (size_t tap = 0; tap < style.taps; tap++) {
        taps[tap] = weights[tap];
    }
    UNROLLED
    for (size_t x = 0; x < input_columns(style); x++) {
        if (is_read(inside, x, input_columns(style), style.taps)) {
            const vec value = vec_load(address_at(inputs, x));
            UNROLLED
            for (size_t tap = 0; tap < style.taps; tap++) {
                const size_t column = (x - tap) / style.stride;
                if (x >= tap && (x - tap) % style.stride == 0 && column < style.columns) {
                    sums[column] = vec_accumulate_in_order(value, taps[tap], sums[column]);
                }
            }
        }
    }
}

/* One output row, from `rows` rows of the filter that start at `weights` and lie over `input`. */
ALWAYS_INLINE void run_row(struct style style, const struct strip *strip, size_t inside, vec bias,
                           const vec *weights, size_t rows, uintptr_t input, uintptr_t output) {
    vec sums[MOST_STRIP_COLUMNS];
    UNROLLED
    for (size_t column = 0; column < style.columns; column++) {
        sums[column] = bias;
    }
    struct addresses inputs = addresses_from(input, strip->x.input_step, input_columns(style));
    const vec *end = weights + rows * style.taps;
    do {
        inside = opaque_offset(inside);
        add_row(style, &inputs, inside, weights, sums);
        move_addresses(&inputs, input_columns(style), strip->y.input_step);
        weights += style.taps;
    } while (weights != end);

    const struct addresses outputs = addresses_from(output, strip->x.output_step, style.columns);
    const vec min = strip->min, max = strip->max;
    UNROLLED
    for (size_t column = 0; column < style.columns; column++) {
        vec_store(address_at(&outputs, column), vec_clamp(sums[column], min, max));
    }
}

ALWAYS_INLINE void run_strip(struct style style, const struct strip *strip) {
    const size_t inside = inputs_inside(&strip->x, input_columns(style));
    const size_t end_inside =
        input_span(strip->y.outputs, style.stride, style.taps, 1) - strip->y.after;
    const vec *packed = strip->packed;
    for (size_t channel = 0; channel < strip->channels; channel += LANES) {
        const size_t at = size_min(channel, strip->channels - LANES) * sizeof(float);
        for (size_t row = 0; row < strip->y.outputs; row++) {
            const size_t top = row * style.stride;
            const size_t first = size_max(top, strip->y.before);
            run_row(style, strip, inside, packed[0], packed + 1 + (first - top) * style.taps,
                    size_min(top + style.taps, end_inside) - first,
                    strip->input + at + first * strip->y.input_step,
                    strip->output + at + row * strip->y.output_step);
        }
        packed += 1 + style.taps * style.taps;
    }
}

#define STRIP_FUNCTION(taps, stride, columns)                                                      \
    static void strip_##taps##_##stride##_##columns(const struct strip *strip) {                   \
        if ((columns) <= most_strip_columns(taps, stride)) {                                       \
            run_strip((struct style){taps, stride, columns}, strip);                               \
        }                                                                                          \
    }
#define STRIP_ENTRY(taps, stride, columns)                                                         \
    [(taps) == 7][(stride)-1][columns] = strip_##taps##_##stride##_##columns,

// clang-format off
#define NARROW(X, taps, stride) \
    X(taps, stride, 1) X(taps, stride, 2) X(taps, stride, 3) \
    X(taps, stride, 4) X(taps, stride, 5) X(taps, stride, 6) X(taps, stride, 7) X(taps, stride, 8)
#define WIDE(X, taps) X(taps, 1, 10) X(taps, 1, 12) X(taps, 1, 14)
#define STYLES(X) \
    NARROW(X, 5, 1) WIDE(X, 5) NARROW(X, 5, 2) NARROW(X, 7, 1) WIDE(X, 7) NARROW(X, 7, 2)
// clang-format on

STYLES(STRIP_FUNCTION)

strip_fn *const convoy_strips_large[2][2][MOST_STRIP_COLUMNS + 1] = {STYLES(STRIP_ENTRY)};
