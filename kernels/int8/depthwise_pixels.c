/* 8-bit depthwise layers pixel by pixel, for AVX2, which has too few registers for depthwise.c's
 * tiles to pay.
 *
 * A whole vector of bytes is loaded from each pixel under the filter, and those of two pixels are
 * interleaved for one multiplication. At 3x3 and stride 1, two outputs, one above the other, share
 * that work. The pixels that such a tile reads are its *patch*. */
#include "kernels/int8/define.h"
#include "kernels/padding.h"
#include "kernels/simd/interleaved.h"

enum {
    GROUP = 4 * LANES, /* channels that are done together */
    GROUP_BYTES = GROUP * sizeof(uint32_t),
    MOST_TAPS = 49
};

struct patch_form {
    size_t rows; /* of outputs */
    size_t taps; /* of the filter */
};

#define TWO_ROWS ((struct patch_form){2, 9})

static struct patch_form form_of(const struct conv_filter *filter) {
    const bool shares = filter->height == 3 && filter->width == 3 && filter->stride_y == 1 &&
                        filter->dilation_y == 1;
    return shares ? TWO_ROWS : (struct patch_form){1, filter_depth(filter)};
}

ALWAYS_INLINE size_t pair_count(struct patch_form form) {
    return form.rows == 2 ? 6 : divide_up(form.taps, 2);
}

/* A pair's first or second pixel, numbered through the patch. An odd last one is used twice. */
ALWAYS_INLINE size_t paired_pixel(struct patch_form form, size_t pair, size_t which) {
    static const uint8_t of_two_rows[6][2] = {{3, 6}, {4, 7}, {5, 8}, {2, 11}, {0, 1}, {9, 10}};
    return form.rows == 2 ? of_two_rows[pair][which] : size_min(2 * pair + which, form.taps - 1);
}

/* The filter's tap that meets that pixel for one of the outputs. Past the last if none does. */
ALWAYS_INLINE size_t paired_tap(struct patch_form form, size_t pair, size_t which, size_t row) {
    return form.rows == 2 ? paired_pixel(form, pair, which) - 3 * row : 2 * pair + which;
}

ALWAYS_INLINE bool is_needed(struct patch_form form, size_t pair, size_t row) {
    return form.rows == 1 || paired_tap(form, pair, 0, row) < form.taps ||
           paired_tap(form, pair, 1, row) < form.taps;
}

/* A group's packed form is its starting sums, and then weights wherever a row needs a pair. */
ALWAYS_INLINE size_t packed_group_bytes(struct patch_form form) {
    return (1 + form.rows * divide_up(form.taps, 2)) * GROUP_BYTES;
}

/* The last group overlaps the one before it, so that all are whole. */
static size_t group_start(size_t channel, size_t channels) {
    return size_min(channel, channels - GROUP);
}

/* Tiles along a row, whose patches have padding in the same places. */
struct tile_run {
    const uint8_t *patch[MOST_TAPS]; /* the first tile's: in the image, or in a row of padding */
    size_t step;                     /* from one patch to the next */
    size_t first, count;             /* of the output's pixels */
    size_t below;                    /* pixels on to the second row; 0 if the image has none */
    size_t channels;
    const uint8_t *packed;
    struct byte_store store;
};

/* Returns where the next pair's weights are. */
ALWAYS_INLINE const uint8_t *add_pair(struct patch_form form, size_t pair,
                                      const uint8_t *const *patch, size_t at,
                                      const uint8_t *weights, ivec sums[2][4]) {
    ivec inputs[4];
    interleave_and_widen(ivec_load(patch[paired_pixel(form, pair, 0)] + at),
                         ivec_load(patch[paired_pixel(form, pair, 1)] + at), inputs);
    FOR_EACH_UNROLLED (row, form.rows) {
        if (is_needed(form, pair, row)) {
            FOR_EACH_UNROLLED (i, 4) {
                sums[row][i] = ivec_add_stored_pairs(sums[row][i], inputs[i], weights);
                weights += sizeof(ivec);
            }
        }
    }
    return weights;
}

ALWAYS_INLINE void sum_group(struct patch_form form, const uint8_t *const *patch, size_t at,
                             const uint8_t *packed, ivec sums[2][4]) {
    FOR_EACH_UNROLLED (i, 4 * form.rows) {
        sums[i / 4][i % 4] = ivec_load(packed + i % 4 * sizeof(ivec));
    }
    packed += GROUP_BYTES;
    if (form.rows == 2) {
        FOR_EACH_UNROLLED (pair, pair_count(TWO_ROWS)) {
            packed = add_pair(form, pair, patch, at, packed, sums);
        }
        return;
    }
    for (size_t pair = 0; pair < pair_count(form); pair++) {
        packed = add_pair(form, pair, patch, at, packed, sums);
    }
}

/* For any epilogue. It leaves out the channels that the group before has stored. */
static NEVER_INLINE void store_slowly(const struct tile_run *run, size_t pixel, size_t channel,
                                      ivec a, ivec b, ivec c, ivec d) {
    const size_t skipped = channel - group_start(channel, run->channels);
    ivec sums[5] = {0}; /* a block is read in whole vectors */
    put_in_order((const ivec[]){a, b, c, d}, sums);
    const struct sums_block block = {(const uint32_t *)sums + skipped, GROUP, 1, GROUP - skipped};
    SIMD_NAME(convoy_requantize)(&run->store, pixel, channel, &block);
}

static NEVER_INLINE void store_looked_up(uint8_t *to, ivec bytes, const uint8_t *table) {
    ivec_store(to, look_up_bytes(bytes, table));
}

/* For a layer that rounds once. The first row comes last, and so replaces a second one that the
 * image lacks. */
ALWAYS_INLINE void store_quickly(struct patch_form form, const struct byte_store *store,
                                 size_t pixel, size_t below, size_t channel, ivec sums[2][4]) {
    ivec bytes[2];
    FOR_EACH_UNROLLED (row, form.rows) {
        vec values[4];
        FOR_EACH_UNROLLED (i, 4) {
            values[i] =
                vec_of_ivec(sums[row][i]) * vec_load_interleaved(store->scales + channel, i);
        }
        bytes[row] = round_interleaved_to_bytes(values, &store->last);
    }
    FOR_EACH_UNROLLED (i, form.rows) {
        const size_t row = form.rows - 1 - i;
        uint8_t *to = store->output + (pixel + row * below) * store->stride + channel;
        if (LIKELY(!store->table)) {
            ivec_store(to, bytes[row]);
        } else {
            store_looked_up(to, bytes[row], store->table);
        }
    }
}

ALWAYS_INLINE void run_tiles(struct patch_form form, const struct tile_run *run) {
    const struct byte_store store = run->store; /* or it would be read again after each store */
    const bool is_quick = !store.rounds_twice && !store.gives_sums && store.numbers->is_bounded;
    const size_t channels = run->channels, end = run->first + run->count;
    for (size_t pixel = run->first, at = 0; pixel < end; pixel++, at += run->step) {
        const uint8_t *packed = run->packed;
        for (size_t channel = 0; channel < channels; channel += GROUP) {
            const size_t start = group_start(channel, channels);
            ivec sums[2][4];
            sum_group(form, run->patch, at + start, packed, sums);
            packed += packed_group_bytes(form);
            if (LIKELY(is_quick)) {
                store_quickly(form, &store, pixel, run->below, start, sums);
                continue;
            }
            FOR_EACH_UNROLLED (row, form.rows) {
                const ivec *own = sums[row];
                if (row == 0 || run->below) {
                    store_slowly(run, pixel + row * run->below, channel, own[0], own[1], own[2],
                                 own[3]);
                }
            }
        }
    }
}

static NEVER_INLINE void run_two_rows(const struct tile_run *run) {
    run_tiles(TWO_ROWS, run);
}

static NEVER_INLINE void run_one_row(const struct tile_run *run, size_t taps) {
    run_tiles((struct patch_form){1, taps}, run);
}

/* `y` and `x` are the patch's corner. Above or left of the image, they have wrapped around. */
static NEVER_INLINE void find_patch(const struct conv_problem *problem, const uint8_t *image,
                                    const uint8_t *padding, size_t rows, size_t y, size_t x,
                                    const uint8_t **patch) {
    const convoy_conv_shape shape = problem->shape;
    const size_t stride = problem->input_stride;
    for (size_t row = 0; row < rows; row++, y += shape.dilation_y) {
        for (size_t i = 0, column = x; i < shape.filter_width; i++, column += shape.dilation_x) {
            *patch++ = y < shape.height && column < shape.width
                           ? image + (y * shape.width + column) * stride
                           : padding;
        }
    }
}

/* A task is one row of tiles. The scratch is the row of padding. */
static void run(const void *variant, const struct conv_problem *problem,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const struct patch_form form = form_of(&filter);
    const size_t strips = divide_up(problem->out_height, form.rows);
    const size_t span = input_span(1, 1, filter.width, filter.dilation_x);
    struct tile_run run = {.step = shape->stride_x * problem->input_stride,
                           .channels = shape->channels,
                           .packed = operands->inputs[CONV_PACKED],
                           .store = byte_store_of(problem, operands)};
    memset(operands->scratch, run.store.numbers->input_zero_point,
           shape->width * problem->input_stride);
    for (size_t task = first; task < end; task++) {
        const size_t image = task / strips, out_y = task % strips * form.rows;
        run.below = out_y + 1 < problem->out_height ? problem->out_width : 0;
        for (size_t done = 0; done < problem->out_width; done += run.count) {
            const size_t x = done * shape->stride_x - shape->pad_left;
            const bool inside = x < shape->width && span <= shape->width - x;
            run.first = (image * problem->out_height + out_y) * problem->out_width + done;
            run.count = inside ? size_min((shape->width - x - span) / shape->stride_x + 1,
                                          problem->out_width - done)
                               : 1;
            find_patch(problem, input_bytes(problem, operands, image), operands->scratch,
                       filter.height + form.rows - 1, out_y * shape->stride_y - shape->pad_top, x,
                       run.patch);
            if (form.rows == 2) {
                run_two_rows(&run);
            } else {
                run_one_row(&run, form.taps);
            }
        }
    }
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (!is_depthwise(shape)) {
        return "the layer must be depthwise";
    }
    if (shape->channels < GROUP) {
        return "it needs at least 32 channels";
    }
    return conv_depth(shape) > MOST_TAPS ? "the filter must have at most 49 taps" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return divide_up(filter->channels, GROUP) * packed_group_bytes(form_of(filter));
}

static COLD void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                      const void *weights, const void *bias, void *packed) {
    (void)self;
    const struct patch_form form = form_of(filter);
    for (size_t slot = 0; slot < round_up(filter->channels, GROUP); slot++) {
        const size_t lane = slot % GROUP;
        const size_t channel = group_start(slot - lane, filter->channels) + channel_in_lane(lane);
        const uint16_t *window = (const uint16_t *)weights + channel * form.taps;
        uint32_t *to =
            (uint32_t *)writable_part_at(packed, slot / GROUP * packed_group_bytes(form)) + lane;
        *to = starting_sum(filter, weights, bias, channel, 0);
        for (size_t i = 0; i < pair_count(form) * form.rows; i++) {
            const size_t pair = i / form.rows, row = i % form.rows;
            const size_t low = paired_tap(form, pair, 0, row),
                         high = paired_tap(form, pair, 1, row);
            if (is_needed(form, pair, row)) {
                to += GROUP;
                *to = (low < form.taps ? window[low] : 0) |
                      (high < form.taps ? (uint32_t)window[high] << 16 : 0);
            }
        }
    }
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const struct patch_form form = form_of(&filter);
    const size_t strips = shape->batch * divide_up(problem->out_height, form.rows);
    const uint64_t tiles =
        (uint64_t)strips * problem->out_width * divide_up(shape->channels, GROUP);
    const size_t products = form.rows * divide_up(form.taps, 2);
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .scratch_bytes = shape->width * problem->input_stride,
        .tasks = strips,
        .operations = tiles * products * 4 * GROUP,
        .cycles =
            (double)(tiles * (3 * products + 2 * pair_count(form) + 9 * form.rows) + 150 * strips),
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct conv_problem *)plan = *problem;
}

DEFINE_INT8_KERNEL(direct_int8_depthwise_pixels, NULL, FAMILY_DIRECT);
