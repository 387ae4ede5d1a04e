/* The row kernels, for layers with few input or output channels: a direct one, and Winograd forms
 * that transform down the columns only and stay direct along the rows.
 *
 * They work on a strip of four or six output rows, a chunk of columns at a time, small enough that
 * all between the input and the output stays in the first-level cache:
 *
 *     1. copy or transform the chunk's input rows into padded lines            (strip.h)
 *     2. for each vector of output channels,
 *        a. slide the filter's rows along the lines                            (slide.h)
 *        b. transform the sums back, pool, add the bias, clamp and store       (strip.h)
 */
#include "kernels/rows/slide.h"
#include "kernels/rows/strip.h"

/* How the weights are packed: a panel for each vector of output channels. */
struct rows_packing {
    enum lane_use use;
    size_t slides;      /* along one filter row: one for each input channel, or pair of them */
    size_t weight_rows; /* one for each filter row in the direct form, else for each point */
    size_t panels, panel_floats;
    struct packed_parts parts;
};

struct rows_plan {
    struct conv_problem problem;
    struct winograd_form form;
    struct rows_packing packing;
    size_t rows, columns; /* of the output, after the pool */
    size_t strip_rows, strips;
    size_t tile_sums, chunk_tiles, chunk_columns, chunks; /* rows and columns after the pool too */
    size_t line_step, line_vectors; /* of an input line in floats, of a line of sums */
    int32_t unpairing[LANES];
};

static const struct strip_steps *steps_of(const struct conv_kernel *self) {
    return self->variant;
}

static bool is_direct(struct winograd_form form) {
    return form.taps == 1;
}

static enum lane_use choose_lane_use(const struct conv_filter *filter) {
    if (!HAS_PAIRS || filter->out_channels > LANES / 2) {
        return ONE_PIXEL;
    }
    return filter->channels == 1 ? PIXEL_PAIRS : filter->channels % 2 ? ONE_PIXEL : CHANNEL_PAIRS;
}

static struct rows_packing packing_of(const struct conv_kernel *self,
                                      const struct conv_filter *filter) {
    const struct winograd_form form = steps_of(self)->form;
    struct rows_packing packing = {
        .use = choose_lane_use(filter),
        .weight_rows = is_direct(form) ? filter->height : point_count(form),
        .panels = divide_up(filter->out_channels, LANES),
    };
    packing.slides = filter->channels / (packing.use == CHANNEL_PAIRS ? 2 : 1);
    packing.panel_floats = packing.weight_rows * packing.slides * filter->width * LANES;
    packing.parts = lay_out_packed(packing.panels * LANES, packing.panels * packing.panel_floats);
    return packing;
}

/* The slide is bound by its FMAs, or by its loads when the taps take several passes. */
static double slide_cycles(const struct rows_plan *plan, size_t sums) {
    const size_t taps = plan->problem.shape.filter_width;
    const bool once = plan->problem.shape.channels == 1 && !is_direct(plan->form);
    const size_t passes = once ? 1 : divide_up(taps, REGISTERS - 1 - sums);
    const double fmas = (double)(taps * sums);
    const double loads = (double)(passes * (sums - 1) + 2 * taps);
    return (fmas > loads ? fmas : loads) * CYCLES_PER_FMA + 1;
}

/* Picks the tile size and chunk length that cover a row most cheaply. */
static void choose_chunks(struct rows_plan *plan) {
    enum {
        MAX_CHUNK_SUMS = 32,
        CYCLES_PER_CHUNK = 12
    };
    const size_t pool = plan->problem.pool_width;
    double least = 0;
    for (size_t sums = MIN_SLIDE_SUMS; sums <= MAX_SLIDE_SUMS; sums += 2) {
        for (size_t tiles = 1; tiles * sums <= MAX_CHUNK_SUMS; tiles++) {
            const size_t columns = tiles * slide_tile_pixels(sums, plan->packing.use) / pool;
            const size_t chunks = divide_up(plan->columns, columns);
            const double cycles =
                (double)chunks * (CYCLES_PER_CHUNK + (double)(tiles * plan->packing.slides) *
                                                         slide_cycles(plan, sums));
            if (least == 0 || cycles < least) {
                least = cycles;
                plan->tile_sums = sums;
                plan->chunk_tiles = tiles;
                plan->chunk_columns = columns;
                plan->chunks = chunks;
            }
        }
    }
}

/* The input rows under a strip. In a Winograd form that is also its number of points. */
static size_t input_lines(const struct rows_plan *plan) {
    return plan->form.outputs + plan->problem.shape.filter_height - 1;
}

static size_t sum_lines(const struct rows_plan *plan) {
    return point_count(plan->form);
}

static struct rows_plan make_plan(const struct conv_kernel *self,
                                  const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    struct rows_plan plan = {
        .problem = *problem,
        .form = steps_of(self)->form,
        .packing = packing_of(self, &filter),
        .rows = pooled_height(problem),
        .columns = pooled_width(problem),
        .strip_rows = steps_of(self)->form.outputs / problem->pool_height,

    };
    plan.strips = divide_up(plan.rows, plan.strip_rows);
    choose_chunks(&plan);

    const size_t pixels = plan.chunk_tiles * slide_tile_pixels(plan.tile_sums, plan.packing.use);
    plan.line_step = round_up((pixels + shape->filter_width - 1) * shape->channels, LANES);
    plan.line_vectors = plan.packing.use == ONE_PIXEL ? pixels : pixels / 2;
    for (size_t lane = 0; plan.packing.use != ONE_PIXEL && lane < 2 * shape->out_channels; lane++) {
        plan.unpairing[lane] =
            (int32_t)(lane % shape->out_channels * 2 + lane / shape->out_channels);
    }
    return plan;
}

/* Where a chunk starts, and how much of it lies inside the output. All after the pool. */
struct chunk {
    size_t image, row, column;
    size_t rows, columns;
};

static void fill_lines(const struct strip_steps *steps, const struct rows_plan *plan,
                       const struct operands *operands, const struct chunk *chunk) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t pool = plan->problem.pool_width;
    const size_t channels = shape->channels;
    steps->input(&(struct strip_input){
        .image = input_image(&plan->problem, operands, chunk->image),
        .image_step = shape->width * channels,
        .image_height = shape->height,
        .top = chunk->row * pool - shape->pad_top,
        .rows = chunk->rows * pool + shape->filter_height - 1,
        .left = chunk->column * pool * channels,
        .pad = shape->pad_left * channels,
        .lines = operands->scratch,
        .line_step = plan->line_step,
    });
}

static void run_panel(const struct strip_steps *steps, const struct rows_plan *plan,
                      const struct operands *operands, const struct chunk *chunk, size_t panel,
                      slide_fn *slide) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t pool = plan->problem.pool_width;
    const bool direct = is_direct(plan->form);
    vec *sums = (vec *)((float *)operands->scratch + input_lines(plan) * plan->line_step);
    slide(&(struct slide){
        .input = operands->scratch,
        .row_step = plan->line_step,
        .channels = shape->channels,
        .filter_rows = direct ? shape->filter_height : 1,
        .weights =
            packed_part(operands, plan->packing.parts.weights) + panel * plan->packing.panel_floats,
        .weight_step = direct ? 0 : plan->packing.slides * shape->filter_width * LANES,
        .lines = direct ? chunk->rows * pool : sum_lines(plan),
        .tiles = plan->chunk_tiles,
        .sums = sums,
    });

    const size_t pixel = (chunk->image * plan->rows + chunk->row) * plan->columns + chunk->column;
    const struct strip_output output = {
        .sums = sums,
        .line_vectors = plan->line_vectors,
        .bias = packed_part(operands, 0) + panel * LANES,
        .unpairing = plan->unpairing,
        .channels = size_min(LANES, shape->out_channels - panel * LANES),
        .store = store_at(problem_store(&plan->problem, operands), pixel, panel * LANES),
        .row_step = plan->columns * plan->problem.output_stride,
        .rows = chunk->rows,
        .columns = chunk->columns,
    };
    steps->output[plan->packing.use != ONE_PIXEL][pool - 1](&output);
    activate_stored(&output.store, 0,
                    (struct pixel_block){output.rows, output.row_step, output.columns,
                                         output.store.stride, output.channels});
}

/* A task is one strip of one image. */
static NEVER_INLINE void run(const struct strip_steps *steps, const struct rows_plan *plan,
                             const struct operands *operands, size_t first, size_t end) {
    slide_fn *slide =
        convoy_slide_function(plan->problem.shape.filter_width, plan->tile_sums, plan->packing.use);
    struct chunk chunk = {.image = first / plan->strips,
                          .row = first % plan->strips * plan->strip_rows};
    for (size_t task = first; task < end; task++) {
        chunk.rows = size_min(plan->strip_rows, plan->rows - chunk.row);
        for (chunk.column = 0; chunk.column < plan->columns; chunk.column += plan->chunk_columns) {
            chunk.columns = size_min(plan->chunk_columns, plan->columns - chunk.column);
            fill_lines(steps, plan, operands, &chunk);
            for (size_t panel = 0; panel < plan->packing.panels; panel++) {
                run_panel(steps, plan, operands, &chunk, panel, slide);
            }
        }
        chunk.row += chunk.rows;
        if (chunk.row == plan->rows) {
            chunk.image++;
            chunk.row = 0;
        }
    }
}

/* Packs one output channel's filter over one input channel. */
static void pack_filter(struct winograd_form form, double matrix[MAX_POINTS][MAX_TAPS],
                        const struct rows_packing *packing, const struct conv_filter *filter,
                        const float *taps, float *lane) {
    for (size_t row = 0; row < packing->weight_rows; row++) {
        for (size_t x = 0; x < filter->width; x++) {
            /* The filter's own tap in the direct form, else its column's value at a point. */
            double value = is_direct(form) ? taps[row * filter->width + x] : 0;
            for (size_t y = 0; !is_direct(form) && y < filter->height; y++) {
                value += matrix[row][y] * taps[y * filter->width + x];
            }
            float *to = lane + (row * packing->slides * filter->width + x) * LANES;
            to[0] = (float)value;
            if (packing->use == PIXEL_PAIRS) {
                to[1] = (float)value;
            }
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return packing_of(self, filter).parts.bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct rows_packing packing = packing_of(self, filter);
    const size_t copies = packing.use == ONE_PIXEL ? 1 : 2;
    for (size_t lane = 0; bias && lane < copies * filter->out_channels; lane++) {
        ((float *)packed)[lane] = ((const float *)bias)[lane % filter->out_channels];
    }

    double matrix[MAX_POINTS][MAX_TAPS] = {0};
    filter_matrix(steps_of(self)->form, matrix);
    const float *taps = weights;
    for (size_t out = 0; out < filter->out_channels; out++) {
        float *panel = (float *)writable_part_at(packed, packing.parts.weights) +
                       out / LANES * packing.panel_floats;
        for (size_t channel = 0; channel < filter->channels; channel++) {
            const size_t slide = packing.use == CHANNEL_PAIRS ? channel / 2 : channel;
            const size_t lane = packing.use == ONE_PIXEL ? out % LANES : 2 * out + channel % 2;
            pack_filter(steps_of(self)->form, matrix, &packing, filter, taps,
                        panel + slide * filter->width * LANES + lane);
            taps += filter->height * filter->width;
        }
    }
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)packed;
    *(struct rows_plan *)plan = make_plan(self, problem);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct rows_plan plan = make_plan(self, problem);
    const convoy_conv_shape *shape = &problem->shape;
    const bool direct = is_direct(plan.form);
    const size_t chunks = shape->batch * plan.strips * plan.chunks;

    const size_t slid_rows = direct ? plan.rows * problem->pool_height * shape->filter_height
                                    : plan.strips * sum_lines(&plan);
    const size_t slides = shape->batch * slid_rows * plan.chunks * plan.chunk_tiles *
                          plan.packing.panels * plan.packing.slides;
    const size_t input_vectors = chunks * plan.line_step / LANES;
    const size_t sum_vectors = chunks * plan.packing.panels * plan.line_vectors;
    const size_t transform_steps = direct ? 0
                                          : input_vectors * input_transform_steps(plan.form) +
                                                sum_vectors * output_transform_steps(plan.form);
    const double slid_cycles =
        (double)slides / (double)chunks * slide_cycles(&plan, plan.tile_sums);
    /* Several panels write each pixel piecemeal, which hurts once the output leaves the cache. */
    const bool output_far = !stays_near(problem, output_image_step(problem) * sizeof(float));
    const double scattered_store_cycles = output_far && shape->out_channels > 16 ? LANES / 2.0 : 0;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = input_lines(&plan) * plan.line_step * sizeof(float) +
                         sum_lines(&plan) * plan.line_vectors * sizeof(vec),
        .tasks = shape->batch * plan.strips,
        .operations =
            ((uint64_t)2 * slides * shape->filter_width * plan.tile_sums + transform_steps) * LANES,
        .cycles =
            (double)chunks * (streaming_cycles(problem, slid_cycles, plan.packing.parts.bytes) +
                              60.0 * (double)(1 + plan.packing.panels)) +
            (double)transform_steps * CYCLES_PER_FMA +
            (double)(input_vectors * input_lines(&plan) + sum_vectors * sum_lines(&plan)) +
            (double)(sum_vectors * plan.form.outputs) * scattered_store_cycles +
            cold_weight_cycles(problem, plan.packing.parts.bytes),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t taps = steps_of(self)->form.taps;
    if (!is_direct(steps_of(self)->form) && shape->filter_height != taps) {
        return taps == 3 ? "the filter must be 3 high" : "the filter must be 5 high";
    }
    if (shape->filter_width != 3 && shape->filter_width != 5) {
        return "the filter must be 3 or 5 wide";
    }
    if (shape->stride_y != 1 || shape->stride_x != 1) {
        return "the stride must be 1";
    }
    if (shape->dilation_y != 1 || shape->dilation_x != 1 || shape->groups != 1) {
        return "dilation and groups must be 1";
    }
    return conv_depth(shape) > LONGEST_SUM ? "it is for few channels" : NULL;
}

/* It reads a row as one run of floats, and writes a pair of pixels as one. */
static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const bool pairs = choose_lane_use(&filter) != ONE_PIXEL;
    const size_t pool = problem->pool_width;
    const bool fuses_pool = pool == problem->pool_height && pool <= MAX_STRIP_POOL &&
                            steps_of(self)->output[pairs][pool - 1];
    return EXTRA_EPILOGUE | (pairs ? 0 : EXTRA_STRIDED_OUTPUT) | (fuses_pool ? EXTRA_POOL : 0);
}

DEFINE_KERNEL(direct_rows, &STRIP_STEPS(6, 1), .family = FAMILY_DIRECT,
              .error_bound = DIRECT_ERROR_BOUND, .exact = true);

/* winograd_rows_6_5 is F(6, 5). */
#define WINOGRAD_ROWS_KERNEL(outputs, taps)                                                        \
    DEFINE_KERNEL(winograd_rows_##outputs##_##taps, &STRIP_STEPS(outputs, taps),                   \
                  .family = FAMILY_WINOGRAD, .error_bound = WINOGRAD_ERROR_BOUND, .exact = false)

WINOGRAD_ROWS_KERNEL(4, 3);
WINOGRAD_ROWS_KERNEL(6, 3);
WINOGRAD_ROWS_KERNEL(4, 5);
WINOGRAD_ROWS_KERNEL(6, 5);
