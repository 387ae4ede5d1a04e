/* The blocks of well-known networks, with random variations. The planner treats them specially,
 * and single random nodes would hardly ever form them. */
#include "tests/graphs/operators.h"

static int some_channels(struct random_graph *graph) {
    return ONE_OF(graph, 1, 3, 8, 8, 16, 19, 32, 64);
}

/* Returns `x` if the layer would be too much work. */
static struct tensor *layer(struct random_graph *graph, struct tensor *x, int side, int channels) {
    struct tensor *y = same_size_conv(graph, x, side, channels);
    if (!y) {
        return x;
    }
    return chance(graph, 40) ? add_activation(graph, y) : y;
}

/* Adds `x` to the result of a layer on `source`. */
static struct tensor *shortcut(struct random_graph *graph, struct tensor *x,
                               struct tensor *source) {
    struct tensor *y = layer(graph, source, ONE_OF(graph, 1, 3), x->shape.at[1]);
    return same_axes(y->shape, x->shape) ? sum_node(graph, x, y) : x;
}

static struct tensor *scaled_pointwise(struct random_graph *graph, struct tensor *x) {
    x = chance(graph, 30) ? gate_node(graph, x) : add_batch_normalization(graph, x);
    x = chance(graph, 25) ? add_per_channel(graph, x) : x;
    x = chance(graph, 50) ? add_activation(graph, x) : x;
    return layer(graph, x, 1, some_channels(graph));
}

struct tensor *add_scaled_pointwise(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    x = scaled_pointwise(graph, x);
    return chance(graph, 40) ? add_pool(graph, x) : x;
}

/* ResNet's. */
struct tensor *add_residual_block(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    x = chance(graph, 50) ? layer(graph, x, 1, some_channels(graph)) : x;
    return shortcut(graph, x, chance(graph, 80) ? layer(graph, x, 1, some_channels(graph)) : x);
}

/* RepVGG's, as it is trained. */
struct tensor *add_branch_block(struct random_graph *graph, struct tensor *x) {
    struct tensor *sum = NULL;
    for (int left = x->shape.count == 4 ? between(graph, 2, 4) : 0; left > 0; left--) {
        const int side = ONE_OF(graph, 0, 1, 3, 3, 5);
        struct tensor *y = side ? same_size_conv(graph, x, side, x->shape.at[1]) : NULL;
        y = y ? y : x;
        y = chance(graph, 50) ? add_batch_normalization(graph, y) : y;
        sum = sum ? sum_node(graph, sum, y) : y;
        sum = chance(graph, 20) ? add_per_channel(graph, sum) : sum;
    }
    return sum ? sum : x;
}

/* DenseNet's. Each Concat names all the earlier parts, or the Concat before it. */
struct tensor *add_dense_block(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    struct tensor *parts[4] = {x};
    const int count = between(graph, 2, 4);
    for (int i = 1; i < count; i++) {
        parts[i] = chance(graph, 60) ? scaled_pointwise(graph, x)
                                     : layer(graph, x, 3, some_channels(graph));
        x = chance(graph, 75) ? concat_node(graph, parts, i + 1, 1)
                              : concat_node(graph, (struct tensor *[]){x, parts[i]}, 2, 1);
    }
    return x;
}

/* ShuffleNet's, or YOLO's. */
struct tensor *add_split_block(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    x = chance(graph, 70) ? layer(graph, x, 1, 2 * some_channels(graph)) : x;
    if (x->shape.at[1] < 2) {
        return x;
    }
    struct tensor *parts[3];
    split_node(graph, x, 1, x->shape.at[1] / 2, parts);
    if (chance(graph, 40)) {
        parts[1] = layer(graph, parts[1], ONE_OF(graph, 1, 3), parts[0]->shape.at[1]);
        return add_channel_shuffle(graph, concat_node(graph, parts, 2, 1));
    }
    parts[2] =
        chance(graph, 70) ? shortcut(graph, parts[1], parts[1]) : same_size_pool(graph, parts[1]);
    return concat_node(graph, parts, 3, 1);
}
