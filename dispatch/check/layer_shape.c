#include "dispatch/check/layer_shape.h"

#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/random_request.h"

/* A longer sum of floats, added in order, can pass the error bound through no fault. */
#define MOST_TERMS 10000
#define HIGHEST_COST 4e9

struct range {
    size_t least, most;
};

static const struct {
    struct range channels, out_channels, height, width;
} classes[SIZE_CLASS_COUNT] = {
    [SIZE_SMALL] = {{1, 256}, {1, 256}, {1, 64}, {1, 64}},
    [SIZE_MEDIUM_IMAGE] = {{1, 128}, {1, 128}, {65, 256}, {65, 256}},
    [SIZE_LARGE_IMAGE] = {{1, 64}, {1, 64}, {257, 1100}, {257, 1100}},
    [SIZE_WIDE_IMAGE] = {{1, 64}, {1, 64}, {1, 16}, {1025, 5000}},
    [SIZE_TALL_IMAGE] = {{1, 64}, {1, 64}, {1025, 5000}, {1, 16}},
    [SIZE_MANY_INPUTS] = {{513, 2100}, {1, 128}, {1, 16}, {1, 16}},
    [SIZE_MANY_OUTPUTS] = {{1, 128}, {513, 2100}, {1, 16}, {1, 16}},
    [SIZE_MANY_WEIGHTS] = {{256, 1024}, {256, 1024}, {7, 32}, {7, 32}},
    [SIZE_MUCH_WORK] = {{64, 256}, {64, 256}, {56, 128}, {56, 128}},
};

/* Picks one of its arguments. Those listed several times are the likelier. */
#define PICK(state, ...)                                                                           \
    ((const size_t[]){__VA_ARGS__})[random_between(                                                \
        state, 0, sizeof(const size_t[]){__VA_ARGS__} / sizeof(size_t) - 1)]

static bool one_in(uint64_t *state, size_t count) {
    return random_between(state, 1, count) == 1;
}

/* Each doubling within the range is equally likely. Specialised kernels ask for round numbers, so
 * most sizes are: a multiple of 4 to 64, a power of two, or 7 times one, as in 224. */
static size_t draw_size(uint64_t *state, struct range range) {
    size_t doublings = 0;
    while (range.least << (doublings + 1) <= range.most) {
        doublings++;
    }
    const size_t low = range.least << random_between(state, 0, doublings);
    const size_t any = random_between(state, low, size_min(2 * low, range.most));
    size_t round = PICK(state, 1, 1, 7);
    while (round < low) {
        round *= 2;
    }
    if (one_in(state, 2)) {
        round = round_up(any, PICK(state, 1, 1, 1, 4, 8, 16, 32, 64));
    }
    return round <= range.most ? round : any;
}

static void draw_channels(uint64_t *state, enum size_class size, convoy_conv_shape *shape) {
    shape->channels = draw_size(state, classes[size].channels);
    shape->out_channels = draw_size(state, classes[size].out_channels);
    shape->groups = 1;
    const bool depthwise = one_in(state, 5);
    if (depthwise || one_in(state, 8)) {
        shape->channels = shape->out_channels = size_max(shape->channels, shape->out_channels);
    }
    if (depthwise) {
        shape->groups = shape->channels;
        shape->out_channels *= PICK(state, 1, 1, 1, 1, 1, 2);
    } else if (one_in(state, 6)) {
        shape->groups = PICK(state, 2, 2, 3, 4, 8, 16, 32);
        shape->channels = round_up(shape->channels, shape->groups);
        shape->out_channels = round_up(shape->out_channels, shape->groups);
    }
}

static size_t draw_filter(uint64_t *state) {
    return one_in(state, 8) ? PICK(state, 2, 2, 4, 4, 6, 8, 9, 9, 11, 11, 13, 15, 16, 21, 31)
                            : PICK(state, 1, 1, 3, 3, 3, 5, 7);
}

static size_t reach(size_t filter, size_t dilation) {
    return (filter - 1) * dilation + 1;
}

static void draw_window(uint64_t *state, convoy_conv_shape *shape) {
    shape->filter_height = shape->filter_width = draw_filter(state);
    if (one_in(state, 8)) {
        shape->filter_height = draw_filter(state);
    }
    shape->stride_y = shape->stride_x =
        PICK(state, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, shape->filter_width);
    shape->dilation_y = shape->dilation_x = one_in(state, 8) ? PICK(state, 2, 2, 3, 4, 6) : 1;
    if (one_in(state, 3)) {
        return; /* no padding */
    }
    shape->pad_top = shape->pad_bottom = reach(shape->filter_height, shape->dilation_y) / 2;
    shape->pad_left = shape->pad_right = reach(shape->filter_width, shape->dilation_x) / 2;
    if (one_in(state, 6)) { /* uneven, as TensorFlow pads a strided layer */
        shape->pad_top -= shape->pad_top > 0;
        shape->pad_left -= shape->pad_left > 0;
    }
}

static convoy_conv_shape draw_shape(uint64_t *state, enum size_class size) {
    convoy_conv_shape shape = {.batch = one_in(state, 8) ? 2 : 1};
    draw_channels(state, size, &shape);
    shape.height = draw_size(state, classes[size].height);
    shape.width = draw_size(state, classes[size].width);
    if (classes[size].height.most == classes[size].width.most && one_in(state, 2)) {
        shape.width = shape.height;
    }
    draw_window(state, &shape);
    return shape;
}

static bool is_checkable(const convoy_conv_shape *shape) {
    return reach(shape->filter_height, shape->dilation_y) <=
               shape->pad_top + shape->height + shape->pad_bottom &&
           reach(shape->filter_width, shape->dilation_x) <=
               shape->pad_left + shape->width + shape->pad_right &&
           conv_depth(shape) <= MOST_TERMS && convoy_checking_cost(shape) <= HIGHEST_COST;
}

convoy_conv_shape convoy_shape_of_seed(uint64_t seed) {
    seed %= SHAPE_PERIOD;
    if (seed < SEEDS_PER_CLASS) {
        return convoy_random_shape(seed);
    }
    const enum size_class size = (seed / SEEDS_PER_CLASS - 1) % SIZE_CLASS_COUNT;
    uint64_t state = random_bits(&seed);
    convoy_conv_shape shape;
    do {
        shape = draw_shape(&state, size);
    } while (!is_checkable(&shape));
    return shape;
}

/* Besides the multiply-adds, each tap has loops to start, and each value must be drawn, copied and
 * compared. */
double convoy_checking_cost(const convoy_conv_shape *shape) {
    const size_t pixels = shape->batch * divide_up(shape->height, shape->stride_y) *
                          divide_up(shape->width, shape->stride_x);
    const size_t taps = shape->filter_height * shape->filter_width;
    const size_t values = shape->batch * input_image_floats(shape) + weight_floats(shape) +
                          pixels * shape->out_channels;
    return (double)pixels * (double)(weight_floats(shape) + taps * (8 + 4 * shape->channels)) +
           30 * (double)values;
}
