/* Random convolutions and pools over NCHW values. */
#include "tests/graphs/operators.h"

#include <math.h>

enum {
    MOST_PRODUCTS = 4000000
};

/* Each holds a value for rows and one for columns; `pads` has the two starts, then the two ends. */
struct window {
    struct axes size, strides, dilations, pads;
};

static struct window random_window(struct random_graph *graph) {
    const int side = ONE_OF(graph, 1, 1, 3, 3, 3, 5), half = side / 2;
    struct window window = {AXES(side, side), AXES(1, 1), AXES(1, 1), AXES(half, half, half, half)};
    for (int i = 0; i < 2; i++) {
        window.size.at[i] = chance(graph, 10) ? between(graph, 1, 4) : side;
        window.strides.at[i] = chance(graph, 15) ? between(graph, 2, 3) : 1;
        window.dilations.at[i] = chance(graph, 8) ? 2 : 1;
        window.pads.at[i] = chance(graph, 12) ? between(graph, 0, 2) : half;
        window.pads.at[i + 2] = chance(graph, 12) ? between(graph, 0, 2) : half;
    }
    return window;
}

static struct words window_attributes(struct window window) {
    struct words words;
    snprintf(words.text, sizeof words.text,
             "kernel_shape=%.9s strides=%.9s dilations=%.9s pads=%.19s",
             as_attribute(window.size).text, as_attribute(window.strides).text,
             as_attribute(window.dilations).text, as_attribute(window.pads).text);
    return words;
}

/* What a window covers along one axis, less that axis's padding. */
static int reach(struct window window, int i) {
    return (window.size.at[i] - 1) * window.dilations.at[i] + 1 - window.pads.at[i] -
           window.pads.at[i + 2];
}

/* False if the window doesn't fit. */
static bool slide(struct window window, struct axes *shape) {
    for (int i = 0; i < 2; i++) {
        const int room = shape->at[2 + i] - reach(window, i);
        if (room < 0) {
            return false;
        }
        shape->at[2 + i] = room / window.strides.at[i] + 1;
    }
    return true;
}

/* The pixel of `image` under one tap of the window at `place`, or -1 in the padding. */
static int tapped_pixel(const struct window *window, const struct axes *place, int tap,
                        const struct axes *image) {
    const int row = place->at[2] * window->strides.at[0] - window->pads.at[0] +
                    tap / window->size.at[1] * window->dilations.at[0];
    const int column = place->at[3] * window->strides.at[1] - window->pads.at[1] +
                       tap % window->size.at[1] * window->dilations.at[1];
    return row >= 0 && row < image->at[2] && column >= 0 && column < image->at[3]
               ? row * image->at[3] + column
               : -1;
}

/* Each element of `places` has a window onto `image`. A convolution gathers from the image, and its
 * transpose scatters to it. */
static void convolve(struct window window, const struct tensor *weights, struct tensor *places,
                     struct tensor *image, bool transposed) {
    const int depth = weights->shape.at[1], taps = product(window.size);
    const int groups = image->shape.at[1] / depth, pixels = image->shape.at[2] * image->shape.at[3];
    for (int i = 0; i < product(places->shape); i++) {
        const struct axes place = position_of(places->shape, i);
        const int group = place.at[1] / (places->shape.at[1] / groups);
        for (int tap = 0; tap < taps; tap++) {
            const int pixel = tapped_pixel(&window, &place, tap, &image->shape);
            for (int c = 0; pixel >= 0 && c < depth; c++) {
                double *value =
                    &image->values[((place.at[0] * groups + group) * depth + c) * pixels + pixel];
                const double weight = weights->values[(place.at[1] * depth + c) * taps + tap];
                if (transposed) {
                    *value += weight * places->values[i];
                } else {
                    places->values[i] += weight * *value;
                }
            }
        }
    }
}

/* Null if the window doesn't fit, or the work is too much. */
static struct tensor *conv_node(struct random_graph *graph, struct tensor *x, struct window window,
                                int groups, int out_channels, bool transposed) {
    const int channels = x->shape.at[1];
    struct axes shape = x->shape;
    shape.at[1] = out_channels;
    for (int i = 0; transposed && i < 2; i++) {
        shape.at[2 + i] = (shape.at[2 + i] - 1) * window.strides.at[i] + reach(window, i);
    }
    const int depth = channels / groups * product(window.size);
    if ((transposed ? shape.at[2] < 1 || shape.at[3] < 1 : !slide(window, &shape)) ||
        (double)shape.at[1] * depth > MOST_ELEMENTS || product(shape) > MOST_ELEMENTS ||
        (double)product(shape) * depth > MOST_PRODUCTS) {
        return NULL;
    }
    struct axes filters =
        AXES(shape.at[1], channels / groups, window.size.at[0], window.size.at[1]);
    if (transposed) {
        filters.at[0] = channels;
        filters.at[1] = shape.at[1] / groups;
    }
    const double limit = 1.7 / sqrt(depth);
    struct tensor *weights = new_weight(graph, filters, -limit, limit);
    struct tensor *bias = chance(graph, 60) ? new_weight(graph, AXES(shape.at[1]), -1, 1) : NULL;
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; bias && i < product(shape); i++) {
        y->values[i] = bias->values[position_of(shape, i).at[1]];
    }
    convolve(window, weights, transposed ? x : y, transposed ? y : x, transposed);
    return add_node(graph, y, "Conv%s %s %s %s group=%d %s", transposed ? "Transpose" : "", use(x),
                    use(weights), bias ? use(bias) : "", groups, window_attributes(window).text);
}

static struct tensor *random_conv(struct random_graph *graph, struct tensor *x, bool transposed) {
    if (x->shape.count != 4) {
        return x;
    }
    const struct window window = random_window(graph);
    const int channels = x->shape.at[1];
    const int groups = ONE_OF(graph, 1, 1, 1, channels, channels % 2 ? 1 : 2);
    const int out_channels =
        chance(graph, 55)
            ? channels
            : groups * (groups > 2 ? between(graph, 1, 2) : ONE_OF(graph, 1, 2, 3, 8, 19));
    struct tensor *y = conv_node(graph, x, window, groups, out_channels, transposed);
    return y ? y : x;
}

struct tensor *same_size_conv(struct random_graph *graph, struct tensor *x, int side,
                              int channels) {
    const int half = side / 2;
    const struct window window = {AXES(side, side), AXES(1, 1), AXES(1, 1),
                                  AXES(half, half, half, half)};
    return conv_node(graph, x, window, 1, channels, false);
}

struct tensor *add_conv(struct random_graph *graph, struct tensor *x) {
    return random_conv(graph, x, false);
}

struct tensor *add_conv_transpose(struct random_graph *graph, struct tensor *x) {
    return random_conv(graph, x, true);
}

static struct tensor *pool_node(struct random_graph *graph, struct tensor *x,
                                struct window window) {
    const bool maximum = chance(graph, 60);
    struct axes shape = x->shape;
    if (shape.count != 4 || !slide(window, &shape) || product(shape) > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        const struct axes place = position_of(shape, i);
        const double *plane = element(x, AXES(place.at[0], place.at[1], 0, 0));
        double sum = 0, largest = -INFINITY, count = 0;
        for (int tap = 0; tap < product(window.size); tap++) {
            const int pixel = tapped_pixel(&window, &place, tap, &x->shape);
            if (pixel >= 0) {
                sum += plane[pixel];
                largest = fmax(largest, plane[pixel]);
                count++;
            }
        }
        y->values[i] = maximum ? largest : sum / count;
    }
    return add_node(graph, y, "%sPool %s %s", maximum ? "Max" : "Average", use(x),
                    window_attributes(window).text);
}

struct tensor *add_pool(struct random_graph *graph, struct tensor *x) {
    const int side = ONE_OF(graph, 2, 2, 2, 3);
    struct window window = {AXES(side, side), AXES(side, side), AXES(1, 1), AXES(0, 0, 0, 0)};
    const bool overlapping = chance(graph, 30);
    for (int i = 0; overlapping && i < 4; i++) {
        window.strides.at[i % 2] = between(graph, 1, side);
        window.pads.at[i] = between(graph, 0, side - 1);
    }
    return pool_node(graph, x, window);
}

struct tensor *same_size_pool(struct random_graph *graph, struct tensor *x) {
    return pool_node(graph, x,
                     (struct window){AXES(3, 3), AXES(1, 1), AXES(1, 1), AXES(1, 1, 1, 1)});
}

/* A convolution among the nodes that can fuse into it, in their usual order or in any. */
struct tensor *add_conv_block(struct random_graph *graph, struct tensor *x) {
    static grow_fn *const followers[] = {add_batch_normalization, add_per_channel, add_binary,
                                         add_activation,          add_swish,       add_pool};
    static const int percent[] = {25, 35, 45, 60, 10, 50};
    x = add_conv(graph, chance(graph, 20) ? add_pad(graph, x) : x);
    const int count = (int)COUNT_OF(followers);
    const bool in_order = chance(graph, 60);
    for (int i = 0; i < count; i++) {
        const int next = in_order ? i : between(graph, 0, count - 1);
        x = chance(graph, percent[next]) ? followers[next](graph, x) : x;
    }
    return x;
}
