/* The 8-bit convolution for small cores, where flash and RAM count for more than caches do.
 *
 * Weights stay bytes, unless they are wide. A task is four output pixels. It copies their filter
 * windows into scratch, as 16-bit numbers with the zero point taken off, and takes each filter's
 * dot products with those. A max-pool does that once for each position in its window, and keeps the
 * largest sums. A depthwise layer would use each copy once, so it reads the image in place. */
#include "kernels/int8/define.h"
#include "kernels/simd/quads.h"

enum {
    TILE_PIXELS = 4
};

struct small_plan {
    struct conv_problem problem;
    size_t pixels;  /* of output, after the pool, in the whole batch */
    size_t depth;   /* a filter's taps, padded to whole quads */
    size_t windows; /* their offset in the scratch, which starts with a tile's sums */
};

/* Channels are the fastest, so a row of the filter is one run of a dense image. */
static void copy_window(const struct conv_problem *problem, const uint8_t *image, size_t top,
                        size_t left, int zero_point, int16_t *to) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t inputs = shape->channels / shape->groups, length = shape->filter_width * inputs;
    const bool one_run = inputs == problem->input_stride && shape->dilation_x == 1 &&
                         left < shape->width && left + shape->filter_width <= shape->width;
    const size_t run = one_run ? length : inputs;
    for (size_t row = 0, y = top; row < shape->filter_height; row++, y += shape->dilation_y) {
        for (size_t done = 0, x = left; done < length; done += run, x += shape->dilation_x) {
            /* Above or left of the image these have wrapped around, and fail the same test. */
            if (y < shape->height && x < shape->width) {
                const uint8_t *from = image + (y * shape->width + x) * problem->input_stride;
                for (const uint8_t *end = from + run; from != end; from++) {
                    *to++ = (int16_t)(*from - zero_point);
                }
            } else {
                memset(to, 0, run * sizeof *to);
                to += run;
            }
        }
    }
}

/* Some of the task's pixels and one group's filters. */
struct product {
    const int16_t *windows;
    const int8_t *weights; /* or 16-bit ones */
    const uint32_t *bias;
    size_t depth, filters;
    int32_t *largest; /* for each pixel and channel, over the pool's window so far */
    size_t pitch;
};

ALWAYS_INLINE void multiply_pixels(const struct product *product, size_t first, size_t pixels,
                                   size_t weight_bytes) {
    const int8_t *weights = product->weights;
    for (size_t filter = 0; filter < product->filters; filter++) {
        const int16_t *windows[TILE_PIXELS];
        ivec sums[TILE_PIXELS];
        UNROLLED
        for (size_t i = 0; i < pixels; i++) {
            windows[i] = product->windows + (first + i) * product->depth;
            sums[i] = product->bias[filter];
        }
        for (const int8_t *end = weights + product->depth * weight_bytes; weights != end;
             weights += QUAD * weight_bytes) {
            const struct quad quad =
                weight_bytes == 1 ? load_quad(weights) : load_wide_quad((const void *)weights);
            UNROLLED
            for (size_t i = 0; i < pixels; i++) {
                sums[i] = add_quad(sums[i], windows[i], quad);
                windows[i] += QUAD;
            }
        }
        UNROLLED
        for (size_t i = 0; i < pixels; i++) {
            int32_t *largest = product->largest + (first + i) * product->pitch + filter;
            *largest = (int32_t)sums[i] > *largest ? (int32_t)sums[i] : *largest;
        }
    }
}

ALWAYS_INLINE void multiply(const struct product *product, size_t pixels, size_t weight_bytes) {
    if (pixels == TILE_PIXELS) {
        multiply_pixels(product, 0, TILE_PIXELS, weight_bytes);
        return;
    }
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        multiply_pixels(product, pixel, 1, weight_bytes);
    }
}

static NEVER_INLINE void multiply_bytes(const struct product *product, size_t pixels) {
    multiply(product, pixels, 1);
}

static NEVER_INLINE void multiply_wide(const struct product *product, size_t pixels) {
    multiply(product, pixels, 2);
}

struct variant {
    size_t weight_bytes;
    void (*multiply)(const struct product *product, size_t pixels);
};

static size_t weight_bytes_of(const struct conv_kernel *self) {
    return ((const struct variant *)self->variant)->weight_bytes;
}

/* Copies the windows of the pixels from `first`, for one group and one position in the pool. */
static void copy_windows(const struct small_plan *plan, const struct operands *operands,
                         size_t first, size_t pixels, size_t group, size_t position) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t width = pooled_width(problem), height = pooled_height(problem);
    int16_t *to = writable_part_at(operands->scratch, plan->windows);
    for (size_t pixel = first; pixel < first + pixels; pixel++, to += plan->depth) {
        const size_t y =
            pixel / width % height * problem->pool_height + position / problem->pool_width;
        const size_t x = pixel % width * problem->pool_width + position % problem->pool_width;
        const uint8_t *image = input_bytes(problem, operands, pixel / width / height);
        copy_window(problem, image + group * (shape->channels / shape->groups),
                    y * shape->stride_y - shape->pad_top, x * shape->stride_x - shape->pad_left,
                    numbers_of(problem, operands)->input_zero_point, to);
    }
}

/* One tap of every channel's own filter. */
static NEVER_INLINE void add_tap(uint32_t *sums, const uint8_t *inputs, int zero_point,
                                 const int8_t *weights, size_t depth, size_t channels) {
    for (size_t i = 0; i < channels; i++) {
        sums[i] += (uint32_t)((inputs[i] - zero_point) * weights[i * depth]);
    }
}

/* These two leave the sums of the pixels from `first` at the start of the scratch. */
static void sum_by_groups(const struct variant *variant, const struct small_plan *plan,
                          const struct operands *operands, size_t first, size_t pixels) {
    const struct conv_problem *problem = &plan->problem;
    const size_t channels = problem->shape.out_channels, filters = channels / problem->shape.groups;
    const uint32_t *bias = operands->inputs[CONV_PACKED];
    int32_t *largest = operands->scratch;
    for (size_t i = 0; i < pixels * channels; i++) {
        largest[i] = INT32_MIN;
    }
    for (size_t group = 0; group < problem->shape.groups; group++) {
        const struct product product = {
            .windows = part_at(operands->scratch, plan->windows),
            .weights = (const int8_t *)(bias + channels) +
                       group * filters * plan->depth * variant->weight_bytes,
            .bias = bias + group * filters,
            .depth = plan->depth,
            .filters = filters,
            .largest = largest + group * filters,
            .pitch = channels,
        };
        for (size_t at = 0; at < problem->pool_height * problem->pool_width; at++) {
            copy_windows(plan, operands, first, pixels, group, at);
            variant->multiply(&product, pixels);
        }
    }
}

static NEVER_INLINE void sum_depthwise(const struct small_plan *plan,
                                       const struct operands *operands, size_t first,
                                       size_t pixels) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t channels = shape->channels, width = pooled_width(problem),
                 height = pooled_height(problem);
    const uint32_t *bias = operands->inputs[CONV_PACKED];
    const int8_t *weights = (const int8_t *)(bias + channels);
    const int zero_point = numbers_of(problem, operands)->input_zero_point;
    uint32_t *sums = operands->scratch;
    for (size_t pixel = first; pixel < first + pixels; pixel++, sums += channels) {
        const uint8_t *image = input_bytes(problem, operands, pixel / width / height);
        const size_t top = pixel / width % height * shape->stride_y - shape->pad_top;
        const size_t left = pixel % width * shape->stride_x - shape->pad_left;
        for (size_t i = 0; i < channels; i++) {
            sums[i] = bias[i];
        }
        for (size_t tap = 0; tap < shape->filter_height * shape->filter_width; tap++) {
            const size_t y = top + tap / shape->filter_width * shape->dilation_y;
            const size_t x = left + tap % shape->filter_width * shape->dilation_x;
            if (y < shape->height && x < shape->width) {
                add_tap(sums, image + (y * shape->width + x) * problem->input_stride, zero_point,
                        weights + place_in_quads(tap), plan->depth, channels);
            }
        }
    }
}

static void run(const struct variant *variant, const struct small_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    const struct byte_store store = byte_store_of(&plan->problem, operands);
    const size_t channels = plan->problem.shape.out_channels;
    for (size_t pixel = first * TILE_PIXELS; pixel < end * TILE_PIXELS; pixel += TILE_PIXELS) {
        const size_t pixels = size_min(TILE_PIXELS, plan->pixels - pixel);
        if (variant->weight_bytes == 1 && is_depthwise(&plan->problem.shape) &&
            !has_pool(&plan->problem)) {
            sum_depthwise(plan, operands, pixel, pixels);
        } else {
            sum_by_groups(variant, plan, operands, pixel, pixels);
        }
        const struct sums_block block = {operands->scratch, channels, pixels, channels};
        SIMD_NAME(convoy_requantize)(&store, pixel, 0, &block);
    }
}

/* The packed form is the bias, and then each filter's taps by row, column and input channel. */
static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return filter->out_channels *
           (sizeof(int32_t) + round_up(filter_depth(filter), QUAD) * weight_bytes_of(self));
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const int32_t *values = ((const struct integer_bias *)bias)->values;
    if (values) {
        memcpy(packed, values, filter->out_channels * sizeof *values);
    }
    const size_t depth = filter_depth(filter), inputs = filter->channels / filter->groups;
    const int16_t *from = weights;
    int8_t *to = writable_part_at(packed, filter->out_channels * sizeof *values);
    for (size_t channel = 0; channel < filter->out_channels; channel++) {
        for (size_t tap = 0; tap < depth; tap++) {
            const int16_t weight = from[tap % inputs * (depth / inputs) + tap / inputs];
            if (weight_bytes_of(self) == 1) {
                to[place_in_quads(tap)] = (int8_t)weight;
            } else {
                memcpy(to + tap * sizeof weight, &weight, sizeof weight);
            }
        }
        from += depth;
        to += round_up(depth, QUAD) * weight_bytes_of(self);
    }
}

static struct small_plan make_plan(const struct conv_problem *problem) {
    const size_t pixels = problem->shape.batch * pooled_height(problem) * pooled_width(problem);
    return (struct small_plan){
        .problem = *problem,
        .pixels = pixels,
        .depth = round_up(conv_depth(&problem->shape), QUAD),
        .windows = size_min(TILE_PIXELS, pixels) * problem->shape.out_channels * sizeof(int32_t),
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct small_plan *)plan = make_plan(problem);
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct small_plan plan = make_plan(problem);
    const uint64_t taps =
        (uint64_t)plan.pixels * problem->pool_height * problem->pool_width * plan.depth;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes =
            plan.windows + size_min(TILE_PIXELS, plan.pixels) * plan.depth * sizeof(int16_t),
        .tasks = divide_up(plan.pixels, TILE_PIXELS),
        .operations = 2 * taps * problem->shape.out_channels,
        .cycles = (double)taps * (double)(problem->shape.out_channels + problem->shape.groups) +
                  (double)weight_bytes_of(self), /* bytes win, where they will do */
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    return weight_bytes_of(self) == 1 ? refusal_of_wide_weights(problem) : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE | EXTRA_POOL;
}

static const struct variant byte_weights = {1, multiply_bytes};
static const struct variant wide_weights = {2, multiply_wide};

DEFINE_INT8_KERNEL(direct_int8_small, &byte_weights, FAMILY_DIRECT, .workhorse = true);
DEFINE_INT8_KERNEL(direct_int8_small_wide, &wide_weights, FAMILY_DIRECT, .workhorse = true);
