/* Layers with narrow groups, at any filter, stride and dilation. That takes in the depthwise layers
 * that the depthwise kernels refuse.
 *
 * The lanes are channels, of the input and the output alike. An output needs inputs from other
 * lanes, but shuffling them for every FMA would be slow. So the inputs stay where they are, and a
 * pixel has four sums: in sum k, lane i collects the products that belong to output i ^ k. They are
 * moved to their lanes once, after the last tap:
 *
 *     inputs    x0      x1      x2      x3
 *     sum 0     y0      y1      y2      y3
 *     sum 1     y1      y0      y3      y2
 *     sum 2     y2      y3      y0      y1
 *     sum 3     y3      y2      y1      y0
 *
 * A group of more than four channels is taken four inputs (a quad) at a time.
 *
 * A task is a run of output pixels. It first lists the address of every input pixel under every
 * tap, with a pixel of zeros for the padding. Then it takes one vector of channels at a time. */
#include "kernels/define.h"
#include "kernels/direct/prefetch.h"

enum {
    QUAD = 4,
    MOST_TILE_PIXELS = 8,
    TASK_PIXELS = 128,
    WIDEST_GROUP = 64
};

/* A group of a multiple of this many channels fills whole vectors, so its quads can be broadcast.
 */
#define WHOLE_VECTORS ((size_t)(LANES > QUAD ? LANES : 2 * QUAD))

struct grouped_plan {
    struct conv_problem problem;
    size_t group_channels, taps;
    size_t vector_floats; /* packed for each vector of channels: the bias, then [tap][quad][sum] */
    size_t pixels;        /* of output, in the whole batch */
    size_t task_pixels;
    size_t addresses; /* their offset in the scratch, which starts with the pixel of zeros */
};

ALWAYS_INLINE size_t sum_count(size_t group_channels) {
    return size_min(group_channels, QUAD);
}

ALWAYS_INLINE size_t tile_pixels(size_t group_channels) {
    return group_channels >= QUAD ? REGISTERS * 3 / 16 : group_channels == 2 ? 6 : 8;
}

typedef vec tile_sums[MOST_TILE_PIXELS][QUAD];

/* Where a tile's pixels have their inputs under one tap. They are integers, because those over the
 * padding are first computed outside the image. */
typedef uintptr_t tap_addresses[MOST_TILE_PIXELS];

ALWAYS_INLINE const float *pixel_at(uintptr_t address) {
    return (const float *)address; // NOLINT(performance-no-int-to-ptr)
}

/* One vector of output channels in one task. */
struct pass {
    const uintptr_t *addresses; /* tap_addresses, as [tile][tap] */
    size_t pixels, taps;
    size_t first_input, inputs; /* the channels to read */
    const float *packed;
    struct store store;
    uintptr_t ahead;   /* what to prefetch */
    size_t prefetches; /* lines of it, before each tile */
};

ALWAYS_INLINE void multiply(size_t group, size_t pixels, const vec *inputs, const float *weights,
                            tile_sums sums) {
    UNROLLED
    for (size_t k = 0; k < sum_count(group); k++) {
        const vec weight = vec_load(weights + k * LANES);
        UNROLLED
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            sums[pixel][k] = vec_accumulate_in_order(inputs[pixel], weight, sums[pixel][k]);
        }
    }
}

/* `group` is the channels in a group, as a constant. Returns the next tap's weights. */
ALWAYS_INLINE const float *add_tap(size_t group, size_t pixels, size_t lanes,
                                   const struct pass *pass, const uintptr_t *addresses,
                                   const float *weights, tile_sums sums) {
    vec inputs[MOST_TILE_PIXELS];
    if (group < WHOLE_VECTORS) {
        UNROLLED
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            inputs[pixel] = vec_in_register(
                vec_load_up_to(pixel_at(addresses[pixel]) + pass->first_input, lanes));
        }
        multiply(group, pixels, inputs, weights, sums);
        if (group > QUAD) {
            UNROLLED
            for (size_t pixel = 0; pixel < pixels; pixel++) {
                inputs[pixel] = vec_swap_lanes(inputs[pixel], QUAD);
            }
            multiply(group, pixels, inputs, weights + (size_t)QUAD * LANES, sums);
        }
        return weights + group * LANES;
    }
    size_t channel = pass->first_input;
    do {
        UNROLLED
        for (size_t quad = 0; quad < WHOLE_VECTORS; quad += QUAD) {
            UNROLLED
            for (size_t pixel = 0; pixel < pixels; pixel++) {
                inputs[pixel] = vec_broadcast_four(pixel_at(addresses[pixel]) + channel + quad);
            }
            multiply(group, pixels, inputs, weights + quad * LANES, sums);
        }
        weights += WHOLE_VECTORS * LANES;
        channel += WHOLE_VECTORS;
    } while (group > WHOLE_VECTORS && channel < pass->first_input + pass->inputs);
    return weights;
}

ALWAYS_INLINE vec gather_sums(size_t group, const vec sums[QUAD]) {
    if (group == 1) {
        return sums[0];
    }
    const vec first_pair = sums[0] + vec_swap_lanes(sums[1], 1);
    if (group == 2) {
        return first_pair;
    }
    return first_pair + vec_swap_lanes(sums[2] + vec_swap_lanes(sums[3], 1), 2);
}

ALWAYS_INLINE void run_tile(size_t group, size_t pixels, size_t lanes, const struct pass *pass,
                            const uintptr_t *addresses, size_t at) {
    tile_sums sums;
    UNROLLED
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        UNROLLED
        for (size_t k = 0; k < sum_count(group); k++) {
            sums[pixel][k] = k == 0 ? vec_load(pass->packed) : vec_zero();
        }
    }
    const float *weights = pass->packed + LANES;
    const uintptr_t *end = addresses + pass->taps * MOST_TILE_PIXELS;
    do {
        weights = add_tap(group, pixels, lanes, pass, addresses, weights, sums);
        addresses += MOST_TILE_PIXELS;
    } while (addresses != end);
    vec results[MOST_TILE_PIXELS];
    UNROLLED
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        results[pixel] = gather_sums(group, sums[pixel]);
    }
    store_sums(&pass->store, at, (struct sums_layout){pixels, 1, 1, lanes, false, false}, results);
}

ALWAYS_INLINE void run_pass(size_t group, size_t lanes, const struct pass *pass) {
    const size_t tile = tile_pixels(group);
    const uintptr_t *addresses = pass->addresses;
    uintptr_t ahead = pass->ahead;
    size_t pixel = 0;
    for (; pixel + tile <= pass->pixels;
         pixel += tile, addresses += pass->taps * MOST_TILE_PIXELS) {
        prefetch_lines(ahead, pass->prefetches);
        ahead += pass->prefetches * CACHE_LINE;
        run_tile(group, tile, lanes, pass, addresses, pixel * pass->store.stride);
    }
    for (; pixel < pass->pixels; pixel++, addresses++) {
        run_tile(group, 1, lanes, pass, addresses, pixel * pass->store.stride);
    }
}

#define PASS_FUNCTION(name, group)                                                                 \
    static void name(const struct pass *pass, size_t lanes) {                                      \
        if ((lanes == LANES && !IS_FALLBACK) || (group) >= LANES) {                                \
            run_pass(group, LANES, pass);                                                          \
        } else {                                                                                   \
            run_pass(group, lanes, pass);                                                          \
        }                                                                                          \
    }

PASS_FUNCTION(pass_1, 1)
PASS_FUNCTION(pass_2, 2)
PASS_FUNCTION(pass_4, 4)
PASS_FUNCTION(pass_8, 8)
PASS_FUNCTION(pass_whole, WHOLE_VECTORS)
PASS_FUNCTION(pass_wide, WIDEST_GROUP)

/* An output pixel's window. Positions wrap around above or left of the image. */
struct window {
    size_t top, left;
};

static void point_padding_at(const convoy_conv_shape *shape, struct window window, uintptr_t zeros,
                             size_t pixel, tap_addresses *addresses) {
    for (size_t tap_y = 0; tap_y < shape->filter_height; tap_y++) {
        const size_t width =
            window.top + tap_y * shape->dilation_y < shape->height ? shape->width : 0;
        for (size_t tap_x = 0; tap_x < shape->filter_width; tap_x++, addresses++) {
            if (window.left + tap_x * shape->dilation_x >= width) {
                (*addresses)[pixel] = zeros;
            }
        }
    }
}

static inline bool touches_padding(const convoy_conv_shape *shape, struct window window) {
    return window.top >= shape->height || window.left >= shape->width ||
           window.top + (shape->filter_height - 1) * shape->dilation_y >= shape->height ||
           window.left + (shape->filter_width - 1) * shape->dilation_x >= shape->width;
}

/* For whole tiles. The addresses of pixels beyond `count` are never used. */
static void list_addresses(const struct grouped_plan *plan, const struct operands *operands,
                           size_t first, size_t count, tap_addresses *addresses) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape shape = problem->shape;
    const size_t tile = tile_pixels(plan->group_channels);
    const size_t pixel_bytes = problem->input_stride * sizeof(float);
    size_t column = first % problem->out_width, row = first / problem->out_width;
    size_t image = row / problem->out_height;
    row %= problem->out_height;
    for (size_t done = 0; done < count; done += tile, addresses += plan->taps) {
        struct window windows[MOST_TILE_PIXELS];
        tap_addresses corners = {0};
        for (size_t i = 0; i < tile; i++) {
            windows[i] = (struct window){row * shape.stride_y - shape.pad_top,
                                         column * shape.stride_x - shape.pad_left};
            corners[i] = (uintptr_t)operands->inputs[CONV_INPUT] +
                         ((image * shape.height + windows[i].top) * shape.width + windows[i].left) *
                             pixel_bytes;
            if (++column == problem->out_width) {
                column = 0;
                row = row + 1 < problem->out_height ? row + 1 : 0;
                image += row == 0;
            }
        }
        for (size_t y = 0; y < shape.filter_height; y++) {
            for (size_t x = 0; x < shape.filter_width; x++) {
                const size_t offset =
                    (y * shape.dilation_y * shape.width + x * shape.dilation_x) * pixel_bytes;
                for (size_t i = 0; i < MOST_TILE_PIXELS; i++) {
                    addresses[y * shape.filter_width + x][i] = corners[i] + offset;
                }
            }
        }
        for (size_t i = 0; i < tile; i++) {
            if (touches_padding(&shape, windows[i])) {
                point_padding_at(&shape, windows[i], (uintptr_t)operands->scratch, i, addresses);
            }
        }
    }
}

/* The memory that a task's passes prefetch, in order. */
struct lookahead {
    uintptr_t start;
    size_t bytes_per_pass;
};

/* A thread's first task waits for the weights. The others wait for the input, if it is large and a
 * stride leaves little arithmetic for each line. Its place is only estimated. */
static struct lookahead look_ahead(const struct grouped_plan *plan, const struct operands *operands,
                                   size_t pixel, bool is_first) {
    const struct conv_problem *problem = &plan->problem;
    if (is_first) {
        const size_t bytes = plan->vector_floats * sizeof(float);
        return (struct lookahead){(uintptr_t)operands->inputs[CONV_PACKED] + bytes, bytes};
    }
    if (problem->shape.stride_y != 2 || problem->shape.stride_x != 2 ||
        stays_near(problem, input_image_step(problem) * sizeof(float))) {
        return (struct lookahead){0};
    }
    const size_t bytes_per_output = 4 * problem->input_stride * sizeof(float);
    return (struct lookahead){
        (uintptr_t)operands->inputs[CONV_INPUT] +
            (pixel + plan->task_pixels + problem->out_width) * bytes_per_output,
        plan->task_pixels * bytes_per_output / divide_up(problem->shape.channels, LANES)};
}

typedef void pass_fn(const struct pass *pass, size_t lanes);

static pass_fn *choose_pass(size_t group) {
    if (group >= WHOLE_VECTORS) {
        return group == WHOLE_VECTORS ? pass_whole : pass_wide;
    }
    if (group > QUAD && LANES == 16) {
        return pass_8;
    }
    return group == 1 ? pass_1 : group == 2 ? pass_2 : pass_4;
}

static void run(const void *variant, const struct grouped_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const size_t channels = plan->problem.shape.channels, group = plan->group_channels;
    pass_fn *run_one_pass = choose_pass(group);
    tap_addresses *addresses = writable_part_at(operands->scratch, plan->addresses);
    memset(operands->scratch, 0, channels * sizeof(float));
    for (size_t task = first; task < end; task++) {
        const size_t pixel = task * plan->task_pixels;
        const struct store store = store_at(problem_store(&plan->problem, operands), pixel, 0);
        struct pass pass = {.addresses = (const uintptr_t *)addresses,
                            .pixels = size_min(plan->task_pixels, plan->pixels - pixel),
                            .taps = plan->taps,
                            .inputs = size_max(group, LANES),
                            .packed = packed_part(operands, 0)};
        const struct lookahead lookahead = look_ahead(plan, operands, pixel, task == first);
        pass.ahead = lookahead.start;
        pass.prefetches = divide_up(lookahead.bytes_per_pass,
                                    CACHE_LINE * size_max(pass.pixels / tile_pixels(group), 1));
        list_addresses(plan, operands, pixel, pass.pixels, addresses);
        for (size_t channel = 0; channel < channels; channel += LANES) {
            const size_t lanes = size_min(LANES, channels - channel);
            pass.first_input += channel == pass.first_input + pass.inputs ? pass.inputs : 0;
            pass.store = store_at(store, 0, channel);

            run_one_pass(&pass, lanes);
            activate_stored(&pass.store, 0, pixel_run(&store, pass.pixels, lanes));
            pass.packed += plan->vector_floats;
            pass.ahead += lookahead.bytes_per_pass;
        }
    }
}

static size_t vector_floats(const struct conv_filter *filter) {
    return (1 + filter_depth(filter)) * LANES;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return divide_up(filter->channels, LANES) * vector_floats(filter) * sizeof(float);
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const size_t group = filter->channels / filter->groups, taps = filter->height * filter->width;
    const float *weight = weights;
    for (size_t channel = 0; channel < filter->channels; channel++) {
        float *vector = (float *)packed + channel / LANES * vector_floats(filter);
        const size_t lane = channel % LANES;
        vector[lane] = bias ? ((const float *)bias)[channel] : 0;
        for (size_t input = 0; input < group; input++) {
            /* Broadcast quads come in order. In a narrower group, a lane's own quad is first. */
            const size_t distance = input ^ lane % group, k = distance % QUAD;
            const size_t quad = (group < WHOLE_VECTORS ? distance : input) / QUAD;
            for (size_t tap = 0; tap < taps; tap++) {
                vector[(1 + tap * group + quad * QUAD + k) * LANES + (lane ^ k)] = *weight++;
            }
        }
    }
}

static struct grouped_plan make_plan(const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const size_t group = filter.channels / filter.groups, tile = tile_pixels(group);
    const size_t pixels = problem->shape.batch * problem->out_height * problem->out_width;
    const size_t tasks = round_up(divide_up(pixels, TASK_PIXELS), problem->threads);
    return (struct grouped_plan){
        .problem = *problem,
        .group_channels = group,
        .taps = filter.height * filter.width,
        .vector_floats = vector_floats(&filter),
        .pixels = pixels,
        .task_pixels = round_up(divide_up(pixels, tasks), tile),
        .addresses = round_up(filter.channels * sizeof(float), CACHE_LINE),
    };
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct grouped_plan *)plan = make_plan(problem);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const struct grouped_plan plan = make_plan(problem);
    const size_t outputs = plan.pixels * divide_up(problem->shape.channels, LANES);
    const uint64_t fmas = (uint64_t)outputs * plan.taps * plan.group_channels;
    /* Narrower groups have a load or two for every FMA. */
    const double slowdown = plan.group_channels == 1 ? 3.8 : plan.group_channels == 2 ? 1.6 : 1.02;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = plan.addresses + divide_up(TASK_PIXELS, tile_pixels(plan.group_channels)) *
                                              plan.taps * sizeof(tap_addresses),
        .tasks = divide_up(plan.pixels, plan.task_pixels),
        .operations = 2 * fmas * LANES,
        .cycles = (double)fmas * CYCLES_PER_FMA * slowdown + (double)outputs * 4 +
                  (double)(plan.pixels * (8 + plan.taps)),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t group = shape->channels / shape->groups;
    if (shape->out_channels != shape->channels) {
        return "there must be as many output channels as input channels";
    }
    if (conv_depth(shape) > LONGEST_SUM) {
        return "rounding over so large a filter would pass the error bound";
    }
    return LANES % group == 0 || (group % WHOLE_VECTORS == 0 && group <= WIDEST_GROUP)
               ? NULL
               : "a vector must hold whole groups, or a group of up to 64 channels whole vectors";
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

DEFINE_KERNEL(direct_grouped, NULL, .family = FAMILY_DIRECT, .error_bound = DIRECT_ERROR_BOUND,
              .exact = true);
