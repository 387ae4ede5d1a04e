/* The direct convolution for every shape: the GEMM tile, reading filter windows where they lie.
 *
 * The output is cut into bands of rows. A layer with padding first copies a band's input into
 * scratch with its zeros, so that no tile meets a border and tiles run on from row to row. A
 * pointwise layer has nothing to copy, and is a plain GEMM. */
#include "kernels/gemm/panels.h"
#include "kernels/padding.h"

struct variant {
    size_t vectors;
    bool paired;
};

struct plan {
    struct conv_problem problem;
    struct panel_layout panels;
    size_t rows, columns; /* of the output, after the pool */
    size_t taps;          /* or pairs of them */
    size_t band_rows, bands;
    bool padded;
    size_t padded_rows, padded_columns;         /* of a band's copy */
    size_t row_step, column_step, channel_step; /* in what the tiles read: the copy or the image */
    size_t pixel_offsets, tap_offsets, bias, weights; /* parts of the packed data */
    size_t packed_bytes;
};

/* How many of a window's taps lie next to each other in memory. */
static size_t run_length(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t pixels = shape->dilation_x == 1 ? shape->filter_width : 1;
    if (problem->input_layout == CONVOY_NCHW) {
        return pixels;
    }
    return shape->groups == 1 ? pixels * shape->channels : shape->channels / shape->groups;
}

static size_t band_input_rows(const struct conv_problem *problem, size_t rows) {
    const convoy_conv_shape *shape = &problem->shape;
    return input_span(rows * problem->pool_height, shape->stride_y, shape->filter_height,
                      shape->dilation_y);
}

/* Each band reads all the weights. While those stay in the cache, short bands keep the input and
 * output near too; otherwise a band is as long as its input can stay there. */
static size_t choose_band_rows(const struct plan *plan) {
    enum {
        CACHED_FLOATS = SECOND_LEVEL_CACHE / 2 / sizeof(float),
        FEWEST_PIXELS = 48,
        SHORT_BAND_PIXELS = 720
    };
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t row_floats =
        shape->width * shape->channels * shape->stride_y * plan->problem.pool_height;
    size_t rows = size_max(CACHED_FLOATS / row_floats, divide_up(FEWEST_PIXELS, plan->columns));
    if (plan->panels.slots * plan->taps <= CACHED_FLOATS) {
        rows = size_min(rows, divide_up(SHORT_BAND_PIXELS, plan->columns));
    }
    size_t bands = divide_up(plan->rows, rows);
    if (plan->panels.count % plan->problem.threads != 0) {
        bands = round_up(bands, plan->problem.threads);
    }
    return divide_up(plan->rows, bands);
}

/* When rows are independent, a batch is one tall image, and tiles can span its small images. */
static void stack_batch(struct conv_problem *problem) {
    convoy_conv_shape *shape = &problem->shape;
    const size_t height = shape->batch * shape->height;
    const size_t widest =
        size_max(shape->width * shape->channels, problem->out_width * shape->out_channels);
    if (shape->filter_height == 1 && shape->stride_y == 1 && problem->pool_height == 1 &&
        problem->input_layout == CONVOY_NHWC && size_mul(height, widest) <= MAX_IMAGE_FLOATS &&
        shape->pad_top + shape->pad_bottom + shape->pad_left + shape->pad_right == 0) {
        problem->out_height = shape->height = height;
        shape->batch = 1;
    }
}

/* The floats from pixel to pixel in a band's copy. At a multiple of 1 KB, a tile's windows would
 * crowd into a few cache sets. */
static size_t spread_pixel(const struct conv_problem *problem) {
    const size_t channels = problem->shape.channels;
    return channels % 256 == 0 ? channels + CACHE_LINE / sizeof(float) : channels;
}

static struct plan make_plan(const struct conv_kernel *self, const struct conv_problem *given) {
    struct plan plan = {.problem = *given, .packed_bytes = sizeof plan};
    stack_batch(&plan.problem);
    const struct conv_problem *problem = &plan.problem;
    const convoy_conv_shape *shape = &problem->shape;

    const struct variant *variant = self->variant;
    plan.panels = lay_out_panels(shape, variant->vectors, variant->paired);
    plan.taps = variant->paired
                    ? conv_depth(shape) / run_length(problem) * divide_up(run_length(problem), 2)
                    : conv_depth(shape);
    plan.rows = pooled_height(problem);
    plan.columns = pooled_width(problem);
    plan.band_rows = choose_band_rows(&plan);
    plan.bands = divide_up(plan.rows, plan.band_rows);

    plan.padded = shape->pad_top + shape->pad_bottom + shape->pad_left + shape->pad_right > 0;
    plan.padded_rows = band_input_rows(problem, plan.band_rows);
    plan.padded_columns = input_span(plan.columns * problem->pool_width, shape->stride_x,
                                     shape->filter_width, shape->dilation_x);
    const size_t height = plan.padded ? plan.padded_rows : shape->height;
    const size_t width = plan.padded ? plan.padded_columns : shape->width;
    const bool planar = problem->input_layout == CONVOY_NCHW;
    plan.column_step = planar ? 1 : plan.padded ? spread_pixel(problem) : shape->channels;
    plan.row_step = width * plan.column_step;
    plan.channel_step = planar ? height * width : 1;

    plan.pixel_offsets = reserve_part(&plan.packed_bytes, plan.band_rows * plan.columns);
    plan.tap_offsets = reserve_part(&plan.packed_bytes, plan.taps);
    plan.bias = reserve_part(&plan.packed_bytes, plan.panels.slots);
    plan.weights = reserve_part(&plan.packed_bytes, plan.panels.slots * plan.taps);
    return plan;
}

/* Returns the corner of the band's first filter window. */
static const float *band_input(const struct plan *plan, const float *image, size_t first_row,
                               size_t rows, float *scratch) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t top = first_row * plan->problem.pool_height * shape->stride_y;
    if (!plan->padded) {
        return image + top * plan->row_step;
    }
    const struct overlap columns =
        overlap_of(0, plan->padded_columns, shape->pad_left, shape->width);
    const size_t planes = plan->problem.input_layout == CONVOY_NCHW ? shape->channels : 1;
    const size_t pixel_floats = shape->channels / planes;
    const size_t input_rows = band_input_rows(&plan->problem, rows);
    for (size_t plane = 0; plane < planes; plane++) {
        for (size_t row = 0; row < input_rows; row++) {
            const size_t y = top + row - shape->pad_top; /* wraps around above the image */
            const size_t at = (plane * shape->height + y) * shape->width * pixel_floats;
            copy_padded_row(scratch + plane * plan->channel_step + row * plan->row_step,
                            y < shape->height ? image + at : NULL, columns, plan->padded_columns,
                            pixel_floats, plan->column_step);
        }
    }
    return scratch;
}

static void run_panel(const struct plan *plan, const struct conv_buffers *buffers,
                      const float *input, size_t first_pixel, size_t pixels, struct panel panel) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t at = first_pixel * shape->out_channels + panel.first_channel;
    struct gemm gemm = {
        .pixel_offsets = part_at(plan, plan->pixel_offsets),
        .tap_offsets = part_at(plan, plan->tap_offsets),
        .pixels = pixels,
        .taps = plan->taps,
        .weights = (const float *)part_at(plan, plan->weights) + panel.first_slot * plan->taps,
        .bias = (const float *)part_at(plan, plan->bias) + panel.first_slot,
        .channels = panel.channels,
        .paired = plan->panels.paired,
        .prefetch = plan->packed_bytes > SECOND_LEVEL_CACHE,
        .output = buffers->output + at,
        .output_stride = shape->out_channels,
        .residual = buffers->residual ? buffers->residual + at : NULL,
        .clamp = problem->clamp,
    };
    input += panel.group * (shape->channels / shape->groups) * plan->channel_step;
    for (size_t y = 0; y < problem->pool_height; y++) {
        for (size_t x = 0; x < problem->pool_width; x++) {
            gemm.input = input + y * shape->stride_y * plan->row_step +
                         x * shape->stride_x * plan->column_step;
            convoy_gemm(&gemm);
            gemm.keep_larger = true;
        }
    }
}

/* A task is one panel of one band of one image. */
static void run(const void *packed, const struct conv_buffers *buffers, size_t first, size_t end) {
    const struct plan *plan = packed;
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t panels = plan->panels.count;
    for (size_t band = first / panels, task = first; task < end; band++) {
        const size_t image = band / plan->bands;
        const size_t first_row = band % plan->bands * plan->band_rows;
        const size_t rows = size_min(plan->band_rows, plan->rows - first_row);
        const float *input = band_input(plan, buffers->input + image * input_image_floats(shape),
                                        first_row, rows, buffers->scratch);
        for (; task < size_min(end, (band + 1) * panels); task++) {
            run_panel(plan, buffers, input, (image * plan->rows + first_row) * plan->columns,
                      rows * plan->columns, panel_at(&plan->panels, task - band * panels));
        }
    }
}

struct tap {
    size_t channel, y, x;
};

/* Unpaired taps go as convoy_pack_panels has them. Paired ones go in the order of memory. */
static struct tap tap_at(const struct plan *plan, size_t index) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t channels = shape->channels / shape->groups;
    const size_t positions = shape->filter_height * shape->filter_width;
    const bool by_plane = plan->panels.paired && plan->problem.input_layout == CONVOY_NCHW;
    const size_t position = by_plane ? index % positions : index / channels;
    return (struct tap){by_plane ? index / positions : index % channels,
                        position / shape->filter_width, position % shape->filter_width};
}

static uint32_t tap_offset(const struct plan *plan, struct tap tap) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    return (uint32_t)(tap.y * shape->dilation_y * plan->row_step +
                      tap.x * shape->dilation_x * plan->column_step +
                      tap.channel * plan->channel_step);
}

/* A run of odd length ends in a pair that repeats a tap, with a weight of zero. */
static void pack_pairs(struct plan *plan, const float *weights) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const struct panel_layout *panels = &plan->panels;
    const size_t length = run_length(&plan->problem);
    uint32_t *offsets = writable_part_at(plan, plan->tap_offsets);
    float *packed = writable_part_at(plan, plan->weights);
    for (size_t index = 0; index < conv_depth(shape); index++) {
        const size_t within = index % length;
        const size_t pair = index / length * divide_up(length, 2) + within / 2;
        const size_t half = within == length - 1 ? 1 : within % 2;
        const struct tap tap = tap_at(plan, index);
        const float *weight =
            weights + (tap.channel * shape->filter_height + tap.y) * shape->filter_width + tap.x;
        offsets[pair] = tap_offset(plan, tap) - (uint32_t)half;
        for (size_t channel = 0; channel < shape->out_channels; channel++) {
            const size_t row = channel / panels->group_channels * plan->taps + pair;
            const size_t lane =
                paired_lane(channel % panels->group_channels, panels->group_channels);
            packed[row * panels->group_slots + lane + half] = weight[channel * conv_depth(shape)];
        }
    }
}

static void pack(const struct conv_kernel *self, const struct conv_problem *problem,
                 const float *weights, const float *bias, void *packed) {
    struct plan *plan = packed;
    *plan = make_plan(self, problem);
    const convoy_conv_shape *shape = &problem->shape;

    uint32_t *pixel = writable_part_at(packed, plan->pixel_offsets);
    for (size_t y = 0; y < plan->band_rows; y++) {
        for (size_t x = 0; x < plan->columns; x++) {
            *pixel++ = (uint32_t)(y * problem->pool_height * shape->stride_y * plan->row_step +
                                  x * problem->pool_width * shape->stride_x * plan->column_step);
        }
    }
    convoy_pack_bias(&plan->panels, bias, writable_part_at(packed, plan->bias));
    if (plan->panels.paired) {
        pack_pairs(plan, weights);
        return;
    }
    uint32_t *offsets = writable_part_at(packed, plan->tap_offsets);
    for (size_t index = 0; index < plan->taps; index++) {
        offsets[index] = tap_offset(plan, tap_at(plan, index));
    }
    convoy_pack_panels(&plan->panels, shape, weights, writable_part_at(packed, plan->weights));
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct plan plan = make_plan(self, problem);
    const convoy_conv_shape *shape = &plan.problem.shape;
    const size_t copied = plan.padded ? plan.padded_rows * plan.padded_columns *
                                            size_max(plan.column_step, shape->channels)
                                      : 0;
    const size_t window = problem->pool_height * problem->pool_width;
    const size_t pixels = shape->batch * plan.rows * plan.columns;
    const size_t band_pixels = plan.band_rows * plan.columns;
    const double band_cycles =
        streaming_cycles((double)window * convoy_gemm_cycles(&plan.panels, band_pixels, plan.taps),
                         plan.packed_bytes) +
        (double)copied / 12 + (plan.padded ? 20.0 * (double)plan.padded_rows : 0);
    return (struct conv_needs){
        .packed_bytes = plan.packed_bytes,
        .scratch_bytes = copied * sizeof(float),
        .tasks = shape->batch * plan.bands * plan.panels.count,
        .operations = (uint64_t)2 * pixels * window * plan.panels.slots * plan.taps,
        .cycles = band_cycles * (double)pixels / (double)band_pixels,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct variant *variant = self->variant;
    struct conv_problem interleaved = *problem;
    interleaved.input_layout = CONVOY_NHWC;
    if (variant->paired && run_length(&interleaved) < 2) {
        return "no two taps are neighbours in memory";
    }
    if (variant->paired &&
        gemm_vectors(shape->out_channels / shape->groups, true) > variant->vectors) {
        return "it is for few output channels";
    }
    return NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    /* Each plane is a stream of its own, and many of them overwhelm the first-level cache. */
    enum {
        MAX_PLANES = 16
    };
    const struct variant *variant = self->variant;
    const bool reads_planes =
        problem->shape.channels <= MAX_PLANES && (!variant->paired || run_length(problem) > 1);
    return gemm_extras(&problem->shape) | (reads_planes ? EXTRA_NCHW_INPUT : 0);
}

/* Named by pixels x output channels. */
#define TILED_KERNEL(pixels, channels)                                                             \
    DEFINE_KERNEL(direct_##pixels##x##channels, FAMILY_DIRECT,                                     \
                  &(const struct variant){.vectors = (channels) / LANES})

#if LANES > 4
static const struct variant paired = {GEMM_MAX_VECTORS, true};
DEFINE_KERNEL(direct_paired, FAMILY_DIRECT, &paired);
#endif

#if LANES == 16
TILED_KERNEL(6, 64);
TILED_KERNEL(9, 48);
TILED_KERNEL(10, 32);
#elif defined(SIMD_AVX2)
TILED_KERNEL(6, 16);
TILED_KERNEL(4, 24);
#elif defined(SIMD_NEON)
TILED_KERNEL(6, 16);
TILED_KERNEL(10, 8);
#else
TILED_KERNEL(6, 8);
#endif
