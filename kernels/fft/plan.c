#include "kernels/fft/plan.h"

#include "core/memory.h"
#include "core/size.h"
#include "kernels/fft/cost.h"

enum {
    MOST_BLOCK_TILES = 16,
    MOST_BLOCK_BYTES = 16 << 20
};

/* Outputs whose windows would pass the tile's end wrap around to its start, and are dropped. But
 * they are right if both places are padding, and then one tile may do for the whole axis. */
static struct fft_cut cut_axis(size_t side, size_t taps, size_t pad, size_t inputs,
                               size_t outputs) {
    const bool whole = pad + inputs <= side && outputs <= side && outputs + taps - 1 <= side + pad;
    const size_t each = whole ? outputs : side - taps + 1;
    return (struct fft_cut){divide_up(outputs, each), each};
}

/* An odd number of cache lines, so that such steps visit every cache set. */
static size_t spread(size_t floats) {
    const size_t line = CACHE_LINE / sizeof(float);
    return (divide_up(floats, line) | 1) * line;
}

/* A block should stay in the second-level cache. But each one reads all of its bundle's weights, so
 * where those lie further away it is never short. */
static size_t choose_block_tiles(const struct fft_plan *plan) {
    const struct fft_layout *layout = &plan->layout;
    if (layout->bundle_groups > 1) {
        return 1;
    }
    const size_t room = plan->problem.caches.second_level / 2;
    const size_t tile_bytes = (plan->tile_planes + 1) * plan->plane_step * sizeof(float);
    const size_t fitting = layout->bytes / layout->bundles > room
                               ? size_max(MOST_BLOCK_BYTES / tile_bytes, 1)
                               : size_max(room / tile_bytes, PRODUCT_ROWS);
    const size_t most = size_min(fitting, MOST_BLOCK_TILES);
    const size_t blocks = round_up(divide_up(plan->tiles, most), plan->problem.threads);
    const size_t even = divide_up(plan->tiles, blocks);
    return size_min(even > PRODUCT_ROWS ? round_up(even, PRODUCT_ROWS) : even, plan->tiles);
}

static void arrange(struct fft_plan *plan, bool tiles_in_lanes) {
    const struct fft_layout *layout = &plan->layout;
    const convoy_conv_shape *shape = &plan->problem.shape;
    plan->tiles_in_lanes = tiles_in_lanes;
    plan->bundles = tiles_in_lanes ? 1 : layout->bundles;
    plan->bundle_vectors = tiles_in_lanes ? 1 : layout->bundle_vectors;
    plan->tile_planes =
        tiles_in_lanes ? shape->channels : divide_up(layout->group_inputs, layout->lanes);
    plan->block_tiles = tiles_in_lanes ? layout->lanes : choose_block_tiles(plan);
    plan->blocks = divide_up(plan->tiles, plan->block_tiles);

    /* Spectra that are read only once are overwritten by their products. */
    const bool in_place = (tiles_in_lanes ? layout->group_outputs : plan->bundle_vectors) == 1;
    const size_t tile_floats = plan->tile_planes * plan->plane_step;
    const size_t input_floats = tile_floats * (tiles_in_lanes ? 1 : plan->block_tiles);
    const size_t output_planes = tiles_in_lanes ? shape->out_channels : plan->block_tiles;
    plan->outputs = in_place ? 0 : input_floats;
    plan->output_step = in_place && !tiles_in_lanes ? tile_floats : plan->plane_step;
    plan->scratch_floats =
        size_max(input_floats, plan->outputs + output_planes * plan->output_step) +
        layout->lanes; /* a shuffled product reads past the last plane */
}

static struct conv_needs make_plan(const struct conv_kernel *self,
                                   const struct conv_problem *problem, struct fft_plan *plan) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    struct fft_layout *layout = &plan->layout;
    plan->problem = *problem;
    convoy_fft_lay_out(self->variant, &filter, layout);
    plan->down =
        cut_axis(layout->height, filter.height, shape->pad_top, shape->height, problem->out_height);
    plan->across =
        cut_axis(layout->width, filter.width, shape->pad_left, shape->width, problem->out_width);
    plan->tiles = shape->batch * plan->down.tiles * plan->across.tiles;
    plan->row_step = spread(layout->width * layout->lanes);
    plan->plane_step = spread(layout->height * plan->row_step);
    plan->bundles_first = layout->bytes > problem->caches.second_level / 2;
    plan->flat_activation = !activation_has_slopes(problem->epilogue.activation);

    /* Both ways give the same bits, so the choice may depend on anything. */
    arrange(plan, false);
    const struct conv_needs by_channels = convoy_fft_estimate(plan);
    if (shape->out_channels < layout->lanes && problem->input_stride == shape->channels &&
        problem->output_stride == shape->out_channels) {
        arrange(plan, true);
        const struct conv_needs by_tiles = convoy_fft_estimate(plan);
        if (by_tiles.cycles < by_channels.cycles) {
            return by_tiles;
        }
        arrange(plan, false);
    }
    return by_channels;
}

void convoy_fft_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                     struct fft_plan *plan) {
    make_plan(self, problem, plan);
    const struct fft_layout *layout = &plan->layout;
    for (size_t lane = 0; lane < layout->lanes; lane++) {
        const size_t group = lane / layout->group_outputs % layout->bundle_groups;
        plan->first_inputs[lane] = (int32_t)(group * layout->group_inputs);
    }
}

void convoy_fft_locate(const struct fft_plan *plan, size_t index, struct fft_tile *tile) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t row = index / plan->across.tiles, image = row / plan->down.tiles;
    const size_t x = index % plan->across.tiles * plan->across.outputs;
    const size_t y = row % plan->down.tiles * plan->down.outputs;
    tile->rows = overlap_of(y, plan->layout.height, shape->pad_top, shape->height);
    tile->columns = overlap_of(x, plan->layout.width, shape->pad_left, shape->width);
    tile->input_pixel =
        (image * shape->height + tile->rows.source) * shape->width + tile->columns.source;
    tile->output_pixel = (image * problem->out_height + y) * problem->out_width + x;
    tile->out_height = size_min(plan->down.outputs, problem->out_height - y);
    tile->out_width = size_min(plan->across.outputs, problem->out_width - x);
}

struct conv_needs convoy_fft_needs(const struct conv_kernel *self,
                                   const struct conv_problem *problem) {
    struct fft_plan plan;
    return make_plan(self, problem, &plan);
}
