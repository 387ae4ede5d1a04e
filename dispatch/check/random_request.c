#include "dispatch/check/random_request.h"

#include "core/error.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/quantized.h"

#include <math.h>

enum {
    MOST_CHOICES = 12,
    MOST_MULTIPLY_ADDS = 1500000
};

/* A list to pick from, which ends at its first zero. */
typedef uint16_t choices[MOST_CHOICES];

// clang-format off
/* Just under, at and just over the widths of vectors and tiles. */
#define NARROW {1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17}
#define MEDIUM {3, 4, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48}
#define WIDE {7, 16, 23, 25, 32, 47, 49, 63, 64, 65, 96, 130}
#define MOSTLY_ONE {1, 1, 1, 1, 2, 3}

enum {
    OUT_TIMES_IN = 1, /* `out` multiplies the input channels */
    IRREGULAR = 2,    /* each axis has its own filter, stride and dilation */
    UNPADDED = 4
};

/* Channels are per group. */
static const struct shape_class {
    choices groups, in, out, filter, stride, dilation;
    size_t most_height, most_width;
    unsigned flags;
} classes[] = {
    /* Anything. */
    {MOSTLY_ONE, NARROW, MEDIUM, {1, 2, 3, 4, 5, 7}, {1, 1, 2, 3}, MOSTLY_ONE, 12, 24, IRREGULAR},
    /* 3x3 and 5x5 with stride 1: Winograd's. */
    {MOSTLY_ONE, MEDIUM, MEDIUM, {3}, {1}, MOSTLY_ONE, 20, 26, 0},
    {{1, 1, 1, 2}, NARROW, MEDIUM, {5}, {1}, {1, 1, 1, 1, 2}, 16, 21, 0},
    /* 3x3 with stride 2: Winograd's too. */
    {MOSTLY_ONE, MEDIUM, WIDE, {3}, {2}, {1}, 16, 21, 0},
    /* Stems with large filters. */
    {{1}, {1, 3, 3, 3, 4}, WIDE, {5, 6, 7, 7, 8}, {2}, {1}, 17, 30, 0},
    /* Depthwise. */
    {WIDE, {1}, {1, 1, 1, 1, 1, 2}, {3, 3, 5}, {1, 2}, {1, 1, 1, 1, 1, 2}, 14, 30, OUT_TIMES_IN},
    /* One input channel, as in a first layer. */
    {{1}, {1}, {1, 3, 4, 6, 7, 8, 8, 9, 16, 20}, {3, 5}, {1}, {1}, 20, 70, 0},
    /* Few channels. */
    {{1}, {2, 3, 4, 6, 8, 8}, {2, 5, 8, 8, 12, 16, 16, 17, 32}, {3, 5}, {1}, {1}, 16, 36, 0},
    /* Pointwise. */
    {MOSTLY_ONE, WIDE, WIDE, {1}, {1, 1, 1, 2}, {1}, 9, 23, 0},
    /* Pointwise in one group and without padding, as in networks. */
    {{1}, {32, 33, 34, 35, 48, 63, 96, 130}, {32, 47, 49, 64, 65, 96, 130}, {1}, {1, 1, 1, 2}, {1}, 9, 23, UNPADDED},
    /* Small groups. */
    {{2, 3, 4, 5, 8, 9, 16, 17}, {2, 4, 8, 2, 4, 8, 16}, {1}, {3, 3, 3, 1, 5}, {1, 1, 2},
     MOSTLY_ONE, 10, 22, OUT_TIMES_IN},
    /* Stems, and strided layers. */
    {{1}, {3, 3, 3, 1, 4, 16}, WIDE, {3, 3, 5, 7}, {2, 2, 1, 4}, {1}, 12, 23, 0},
    /* Deep enough to need several cache blocks. */
    {{1}, {129, 256, 300, 513}, {8, 17, 33, 65}, {1, 3, 3, 5}, {1}, {1}, 7, 9, 0},
    /* Wide enough for several panels and bands. */
    {{1, 1, 2}, {1, 2, 5, 8}, {1, 4, 9, 16}, {1, 3, 3, 5}, {1, 1, 1, 2}, {1}, 40, 150, 0},
    /* Irregular and depthwise. */
    {{1, 2, 3, 5, 8, 9, 16, 17, 32, 33, 40, 70}, {1}, {1, 1, 1, 3}, {1, 2, 3, 5, 7}, {1, 1, 2, 3}, MOSTLY_ONE, 12, 24, OUT_TIMES_IN | IRREGULAR},
    /* One row, as a 1-D convolution has. */
    {MOSTLY_ONE, MEDIUM, NARROW, {1, 3, 3, 5, 5, 9}, {1, 1, 1, 2}, MOSTLY_ONE, 1, 100, IRREGULAR},
    /* Large filters with stride 1: the FFT's. */
    {{1, 1, 1, 2, 5, 17}, {1, 1, 1, 2, 3, 17}, {1, 1, 2, 3, 18}, {1, 3, 7, 7, 7, 8, 9, 13}, {1}, {1}, 24, 60, IRREGULAR},
};
// clang-format on

static size_t pick(uint64_t *state, const choices list) {
    size_t count = 1;
    while (count < MOST_CHOICES && list[count] != 0) {
        count++;
    }
    return list[random_between(state, 0, count - 1)];
}

static bool one_in(uint64_t *state, size_t count) {
    return random_between(state, 1, count) == 1;
}

struct axis {
    size_t filter, stride, dilation, outputs;
    size_t size, pad_before, pad_after;
};

static struct axis pick_axis(uint64_t *state, const struct shape_class *class) {
    struct axis axis = {0};
    axis.filter = pick(state, class->filter);
    axis.stride = pick(state, class->stride);
    axis.dilation = pick(state, class->dilation);
    return axis;
}

enum padding {
    PADDING_NONE,
    PADDING_SAME,
    PADDING_UNEVEN /* up to a whole filter, so that some outputs see nothing else */
};

static void fit_input(uint64_t *state, enum padding padding, struct axis *axis) {
    const size_t reach = (axis->filter - 1) * axis->dilation + 1;
    if (padding == PADDING_SAME) {
        axis->pad_before = (reach - 1) / 2;
        axis->pad_after = reach / 2;
    } else if (padding == PADDING_UNEVEN) {
        axis->pad_before = random_between(state, 0, reach);
        axis->pad_after = random_between(state, 0, reach);
    }
    const size_t unread = random_between(state, 0, axis->stride - 1);
    const size_t padded = (axis->outputs - 1) * axis->stride + reach + unread;
    const size_t pads = axis->pad_before + axis->pad_after;
    axis->size = padded > pads ? padded - pads : 1;
}

convoy_conv_shape convoy_random_shape(uint64_t seed) {
    const struct shape_class *class = &classes[seed % COUNT_OF(classes)];
    uint64_t *state = &seed;
    size_t batch = pick(state, (choices)MOSTLY_ONE);
    const size_t groups = pick(state, class->groups);
    const size_t in = pick(state, class->in);
    const size_t out = pick(state, class->out) * (class->flags & OUT_TIMES_IN ? in : 1);

    struct axis x = pick_axis(state, class);
    struct axis y = class->flags & IRREGULAR ? pick_axis(state, class) : x;
    y.filter = class->most_height == 1 ? 1 : y.filter;
    x.outputs = random_between(state, 1, class->most_width);
    y.outputs = random_between(state, 1, class->most_height);
    const size_t most_pixels =
        size_max(MOST_MULTIPLY_ADDS / (groups * in * out * y.filter * x.filter), 4);
    while (batch * y.outputs * x.outputs > most_pixels) {
        size_t *largest = y.outputs > x.outputs ? &y.outputs : &x.outputs;
        --*(*largest > 2 || batch == 1 ? largest : &batch);
    }

    const enum padding padding = class->flags & UNPADDED ? PADDING_NONE
                                 : one_in(state, 3)
                                     ? PADDING_SAME
                                     : random_between(state, PADDING_NONE, PADDING_UNEVEN);
    fit_input(state, padding, &y);
    fit_input(state, padding, &x);
    return (convoy_conv_shape){.batch = batch,
                               .channels = groups * in,
                               .height = y.size,
                               .width = x.size,
                               .out_channels = groups * out,
                               .filter_height = y.filter,
                               .filter_width = x.filter,
                               .stride_y = y.stride,
                               .stride_x = x.stride,
                               .pad_top = y.pad_before,
                               .pad_left = x.pad_before,
                               .pad_bottom = y.pad_after,
                               .pad_right = x.pad_after,
                               .dilation_y = y.dilation,
                               .dilation_x = x.dilation,
                               .groups = groups};
}

static void pick_pool(uint64_t *state, const struct conv_problem *plain,
                      convoy_conv_options *options) {
    options->pool_height = options->pool_width = random_between(state, 2, 3);
    if (one_in(state, 4)) {
        options->pool_height = random_between(state, 1, 4);
        options->pool_width = random_between(state, 1, 4);
    }
    options->pool_height = size_min(options->pool_height, plain->out_height);
    options->pool_width = size_min(options->pool_width, plain->out_width);
}

static void pick_activation(uint64_t *state, convoy_conv_options *options) {
    size_t kinds = 1;
    while (convoy_activation_facts((convoy_activation)(kinds + 1))) {
        kinds++;
    }
    options->activation = (convoy_activation)random_between(state, 1, kinds);
    options->activation_alpha = one_in(state, 4) ? -0.25F : 0.2F;
    options->activation_beta = 0.5F;
}

convoy_status convoy_random_request(const convoy_conv_shape *shape, uint64_t seed,
                                    struct conv_request *request) {
    convoy_conv_options options = {0};
    TRY(convoy_make_request(shape, &options, request));
    if (seed == 0) {
        return CONVOY_OK;
    }
    uint64_t stream = random_bits(&seed);
    uint64_t *state = &stream;
    options.input_layout = one_in(state, 4) ? CONVOY_NCHW : CONVOY_NHWC;
    options.output_layout = one_in(state, 6) ? CONVOY_NCHW : CONVOY_NHWC;
    options.clamp = one_in(state, 2);
    options.clamp_min = one_in(state, 2) ? 0 : -1;
    options.clamp_max = one_in(state, 2) ? INFINITY : 2.5F;
    if (one_in(state, 3)) {
        pick_activation(state, &options);
    }
    /* Kernels for few channels have the most ways to pool. */
    if (one_in(state, shape->channels <= 8 ? 2 : 4)) {
        pick_pool(state, &request->problem, &options);
    } else {
        options.residual = one_in(state, 3);
    }
    TRY(convoy_make_request(shape, &options, request));
    request->problem.threads = random_between(state, 1, 3);
    if (one_in(state, shape->filter_height * shape->filter_width == 1 ? 2 : 8)) {
        request->problem.prologue = one_in(state, 2)
                                        ? (struct prologue){.kind = PROLOGUE_GATE}
                                        : (struct prologue){PROLOGUE_NORMALIZE, {0, INFINITY}};
    }
    return CONVOY_OK;
}

/* Most layers of a network only round, and kernels have their quickest store for those. */
static struct quantized_form pick_form(uint64_t seed) {
    struct quantized_form form = {.wide_weights = seed % 5 == 3};
    uint64_t *state = &(uint64_t){seed * 3};
    form.signed_input = one_in(state, 8);
    form.signed_output = one_in(state, 8);
    form.rounds_twice = one_in(state, 8);
    form.has_shifts = one_in(state, 8);
    form.has_table = one_in(state, 5);
    return form;
}

convoy_status convoy_random_request_of(enum element_type type, const convoy_conv_shape *shape,
                                       uint64_t seed, struct conv_request *request) {
    TRY(convoy_random_request(shape, seed, request));
    if (type == ELEMENT_FLOAT32) {
        return CONVOY_OK;
    }
    struct conv_problem *problem = &request->problem;
    const bool residual = problem->epilogue.residual;
    problem->prologue = (struct prologue){.kind = PROLOGUE_NONE};
    problem->epilogue = NO_EPILOGUE;
    problem->epilogue.residual = residual;
    return convoy_quantize_request(request, seed ? pick_form(seed) : (struct quantized_form){0});
}
