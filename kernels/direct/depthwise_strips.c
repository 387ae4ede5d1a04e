/* Depthwise 3x3, 5x5 and 7x7 layers, one vector of channels at a time along a strip of outputs.
 * This file cuts a layer into strips; strip_3x3.c and strip_large.c compute them.
 *
 * A task is a block: a rectangle of output pixels, and a few of their channels. In a dilated layer
 * it takes every d-th row and column. Those outputs read only every d-th row and column of the
 * input, so the block is computed like an undilated one, with longer steps.
 *
 * A block's input or output may be staged: copied to or from the scratch. That gives the inner
 * loops whole vectors, little padding and no residual, whatever the layer. It also spreads pixels
 * that are a multiple of 1 KB apart, and so crowd into a few cache sets. */
#include "kernels/direct/prefetch.h"
#include "kernels/direct/strip.h"

enum {
    BLOCK_ROWS = 16,
    BLOCK_COLUMNS = 256,
    BLOCK_CHANNELS = 64,
    /* A staged block must fit in the first-level cache. */
    STAGED_ROWS = 8,
    STAGED_COLUMNS = 16,

    LINE_FLOATS = CACHE_LINE / sizeof(float)
};

/* One axis of a layer. Its outputs are `phases` interleaved sequences, each cut into `parts`. */
struct axis {
    size_t inputs, outputs, pad, dilation;
    size_t phases, parts, part_length;
};

struct strips_plan {
    struct conv_problem problem;
    size_t taps, stride;
    struct axis y, x;
    size_t channel_blocks; /* the last takes what is left over as well */
    bool stages_input, stages_padding, stages_output;
    size_t staged_pixel_bytes, staged_output; /* the latter is an offset in the scratch */
};

/* Some outputs along an axis, a dilation apart. Inputs are counted from the first that they read.
 */
struct span {
    size_t first, outputs;
    size_t first_inside, end_inside; /* the inputs that are not padding */
};

struct block {
    struct span y, x;
    struct store store; /* at the first pixel and channel */
    struct strip whole; /* the block as one strip, in the layer's own input and output */
};

static struct span span_at(const struct axis *axis, size_t stride, size_t index) {
    const size_t first =
        index / axis->phases * axis->part_length * axis->phases + index % axis->phases;
    return (struct span){
        .first = first,
        .outputs = positions_before(axis->outputs, first, axis->part_length, axis->dilation),
        .first_inside = positions_before(axis->pad, first * stride, SIZE_MAX, axis->dilation),
        .end_inside =
            positions_before(axis->pad + axis->inputs, first * stride, SIZE_MAX, axis->dilation),
    };
}

/* Narrows `axis` to `count` outputs from the span's `first`. */
static inline void narrow_axis(const struct strips_plan *plan, const struct span *span,
                               size_t first, size_t count, struct strip_axis *axis) {
    const size_t start = first * plan->stride;
    const size_t end = start + input_span(count, plan->stride, plan->taps, 1);
    axis->outputs = count;
    axis->before = plan->stages_padding ? 0 : size_max(span->first_inside, start) - start;
    axis->after = plan->stages_padding ? 0 : end - size_min(span->end_inside, end);
}

/* Copies the block's input to the scratch, and points `strip` there. */
static void stage_input(const struct strips_plan *plan, void *scratch, const struct block *block,
                        struct strip *strip) {
    const size_t rows = input_span(strip->y.outputs, plan->stride, plan->taps, 1);
    const size_t columns = input_span(strip->x.outputs, plan->stride, plan->taps, 1);
    const size_t pixel_bytes = plan->staged_pixel_bytes, channels = strip->channels;
    const size_t first_x = block->x.first_inside, end_x = size_min(columns, block->x.end_inside);
    const size_t step = strip->x.input_step;
    if (plan->stages_padding) {
        memset(scratch, 0, rows * columns * pixel_bytes);
    }
    for (size_t y = block->y.first_inside; y < size_min(rows, block->y.end_inside); y++) {
        uintptr_t from = strip->input + y * strip->y.input_step + first_x * step;
        uintptr_t to = (uintptr_t)scratch + (y * columns + first_x) * pixel_bytes;
        for (size_t x = first_x; x < end_x; x++, from += step, to += pixel_bytes) {
            if (channels == BLOCK_CHANNELS) {
                UNROLLED
                for (size_t channel = 0; channel < BLOCK_CHANNELS; channel += LANES) {
                    vec_store(floats_at(to) + channel, vec_load(floats_at(from) + channel));
                }
                continue;
            }
            for (size_t channel = 0; channel < channels; channel += LANES) {
                vec_store(floats_at(to) + channel,
                          vec_load_up_to(floats_at(from) + channel, channels - channel));
            }
        }
    }
    strip->input = (uintptr_t)scratch;
    strip->channels = size_max(channels, LANES);
    strip->x.input_step = pixel_bytes;
    strip->y.input_step = columns * pixel_bytes;
}

/* Passes a strip's sums through the epilogue, to `first` floats past the block's store. */
static void store_strip(const struct block *block, const struct strip *strip, size_t first,
                        struct pixel_block pixels) {
    const struct store store = block->store;
    const size_t step = strip->x.output_step;
    for (size_t row = 0; row < pixels.rows; row++) {
        uintptr_t from = strip->output + row * strip->y.output_step;
        size_t at = first + row * pixels.row_step;
        for (size_t x = 0; x < pixels.columns; x++, from += step, at += pixels.column_step) {
            if (pixels.channels == BLOCK_CHANNELS && !store.residual) { /* already clamped */
                UNROLLED
                for (size_t channel = 0; channel < BLOCK_CHANNELS; channel += LANES) {
                    vec_store(store.output + at + channel, vec_load(floats_at(from) + channel));
                }
                continue;
            }
            for (size_t channel = 0; channel < pixels.channels; channel += LANES) {
                const size_t lanes = pixels.channels - channel;
                store_sum(&store, at + channel, lanes, false,
                          vec_load_up_to(floats_at(from) + channel, lanes));
            }
        }
    }
}

/* What the inner loops leave undone, while the strip is still in the cache. */
static inline void finish_strip(const struct strips_plan *plan, const struct block *block,
                                const struct strip *strip, size_t done) {
    const struct strip *whole = &block->whole;
    const struct pixel_block pixels = {strip->y.outputs, whole->y.output_step / sizeof(float),
                                       strip->x.outputs, whole->x.output_step / sizeof(float),
                                       whole->channels};
    const size_t first = done * (plan->taps == 3 ? pixels.row_step : pixels.column_step);
    if (plan->stages_output) {
        store_strip(block, strip, first, pixels);
    }
    activate_stored(&block->store, first, pixels);
}

/* The last two strips share what is left, since a very low one is slow. */
static inline size_t next_strip_rows(size_t left) {
    return left <= MOST_STRIP_ROWS              ? left
           : left < (size_t)2 * MOST_STRIP_ROWS ? (left + 1) / 2
                                                : MOST_STRIP_ROWS;
}

/* Strips are about equally wide. To save code, wide ones come only in even widths. */
static inline size_t next_strip_columns(size_t left, size_t most) {
    const size_t columns = divide_up(left, divide_up(left, most));
    if (columns <= MOST_ODD_STRIP_COLUMNS || columns % 2 == 0) {
        return columns;
    }
    return columns < left ? columns + 1 : (columns + 1) / 2;
}

static void run_block(const struct strips_plan *plan, void *scratch, const struct block *block) {
    struct strip strip = block->whole;
    const size_t taps = plan->taps, stride = plan->stride;
    if (plan->stages_input) {
        stage_input(plan, scratch, block, &strip);
    }
    if (plan->stages_output) {
        strip.output = (uintptr_t)scratch + plan->staged_output;
        strip.x.output_step = plan->staged_pixel_bytes;
        strip.y.output_step = strip.x.outputs * plan->staged_pixel_bytes;
    }
    const struct span *span = taps == 3 ? &block->y : &block->x;
    struct strip_axis *across = taps == 3 ? &strip.y : &strip.x;
    for (size_t done = 0; done < span->outputs; done += across->outputs) {
        const size_t left = span->outputs - done;
        if (taps == 3) {
            narrow_axis(plan, span, done, next_strip_rows(left), across);
            convoy_strips_3x3[stride - 1][across->outputs - 1](&strip);
        } else {
            narrow_axis(plan, span, done,
                        next_strip_columns(left, most_strip_columns(taps, stride)), across);
            convoy_strips_large[taps == 7][stride - 1][across->outputs](&strip);
        }
        finish_strip(plan, block, &strip, done);
        strip.input += across->outputs * stride * across->input_step;
        strip.output += plan->stages_output ? 0 : across->outputs * across->output_step;
    }
}

static inline size_t span_count(const struct axis *axis) {
    return axis->phases * axis->parts;
}

/* The blocks of channels from `first` up to `end`, in one rectangle of pixels. */
static void run_rectangle(const struct strips_plan *plan, const struct operands *operands,
                          size_t index, size_t first, size_t end, bool weights_are_cold) {
    const struct conv_problem *problem = &plan->problem;
    const struct axis *y = &plan->y, *x = &plan->x;
    const size_t image = index / span_count(x) / span_count(y);
    struct block block;
    block.y = span_at(y, plan->stride, index / span_count(x) % span_count(y));
    block.x = span_at(x, plan->stride, index % span_count(x));
    if (block.y.outputs == 0 || block.x.outputs == 0) {
        return; /* a shorter phase has no last part */
    }
    const size_t input_bytes = problem->input_stride * sizeof(float);
    const size_t output_bytes = problem->output_stride * sizeof(float);
    const size_t top = block.y.first * plan->stride - y->pad,
                 left = block.x.first * plan->stride - x->pad;
    const uintptr_t input =
        (uintptr_t)input_image(problem, operands, image) + (top * x->inputs + left) * input_bytes;
    const struct store store =
        store_at(problem_store(problem, operands),
                 (image * y->outputs + block.y.first) * x->outputs + block.x.first, 0);
    const struct clamp clamp = store.residual ? NO_CLAMP : store.clamp;
    struct strip *whole = &block.whole;
    whole->min = vec_broadcast(clamp.min);
    whole->max = vec_broadcast(clamp.max);
    whole->y.input_step = y->dilation * x->inputs * input_bytes;
    whole->y.output_step = y->dilation * x->outputs * output_bytes;
    whole->x.input_step = x->dilation * input_bytes;
    whole->x.output_step = x->dilation * output_bytes;
    narrow_axis(plan, &block.y, 0, block.y.outputs, &whole->y);
    narrow_axis(plan, &block.x, 0, block.x.outputs, &whole->x);

    const size_t block_bytes = BLOCK_CHANNELS * (1 + plan->taps * plan->taps) * sizeof(float);
    for (size_t i = first; i < end; i++) {
        const size_t channel = i * BLOCK_CHANNELS;
        block.store = store_at(store, 0, channel);
        whole->input = input + channel * sizeof(float);
        whole->output = (uintptr_t)block.store.output;
        whole->channels =
            i + 1 < plan->channel_blocks ? BLOCK_CHANNELS : problem->shape.channels - channel;
        whole->packed = (const vec *)operands->inputs[CONV_PACKED] +
                        channel / LANES * (1 + plan->taps * plan->taps);
        if (weights_are_cold && i + 1 < end) {
            prefetch_lines((uintptr_t)whole->packed + block_bytes, block_bytes / CACHE_LINE);
        }
        run_block(plan, operands->scratch, &block);
    }
}

static void run(const void *variant, const struct strips_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const size_t blocks = plan->channel_blocks;
    for (size_t index = first / blocks; index * blocks < end; index++) {
        const size_t start = index * blocks;
        run_rectangle(plan, operands, index, size_max(first, start) - start,
                      size_min(end - start, blocks), start <= first);
    }
}

/* Into parts of about equal length, of at most `longest`. */
static void cut_axis(struct axis *axis, size_t longest, size_t unit) {
    axis->phases = size_min(axis->dilation, axis->outputs);
    const size_t in_phase = divide_up(axis->outputs, axis->phases);
    axis->part_length = round_up(divide_up(in_phase, divide_up(in_phase, longest)), unit);
    axis->parts = divide_up(in_phase, axis->part_length);
}

static size_t task_count(const struct strips_plan *plan) {
    return plan->problem.shape.batch * span_count(&plan->y) * span_count(&plan->x) *
           plan->channel_blocks;
}

/* How many times over the cache sets in use are filled by this many pixels. */
static double cache_load(const struct conv_problem *problem, size_t pixels) {
    return (double)(pixels * CACHE_LINE * CACHE_SETS) /
           (double)(sets_used(problem) * size_max(problem->caches.first_level, 1));
}

/* Whether copying costs less than the cache misses would. Larger filters read each input more
 * often, and so do vectors that are only part of a line. */
static bool is_too_crowded(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t most_sets = shape->filter_width == 3 ? 1 : FILLS_A_LINE ? 2 : 4;
    const size_t window_rows = size_min(shape->filter_height, shape->height);
    return sets_used(problem) <= most_sets &&
           cache_load(problem, window_rows * shape->width / shape->dilation_x) > 1;
}

static bool is_staged(const struct strips_plan *plan) {
    return plan->stages_input || plan->stages_output;
}

static size_t most_block_columns(const struct strips_plan *plan) {
    if (is_staged(plan)) {
        return STAGED_COLUMNS;
    }
    /* A load that straddles two lines is slow unless the vector before it left one in the cache. */
    const bool straddles = FILLS_A_LINE && plan->problem.input_stride % LANES != 0;
    return straddles && plan->stride == 2 ? 8 : BLOCK_COLUMNS;
}

static struct strips_plan make_plan(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    struct strips_plan plan = {
        .problem = *problem,
        .taps = shape->filter_width,
        .stride = shape->stride_x,
        .y = {.inputs = shape->height,
              .outputs = problem->out_height,
              .pad = shape->pad_top,
              .dilation = shape->dilation_y},
        .x = {.inputs = shape->width,
              .outputs = problem->out_width,
              .pad = shape->pad_left,
              .dilation = shape->dilation_x},
    };
    const size_t half = plan.taps / 2;
    plan.stages_padding = size_max(shape->pad_top, shape->pad_bottom) > half * shape->dilation_y ||
                          size_max(shape->pad_left, shape->pad_right) > half * shape->dilation_x;
    const bool narrow = shape->channels < LANES, crowded = is_too_crowded(problem);
    plan.stages_input = plan.stages_padding || narrow || crowded;
    plan.stages_output = problem->epilogue.residual || narrow ||
                         (crowded && sets_used(problem) == 1 && (plan.taps == 3 || !FILLS_A_LINE));
    plan.channel_blocks = size_max(shape->channels / BLOCK_CHANNELS, 1);
    cut_axis(&plan.x, most_block_columns(&plan), 1);
    /* Lower blocks, until the threads' shares are about even. */
    for (size_t rows = is_staged(&plan) ? STAGED_ROWS : BLOCK_ROWS; rows >= 4; rows /= 2) {
        cut_axis(&plan.y, rows, plan.taps == 3 ? MOST_STRIP_ROWS : 1);
        if (problem->threads == 1 || task_count(&plan) >= 6 * problem->threads) {
            break;
        }
    }
    /* An odd number of cache lines, so that the pixels use all the sets. */
    const size_t most_channels = shape->channels - (plan.channel_blocks - 1) * BLOCK_CHANNELS;
    plan.staged_pixel_bytes = (divide_up(most_channels, LINE_FLOATS) | 1) * CACHE_LINE;
    plan.staged_output = input_span(plan.y.part_length, plan.stride, plan.taps, 1) *
                         input_span(plan.x.part_length, plan.stride, plan.taps, 1) *
                         plan.staged_pixel_bytes;
    return plan;
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct strips_plan *)plan = make_plan(problem);
}

/* For each output vector, beyond its FMAs and the first fetch of its input. */
static double memory_cycles(const struct strips_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const double stride = (double)plan->stride;
    if (is_staged(plan)) {
        return (problem->shape.channels < LANES ? 8 : 2) * (1 + stride * stride) + 0.7 * stride;
    }
    /* A strip that overflows the cache fetches a line again for each vector in it. Even with one,
     * its many misses in the same few sets wait for each other. */
    const double load =
        cache_load(problem, input_span(MOST_STRIP_ROWS, plan->stride, 3, 1) *
                                input_span(plan->x.part_length, plan->stride, 3, 1));
    const bool overflows = !FILLS_A_LINE ? load * stride > 2
                                         : plan->stride == 2 && load > 4 && sets_used(problem) <= 8;
    return (plan->taps == 3 && overflows ? 3.7 : 0.7) * stride;
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const struct strips_plan plan = make_plan(problem);
    const size_t vectors = shape->batch * divide_up(shape->channels, LANES);
    const uint64_t fmas = vectors *
                          taps_inside(plan.y.outputs, plan.stride, plan.taps, plan.y.dilation,
                                      plan.y.pad, plan.y.inputs) *
                          taps_inside(plan.x.outputs, plan.stride, plan.taps, plan.x.dilation,
                                      plan.x.pad, plan.x.inputs);
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = is_staged(&plan)
                             ? plan.staged_output +
                                   plan.y.part_length * plan.x.part_length * plan.staged_pixel_bytes
                             : 0,
        .tasks = task_count(&plan),
        .operations = 2 * fmas * LANES,
        .cycles = (double)fmas * CYCLES_PER_FMA * 1.05 +
                  (double)(vectors * plan.y.outputs * plan.x.outputs) *
                      (fetch_cycles(shape) + memory_cycles(&plan)),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->filter_width != 3 && shape->filter_width != 5 && shape->filter_width != 7) {
        return "the filter must be 3x3, 5x5 or 7x7";
    }
    return is_dilated(shape) && shape->stride_x > 1 ? "a dilated filter must have stride 1"
                                                    : refuses_as_depthwise(shape);
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

DEFINE_KERNEL(direct_depthwise_strips, NULL, .family = FAMILY_DIRECT,
              .error_bound = DIRECT_ERROR_BOUND, .exact = true);
