/* Two-dimensional Winograd convolution, a cache-sized block of tiles at a time:
 *
 *     1. transform the block's input        values[place][tile][input channel]
 *     2. for each panel of output channels,
 *        a. one product for each place      products[place][tile][channel in panel]
 *        b. transform those into the output
 *
 * A place is one position in a transformed tile: see axis.h.
 */
#include "kernels/winograd/filters.h"
#include "kernels/winograd/tiling.h"

#include <math.h>

struct winograd_plan {
    struct tiling tiling;
    struct panel_layout panels;
    struct packed_parts packed;
    size_t depth; /* a group's input channels, with their padding */
    size_t blocks, block_tiles;
    size_t scratch_floats;
};

static struct tile_axis axis_of(const struct conv_kernel *self) {
    return ((const struct tile_transforms *)self->variant)->forms[0].axis;
}

static size_t squared(size_t side) {
    return side * side;
}

static struct packed_parts parts_of(struct tile_axis axis, const struct conv_filter *filter) {
    const struct panel_layout panels = winograd_panels(filter);
    return panel_parts(&panels, squared(transformed_taps(axis)) * padded_depth(filter));
}

static size_t places_of(const struct winograd_plan *plan) {
    return squared(place_count(plan->tiling.axis));
}

/* A block should stay in the second-level cache. But each one reads all the weights, so it is never
 * short, least of all when those lie further away. */
static size_t choose_blocks(const struct winograd_plan *plan) {
    const struct conv_problem *problem = &plan->tiling.problem;
    const size_t tile_bytes = places_of(plan) * (plan->depth + plan->panels.width) * sizeof(float);
    const size_t fitting = problem->caches.second_level / 2 / tile_bytes;
    const size_t fewest = stays_near(problem, plan->packed.bytes) ? 18 : 30;
    const size_t blocks =
        divide_up(plan->tiling.tiles, size_min(size_max(fitting, fewest), MAX_BLOCK_TILES));
    /* Threads that share a block all transform its input, but read only their own weights. */
    const bool shared =
        plan->panels.count % problem->threads == 0 && !stays_near(problem, plan->packed.bytes);
    return shared ? blocks : size_min(round_up(blocks, problem->threads), plan->tiling.tiles);
}

static void lay_out_scratch(struct winograd_plan *plan) {
    struct scratch_part *values = &plan->tiling.values, *products = &plan->tiling.products;
    /* So many channels stay in the first-level cache between the transform's two passes. */
    values->chunk = values->chunk_step = 64;
    values->tile_step = round_up(plan->tiling.group_inputs, LANES);
    values->place_step = spread_step(plan->block_tiles * values->tile_step);
    products->tile_step = plan->panels.width;
    products->place_step = spread_step(plan->block_tiles * products->tile_step);
    if (plan->panels.per_group == 1) {
        /* The values are read only once, so a place's products overwrite the previous place's. */
        values->start = values->place_step = products->place_step =
            size_max(values->place_step, products->place_step);
    } else {
        values->start = places_of(plan) * products->place_step;
    }
    plan->scratch_floats = values->start + places_of(plan) * values->place_step;
}

static struct winograd_plan make_plan(const struct conv_kernel *self,
                                      const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct conv_filter filter = filter_of(shape);
    struct winograd_plan plan = {
        .tiling = cut_image(self->variant, problem),
        .panels = winograd_panels(&filter),
        .depth = padded_depth(&filter),
        .packed = parts_of(axis_of(self), &filter),
    };
    plan.blocks = choose_blocks(&plan);
    plan.block_tiles = divide_up(plan.tiling.tiles, plan.blocks);
    lay_out_scratch(&plan);
    return plan;
}

/* The tiles that use some place, as the rows of its product. */
struct users {
    const float *values;
    float *products;
    struct row_tiling tiling, last_tiling; /* for a panel's strips, and for its last one */
};

static struct users users_of(const struct winograd_plan *plan, const struct block *block,
                             struct strips strips, bool narrow, bool low) {
    const struct slots slots = slots_using(&block->list, narrow, low);
    return (struct users){
        .values = block->values + slots.first * plan->tiling.values.tile_step,
        .products = block->products + slots.first * plan->tiling.products.tile_step,
        .tiling = convoy_tile_rows(slots.end - slots.first, strips.vectors),
        .last_tiling = convoy_tile_rows(slots.end - slots.first, strips.last_vectors),
    };
}

/* How many places along one axis the short tiles use, or leave out. */
static size_t count_places(const struct winograd_plan *plan, const struct cut *cut, bool used) {
    const size_t count = count_ones(cut->short_places);
    return used ? count : place_count(plan->tiling.axis) - count;
}

/* The weights are prefetched at an even pace over all the places, some way ahead of their use. */
static void multiply(const struct winograd_plan *plan, const struct operands *operands,
                     const struct block *block, struct panel panel) {
    const size_t side = place_count(plan->tiling.axis), taps = transformed_taps(plan->tiling.axis);
    const struct strips strips = strips_of(panel.channels);
    const size_t width = round_up(panel.channels, LANES), strip_width = strips.vectors * LANES;
    const float *weights = packed_part(operands, plan->packed.weights) +
                           panel.first_slot * squared(taps) * plan->depth;
    struct users by_need[2][2];
    size_t register_tiles = 0;
    for (size_t narrow = 0; narrow < 2; narrow++) {
        for (size_t low = 0; low < 2; low++) {
            const struct users *users = &by_need[narrow][low];
            by_need[narrow][low] = users_of(plan, block, strips, narrow, low);
            register_tiles += (users->tiling.tall_tiles + users->tiling.low_tiles) * strips.count *
                              count_places(plan, &plan->tiling.across, narrow) *
                              count_places(plan, &plan->tiling.down, low);
        }
    }
    struct product_series series = {
        .depth = plan->depth,
        .value_step = plan->tiling.values.tile_step,
        .product_step = plan->tiling.products.tile_step,
        .upcoming_step = divide_up(squared(taps) * width * sizeof(float), register_tiles),
    };
    const size_t lead = plan->depth * strip_width * sizeof(float);
    for (size_t y = 0, place = 0; y < side; y++) {
        for (size_t x = 0; x < side; x++, place++) {
            const struct users *users = &by_need[plan->tiling.across.short_places >> x & 1]
                                                [plan->tiling.down.short_places >> y & 1];
            const size_t tap =
                tap_of_place(plan->tiling.axis, y) * taps + tap_of_place(plan->tiling.axis, x);
            const float *matrix = weights + tap * plan->depth * width;
            series.upcoming = size_max(series.upcoming, (uintptr_t)matrix + lead);
            for (size_t channel = 0; channel < width; channel += strip_width) {
                multiply_rows(&series,
                              channel + strip_width < width ? &users->tiling : &users->last_tiling,
                              users->values + place * plan->tiling.values.place_step,
                              matrix + channel * plan->depth,
                              users->products + place * plan->tiling.products.place_step + channel);
            }
        }
    }
}

/* A task is one panel of one block of one image. */
static NEVER_INLINE void run(const struct tile_transforms *transforms,
                             const struct winograd_plan *plan, const struct operands *operands,
                             size_t first, size_t end) {
    const size_t panels = plan->panels.count;
    for (size_t index = first / panels, task = first; task < end; index++) {
        struct block block;
        start_block(transforms, &plan->tiling, plan->blocks, index, operands, &block);
        for (; task < size_min(end, (index + 1) * panels); task++) {
            const struct panel panel = panel_at(&plan->panels, task - index * panels);
            if (panel.group != block.group) {
                block.group = panel.group;
                convoy_transform_inputs(&plan->tiling, operands, &block);
            }
            multiply(plan, operands, &block, panel);
            convoy_transform_outputs(&plan->tiling, operands, &block, panel);
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return parts_of(axis_of(self), filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct panel_layout panels = winograd_panels(filter);
    convoy_pack_bias(&panels, bias, packed);
    convoy_pack_winograd(axis_of(self), filter, weights,
                         writable_part_at(packed, parts_of(axis_of(self), filter).weights));
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *memory) {
    (void)packed;
    *(struct winograd_plan *)memory = make_plan(self, problem);
}

/* The time that a block waits for its weights, beyond its `cycles` of arithmetic. */
static double waiting_cycles(const struct winograd_plan *plan, double cycles, bool first_block) {
    const double fetching = cold_weight_cycles(&plan->tiling.problem, plan->packed.bytes);
    if (!first_block || fetching == 0) {
        return streaming_cycles(&plan->tiling.problem, cycles, plan->packed.bytes) - cycles;
    }
    /* The overlap is never perfect, least of all where places share weights. */
    const double exposed = plan->tiling.axis.stride == 2 ? 0.25 : 0.1;
    return fmax(fetching - cycles, 0) + exposed * fmin(fetching, cycles);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct winograd_plan plan = make_plan(self, problem);
    const size_t batch = problem->shape.batch, groups = problem->shape.groups;
    const struct winograd_form form = plan.tiling.axis.form;
    const size_t side = place_count(plan.tiling.axis);
    const size_t places = places_along(&plan.tiling.down, plan.tiling.axis) *
                          places_along(&plan.tiling.across, plan.tiling.axis);

    /* For one whole tile. */
    const size_t inputs = groups * plan.tiling.values.tile_step, outputs = plan.panels.slots;
    const size_t multiplies = places_of(&plan) * plan.depth * outputs;
    const size_t transform_steps = 2 * side * input_transform_steps(form) * inputs +
                                   (side + form.outputs) * output_transform_steps(form) * outputs;
    const double tiles = (double)places / (double)places_of(&plan);

    /* Loads bind a strip of one vector, and a register tile with few rows. */
    const double per_fma = CYCLES_PER_FMA * (plan.panels.width == LANES ? 1.6 : 1) *
                           (1 + 1 / (double)plan.block_tiles);
    const double product_cycles = tiles * (double)multiplies / LANES * per_fma;
    const double per_block = product_cycles / (double)plan.blocks;
    const double transform_cycles =
        tiles *
            ((double)transform_steps / 4 +
             (double)(places_of(&plan) * (inputs + outputs)) * (1 + LANES / 7.0)) /
            LANES +
        80.0 * (double)(plan.tiling.tiles * (groups + plan.panels.count));
    const double call_cycles = 40.0 * (double)(plan.blocks * plan.panels.count * places_of(&plan));
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = plan.scratch_floats * sizeof(float),
        .tasks = batch * plan.blocks * plan.panels.count,
        .operations =
            (uint64_t)((double)batch * tiles * (double)(2 * multiplies + transform_steps)),
        .cycles = (double)batch * (product_cycles + transform_cycles + call_cycles) +
                  waiting_cycles(&plan, per_block, true) +
                  (double)(batch * plan.blocks - 1) * waiting_cycles(&plan, per_block, false),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct tile_axis axis = axis_of(self);
    if (shape->filter_height != filter_taps(axis) || shape->filter_width != filter_taps(axis)) {
        return filter_taps(axis) == 3 ? "the filter must be 3x3" : "the filter must be 5x5";
    }
    if (shape->stride_y != axis.stride || shape->stride_x != axis.stride) {
        return axis.stride == 1 ? "the stride must be 1" : "the stride must be 2";
    }
    if (axis.stride == 2 && (shape->dilation_y != 1 || shape->dilation_x != 1)) {
        return "the dilation must be 1";
    }
    if (shape->channels / shape->groups > (point_count(axis.form) > 6 ? 1024 : LONGEST_SUM)) {
        return "rounding over so many input channels would pass the error bound";
    }
    return NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    return tile_extras(axis_of(self), problem);
}

#define WINOGRAD_KERNEL(kernel, ...)                                                               \
    DEFINE_KERNEL(kernel, &TILE_TRANSFORMS(kernel), .family = FAMILY_WINOGRAD,                     \
                  .error_bound = WINOGRAD_ERROR_BOUND, .exact = false);
TILE_FORMS(WINOGRAD_KERNEL)
