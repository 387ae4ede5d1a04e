/* Two-dimensional Winograd convolution, a cache-sized block of tiles at a time:
 *
 *     1. transform the block's input        values[point][tile][input channel]
 *     2. for each panel of output channels,
 *        a. one GEMM for each point         products[point][tile][channel in panel]
 *        b. transform those into the output
 *
 * A dilated layer is several undilated ones, interleaved: its tiles take every d-th pixel. */
#include "kernels/gemm/panels.h"
#include "kernels/padding.h"
#include "kernels/winograd/filters.h"
#include "kernels/winograd/tiles.h"

#include <math.h>

struct winograd_plan {
    struct conv_problem problem;
    struct winograd_form form;
    struct panel_layout panels;
    size_t points;        /* of a tile, in both dimensions together */
    size_t group_inputs;  /* channels */
    size_t rows, columns; /* of the output, before the pool and without those it drops */
    size_t tiles_across, tiles, blocks, block_tiles;
    size_t value_step, product_step; /* from point to point in the scratch, in floats */
    size_t tile_offsets, tap_offsets, plan_bytes; /* the tables that follow this struct */
    struct packed_parts packed;
};

static struct winograd_form form_of(const struct conv_kernel *self) {
    return ((const struct tile_transforms *)self->variant)->form;
}

static struct panel_layout panels_of(const struct conv_filter *filter) {
    return lay_out_panels(filter, GEMM_BEST_VECTORS, false);
}

/* The weights go [panel][point][input channel][channel in panel]: the order that a run reads. */
static struct packed_parts parts_of(struct winograd_form form, const struct conv_filter *filter) {
    const struct panel_layout panels = panels_of(filter);
    return panel_parts(&panels,
                       point_count(form) * point_count(form) * (filter->channels / filter->groups));
}

/* Along one axis, each span of `outputs * dilation` pixels holds `dilation` interleaved tiles. */
static size_t count_tiles(size_t extent, size_t outputs, size_t dilation) {
    const size_t span = outputs * dilation;
    return extent / span * dilation + size_min(extent % span, dilation);
}

static size_t tile_start(size_t index, size_t outputs, size_t dilation) {
    return dilation == 1 ? index * outputs
                         : index / dilation * outputs * dilation + index % dilation;
}

/* An odd number of cache lines, so that a tile's points don't all fall into one cache set. */
static size_t spread_step(size_t floats) {
    const size_t line = CACHE_LINE / sizeof(float);
    return (divide_up(floats, line) | 1) * line;
}

static size_t tile_channels(const struct winograd_plan *plan) {
    return round_up(plan->problem.shape.channels, LANES);
}

static bool weights_are_far(const struct winograd_plan *plan) {
    return !stays_near(&plan->problem, plan->packed.bytes);
}

/* Each block reads all the weights, so the further those lie from the core, the longer a block. */
static size_t choose_blocks(const struct winograd_plan *plan) {
    const size_t tiles = weights_are_far(plan) ? 24 : 18;
    const size_t blocks = divide_up(plan->tiles, tiles);
    return plan->panels.count % plan->problem.threads == 0
               ? blocks
               : size_min(round_up(blocks, plan->problem.threads), plan->tiles);
}

static struct winograd_plan make_plan(const struct conv_kernel *self,
                                      const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    const struct winograd_form form = form_of(self);
    struct winograd_plan plan = {
        .problem = *problem,
        .form = form,
        .points = point_count(form) * point_count(form),
        .group_inputs = shape->channels / shape->groups,
        .rows = pooled_height(problem) * problem->pool_height,
        .columns = pooled_width(problem) * problem->pool_width,
        .panels = panels_of(&filter),
        .packed = parts_of(form, &filter),
        .plan_bytes = sizeof plan,
    };
    plan.tiles_across = count_tiles(plan.columns, form.outputs, shape->dilation_x);
    plan.tiles = plan.tiles_across * count_tiles(plan.rows, form.outputs, shape->dilation_y);
    plan.blocks = choose_blocks(&plan);
    plan.block_tiles = divide_up(plan.tiles, plan.blocks);
    plan.value_step = spread_step(plan.block_tiles * tile_channels(&plan));
    plan.product_step = spread_step(plan.block_tiles * plan.panels.width);

    plan.tile_offsets = reserve_part(&plan.plan_bytes, plan.block_tiles);
    plan.tap_offsets = reserve_part(&plan.plan_bytes, plan.group_inputs);
    return plan;
}

struct block {
    size_t image, first_tile, tiles;
    float *values, *products;
};

static void transform_inputs(const struct tile_transforms *transforms,
                             const struct winograd_plan *plan, const struct operands *operands,
                             const struct block *block) {
    const size_t stride = plan->problem.input_stride;
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t side = point_count(plan->form);
    struct input_tile tile = {
        .image = input_image(&plan->problem, operands, block->image),
        .row_step = shape->dilation_y * shape->width * stride,
        .column_step = shape->dilation_x * stride,
        .channels = shape->channels,
        .values = block->values,
        .point_step = plan->value_step,
    };
    for (size_t index = block->first_tile; index < block->first_tile + block->tiles; index++) {
        /* Above or left of the image these wrap around. */
        const size_t y =
            tile_start(index / plan->tiles_across, plan->form.outputs, shape->dilation_y) -
            shape->pad_top;
        const size_t x =
            tile_start(index % plan->tiles_across, plan->form.outputs, shape->dilation_x) -
            shape->pad_left;
        tile.corner = (y * shape->width + x) * stride;
        tile.rows_inside = positions_inside(y, side, shape->dilation_y, shape->height);
        tile.columns_inside = positions_inside(x, side, shape->dilation_x, shape->width);
        transforms->input(&tile);
        tile.values += tile_channels(plan);
    }
}

static void multiply(const struct winograd_plan *plan, const struct operands *operands,
                     const struct block *block, struct panel panel) {
    const float *weights = packed_part(operands, plan->packed.weights) +
                           panel.first_slot * plan->points * plan->group_inputs;
    const size_t point_floats = plan->group_inputs * round_up(panel.channels, LANES);
    struct gemm gemm = {
        .input = block->values + panel.group * plan->group_inputs,
        .pixel_offsets = part_at(plan, plan->tile_offsets),
        .tap_offsets = part_at(plan, plan->tap_offsets),
        .pixels = block->tiles,
        .taps = plan->group_inputs,
        .weights = weights,
        .channels = round_up(panel.channels, LANES),
        .upcoming = weights + point_floats,
        .upcoming_bytes = weights_are_far(plan) ? point_floats * sizeof(float) : 0,
        .store = plain_store(block->products, plan->panels.width),
    };
    convoy_gemm_series(&gemm, plan->points, plan->value_step, plan->product_step);
}

/* How many of a tile's outputs along one axis exist, after the pool. */
static size_t outputs_inside(size_t first, size_t outputs, size_t dilation, size_t extent,
                             size_t pool) {
    const size_t inside =
        first + (outputs - 1) * dilation < extent ? outputs : divide_up(extent - first, dilation);
    return pool == 1 ? inside : inside / pool;
}

static void transform_outputs(const struct tile_transforms *transforms,
                              const struct winograd_plan *plan, const struct operands *operands,
                              const struct block *block, struct panel panel) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t outputs = plan->form.outputs;
    const size_t width = pooled_width(problem);
    const size_t first_row = block->image * pooled_height(problem);
    struct output_tile tile = {
        .products = block->products,
        .bias = packed_part(operands, 0) + panel.first_slot,
        .point_step = plan->product_step,
        .channels = panel.channels,
        .row_step = shape->dilation_y * width * problem->output_stride,
        .column_step = shape->dilation_x * problem->output_stride,
        .pool_height = problem->pool_height,
        .pool_width = problem->pool_width,
    };
    const struct store store = store_at(problem_store(problem, operands), 0, panel.first_channel);
    for (size_t index = block->first_tile; index < block->first_tile + block->tiles; index++) {
        const size_t y = tile_start(index / plan->tiles_across, outputs, shape->dilation_y);
        const size_t x = tile_start(index % plan->tiles_across, outputs, shape->dilation_x);
        const size_t pixel = (first_row + y / tile.pool_height) * width + x / tile.pool_width;
        tile.store = store_at(store, pixel, 0);
        tile.rows = outputs_inside(y, outputs, shape->dilation_y, plan->rows, tile.pool_height);
        tile.columns =
            outputs_inside(x, outputs, shape->dilation_x, plan->columns, tile.pool_width);
        transforms->output(&tile);
        activate_stored(&tile.store, 0,
                        (struct pixel_block){tile.rows, tile.row_step, tile.columns,
                                             tile.column_step, tile.channels});
        tile.products += plan->panels.width;
    }
}

/* A task is one panel of one block of one image. */
static __attribute__((noinline)) void run(const struct tile_transforms *transforms,
                                          const struct winograd_plan *plan,
                                          const struct operands *operands, size_t first,
                                          size_t end) {
    const size_t panels = plan->panels.count;
    for (size_t index = first / panels, task = first; task < end; index++) {
        const size_t within = index % plan->blocks;
        const size_t first_tile = within * plan->tiles / plan->blocks;
        const struct block block = {
            .image = index / plan->blocks,
            .first_tile = first_tile,
            .tiles = (within + 1) * plan->tiles / plan->blocks - first_tile,
            .values = operands->scratch,
            .products = (float *)operands->scratch + plan->points * plan->value_step,
        };
        transform_inputs(transforms, plan, operands, &block);
        for (; task < size_min(end, (index + 1) * panels); task++) {
            const struct panel panel = panel_at(&plan->panels, task - index * panels);
            multiply(plan, operands, &block, panel);
            transform_outputs(transforms, plan, operands, &block, panel);
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return parts_of(form_of(self), filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct panel_layout panels = panels_of(filter);
    convoy_pack_bias(&panels, bias, packed);
    convoy_pack_winograd(form_of(self), &panels, filter, weights,
                         writable_part_at(packed, parts_of(form_of(self), filter).weights));
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *memory) {
    (void)packed;
    struct winograd_plan *plan = memory;
    *plan = make_plan(self, problem);
    fill_even_offsets(writable_part_at(plan, plan->tile_offsets), plan->block_tiles,
                      tile_channels(plan));
    fill_even_offsets(writable_part_at(plan, plan->tap_offsets), plan->group_inputs, 1);
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct winograd_plan plan = make_plan(self, problem);
    const size_t side = point_count(plan.form);
    const size_t tiles = problem->shape.batch * plan.tiles;
    const size_t input_steps = 2 * side * input_transform_steps(side) * tile_channels(&plan);
    const size_t output_steps =
        (side + plan.form.outputs) * output_transform_steps(plan.form) * plan.panels.slots;
    const size_t multiplies = plan.points * plan.group_inputs * plan.panels.slots;

    const double gemm_cycles =
        (double)plan.points * convoy_gemm_cycles(&plan.panels, plan.block_tiles, plan.group_inputs);
    const double moved = (double)(plan.points * (tile_channels(&plan) + plan.panels.slots));
    const double tile_cycles =
        streaming_cycles(problem, gemm_cycles, multiplies * sizeof(float)) /
            (double)plan.block_tiles +
        ((double)(input_steps + output_steps) * CYCLES_PER_FMA + moved) / LANES +
        30.0 * (double)(1 + plan.panels.count);
    return (struct conv_needs){
        .plan_bytes = plan.plan_bytes,
        .scratch_bytes = plan.points * (plan.value_step + plan.product_step) * sizeof(float),
        .tasks = problem->shape.batch * plan.blocks * plan.panels.count,
        .operations = (uint64_t)tiles * (2 * multiplies + input_steps + output_steps),
        .cycles = (double)tiles * tile_cycles,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct winograd_form form = form_of(self);
    if (shape->filter_height != form.taps || shape->filter_width != form.taps) {
        return form.taps == 3 ? "the filter must be 3x3" : "the filter must be 5x5";
    }
    if (shape->stride_y != 1 || shape->stride_x != 1) {
        return "the stride must be 1";
    }
    if (shape->channels / shape->groups > (point_count(form) > 6 ? 1024 : LONGEST_SUM)) {
        return "rounding over so many input channels would pass the error bound";
    }
    return shape->channels > (1 << 20) ? "a block of so many channels would not fit" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    const size_t outputs = form_of(self).outputs;
    const bool windows_fit_tiles = outputs % problem->pool_height == 0 &&
                                   outputs % problem->pool_width == 0 &&
                                   problem->shape.dilation_y * problem->shape.dilation_x == 1;
    return EXTRA_STRIDES_AND_EPILOGUE | (windows_fit_tiles ? EXTRA_POOL : 0);
}

/* winograd_4x4_3x3 is F(4x4, 3x3). */
#define WINOGRAD_KERNEL(outputs, taps)                                                             \
    DEFINE_KERNEL(winograd_##outputs##x##outputs##_##taps##x##taps,                                \
                  &TILE_TRANSFORMS(outputs, taps), .family = FAMILY_WINOGRAD,                      \
                  .error_bound = WINOGRAD_ERROR_BOUND, .exact = false);
TILE_FORMS(WINOGRAD_KERNEL)
