/* One-dimensional Winograd convolution at stride 2, for layers with few input channels.
 *
 * The even filter rows meet only even input rows, and the odd ones only odd rows. So the layer is
 * the sum of two layers of stride 1 down the columns: its phases. Both use the same points, so one
 * GEMM for each point adds them up, and they share the output transform. Along the rows the GEMM
 * is a direct convolution.
 *
 * A strip of output rows goes through a chunk of columns at a time:
 *
 *     1. transform the input down the columns      values[place][phase][plane][run of floats]
 *     2. one GEMM for each place and panel         products[place][pixel][output channel]
 *     3. transform those into the output
 *
 * An NCHW image has a plane for each channel, and an NHWC image has one. Either way the input
 * transform fills every lane. */
#include "kernels/gemm/panels.h"
#include "kernels/padding.h"
#include "kernels/simd/floats.h"
#include "kernels/winograd/blocks.h"

enum {
    PHASES = 2
};

struct phases_plan {
    struct conv_problem problem;
    struct panel_layout panels;
    struct packed_parts packed;
    struct cut down; /* into strips */
    size_t places, phase_taps;
    bool fetches_output; /* in place of the weights, which stay in the cache */
    size_t chunk_columns, chunks;
    size_t planes, pixel_floats; /* of the input: pixel_floats are those within one plane */
    size_t run_step, value_step, product_step;     /* in the scratch, in floats */
    size_t pixel_offsets, tap_offsets, plan_bytes; /* the tables that follow this struct */
};

static struct tile_axis axis_of(const struct conv_kernel *self) {
    return ((const struct tile_transforms *)self->variant)->forms[0].axis;
}

static struct panel_layout panels_of(const struct conv_filter *filter) {
    const size_t vectors = divide_up(filter->out_channels, LANES);
    return lay_out_panels(filter, vectors <= GEMM_MAX_VECTORS ? vectors : GEMM_BEST_VECTORS, false);
}

/* The weights go [panel][place][phase][filter column][input channel][channel in panel]. */
static struct packed_parts parts_of(struct tile_axis axis, const struct conv_filter *filter) {
    const struct panel_layout panels = panels_of(filter);
    return panel_parts(&panels, place_count(axis) * PHASES * filter->width * filter->channels);
}

static size_t input_columns(const convoy_conv_shape *shape, size_t columns) {
    return input_span(columns, shape->stride_x, shape->filter_width, 1);
}

/* As long as a chunk's values and products can stay in the second-level cache. */
static size_t choose_chunks(const struct conv_problem *problem, size_t places) {
    enum {
        FEWEST_COLUMNS = 24
    };
    const convoy_conv_shape *shape = &problem->shape;
    const size_t floats = PHASES * shape->stride_x * shape->channels + shape->out_channels;
    const size_t fitting = problem->caches.second_level / 3 / (places * floats * sizeof(float));
    return divide_up(problem->out_width, size_max(fitting, FEWEST_COLUMNS));
}

static struct phases_plan make_plan(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const bool planar = problem->input_layout == CONVOY_NCHW;
    struct phases_plan plan = {
        .problem = *problem,
        .panels = panels_of(&filter),
        .packed = parts_of(axis_of(self), &filter),
        .down = cut_axis(self->variant, problem->out_height, 1),
        .places = place_count(axis_of(self)),
        .phase_taps = shape->filter_width * shape->channels,
        .chunks = choose_chunks(problem, place_count(axis_of(self))),
        .fetches_output =
            problem->cold_output && stays_near(problem, parts_of(axis_of(self), &filter).bytes),
        .planes = planar ? shape->channels : 1,
        .pixel_floats = planar ? 1 : shape->channels,
        .plan_bytes = sizeof plan,
    };
    plan.chunk_columns = divide_up(problem->out_width, plan.chunks);
    /* The transform writes whole vectors, from wherever the padding ends. */
    plan.run_step =
        spread_step(input_columns(shape, plan.chunk_columns) * plan.pixel_floats + LANES);
    plan.value_step = spread_step(PHASES * plan.planes * plan.run_step);
    plan.product_step = spread_step(plan.chunk_columns * plan.panels.slots);
    plan.pixel_offsets = reserve_part(&plan.plan_bytes, plan.chunk_columns);
    plan.tap_offsets = reserve_part(&plan.plan_bytes, PHASES * plan.phase_taps);
    return plan;
}

struct chunk {
    size_t image;
    struct span rows;
    size_t first_column, columns;
    float *values, *products;
};

static void transform_inputs(const struct phases_plan *plan, const struct operands *operands,
                             const struct chunk *chunk) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t length = input_columns(shape, chunk->columns), floats = plan->pixel_floats;
    const struct overlap columns =
        overlap_of(chunk->first_column * shape->stride_x, length, shape->pad_left, shape->width);
    const size_t end = columns.before + columns.inside;
    struct input_tile run = {
        .values = {.row_step = plan->value_step,
                   .rows = place_count(chunk->rows.passes->axis),
                   .columns = 1,
                   .channels = columns.inside * floats},
        .image = input_image(&plan->problem, operands, chunk->image),
        .row_step = PHASES * shape->width * floats,
        .columns_inside = 1,
    };
    float *to = chunk->values;
    for (size_t phase = 0; phase < PHASES; phase++) {
        /* Above the image this wraps around. */
        const size_t y = chunk->rows.first * PHASES + phase - shape->pad_top;
        run.rows_inside = positions_inside(y, run.values.rows, PHASES, shape->height);
        for (size_t plane = 0; plane < plan->planes; plane++, to += plan->run_step) {
            for (size_t place = 0; columns.inside < length && place < run.values.rows; place++) {
                float *line = to + place * plan->value_step;
                clear_floats(line, columns.before * floats);
                clear_floats(line + end * floats, (length - end) * floats);
            }
            run.corner = ((plane * shape->height + y) * shape->width + columns.source) * floats;
            run.values.first = to + columns.before * floats;
            chunk->rows.passes->input_down(&run);
        }
    }
}

/* With an odd number of filter rows, the second phase has no tap at infinity, the first place. */
static size_t taps_at(const struct phases_plan *plan, size_t place) {
    return (place == 0 && plan->problem.shape.filter_height % 2 ? 1 : PHASES) * plan->phase_taps;
}

static struct store chunk_store(const struct phases_plan *plan, const struct operands *operands,
                                const struct chunk *chunk) {
    const struct conv_problem *problem = &plan->problem;
    const size_t row = chunk->image * problem->out_height + chunk->rows.first;
    return store_at(problem_store(problem, operands),
                    row * problem->out_width + chunk->first_column, 0);
}

/* Each place's product fetches one row of the chunk's output, and each panel its share of that. */
static void fetch_output_row(const struct phases_plan *plan, const struct operands *operands,
                             const struct chunk *chunk, struct panel panel, size_t row,
                             struct gemm *gemm) {
    const struct store store = chunk_store(plan, operands, chunk);
    gemm->upcoming_bytes = 0;
    if (row < chunk->rows.outputs && store.stride == plan->problem.shape.out_channels) {
        gemm->upcoming = store.output + row * plan->problem.out_width * store.stride +
                         panel.first_channel * chunk->columns;
        gemm->upcoming_bytes = panel.channels * chunk->columns * sizeof(float);
    }
}

static void multiply(const struct phases_plan *plan, const struct operands *operands,
                     const struct chunk *chunk, struct panel panel) {
    const size_t rows = PHASES * plan->phase_taps, width = round_up(panel.channels, LANES);
    const float *weights =
        packed_part(operands, plan->packed.weights) + panel.first_slot * plan->places * rows;
    const unsigned needed = places_needed(chunk->rows.passes->axis, chunk->rows.outputs);
    struct gemm gemm = {
        .pixel_offsets = part_at(plan, plan->pixel_offsets),
        .tap_offsets = part_at(plan, plan->tap_offsets),
        .pixels = chunk->columns,
        .channels = width,
        .upcoming_bytes = rows * width * sizeof(float),
        .store = plain_store(NULL, plan->panels.slots),
    };
    for (size_t place = 0; place < plan->places; place++) {
        gemm.input = chunk->values + place * plan->value_step;
        gemm.taps = taps_at(plan, place);
        gemm.weights = weights + place * rows * width;
        gemm.upcoming = gemm.weights + rows * width;
        if (plan->fetches_output) {
            fetch_output_row(plan, operands, chunk, panel, place, &gemm);
        }
        gemm.store.output = chunk->products + place * plan->product_step + panel.first_slot;
        if (needed >> place & 1) {
            convoy_gemm(&gemm);
        }
    }
}

/* The chunk is given to the pass as a transposed tile, whose rows are the output's columns. */
static void transform_outputs(const struct phases_plan *plan, const struct operands *operands,
                              const struct chunk *chunk) {
    const struct conv_problem *problem = &plan->problem;
    struct output_tile tile = {
        .products = {.first = chunk->products,
                     .row_step = plan->panels.slots,
                     .column_step = plan->product_step,
                     .channels = problem->shape.out_channels},
        .bias = packed_part(operands, 0),
        .store = chunk_store(plan, operands, chunk),
        .row_step = problem->output_stride,
        .rows = chunk->columns,
        .columns = chunk->rows.outputs,
        .pool_height = 1,
        .pool_width = 1,
    };
    tile.store.stride *= problem->out_width;
    chunk->rows.passes->output_across(&tile);
    activate_stored(&tile.store, 0,
                    (struct pixel_block){chunk->rows.outputs, tile.store.stride, chunk->columns,
                                         problem->output_stride, problem->shape.out_channels});
}

/* A task is one chunk of one strip of one image. */
static NEVER_INLINE void run(const struct tile_transforms *transforms,
                             const struct phases_plan *plan, const struct operands *operands,
                             size_t first, size_t end) {
    const size_t width = plan->problem.out_width;
    for (size_t task = first; task < end; task++) {
        const size_t strip = task / plan->chunks, within = task % plan->chunks;
        const size_t first_column = within * width / plan->chunks;
        const struct chunk chunk = {
            .image = strip / plan->down.tiles,
            .rows = span_at(transforms, &plan->down, strip % plan->down.tiles),
            .first_column = first_column,
            .columns = (within + 1) * width / plan->chunks - first_column,
            .values = operands->scratch,
            .products = (float *)operands->scratch + plan->places * plan->value_step,
        };
        transform_inputs(plan, operands, &chunk);
        for (size_t index = 0; index < plan->panels.count; index++) {
            multiply(plan, operands, &chunk, panel_at(&plan->panels, index));
        }
        transform_outputs(plan, operands, &chunk);
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return parts_of(axis_of(self), filter).bytes;
}

/* Packs one output channel's weights for one place, `step` floats apart. */
static void pack_place(const struct conv_filter *filter, const double *coefficients,
                       const float *weights, float *to, size_t step) {
    for (size_t phase = 0; phase < PHASES; phase++) {
        for (size_t x = 0; x < filter->width; x++) {
            for (size_t channel = 0; channel < filter->channels; channel++, to += step) {
                const float *column = weights + channel * filter->height * filter->width + x;
                double value = 0;
                for (size_t y = phase; y < filter->height; y += PHASES) {
                    value += coefficients[y / PHASES] * column[y * filter->width];
                }
                *to = (float)value;
            }
        }
    }
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct tile_axis axis = axis_of(self);
    const struct panel_layout panels = panels_of(filter);
    const size_t places = place_count(axis), rows = PHASES * filter->width * filter->channels;
    double matrix[MAX_POINTS][MAX_TAPS] = {0};
    axis_filter_matrix(axis, matrix);
    convoy_pack_bias(&panels, bias, packed);
    float *to = writable_part_at(packed, parts_of(axis, filter).weights);
    for (size_t index = 0; index < panels.count; index++) {
        const struct panel panel = panel_at(&panels, index);
        const size_t width = round_up(panel.channels, LANES);
        for (size_t place = 0; place < places; place++, to += rows * width) {
            for (size_t i = 0; i < panel.channels; i++) {
                const size_t at = (panel.first_channel + i) * filter_depth(filter);
                pack_place(filter, matrix[place], (const float *)weights + at, to + i, width);
            }
        }
    }
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *memory) {
    (void)packed;
    const convoy_conv_shape *shape = &problem->shape;
    struct phases_plan *plan = memory;
    *plan = make_plan(self, problem);
    fill_even_offsets(writable_part_at(plan, plan->pixel_offsets), plan->chunk_columns,
                      shape->stride_x * plan->pixel_floats);
    const size_t channel_step = plan->planes > 1 ? plan->run_step : 1;
    uint32_t *offset = writable_part_at(plan, plan->tap_offsets);
    for (size_t phase = 0; phase < PHASES; phase++) {
        for (size_t x = 0; x < shape->filter_width; x++) {
            for (size_t channel = 0; channel < shape->channels; channel++) {
                *offset++ = (uint32_t)(phase * plan->planes * plan->run_step +
                                       x * plan->pixel_floats + channel * channel_step);
            }
        }
    }
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct phases_plan plan = make_plan(self, problem);
    const struct tile_axis axis = axis_of(self);
    const size_t batch = problem->shape.batch;
    const double strips = (double)places_along(&plan.down, axis) / (double)plan.places;

    /* For one chunk of a whole strip. */
    const size_t inputs = PHASES * plan.planes * plan.run_step;
    const size_t outputs = plan.chunk_columns * plan.panels.slots;
    const size_t taps = taps_at(&plan, 0) + (plan.places - 1) * taps_at(&plan, 1);
    const size_t transform_steps =
        inputs * input_transform_steps(axis.form) + outputs * output_transform_steps(axis.form);
    const double gemm_cycles =
        (double)plan.places *
        convoy_gemm_cycles(&plan.panels, plan.chunk_columns, taps / plan.places);
    const double chunk_cycles = streaming_cycles(problem, gemm_cycles, plan.packed.bytes) +
                                ((double)transform_steps / 4 +
                                 (2 + LANES / 10.0) * (double)(plan.places * (inputs + outputs))) /
                                    LANES +
                                100.0 * (double)(PHASES * plan.planes + plan.panels.count);
    const double chunks = (double)(batch * plan.chunks) * strips;
    return (struct conv_needs){
        .plan_bytes = plan.plan_bytes,
        .scratch_bytes = plan.places * (plan.value_step + plan.product_step) * sizeof(float),
        .tasks = batch * plan.down.tiles * plan.chunks,
        .operations = (uint64_t)(chunks * (double)(2 * taps * outputs + transform_steps)),
        .cycles = chunks * chunk_cycles + cold_weight_cycles(problem, plan.packed.bytes) / 2,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    static const char *const wrong_height[] = {[2] = "the filter must be 3 or 4 high",
                                               [3] = "the filter must be 5 or 6 high",
                                               [4] = "the filter must be 7 or 8 high"};
    const convoy_conv_shape *shape = &problem->shape;
    const size_t taps = axis_of(self).form.taps;
    if (divide_up(shape->filter_height, PHASES) != taps) {
        return wrong_height[taps];
    }
    if (shape->stride_y != PHASES || shape->stride_x > PHASES) {
        return "the stride must be 2 down, and 1 or 2 across";
    }
    if (shape->dilation_y != 1 || shape->dilation_x != 1 || shape->groups != 1) {
        return "dilation and groups must be 1";
    }
    return shape->channels * shape->filter_width > 512 ? "it is for few input channels" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    enum {
        MAX_PLANES = 16
    };
    (void)self;
    return EXTRA_EPILOGUE | EXTRA_STRIDED_OUTPUT |
           (problem->shape.channels <= MAX_PLANES ? EXTRA_NCHW_INPUT : 0);
}

#define PHASES_KERNEL(kernel, ...)                                                                 \
    DEFINE_KERNEL(kernel, &TILE_TRANSFORMS(kernel), .family = FAMILY_WINOGRAD,                     \
                  .error_bound = WINOGRAD_ERROR_BOUND, .exact = false);
PHASE_FORMS(PHASES_KERNEL)
