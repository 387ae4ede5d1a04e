/* Depthwise 3x3 layers, a tiny tile of output pixels at a time, through all its channels.
 *
 * That reloads the weights for every tile, but reads and writes memory nearly in order. It wins
 * over depthwise_strips.c where a strip would not stay in the cache, mostly at stride 2. */
#include "kernels/direct/depthwise.h"

enum {
    TAPS = 3,
    WEIGHTS = 1 + TAPS * TAPS, /* for a vector of channels, with the bias */
    TILE_ROWS = 2,
    TILE_COLUMNS = 2,
    MAX_INPUTS = 5,
    /* Neighbouring vectors of channels are taken together where the registers allow, since longer
     * runs leave the cache faster. */
    MOST_VECTORS = 4
};

/* A few output rows of one image. Positions wrap around above or left of it. */
struct strip {
    const float *image;
    struct store store; /* at its first pixel */
    size_t top, left;   /* of the first window */
    size_t channels, input_stride, width, out_width;
    size_t rows_inside; /* a bit for each input row that is not padding */
    size_t rows;        /* of output */
};

static inline size_t strip_count(const struct conv_problem *problem, size_t rows) {
    return problem->shape.batch * divide_up(problem->out_height, rows);
}

static inline struct strip strip_at(const struct conv_problem *problem,
                                    const struct operands *operands, size_t rows, size_t index) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t per_image = divide_up(problem->out_height, rows);
    const size_t image = index / per_image;
    const size_t row = index % per_image * rows;
    const size_t top = row * shape->stride_y - shape->pad_top;
    const size_t input_rows = input_span(rows, shape->stride_y, shape->filter_height, 1);
    const size_t pixel = (image * problem->out_height + row) * problem->out_width;
    return (struct strip){
        .image = input_image(problem, operands, image),
        .store = store_at(problem_store(problem, operands), pixel, 0),
        .top = top,
        .left = -shape->pad_left,
        .channels = shape->channels,
        .input_stride = problem->input_stride,
        .width = shape->width,
        .out_width = problem->out_width,
        .rows_inside = positions_inside(top, input_rows, 1, shape->height),
        .rows = size_min(rows, problem->out_height - row),
    };
}

static inline void activate_strip(const struct strip *strip) {
    activate_stored(&strip->store, 0,
                    pixel_run(&strip->store, strip->rows * strip->out_width, strip->channels));
}

/* An input is at a row plus a column's offset, which is an address that x86 forms for free. */
struct tile {
    const float *rows[MAX_INPUTS];
    size_t left, output; /* offsets of its first input column and its first pixel */
    size_t columns;
    size_t inside; /* MAX_INPUTS bits for each input row, set for pixels that are not padding */
};

typedef vec tile_sums[TILE_ROWS][TILE_COLUMNS];

#define FOR_EACH_SUM(row, column)                                                                  \
    UNROLLED for (size_t row = 0; (row) < TILE_ROWS; (row)++)                                      \
        UNROLLED for (size_t column = 0; (column) < TILE_COLUMNS; (column)++)

/* Adds the input at (y, x) of the tile to each sum whose window holds it. */
ALWAYS_INLINE void add_input(size_t stride, size_t y, size_t x, vec value, const vec *taps,
                             tile_sums sums) {
    FOR_EACH_SUM (row, column) {
        const size_t tap_y = y - row * stride;
        const size_t tap_x = x - column * stride;
        if (tap_y < TAPS && tap_x < TAPS) {
            sums[row][column] = vec_fma(value, taps[tap_y * TAPS + tap_x], sums[row][column]);
        }
    }
}

/* A `whole` tile has all its pixels, no padding and no residual. */
ALWAYS_INLINE void run_vectors(size_t stride, bool whole, size_t vectors, const struct strip *strip,
                               const struct tile *tile, size_t channel, size_t lanes,
                               const vec *weights) {
    tile_sums sums[MOST_VECTORS];
    UNROLLED
    for (size_t vector = 0; vector < vectors; vector++) {
        FOR_EACH_SUM (row, column) {
            sums[vector][row][column] = weights[vector * WEIGHTS];
        }
    }
    const size_t inside = whole ? SIZE_MAX : opaque_offset(tile->inside);
    size_t column_at = opaque_offset(tile->left + channel);
    UNROLLED
    for (size_t x = 0; x < (TILE_COLUMNS - 1) * stride + TAPS; x++) {
        UNROLLED
        for (size_t y = 0; y < (TILE_ROWS - 1) * stride + TAPS; y++) {
            if (!(inside >> (MAX_INPUTS * y + x) & 1)) {
                continue;
            }
            UNROLLED
            for (size_t vector = 0; vector < vectors; vector++) {
                const vec value = vec_load_up_to(tile->rows[y] + column_at + vector * LANES, lanes);
                add_input(stride, y, x, vec_in_register(value), weights + vector * WEIGHTS + 1,
                          sums[vector]);
            }
        }
        column_at = opaque_offset(column_at + strip->input_stride);
        weights = vectors > 1 ? opaque(weights) : weights; /* too many to keep in registers */
    }
    FOR_EACH_SUM (row, column) {
        if (whole || (row < strip->rows && column < tile->columns)) {
            const size_t at =
                tile->output + (row * strip->out_width + column) * strip->store.stride;
            UNROLLED
            for (size_t vector = 0; vector < vectors; vector++) {
                store_sum(&strip->store, at + channel + vector * LANES, lanes, whole,
                          sums[vector][row][column]);
            }
        }
    }
}

/* Takes `vectors` at a time for as long as it can. Returns the first channel left. */
ALWAYS_INLINE size_t run_channels(size_t stride, bool whole, size_t vectors,
                                  const struct strip *strip, const struct tile *tile,
                                  size_t channel, const vec *weights) {
    for (; channel + vectors * LANES <= strip->channels; channel += vectors * LANES) {
        run_vectors(stride, whole, vectors, strip, tile, channel, LANES,
                    weights + channel / LANES * WEIGHTS);
    }
    return channel;
}

/* Returns the first channel left. */
ALWAYS_INLINE size_t run_whole_vectors(size_t stride, bool whole, const struct strip *strip,
                                       const struct tile *tile, const vec *weights) {
    size_t channel = 0;
    if (REGISTERS == 32) {
        channel = run_channels(stride, whole, MOST_VECTORS, strip, tile, channel, weights);
    }
    return run_channels(stride, whole, 1, strip, tile, channel, weights);
}

ALWAYS_INLINE void run_tile(size_t stride, bool whole, const struct strip *strip,
                            const struct tile *tile, const vec *weights) {
    const size_t channel = whole ? run_whole_vectors(stride, true, strip, tile, weights)
                                 : run_whole_vectors(stride, false, strip, tile, weights);
    if (channel < strip->channels) {
        run_vectors(stride, false, 1, strip, tile, vector_start(channel, strip->channels),
                    strip->channels, weights + channel / LANES * WEIGHTS);
    }
}

ALWAYS_INLINE void run_strip(size_t stride, struct strip strip, const vec *weights) {
    const size_t input_rows = input_span(TILE_ROWS, stride, TAPS, 1);
    const size_t input_columns = input_span(TILE_COLUMNS, stride, TAPS, 1);
    const bool whole_strip = strip.rows_inside == (1U << input_rows) - 1 &&
                             strip.rows == TILE_ROWS && !strip.store.residual;
    struct tile tile;
    size_t row_bits = 0; /* the first bit of each row that is not padding */
    UNROLLED
    for (size_t y = 0; y < input_rows; y++) {
        const size_t inside = strip.rows_inside >> y & 1;
        row_bits |= inside << MAX_INPUTS * y;
        tile.rows[y] =
            opaque(strip.image + inside * (strip.top + y) * strip.width * strip.input_stride);
    }
    for (size_t x = 0; x < strip.out_width; x += TILE_COLUMNS) {
        const size_t left = strip.left + x * stride;
        const size_t columns_inside = positions_inside(left, input_columns, 1, strip.width);
        tile.left = left * strip.input_stride;
        tile.output = x * strip.store.stride;
        tile.columns = size_min(TILE_COLUMNS, strip.out_width - x);
        tile.inside = row_bits * columns_inside;
        const bool whole = !IS_FALLBACK && whole_strip &&
                           columns_inside == (1U << input_columns) - 1 &&
                           tile.columns == TILE_COLUMNS;
        run_tile(stride, whole, &strip, &tile, weights);
    }
}

/* A task is one strip. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    for (size_t task = first; task < end; task++) {
        const struct strip strip = strip_at(problem, operands, TILE_ROWS, task);
        if (problem->shape.stride_x == 1) {
            run_strip(1, strip, operands->inputs[CONV_PACKED]);
        } else {
            run_strip(2, strip, operands->inputs[CONV_PACKED]);
        }
        activate_strip(&strip);
    }
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t stride = shape->stride_x;
    const size_t vectors = divide_up(shape->channels, LANES);
    const size_t rows = round_up(problem->out_height, TILE_ROWS);
    const size_t columns = round_up(problem->out_width, TILE_COLUMNS);
    const uint64_t fmas = shape->batch * vectors *
                          taps_inside(rows, stride, TAPS, 1, shape->pad_top, shape->height) *
                          taps_inside(columns, stride, TAPS, 1, shape->pad_left, shape->width);
    const double crowding = sets_used(problem) == 1 ? (FILLS_A_LINE ? 2.5 : 5) * (double)stride : 0;
    /* This order is at its best at stride 2, on whole tiles and vectors that come from L2. */
    const bool suits = stride == 2 && problem->out_width >= 12 && shape->channels % LANES == 0 &&
                       stays_near(problem, input_image_step(problem) * sizeof(float) * 2 / 3);
    const double pixel_cycles =
        (double)vectors * (TAPS * TAPS * CYCLES_PER_FMA + (suits ? 0.5 : 1 + (double)stride / 2) +
                           fetch_cycles(shape) + crowding) +
        6;
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .tasks = strip_count(problem, TILE_ROWS),
        .operations = 2 * fmas * LANES,
        .cycles = (double)(shape->batch * rows * columns) * pixel_cycles,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    if (is_dilated(&problem->shape)) {
        return "the dilation must be 1";
    }
    return problem->shape.filter_width == TAPS ? refuses_as_depthwise(&problem->shape)
                                               : "the filter must be 3x3";
}

/* Where two vectors overlap, a residual that the output replaces would be added twice. */
static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const size_t channels = problem->shape.channels;
    return problem->epilogue.residual && channels > LANES && channels % LANES
               ? EXTRA_STRIDED_INPUT | EXTRA_STRIDED_OUTPUT
               : EXTRA_STRIDES_AND_EPILOGUE;
}

DEFINE_KERNEL(direct_depthwise_tiles, NULL, .family = FAMILY_DIRECT,
              .error_bound = DIRECT_ERROR_BOUND, .exact = true);
