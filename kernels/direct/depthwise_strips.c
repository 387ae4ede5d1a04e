/* Depthwise 3x3, 5x5 and 7x7 layers, one vector of channels at a time along a strip of output rows.
 *
 * Each input column is loaded once, and added to the partial sums of all the outputs it reaches:
 *
 *     step          0      1      2      3
 *     partial[0]  out 0  out 1  out 2  out 3     gets the filter's first column
 *     partial[1]         out 0  out 1  out 2     its second
 *     partial[2]                out 0  out 1     its last, and is stored
 */
#include "kernels/direct/depthwise.h"

enum {
    MAX_TAPS = 7,
    MAX_STRIP_ROWS = 4
};

/* The constants that the loops are specialised on. */
struct filter {
    size_t taps, stride;
};

/* The outputs along a row that one step's input columns reach. */
ALWAYS_INLINE size_t reach(struct filter filter) {
    return (filter.taps + filter.stride - 1) / filter.stride;
}

/* As many as leave registers for their partial sums. A strided 3x3 has little to gain from more. */
ALWAYS_INLINE size_t strip_rows(struct filter filter) {
    const size_t rows = reach(filter) > 5 ? REGISTERS / 16 : REGISTERS / 8;
    return filter.taps == 3 && filter.stride == 2 ? 2 : rows;
}

ALWAYS_INLINE size_t strip_input_rows(struct filter filter) {
    return (strip_rows(filter) - 1) * filter.stride + filter.taps;
}

typedef vec partial_sums[MAX_STRIP_ROWS][MAX_TAPS];

/* A `whole` strip has all its rows, no padding above or below, and no residual. */
ALWAYS_INLINE void add_column(struct filter filter, bool whole, const struct strip *strip,
                              size_t at, size_t lanes, size_t phase, const vec *weights,
                              partial_sums partial) {
    const size_t inside = whole ? SIZE_MAX : opaque_offset(strip->rows_inside);
    UNROLLED
    for (size_t y = 0; y < strip_input_rows(filter); y++) {
        if (inside >> y & 1) {
            const vec value = vec_in_register(vec_load_up_to(strip->image + at, lanes));
            UNROLLED
            for (size_t row = 0; row < strip_rows(filter); row++) {
                const size_t tap_y = y - row * filter.stride;
                UNROLLED
                for (size_t tap_x = phase; tap_x < filter.taps; tap_x += filter.stride) {
                    vec *sum = &partial[row][tap_x / filter.stride];
                    if (tap_y < filter.taps) {
                        *sum = vec_fma(value, weights[tap_y * filter.taps + tap_x], *sum);
                    }
                }
            }
        }
        at = opaque_offset(at + strip->width * strip->input_stride);
    }
}

ALWAYS_INLINE void store_column(struct filter filter, bool whole, const struct strip *strip,
                                size_t at, size_t lanes, partial_sums partial) {
    UNROLLED
    for (size_t row = 0; row < strip_rows(filter); row++) {
        if (whole || row < strip->rows) {
            store_sum(&strip->store, at, lanes, whole, partial[row][reach(filter) - 1]);
        }
        at = opaque_offset(at + strip->out_width * strip->store.stride);
    }
}

ALWAYS_INLINE void walk(struct filter filter, bool whole, const struct strip *strip, size_t channel,
                        size_t lanes, const vec *packed) {
    const vec bias = packed[0];
    const bool resident = REGISTERS == 32 && filter.taps == 3;
    vec registers[3 * 3];
    UNROLLED
    for (size_t tap = 0; tap < COUNT_OF(registers); tap++) {
        registers[tap] = packed[1 + tap];
    }
    partial_sums partial = {0};
    size_t x = strip->left;
    size_t input_at = (strip->top * strip->width + x) * strip->input_stride + channel;
    /* The first steps finish outputs left of the row, which are not stored. */
    for (size_t out_x = 1 - reach(filter); out_x != strip->out_width; out_x++) {
        UNROLLED
        for (size_t row = 0; row < strip_rows(filter); row++) {
            UNROLLED
            for (size_t i = reach(filter) - 1; i > 0; i--) {
                partial[row][i] = partial[row][i - 1];
            }
            partial[row][0] = bias;
        }
        UNROLLED
        for (size_t phase = 0; phase < filter.stride;
             phase++, x++, input_at += strip->input_stride) {
            if (x < strip->width) {
                /* A filter too large for the registers is better reloaded than spilled. */
                const vec *weights = resident ? registers : opaque(packed + 1);
                add_column(filter, whole, strip, input_at, lanes, phase, weights, partial);
            }
        }
        if (out_x < strip->out_width) {
            store_column(filter, whole, strip, out_x * strip->store.stride + channel, lanes,
                         partial);
        }
    }
}

ALWAYS_INLINE void run_strip(struct filter filter, struct strip strip, const vec *packed) {
    const bool whole = strip.rows_inside == (1U << strip_input_rows(filter)) - 1 &&
                       strip.rows == strip_rows(filter) && !strip.store.residual;
    for (size_t channel = 0; channel < strip.channels; channel += LANES) {
        if (channel + LANES > strip.channels) {
            walk(filter, false, &strip, channel, strip.channels % LANES, packed);
        } else if (whole) {
            walk(filter, true, &strip, channel, LANES, packed);
        } else {
            walk(filter, false, &strip, channel, LANES, packed);
        }
        packed += 1 + filter.taps * filter.taps;
    }
}

#define STRIP_FUNCTION(taps, stride)                                                               \
    static void strip_##taps##_##stride(const struct strip *strip, const vec *weights) {           \
        run_strip((struct filter){taps, stride}, *strip, weights);                                 \
    }

STRIP_FUNCTION(3, 1)
STRIP_FUNCTION(3, 2)
STRIP_FUNCTION(5, 1)
STRIP_FUNCTION(5, 2)
STRIP_FUNCTION(7, 1)
STRIP_FUNCTION(7, 2)

static struct filter size_of_filter(const convoy_conv_shape *shape) {
    return (struct filter){shape->filter_width, shape->stride_x};
}

/* A task is one strip. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    static void (*const functions[3][2])(const struct strip *, const vec *) = {
        {strip_3_1, strip_3_2}, {strip_5_1, strip_5_2}, {strip_7_1, strip_7_2}};
    const struct filter filter = size_of_filter(&problem->shape);
    for (size_t task = first; task < end; task++) {
        const struct strip strip = strip_at(problem, operands, strip_rows(filter), task);
        functions[filter.taps / 2 - 1][filter.stride - 1](&strip, operands->inputs[CONV_PACKED]);
        activate_strip(&strip);
    }
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const struct filter filter = size_of_filter(shape);
    const size_t vectors = divide_up(shape->channels, LANES);
    const size_t steps = problem->out_width + reach(filter) - 1;
    const size_t rows = round_up(problem->out_height, strip_rows(filter));
    const uint64_t fmas =
        shape->batch * vectors *
        taps_inside(rows, filter.stride, filter.taps, 1, shape->pad_top, shape->height) *
        taps_inside(steps, filter.stride, filter.stride, 1, shape->pad_left, shape->width) *
        filter.taps / filter.stride;
    /* A walk fetches lines again when they are wider than a vector, and when pixels a multiple of
     * 1 KB apart crowd into a few cache sets. */
    const bool refetches =
        (sizeof(vec) < CACHE_LINE && vectors > 2) || problem->input_stride % 256 == 0;
    const double step_cycles = (refetches ? 3.0 : 1.25) * (double)filter.stride;
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .tasks = strip_count(problem, strip_rows(filter)),
        .operations = 2 * fmas * LANES,
        .cycles = (double)fmas * CYCLES_PER_FMA +
                  (double)(shape->batch * vectors * rows * steps) * step_cycles,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const size_t taps = problem->shape.filter_width;
    return taps == 3 || taps == 5 || taps == 7 ? refuses_as_depthwise(&problem->shape)
                                               : "the filter must be 3x3, 5x5 or 7x7";
}

DEFINE_KERNEL(direct_depthwise_strips, NULL, .family = FAMILY_DIRECT,
              .error_bound = DIRECT_ERROR_BOUND, .exact = true);
