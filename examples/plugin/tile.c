/* A SIMD kernel on convoy's kit: one body for every instruction set, with threads and fusion. It
 * keeps a tile of 6 pixels and two vectors of output channels in registers. A task is a row.
 *
 * docs/plugins.md builds, checks and races it. */
#include "kit/kit.h"

enum {
    PIXELS = 6,
    VECTORS = 2,
    PANEL = VECTORS * LANES /* output channels */
};

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    return shape->groups > 1                  ? "groups must be 1"
           : shape->out_channels % PANEL != 0 ? "the output channels must fill pairs of vectors"
           : conv_depth(shape) > LONGEST_SUM  ? "one sum would gather too much rounding error"
                                              : NULL;
}

/* store_sums and activate_stored do all of these. */
static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self, (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

/* Each panel is a row of biases, and then a row of weights for each position and input channel. */
static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return filter->out_channels * (1 + filter_depth(filter)) * sizeof(float);
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const size_t depth = filter_depth(filter), positions = filter->height * filter->width;
    for (size_t out = 0; out < filter->out_channels; out++) {
        float *lane = (float *)packed + out / PANEL * (1 + depth) * PANEL + out % PANEL;
        lane[0] = bias ? ((const float *)bias)[out] : 0;
        for (size_t i = 0; i < depth; i++) {
            const size_t row = 1 + i % positions * filter->channels + i / positions;
            lane[row * PANEL] = ((const float *)weights)[out * depth + i];
        }
    }
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const uint64_t operations =
        nominal_flops(problem) / problem->out_width * round_up(problem->out_width, PIXELS);
    return (struct conv_needs){
        .plan_bytes = sizeof *problem,
        .scratch_bytes = problem->shape.channels * sizeof(float), /* one pixel of padding */
        .tasks = problem->shape.batch * problem->out_height,
        .operations = operations,
        .cycles = (double)operations / (2 * LANES) * CYCLES_PER_FMA,
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)self, (void)packed;
    *(struct conv_problem *)plan = *problem;
}

#define FOR_EACH_SUM(pixel, vector)                                                                \
    UNROLLED for (size_t pixel = 0; (pixel) < PIXELS; (pixel)++)                                   \
        UNROLLED for (size_t vector = 0; (vector) < VECTORS; (vector)++)

/* The tile whose first output pixel is (y, x). Pixels outside the image read `zeros`. */
ALWAYS_INLINE void multiply_tile(const struct conv_problem *problem, const float *image,
                                 const float *zeros, const float *panel, size_t y, size_t x,
                                 vec sums[PIXELS * VECTORS]) {
    const convoy_conv_shape *shape = &problem->shape;
    FOR_EACH_SUM (pixel, vector) {
        sums[pixel * VECTORS + vector] = vec_load(panel + vector * LANES);
    }
    for (size_t down = 0; down < shape->filter_height; down++) {
        for (size_t across = 0; across < shape->filter_width; across++) {
            const float *inputs[PIXELS];
            UNROLLED
            for (size_t pixel = 0; pixel < PIXELS; pixel++) {
                /* Above or left of the image these wrap around, and fail the same test. */
                const size_t row = y * shape->stride_y + down * shape->dilation_y - shape->pad_top;
                const size_t column =
                    (x + pixel) * shape->stride_x + across * shape->dilation_x - shape->pad_left;
                inputs[pixel] = row < shape->height && column < shape->width
                                    ? image + (row * shape->width + column) * problem->input_stride
                                    : zeros;
            }
            for (size_t channel = 0; channel < shape->channels; channel++) {
                panel += PANEL;
                const vec weights[VECTORS] = {vec_load(panel), vec_load(panel + LANES)};
                FOR_EACH_SUM (pixel, vector) {
                    vec *sum = &sums[pixel * VECTORS + vector];
                    *sum = vec_accumulate_in_order(vec_broadcast(inputs[pixel][channel]),
                                                   weights[vector], *sum);
                }
            }
        }
    }
}

static void run(const void *variant, const void *plan, const struct operands *operands,
                size_t first, size_t end) {
    (void)variant;
    const struct conv_problem *problem = plan;
    const size_t height = problem->out_height, width = problem->out_width;
    clear_floats(operands->scratch, problem->shape.channels);
    for (size_t out = 0; out < problem->shape.out_channels; out += PANEL) {
        const float *panel = packed_part(operands, 0) + out * (1 + conv_depth(&problem->shape));
        for (size_t row = first; row < end; row++) {
            const struct store store = store_at(problem_store(problem, operands), row * width, out);
            for (size_t x = 0; x < width; x += PIXELS) {
                vec sums[PIXELS * VECTORS];
                multiply_tile(problem, input_image(problem, operands, row / height),
                              operands->scratch, panel, row % height, x, sums);
                FOR_EACH_SUM (pixel, vector) {
                    if (x + pixel < width) {
                        store_sum(&store, (x + pixel) * store.stride + vector * LANES, LANES, false,
                                  sums[pixel * VECTORS + vector]);
                    }
                }
            }
            activate_stored(&store, 0, pixel_run(&store, width, PANEL));
        }
    }
}

/* tile_avx2, tile_avx512, tile_neon or tile_generic, as it is compiled. */
DEFINE_KERNEL(tile, NULL, .error_bound = DIRECT_ERROR_BOUND, .exact = true);
