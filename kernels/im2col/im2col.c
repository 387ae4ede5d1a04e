/* im2col: copy each output pixel's filter window into a row of a matrix, and multiply that by the
 * weights. The matrix is built a cache-sized block of pixels at a time, never whole. */
#include "kernels/gemm/panels.h"

struct im2col_plan {
    struct conv_problem problem;
    struct panel_layout panels;
    size_t pixels; /* of one output image, after the pool */
    size_t block_pixels, blocks;
    size_t pixel_offsets, tap_offsets, plan_bytes; /* the tables that follow this struct */
    struct packed_parts packed;
};

static struct panel_layout panels_of(const struct conv_filter *filter) {
    return lay_out_panels(filter, GEMM_BEST_VECTORS, false);
}

/* A block fits the first-level cache if it can, but is long enough to repay reading the weights. */
static size_t choose_block_pixels(const struct im2col_plan *plan) {
    enum {
        BLOCK_FLOATS = 4 << 10,
        MAX_BLOCK_FLOATS = 64 << 10,
        TILES_PER_WEIGHT_READ = 8
    };
    const size_t taps = conv_depth(&plan->problem.shape);
    const size_t tile = gemm_tile_pixels(plan->panels.width / LANES);
    size_t tiles = BLOCK_FLOATS / (taps * tile);
    if (plan->panels.slots * taps > BLOCK_FLOATS) {
        tiles = size_max(tiles, size_min(TILES_PER_WEIGHT_READ, MAX_BLOCK_FLOATS / (taps * tile)));
    }
    const size_t pixels = taps > MAX_BLOCK_FLOATS ? 1 : size_max(tiles, 1) * tile;
    return size_min(pixels, divide_up(plan->pixels, plan->problem.threads));
}

static struct im2col_plan make_plan(const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const size_t taps = filter_depth(&filter);
    struct im2col_plan plan = {
        .problem = *problem,
        .panels = panels_of(&filter),
        .pixels = pooled_height(problem) * pooled_width(problem),
        .plan_bytes = sizeof plan,
    };
    plan.block_pixels = choose_block_pixels(&plan);
    plan.blocks = divide_up(plan.pixels, plan.block_pixels);
    plan.pixel_offsets = reserve_part(&plan.plan_bytes, plan.block_pixels);
    plan.tap_offsets = reserve_part(&plan.plan_bytes, taps);
    plan.packed = panel_parts(&plan.panels, taps);
    return plan;
}

/* Both write whole vectors, so up to LANES - 1 floats too many, which the next call overwrites. */
ALWAYS_INLINE float *append(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vec_store(to + i, vec_load_up_to(from + i, count - i));
    }
    return to + count;
}

ALWAYS_INLINE float *append_zeros(float *to, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vec_store(to + i, vec_in_register(vec_zero())); /* or it becomes a call to memset */
    }
    return to + count;
}

/* `image` points at the group's first channel. */
ALWAYS_INLINE float *append_window(float *to, const convoy_conv_shape *shape, const float *image,
                                   size_t stride, size_t group_channels, size_t out_y,
                                   size_t out_x) {
    /* Above or left of the image these wrap around, and fail the tests below. */
    const size_t left = out_x * shape->stride_x - shape->pad_left;
    size_t y = out_y * shape->stride_y - shape->pad_top;
    const bool rows_are_runs = group_channels == stride && shape->dilation_x == 1 &&
                               left < shape->width && left + shape->filter_width <= shape->width;
    const size_t run_taps = rows_are_runs ? shape->filter_width : 1;
    const size_t run_floats = run_taps * group_channels;

    for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++, y += shape->dilation_y) {
        for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x += run_taps) {
            const size_t x = left + tap_x * shape->dilation_x;
            to = y < shape->height && x < shape->width
                     ? append(to, image + (y * shape->width + x) * stride, run_floats)
                     : append_zeros(to, run_floats);
        }
    }
    return to;
}

struct block {
    const float *image;
    size_t first_pixel, pixels;
    struct store store; /* at its first pixel */
};

/* Expands the windows at one position of each pixel's pool window. */
static void expand(const struct conv_problem *problem, const struct block *block, size_t group,
                   size_t position, float *matrix) {
    const convoy_conv_shape shape = problem->shape;
    const size_t group_channels = shape.channels / shape.groups;
    const size_t columns = pooled_width(problem);
    const size_t down = position / problem->pool_width;
    const size_t across = position % problem->pool_width;
    size_t y = block->first_pixel / columns;
    size_t x = block->first_pixel % columns;
    for (size_t pixel = 0; pixel < block->pixels; pixel++) {
        matrix = append_window(matrix, &shape, block->image + group * group_channels,
                               problem->input_stride, group_channels,
                               y * problem->pool_height + down, x * problem->pool_width + across);
        if (++x == columns) {
            x = 0;
            y++;
        }
    }
}

static void multiply(const struct im2col_plan *plan, const struct operands *operands,
                     const struct block *block, struct panel panel, bool keep_larger) {
    const size_t taps = conv_depth(&plan->problem.shape);
    convoy_gemm(&(struct gemm){
        .input = operands->scratch,
        .pixel_offsets = part_at(plan, plan->pixel_offsets),
        .tap_offsets = part_at(plan, plan->tap_offsets),
        .pixels = block->pixels,
        .taps = taps,
        .weights = packed_part(operands, plan->packed.weights) + panel.first_slot * taps,
        .bias = packed_part(operands, 0) + panel.first_slot,
        .channels = panel.channels,
        .store = store_at(block->store, 0, panel.first_channel),
        .keep_larger = keep_larger,
    });
}

/* A task is one block of one image. */
static void run(const void *variant, const struct im2col_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const struct conv_problem *problem = &plan->problem;
    const size_t window = problem->pool_height * problem->pool_width;
    for (size_t task = first; task < end; task++) {
        const size_t image = task / plan->blocks;
        const size_t first_pixel = task % plan->blocks * plan->block_pixels;
        const struct block block = {
            .image = input_image(problem, operands, image),
            .first_pixel = first_pixel,
            .pixels = size_min(plan->block_pixels, plan->pixels - first_pixel),
            .store =
                store_at(problem_store(problem, operands), image * plan->pixels + first_pixel, 0),
        };
        for (size_t position = 0; position < window; position++) {
            for (size_t index = 0; index < plan->panels.count; index++) {
                const struct panel panel = panel_at(&plan->panels, index);
                if (index % plan->panels.per_group == 0) {
                    expand(problem, &block, panel.group, position, operands->scratch);
                }
                multiply(plan, operands, &block, panel, position > 0);
            }
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    const struct panel_layout panels = panels_of(filter);
    return panel_parts(&panels, filter_depth(filter)).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const struct panel_layout panels = panels_of(filter);
    convoy_pack_bias(&panels, bias, packed);
    convoy_pack_panels(
        &panels, filter, weights,
        writable_part_at(packed, panel_parts(&panels, filter_depth(filter)).weights));
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *memory) {
    (void)self;
    (void)packed;
    struct im2col_plan *plan = memory;
    *plan = make_plan(problem);
    const size_t taps = conv_depth(&problem->shape);
    fill_even_offsets(writable_part_at(plan, plan->pixel_offsets), plan->block_pixels, taps);
    fill_even_offsets(writable_part_at(plan, plan->tap_offsets), taps, 1);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const struct im2col_plan plan = make_plan(problem);
    const convoy_conv_shape *shape = &problem->shape;
    const size_t taps = conv_depth(shape);
    const size_t windows = shape->batch * plan.pixels * problem->pool_height * problem->pool_width;
    const double window_cycles =
        streaming_cycles(problem, convoy_gemm_cycles(&plan.panels, plan.block_pixels, taps),
                         plan.packed.bytes) /
            (double)plan.block_pixels +
        (double)shape->groups * (2.0 * (double)taps / LANES + 8.0 * (double)shape->filter_height);
    return (struct conv_needs){
        .plan_bytes = plan.plan_bytes,
        .scratch_bytes = (plan.block_pixels * taps + LANES) * sizeof(float),
        .tasks = shape->batch * plan.blocks,
        .operations = (uint64_t)2 * windows * plan.panels.slots * taps,
        .cycles = (double)windows * window_cycles,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    return gemm_extras(&problem->shape);
}

DEFINE_KERNEL(im2col, NULL, .family = FAMILY_IM2COL, .error_bound = DIRECT_ERROR_BOUND,
              .exact = true);
