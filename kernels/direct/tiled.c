/* The direct convolution for every shape: the GEMM tile, reading filter windows where they lie.
 *
 * The output is cut into bands of rows. A layer with padding first copies a band's input into
 * scratch with its zeros, so that no tile meets a border and tiles run on from row to row. A
 * pointwise layer has nothing to copy, and is a plain GEMM. */
#include "kernels/direct/dot.h"
#include "kernels/direct/spans.h"
#include "kernels/direct/stacking.h"
#include "kernels/gemm/upcoming.h"
#include "kernels/prologue/load.h"
#include "kernels/tensor/tensor.h"

struct variant {
    size_t vectors;
    size_t span; /* see spans.h */
};

struct tiled_plan {
    struct conv_problem problem;
    struct panel_layout panels;
    struct packed_parts packed;
    size_t rows, columns; /* of the output, after the pool */
    size_t span, taps;    /* each of these taps is `span` neighbouring inputs */
    size_t band_rows, bands;
    bool copies;                                /* each band's input */
    bool planar;                                /* what the tiles read is NCHW */
    size_t copied_rows, copied_columns;         /* with the padding */
    size_t row_step, column_step, channel_step; /* in what the tiles read: the copy or the image */
    size_t pixel_offsets, tap_offsets, plan_bytes; /* the tables that follow this struct */
};

/* A constant in the sets with four lanes or one, which have no dot.c to link. */
#define TAKES_DOT_PRODUCTS(span) (LANES > 4 && (span) == LANES)

static struct panel_layout panels_of(const struct variant *variant,
                                     const struct conv_filter *filter) {
    struct panel_layout panels = lay_out_panels(filter, variant->vectors, variant->span == 2);
    if (TAKES_DOT_PRODUCTS(variant->span)) {
        panels.group_slots = panels.group_channels * LANES;
        panels.slots = filter->groups * panels.group_slots;
    }
    return panels;
}

static struct packed_parts parts_of(const struct variant *variant,
                                    const struct conv_filter *filter) {
    const struct panel_layout panels = panels_of(variant, filter);
    return panel_parts(&panels, span_count(filter, variant->span));
}

/* Each band reads all the weights. While those stay in the cache, short bands keep the input and
 * output near too; otherwise a band is as long as its input can stay there. */
static size_t choose_band_rows(const struct tiled_plan *plan) {
    enum {
        FEWEST_PIXELS = 48,
        SHORT_BAND_PIXELS = LANES > 1 ? 720 : FEWEST_PIXELS
    };
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const bool weights_near = stays_near(problem, plan->packed.bytes);
    const size_t row_bytes =
        shape->width * shape->channels * shape->stride_y * problem->pool_height * sizeof(float);
    const size_t bytes = weights_near && is_pointwise(problem) ? problem->caches.first_level
                                                               : problem->caches.second_level / 4;
    size_t rows = size_max(bytes / row_bytes, divide_up(FEWEST_PIXELS, plan->columns));
    if (weights_near) {
        rows = size_min(rows, divide_up(SHORT_BAND_PIXELS, plan->columns));
    }
    if (LANES == 1 && has_padding(shape)) { /* its cores have more time than room for a copy */
        rows = divide_up(GEMM_MAX_PIXELS, plan->columns);
    }
    /* Threads share the rows if they can, since the layers before and after are shared that way
     * too. Only weights that come from afar are worth sharing instead. */
    size_t bands = divide_up(plan->rows, rows);
    if (weights_near || bands > 1 || plan->panels.count % problem->threads != 0) {
        bands = round_up(bands, problem->threads);
    }
    rows = divide_up(plan->rows, bands);
    const size_t vectors = gemm_vectors(plan->panels.width, plan->panels.paired);
    return plan->columns == 1 ? size_min(round_up(rows, gemm_tile_pixels(vectors)), plan->rows)
                              : rows;
}

/* The floats from pixel to pixel in a band's copy. At a multiple of 1 KB, a tile's windows would
 * all fall into a few cache sets. */
static size_t spread_pixel(const struct conv_problem *problem) {
    const size_t channels = problem->shape.channels;
    return channels % 256 == 0 ? channels + CACHE_LINE / sizeof(float) : channels;
}

/* Decides whether the tiles read the image or a copy of each band, and how that lies in memory. */
static void lay_out_input(struct tiled_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const bool nchw = problem->input_layout == CONVOY_NCHW;
    const bool splits_spans = nchw || (problem->input_stride != shape->channels &&
                                       spans_cross_pixels(&filter, plan->span));
    plan->copies = has_padding(shape) || problem->prologue.kind != PROLOGUE_NONE ||
                   (plan->span > 1 && splits_spans);
    plan->planar = nchw && plan->span == 1;
    plan->copied_rows = band_input_rows(problem, plan->band_rows);
    plan->copied_columns = input_span(plan->columns * problem->pool_width, shape->stride_x,
                                      shape->filter_width, shape->dilation_x);
    const size_t height = plan->copies ? plan->copied_rows : shape->height;
    const size_t width = plan->copies ? plan->copied_columns : shape->width;
    plan->column_step = plan->planar   ? 1
                        : plan->copies ? spread_pixel(problem)
                                       : problem->input_stride;
    plan->row_step = width * plan->column_step;
    plan->channel_step = plan->planar ? height * width : 1;
}

static struct tiled_plan make_plan(const struct variant *variant,
                                   const struct conv_problem *given) {
    const struct conv_filter filter = filter_of(&given->shape);
    struct tiled_plan plan = {
        .problem = *given,
        .panels = panels_of(variant, &filter),
        .packed = parts_of(variant, &filter),
        .span = variant->span,
        .taps = span_count(&filter, variant->span),
        .plan_bytes = sizeof plan,
    };
    stack_rows(&plan.problem);
    plan.rows = pooled_height(&plan.problem);
    plan.columns = pooled_width(&plan.problem);
    plan.band_rows = choose_band_rows(&plan);
    plan.bands = divide_up(plan.rows, plan.band_rows);
    lay_out_input(&plan);
    plan.pixel_offsets = reserve_part(&plan.plan_bytes, plan.band_rows * plan.columns);
    plan.tap_offsets = reserve_part(&plan.plan_bytes, plan.taps);
    return plan;
}

/* Writes the part of a row of the copy that is not padding. `y` is inside the image. */
static void copy_pixels(const struct tiled_plan *plan, const struct load *load, const float *image,
                        size_t y, struct overlap columns, float *to) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t pixel = y * shape->width + columns.source, plane = shape->height * shape->width;
    if (plan->planar) {
        copy_runs(to, plan->channel_step, image + pixel, plane, shape->channels, columns.inside);
    } else if (plan->problem.input_layout == CONVOY_NCHW) {
        SIMD_NAME(convoy_transpose)
        (image + pixel, plane, to, plan->column_step, shape->channels, columns.inside);
    } else {
        convoy_load_pixels(load, to, plan->column_step, image + pixel * plan->problem.input_stride,
                           plan->problem.input_stride, columns.inside, shape->channels);
    }
}

static void clear_pixels(const struct tiled_plan *plan, float *to, size_t pixels) {
    const size_t planes = plan->planar ? plan->problem.shape.channels : 1;
    for (size_t plane = 0; plane < planes; plane++) {
        clear_floats(to + plane * plan->channel_step, pixels * plan->column_step);
    }
}

/* Returns the corner of the band's first filter window. */
static const float *band_input(const struct tiled_plan *plan, const struct operands *operands,
                               size_t index, size_t first_row, size_t rows) {
    const float *image = input_image(&plan->problem, operands, index);
    float *scratch = operands->scratch;
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t top = first_row * plan->problem.pool_height * shape->stride_y;
    if (!plan->copies) {
        return image + top * plan->row_step;
    }
    const struct load load = load_of(&plan->problem, operands, index);
    if (is_pointwise(&plan->problem)) {
        copy_pixels(plan, &load, image, top,
                    (struct overlap){.inside = rows * plan->problem.pool_height}, scratch);
        return scratch;
    }
    const struct overlap columns =
        overlap_of(0, plan->copied_columns, shape->pad_left, shape->width);
    const size_t end = columns.before + columns.inside;
    const size_t input_rows = band_input_rows(&plan->problem, rows);
    for (size_t row = 0; row < input_rows; row++) {
        const size_t y = top + row - shape->pad_top; /* wraps around above the image */
        float *to = scratch + row * plan->row_step;
        if (y < shape->height) {
            clear_pixels(plan, to, columns.before);
            copy_pixels(plan, &load, image, y, columns, to + columns.before * plan->column_step);
            clear_pixels(plan, to + end * plan->column_step, plan->copied_columns - end);
        } else {
            clear_pixels(plan, to, plan->copied_columns);
        }
    }
    return scratch;
}

static void run_panel(const struct tiled_plan *plan, const struct operands *operands,
                      const struct outlook *outlook, const float *input, size_t first_pixel,
                      size_t pixels, size_t index) {
    const struct panel panel = panel_at(&plan->panels, index);
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    struct gemm gemm = {
        .pixel_offsets = part_at(plan, plan->pixel_offsets),
        .tap_offsets = part_at(plan, plan->tap_offsets),
        .pixels = pixels,
        .taps = plan->taps,
        .weights = outlook->weights + panel.first_slot * plan->taps,
        .bias = packed_part(operands, 0) + panel.first_slot,
        .channels = panel.channels,
        .paired = plan->panels.paired,
        .cold_output = problem->cold_output,
        .store = store_at(problem_store(problem, operands), first_pixel, panel.first_channel),
    };
    choose_upcoming(outlook, index, &gemm);
    input += panel.group * (shape->channels / shape->groups) * plan->channel_step;
    for (size_t y = 0; y < problem->pool_height; y++) {
        for (size_t x = 0; x < problem->pool_width; x++) {
            gemm.input = input + y * shape->stride_y * plan->row_step +
                         x * shape->stride_x * plan->column_step;
            if (TAKES_DOT_PRODUCTS(plan->span)) {
                convoy_dot_products(&gemm);
            } else {
                convoy_gemm(&gemm);
            }
            gemm.keep_larger = true;
            gemm.upcoming_bytes = 0;
            gemm.cold_output = false;
        }
    }
}

/* Notes the rows of an image's input that the band from `first_row` reads, and the one before did
 * not. */
static void look_ahead(const struct tiled_plan *plan, const float *image, size_t first_row,
                       struct outlook *outlook) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t step = problem->pool_height * shape->stride_y;
    const size_t start = (first_row - 1) * step + band_input_rows(problem, 1);
    const struct overlap rows =
        overlap_of(start, plan->band_rows * step, shape->pad_top, shape->height);
    outlook->next_input = image + rows.source * shape->width * problem->input_stride;
    outlook->next_input_bytes = input_bytes_to_fetch(problem, rows.inside * shape->width);
}

/* A task is one panel of one band of one image. */
static NEVER_INLINE void run_tasks(const struct tiled_plan *plan, const struct operands *operands,
                                   size_t first, size_t end) {
    const size_t panels = plan->panels.count;
    for (size_t band = first / panels, task = first; task < end; band++) {
        const size_t image = band / plan->bands;
        const size_t first_row = band % plan->bands * plan->band_rows;
        const size_t rows = size_min(plan->band_rows, plan->rows - first_row);
        struct outlook outlook = {
            .problem = &plan->problem,
            .weights = packed_part(operands, plan->packed.weights),
            .weight_bytes = plan->packed.bytes - plan->packed.weights,
            .panels = panels,
            .first_band = task == first,
            .last_band = (band + 1) * panels >= end,
            .next_weights = operands->inputs[CONV_NEXT_WEIGHTS],
        };
        look_ahead(plan, input_image(&plan->problem, operands, image), first_row + rows, &outlook);
        const float *input = band_input(plan, operands, image, first_row, rows);
        for (; task < size_min(end, (band + 1) * panels); task++) {
            run_panel(plan, operands, &outlook, input,
                      (image * plan->rows + first_row) * plan->columns, rows * plan->columns,
                      task - band * panels);
        }
    }
}

/* The plan says all that tells the variants apart. */
#define run(variant, ...) run_tasks(__VA_ARGS__)

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return parts_of(self->variant, filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct variant *variant = self->variant;
    const struct panel_layout panels = panels_of(variant, filter);
    float *to = writable_part_at(packed, parts_of(variant, filter).weights);
    convoy_pack_bias(&panels, bias, packed);
    if (LANES > 4 && variant->span > 1) {
        pack_spans(&panels, filter, variant->span, weights, to);
    } else {
        convoy_pack_panels(&panels, filter, weights, to);
    }
}

/* Taps go by filter row, column and input channel. */
static uint32_t tap_offset(const struct tiled_plan *plan, const struct conv_filter *filter,
                           uint32_t tap) {
    const uint32_t inputs = (uint32_t)(filter->channels / filter->groups);
    const uint32_t position = tap / inputs, width = (uint32_t)filter->width;
    return (uint32_t)(position / width * filter->dilation_y * plan->row_step +
                      position % width * filter->dilation_x * plan->column_step +
                      tap % inputs * plan->channel_step);
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *memory) {
    (void)packed;
    struct tiled_plan *plan = memory;
    *plan = make_plan(self->variant, problem);
    const struct conv_filter filter = filter_of(&problem->shape);

    uint32_t *pixel = writable_part_at(plan, plan->pixel_offsets);
    for (size_t y = 0; y < plan->band_rows; y++) {
        for (size_t x = 0; x < plan->columns; x++) {
            *pixel++ = (uint32_t)(y * problem->pool_height * filter.stride_y * plan->row_step +
                                  x * problem->pool_width * filter.stride_x * plan->column_step);
        }
    }
    uint32_t *offsets = writable_part_at(plan, plan->tap_offsets);
    for (size_t row = 0; row < plan->taps; row++) {
        const size_t tap = plan->span > 1 ? first_tap_of_span(&filter, plan->span, row) : row;
        offsets[row] = tap_offset(plan, &filter, (uint32_t)tap);
    }
}

/* For all the panels of one band, at one position of the pool. */
static double product_cycles(const struct tiled_plan *plan, size_t pixels) {
    enum {
        PIXEL_STORE_CYCLES = HAS_MASKED_MOVES ? 4 : 8
    };
    if (!TAKES_DOT_PRODUCTS(plan->span)) {
        return convoy_gemm_cycles(&plan->panels, pixels, plan->taps);
    }
    /* With other groups or a Concat's other inputs between them, pixels are stored one by one. */
    const size_t channels = plan->panels.group_channels;
    const size_t single_stores = plan->problem.output_stride == channels ? 0 : pixels;
    return (double)plan->problem.shape.groups * (convoy_dot_cycles(channels, pixels, plan->taps) +
                                                 (double)(single_stores * PIXEL_STORE_CYCLES));
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct tiled_plan plan = make_plan(self->variant, problem);
    const convoy_conv_shape *shape = &plan.problem.shape;
    const size_t copied = plan.copies ? plan.copied_rows * plan.copied_columns *
                                            size_max(plan.column_step, shape->channels)
                                      : 0;
    const size_t window = problem->pool_height * problem->pool_width;
    const size_t pixels = shape->batch * plan.rows * plan.columns;
    const size_t band_pixels = plan.band_rows * plan.columns;
    const double band_cycles =
        streaming_cycles(problem, (double)window * product_cycles(&plan, band_pixels),
                         plan.packed.bytes) +
        (double)copied / 12 +
        (plan.copies && !is_pointwise(&plan.problem) ? 20.0 * (double)plan.copied_rows : 0);
    return (struct conv_needs){
        .plan_bytes = plan.plan_bytes,
        .scratch_bytes = copied * sizeof(float),
        .tasks = shape->batch * plan.bands * plan.panels.count,
        .operations = (uint64_t)2 * pixels * window * plan.panels.slots * plan.taps,
        .cycles = band_cycles * (double)pixels / (double)band_pixels,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const struct variant *variant = self->variant;
    const size_t outputs = filter.out_channels / filter.groups;
    const bool dots = TAKES_DOT_PRODUCTS(variant->span);
    if (dots ? outputs > DOT_MAX_CHANNELS
             : variant->span == 2 && gemm_vectors(outputs, true) > variant->vectors) {
        return "it is for few output channels";
    }
    if (run_length(&filter) < variant->span) {
        return "too few taps are neighbours in memory";
    }
    if (dots && span_count(&filter, LANES) > LONGEST_SUM) {
        return "rounding over so many taps would pass the error bound";
    }
    return NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    /* Each plane is a stream of its own, and many of them overwhelm the first-level cache. */
    enum {
        MAX_PLANES = 16
    };
    (void)self;
    return gemm_extras(&problem->shape) | EXTRA_PROLOGUE |
           (problem->shape.channels <= MAX_PLANES ? EXTRA_NCHW_INPUT : 0);
}

#define DIRECT_KERNEL(label, ...)                                                                  \
    DEFINE_KERNEL(label, (&(const struct variant){__VA_ARGS__}), .family = FAMILY_DIRECT,          \
                  .error_bound = DIRECT_ERROR_BOUND, .exact = true, .workhorse = true)

/* Named by pixels x output channels. The registers decide the pixels, so a name can only agree. */
#define TILED_KERNEL(pixels, channels)                                                             \
    _Static_assert((channels) % LANES == 0 && (channels) / LANES <= GEMM_MAX_VECTORS &&            \
                       (pixels) == GEMM_TILE_PIXELS((channels) / LANES),                           \
                   "gemm.c has no tile of " #pixels " pixels and " #channels " channels");         \
    DIRECT_KERNEL(direct_##pixels##x##channels, .vectors = (channels) / LANES, .span = 1)

#if LANES > 4
DIRECT_KERNEL(direct_paired, .vectors = GEMM_MAX_VECTORS, .span = 2);
DIRECT_KERNEL(direct_dot, .vectors = 1, .span = LANES);
#endif

#if LANES == 1
TILED_KERNEL(4, 4);
#elif LANES == 16
TILED_KERNEL(6, 64);
TILED_KERNEL(9, 48);
TILED_KERNEL(10, 32);
#elif LANES == 8
TILED_KERNEL(6, 16);
TILED_KERNEL(4, 24);
#elif LANES == 4 && REGISTERS == 32
TILED_KERNEL(6, 16);
TILED_KERNEL(10, 8);
#else
TILED_KERNEL(6, 8);
#endif
