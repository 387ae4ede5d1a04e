/* 8-bit depthwise layers. Each lane is a channel, and holds a *word*: its values in two or four
 * rows, one above another. One dot product then applies that much of a filter's column.
 *
 * A tile is a few pixels along one or two output rows. It goes through the filter in *steps*: one
 * word's rows, and up to three columns. Each word that a step loads serves every output that needs
 * it, with zero weights for the rows that an output's window lacks. */
#include "kernels/int8/define.h"
#include "kernels/padding.h"

enum {
    WORD_ROWS = HAS_DOT_PRODUCTS ? 4 : 2,
    PIXELS = REGISTERS > 16 ? 8 : 4,
    HIGHEST_FILTER = 15
};

/* What a tile is specialised on. */
struct tile_form {
    size_t rows;    /* of outputs */
    size_t columns; /* of the filter, in one step */
    size_t stride;  /* along a row; 0 for any, with any dilation */
};

#define UNIT_STRIDE ((struct tile_form){2, 3, 1})
#define DOUBLE_STRIDE ((struct tile_form){1, 3, 2})
#define ANY_STRIDE ((struct tile_form){1, 1, 0})

static struct tile_form form_of(const struct conv_filter *filter) {
    if (IS_FALLBACK || filter->dilation_x > 1 || filter->width == 1) {
        return ANY_STRIDE;
    }
    if (filter->stride_x == 1 && filter->stride_y == 1 && filter->dilation_y == 1) {
        return UNIT_STRIDE;
    }
    return filter->stride_x == 2 ? DOUBLE_STRIDE : ANY_STRIDE;
}

/* The words down a tile's input. */
static size_t words_of(struct tile_form form, size_t filter_height) {
    return divide_up(filter_height + form.rows - 1, WORD_ROWS);
}

/* For each vector of channels, the packed form has its starting sums and then the weights, as
 * [word][step along the row][column][output row]. This counts those vectors. */
static size_t packed_vectors(struct tile_form form, const struct conv_filter *filter) {
    return 1 + words_of(form, filter->height) * round_up(filter->width, form.columns) * form.rows;
}

ALWAYS_INLINE size_t words_in_step(struct tile_form form) {
    return (PIXELS - 1) * size_max(form.stride, 1) + form.columns;
}

/* The last vector of channels overlaps the one before it, so that all are whole. */
static size_t vector_start(size_t channel, size_t channels) {
    return size_min(channel, channels - LANES);
}

/* One or two rows of one image's output. */
struct strip {
    const uint8_t *rows[HIGHEST_FILTER + 1]; /* of the input, or a row of padding */
    const uint32_t *packed;
    size_t words, filter_width;
    size_t width, channels, pixel_step; /* of the input */
    size_t stride, dilation, pad;       /* along a row */
    size_t first_pixel, out_width, out_rows;
    uint32_t padding; /* a word of it */
};

ALWAYS_INLINE ivec load_word(const uint8_t *const rows[WORD_ROWS], size_t at) {
#if HAS_DOT_PRODUCTS
    return ivec_load_quads(rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at) ^
           QUAD_CENTER * UINT32_C(0x01010101);
#else
    return ivec_load_pairs(rows[0] + at, rows[1] + at);
#endif
}

#if HAS_DOT_PRODUCTS
#define add_word ivec_add_quads
#define CENTER QUAD_CENTER
#else
#define add_word ivec_add_pairs
#define CENTER 0
#endif

/* `x` is the input's column under the first output. Left of the image, it has wrapped around. */
ALWAYS_INLINE void add_step(struct tile_form form, const struct strip *strip,
                            const uint8_t *const rows[WORD_ROWS], size_t x, size_t channel,
                            const uint32_t *weights, ivec sums[2][PIXELS]) {
    const size_t spacing = form.stride ? form.stride : 1, jump = form.stride ? 1 : strip->stride;
    size_t at = x * strip->pixel_step + channel;
    FOR_EACH_UNROLLED (i, words_in_step(form)) {
        const ivec word =
            LIKELY(x < strip->width) ? load_word(rows, at) : ivec_broadcast(strip->padding);
        FOR_EACH_UNROLLED (column, form.columns) {
            const size_t pixel = (i - column) / spacing;
            if (i >= column && (i - column) % spacing == 0 && pixel < PIXELS) {
                FOR_EACH_UNROLLED (row, form.rows) {
                    sums[row][pixel] =
                        add_word(sums[row][pixel], word,
                                 ivec_load(weights + (column * form.rows + row) * LANES));
                }
            }
        }
        x += jump;
        at = opaque_offset(at + jump * strip->pixel_step);
    }
}

/* A partial tile, or channels that the vector before has already stored. */
static void store_part(const struct byte_store *store, size_t pixel, size_t channel,
                       const ivec sums[PIXELS + 1], size_t pixels, size_t skipped) {
    SIMD_NAME(convoy_requantize)
    (store, pixel, channel,
     &(struct sums_block){(const uint32_t *)sums + skipped, LANES, pixels, LANES - skipped});
}

ALWAYS_INLINE void run_tile(struct tile_form form, const struct strip *strip,
                            const struct byte_store *store, size_t out_x) {
    const size_t pixels = size_min(PIXELS, strip->out_width - out_x);
    const size_t x = out_x * strip->stride - strip->pad;
    const uint32_t *packed = strip->packed;
    for (size_t channel = 0; channel < strip->channels; channel += LANES) {
        const size_t start = vector_start(channel, strip->channels);
        ivec sums[2][PIXELS];
        FOR_EACH_UNROLLED (i, form.rows * PIXELS) {
            sums[i / PIXELS][i % PIXELS] = ivec_load(packed);
        }
        packed += LANES;
        for (size_t word = 0; word < strip->words; word++) {
            const uint8_t *rows[WORD_ROWS];
            memcpy(rows, strip->rows + word * WORD_ROWS, sizeof rows);
            for (size_t column = 0; column < strip->filter_width; column += form.columns) {
                add_step(form, strip, rows, x + column * strip->dilation, start, packed, sums);
                packed += form.columns * form.rows * LANES;
            }
        }
        FOR_EACH_UNROLLED (row, form.rows) {
            const size_t pixel = strip->first_pixel + row * strip->out_width + out_x;
            if (row > 0 && row == strip->out_rows) {
                break;
            }
            if (pixels == PIXELS && start == channel) {
                store_quantized(store, pixel, channel, LANES, sums[row], PIXELS, 1);
            } else {
                ivec in_memory[PIXELS + 1];
                FOR_EACH_UNROLLED (i, PIXELS + 1) {
                    in_memory[i] = sums[row][i % PIXELS];
                }
                store_part(store, pixel, channel, in_memory, pixels, channel - start);
            }
        }
    }
}

ALWAYS_INLINE void run_strip(struct tile_form form, const struct strip *strip,
                             const struct byte_store *store) {
    for (size_t out_x = 0; out_x < strip->out_width; out_x += PIXELS) {
        run_tile(form, strip, store, out_x);
    }
}

/* A task is one strip. The scratch is the row of padding. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const struct tile_form form = form_of(&filter);
    const struct byte_store store = byte_store_of(problem, operands);
    const uint8_t zero_point = store.numbers->input_zero_point;
    const size_t row_step = shape->width * problem->input_stride;
    const size_t strips = divide_up(problem->out_height, form.rows);
    struct strip strip = {
        .packed = operands->inputs[CONV_PACKED],
        .words = words_of(form, filter.height),
        .filter_width = filter.width,
        .width = shape->width,
        .channels = shape->channels,
        .pixel_step = problem->input_stride,
        .stride = shape->stride_x,
        .dilation = shape->dilation_x,
        .pad = shape->pad_left,
        .out_width = problem->out_width,
        .padding = (zero_point ^ CENTER) * (WORD_ROWS == 4 ? UINT32_C(0x01010101) : 0x00010001),
    };
    memset(operands->scratch, zero_point, row_step);
    for (size_t task = first; task < end; task++) {
        const size_t image = task / strips, out_y = task % strips * form.rows;
        for (size_t i = 0; i < strip.words * WORD_ROWS; i++) {
            const size_t y = out_y * shape->stride_y + i * shape->dilation_y - shape->pad_top;
            const bool needed = y < shape->height && i < filter.height + form.rows - 1;
            strip.rows[i] =
                needed ? input_bytes(problem, operands, image) + y * row_step : operands->scratch;
        }
        strip.first_pixel = (image * problem->out_height + out_y) * problem->out_width;
        strip.out_rows = size_min(form.rows, problem->out_height - out_y);
        if (!IS_FALLBACK && form.stride == 1) {
            run_strip(UNIT_STRIDE, &strip, &store);
        } else if (!IS_FALLBACK && form.stride == 2) {
            run_strip(DOUBLE_STRIDE, &strip, &store);
        } else {
            run_strip(ANY_STRIDE, &strip, &store);
        }
    }
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (!is_depthwise(shape)) {
        return "the layer must be depthwise";
    }
    if (shape->channels < LANES) {
        return "the channels must fill a vector";
    }
    if (HAS_DOT_PRODUCTS && problem->quantized.wide_weights) {
        return "the weights must fit a signed byte";
    }
    return shape->filter_height > HIGHEST_FILTER ? "the filter must be at most 15 high" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return divide_up(filter->channels, LANES) * packed_vectors(form_of(filter), filter) *
           sizeof(ivec);
}

/* One channel's weights in a column, from row `top` down. Above the filter, that has wrapped
 * around. */
static uint32_t word_of_weights(const struct conv_filter *filter, const int16_t *window, size_t top,
                                size_t column) {
    const unsigned bits = 32 / WORD_ROWS;
    uint32_t word = 0;
    for (size_t i = 0; i < WORD_ROWS; i++) {
        if (top + i < filter->height && column < filter->width) {
            const uint32_t weight = (uint32_t)window[(top + i) * filter->width + column];
            word |= (weight & ((UINT32_C(1) << bits) - 1)) << i * bits;
        }
    }
    return word;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const struct tile_form form = form_of(filter);
    for (size_t slot = 0; slot < round_up(filter->channels, LANES); slot++) {
        const size_t lane = slot % LANES;
        const size_t channel = vector_start(slot - lane, filter->channels) + lane;
        const int16_t *window = (const int16_t *)weights + channel * filter_depth(filter);
        uint32_t *to = (uint32_t *)packed + (slot - lane) * packed_vectors(form, filter) + lane;
        *to = starting_sum(filter, weights, bias, channel, CENTER);
        for (size_t word = 0; word < words_of(form, filter->height); word++) {
            for (size_t column = 0; column < round_up(filter->width, form.columns); column++) {
                for (size_t row = 0; row < form.rows; row++) {
                    to += LANES;
                    *to = word_of_weights(filter, window, word * WORD_ROWS - row, column);
                }
            }
        }
    }
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const struct tile_form form = form_of(&filter);
    const size_t strips = shape->batch * divide_up(problem->out_height, form.rows);
    const uint64_t pixel_vectors =
        (uint64_t)strips * round_up(problem->out_width, PIXELS) * divide_up(shape->channels, LANES);
    const uint64_t dot_products = pixel_vectors * (packed_vectors(form, &filter) - 1);
    const double words = (double)dot_products / (double)(form.rows * form.columns * PIXELS) *
                         (double)words_in_step(form);
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .scratch_bytes = shape->width * problem->input_stride,
        .tasks = strips,
        .operations = 2 * dot_products * WORD_ROWS * LANES,
        .cycles =
            CYCLES_PER_VECTOR * (CYCLES_PER_DOT * (double)dot_products + 0.75 * WORD_ROWS * words +
                                 3.0 * (double)(pixel_vectors * form.rows)),
    };
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

DEFINE_INT8_KERNEL(direct_int8_depthwise, NULL, FAMILY_DIRECT);
