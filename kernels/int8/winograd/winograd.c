/* Exact Winograd kernels for 8-bit 3x3 layers. transforms.h has the arithmetic.
 *
 * The tiles of the whole batch are cut into blocks. A task is one block and one panel of output
 * channels, and a thread transforms a block's inputs once for all its tasks in that block. */
#include "kernels/int8/define.h"
#include "kernels/int8/winograd/products.h"
#include "kernels/padding.h"

#include <math.h>

struct integer_winograd_plan {
    struct conv_problem problem;
    size_t tiles_x, tiles_y, tiles; /* the last counts the whole batch */
    size_t blocks, panels;
    size_t tile_step; /* between transformed inputs */
    /* Parts of the scratch, after the transformed inputs. */
    size_t products, sums, patch, scratch_bytes;
};

static struct integer_tile tile_of(const void *variant) {
    return *(const struct integer_tile *)variant;
}

static size_t depth_of(size_t channels) {
    return round_up(channels, DEPTH_STEP);
}

static size_t place_step(const struct conv_problem *problem) {
    return round_up(problem->shape.channels, (size_t)2 * LANES);
}

/* The packed form is each output channel's starting sum, and then the panels. */
static size_t starts_bytes(size_t out_channels) {
    return round_up(out_channels * sizeof(uint32_t), CACHE_LINE);
}

struct position {
    size_t image, y, x; /* of a tile's first output */
};

static struct position position_of(struct integer_tile tile,
                                   const struct integer_winograd_plan *plan, size_t index) {
    const size_t row = index / plan->tiles_x;
    return (struct position){row / plan->tiles_y, row % plan->tiles_y * tile.side,
                             index % plan->tiles_x * tile.side};
}

/* The image itself where that will do, and otherwise a padded copy. */
static struct byte_patch patch_at(size_t side, const struct integer_winograd_plan *plan,
                                  const struct operands *operands, struct position at) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t channels = shape->channels, stride = problem->input_stride;
    const struct overlap y =
        overlap_of(at.y * shape->stride_y, side, shape->pad_top, shape->height);
    const struct overlap x =
        overlap_of(at.x * shape->stride_x, side, shape->pad_left, shape->width);
    const uint8_t *from =
        input_bytes(problem, operands, at.image) + (y.source * shape->width + x.source) * stride;
    const bool inside = y.inside == side && x.inside == side;
    if (inside && channels == place_step(problem)) {
        return (struct byte_patch){from, shape->width * stride, stride};
    }
    uint8_t *copy = writable_part_at(operands->scratch, plan->patch);
    if (!inside) {
        memset(copy, numbers_of(problem, operands)->input_zero_point, side * side * channels);
    }
    memset(copy + side * side * channels, 0, DEPTH_STEP); /* read, under weights of zero */
    const size_t runs = stride == channels ? 1 : x.inside;
    const size_t run_bytes = stride == channels ? x.inside * channels : channels;
    for (size_t row = 0; row < y.inside; row++) {
        for (size_t i = 0; i < runs; i++) {
            memcpy(copy + ((y.before + row) * side + x.before + i) * channels,
                   from + (row * shape->width + i) * stride, run_bytes);
        }
    }
    return (struct byte_patch){copy, side * channels, channels};
}

struct block {
    size_t first, tiles;
};

static struct block block_at(const struct integer_winograd_plan *plan, size_t index) {
    const size_t smaller = plan->tiles / plan->blocks, larger_blocks = plan->tiles % plan->blocks;
    return (struct block){index * smaller + size_min(index, larger_blocks),
                          smaller + (index < larger_blocks)};
}

static void transform_inputs(struct integer_tile tile, const struct integer_winograd_plan *plan,
                             const struct operands *operands, struct block block) {
    for (size_t i = 0; i < block.tiles; i++) {
        const struct position at = position_of(tile, plan, block.first + i);
        SIMD_NAME(convoy_transform_bytes)
        (tile, patch_at(patch_side(tile), plan, operands, at), place_step(&plan->problem),
         (uint16_t *)operands->scratch + i * plan->tile_step);
    }
}

/* Tiles that lie side by side are finished together, so that their rows are long. */
static void store_panel(struct integer_tile tile, const struct integer_winograd_plan *plan,
                        const struct operands *operands, const struct byte_store *store,
                        struct block block, size_t channel) {
    const struct conv_problem *problem = &plan->problem;
    const size_t channels = size_min(PANEL_SUMS, problem->shape.out_channels - channel);
    struct tile_run run = {.products = part_at(operands->scratch, plan->products),
                           .starts = (const uint32_t *)operands->inputs[CONV_PACKED] + channel,
                           .sums = writable_part_at(operands->scratch, plan->sums),
                           .vectors = divide_up(channels, LANES)};
    for (size_t done = 0; done < block.tiles; done += run.tiles) {
        const struct position at = position_of(tile, plan, block.first + done);
        run.tiles = size_min(block.tiles - done, plan->tiles_x - at.x / tile.side);
        run.row_step = run.tiles * tile.side * PANEL_SUMS;
        SIMD_NAME(convoy_transform_products)(tile, &run);
        run.products += run.tiles * patch_places(tile) * PANEL_SUMS;

        const size_t pixels = size_min(run.tiles * tile.side, problem->out_width - at.x);
        for (size_t y = 0; y < size_min(tile.side, problem->out_height - at.y); y++) {
            SIMD_NAME(convoy_requantize)
            (store, (at.image * problem->out_height + at.y + y) * problem->out_width + at.x,
             channel,
             &(struct sums_block){run.sums + y * run.row_step, PANEL_SUMS, pixels, channels});
        }
    }
}

static void run(const void *variant, const struct integer_winograd_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    const struct integer_tile tile = tile_of(variant);
    const size_t out_channels = plan->problem.shape.out_channels;
    const struct byte_store store = byte_store_of(&plan->problem, operands);
    const int16_t *weights = part_at(operands->inputs[CONV_PACKED], starts_bytes(out_channels));
    struct integer_products job = {.inputs = operands->scratch,
                                   .tile_step = plan->tile_step,
                                   .place_step = place_step(&plan->problem),
                                   .products = writable_part_at(operands->scratch, plan->products),
                                   .places = patch_places(tile),
                                   .depth = depth_of(plan->problem.shape.channels)};
    for (size_t task = first; task < end; task++) {
        const struct block block = block_at(plan, task / plan->panels);
        const size_t channel = task % plan->panels * PANEL_SUMS;
        if (task == first || channel == 0) {
            transform_inputs(tile, plan, operands, block);
        }
        job.weights = weights + channel * job.places * job.depth;
        job.tiles = block.tiles;
        job.vectors = out_channels - channel > LANES ? 2 : 1;
        INT8_NAME(convoy_multiply_integer_tiles)(&job);
        store_panel(tile, plan, operands, &store, block, channel);
    }
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const struct integer_tile tile = tile_of(self->variant);
    const bool wide = problem->quantized.wide_weights;
    if (shape->filter_height != 3 || shape->filter_width != 3) {
        return "the filter must be 3x3";
    }
    if (shape->stride_y != tile.stride || shape->stride_x != tile.stride) {
        return tile.stride == 1 ? "the stride must be 1" : "the stride must be 2";
    }
    if (shape->dilation_y != 1 || shape->dilation_x != 1 || shape->groups != 1) {
        return "dilation and groups must be 1";
    }
    if (wide && tile.side == 4 && tile.stride == 1) {
        return "its transformed weights might not fit 16 bits";
    }
    const uint64_t largest_sum = (uint64_t)conv_depth(shape) * 255 * (wide ? 255 : 128);
    return largest_sum >> (SUM_BITS - 1) ? "its sums might not fit 30 bits" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return starts_bytes(filter->out_channels) + round_up(filter->out_channels, LANES) *
                                                    patch_places(tile_of(self->variant)) *
                                                    depth_of(filter->channels) * sizeof(int16_t);
}

/* The filters of LANES output channels and two input channels, as one vector of each place holds
 * them. Those that the layer lacks are zero. */
static void gather_filters(const struct conv_filter *filter, const int16_t *weights, size_t output,
                           size_t channel, wvec taps[9]) {
    int16_t gathered[9][2 * LANES] = {{0}};
    for (size_t lane = 0; lane < size_min(LANES, filter->out_channels - output); lane++) {
        for (size_t i = 0; i < size_min(2, filter->channels - channel); i++) {
            const int16_t *window =
                weights + ((output + lane) * filter->channels + channel + i) * 9;
            FOR_EACH_UNROLLED (tap, 9) {
                gathered[tap][2 * lane + i] = window[tap];
            }
        }
    }
    memcpy(taps, gathered, sizeof gathered);
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct integer_tile tile = tile_of(self->variant);
    const size_t places = patch_places(tile);
    const size_t outputs = filter->out_channels, depth = depth_of(filter->channels);
    for (size_t output = 0; output < outputs; output++) {
        ((uint32_t *)packed)[output] = starting_sum(filter, weights, bias, output, 0);
    }
    int16_t *panel = writable_part_at(packed, starts_bytes(outputs));
    for (size_t first = 0; first < outputs; first += PANEL_SUMS) {
        const size_t width = round_up(size_min(PANEL_SUMS, outputs - first), LANES);
        for (size_t channel = 0; channel < filter->channels; channel += 2) {
            for (size_t lane = 0; lane < width; lane += LANES) {
                wvec taps[9], transformed[LARGEST_PATCH * LARGEST_PATCH];
                gather_filters(filter, weights, first + lane, channel, taps);
                SIMD_NAME(convoy_transform_integer_filters)(tile, taps, transformed);
                for (size_t place = 0; place < places; place++) {
                    ivec_store(panel + (place * depth + channel) * width + 2 * lane,
                               (ivec)transformed[place]);
                }
            }
        }
        panel += places * depth * width;
    }
}

/* Weights that stay in the second-level cache cost little to read again, so blocks are small and
 * their products stay near. Otherwise a block takes as many tiles as that cache has room for. */
static size_t most_tiles_in_block(const struct integer_winograd_plan *plan, size_t tile_bytes,
                                  size_t weight_bytes) {
    const size_t few = (size_t)2 * TILES_TOGETHER;
    return stays_near(&plan->problem, weight_bytes)
               ? size_min(few, plan->tiles_y * plan->tiles_x)
               : size_max(few, plan->problem.caches.second_level / 2 / tile_bytes);
}

static struct integer_winograd_plan plan_of(const struct conv_kernel *self,
                                            const struct conv_problem *problem) {
    const struct integer_tile tile = tile_of(self->variant);
    const size_t places = patch_places(tile);
    const struct conv_filter filter = filter_of(&problem->shape);
    struct integer_winograd_plan plan = {
        .problem = *problem,
        .tiles_x = divide_up(problem->out_width, tile.side),
        .tiles_y = divide_up(problem->out_height, tile.side),
        .panels = divide_up(filter.out_channels, PANEL_SUMS),
        /* An odd number of cache lines keeps the tiles out of one another's cache sets. */
        .tile_step = round_up(places * place_step(problem), CACHE_LINE) + CACHE_LINE / 2,
    };
    const size_t tile_bytes = plan.tile_step * sizeof(int16_t);
    plan.tiles = problem->shape.batch * plan.tiles_y * plan.tiles_x;
    const size_t tiles = most_tiles_in_block(&plan, tile_bytes, packed_bytes(self, &filter));
    plan.blocks = divide_up(plan.tiles, tiles);
    plan.scratch_bytes = tiles * tile_bytes;
    plan.products = reserve_part(&plan.scratch_bytes, tiles * places * PANEL_SUMS);
    plan.sums = reserve_part(&plan.scratch_bytes,
                             size_min(tiles, plan.tiles_x) * tile.side * tile.side * PANEL_SUMS);
    plan.patch = reserve_part(&plan.scratch_bytes, places * filter.channels / 4 + LANES);
    return plan;
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct integer_winograd_plan plan = plan_of(self, problem);
    const struct conv_filter filter = filter_of(&problem->shape);
    const size_t places = patch_places(tile_of(self->variant));
    const uint64_t sums = (uint64_t)plan.tiles * places * divide_up(filter.out_channels, LANES);
    const uint64_t pairs = sums * depth_of(filter.channels) / 2;
    const double transforms = 4.0 * (double)sums + 1.25 * (double)plan.tiles * (double)places *
                                                       (double)place_step(problem) / LANES;
    const double cycles = ((double)pairs * CYCLES_PER_DOT + transforms) * CYCLES_PER_VECTOR +
                          150.0 * (double)plan.tiles;
    const double fetching = cold_weight_cycles(problem, packed_bytes(self, &filter));
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = plan.scratch_bytes,
        .tasks = plan.blocks * plan.panels,
        .operations = pairs * 4 * LANES,
        .cycles = fmax(cycles, fetching) + fmin(cycles, fetching) / 4,
    };
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)packed;
    *(struct integer_winograd_plan *)plan = plan_of(self, problem);
}

static const struct integer_tile two = TILE_2X2;
static const struct integer_tile four = TILE_4X4;

DEFINE_INT8_KERNEL(winograd_int8_2x2_3x3, &two, FAMILY_WINOGRAD);
DEFINE_INT8_KERNEL(winograd_int8_4x4_3x3, &four, FAMILY_WINOGRAD);

#if HAS_STRIDED_TILE
static const struct integer_tile strided = TILE_4X4_STRIDE_2;
DEFINE_INT8_KERNEL(winograd_int8_4x4_3x3_stride2, &strided, FAMILY_WINOGRAD);
#endif
