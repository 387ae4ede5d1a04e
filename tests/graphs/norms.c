/* Random normalisations and attention, as one node or spelled out, and the blocks around them. */
#include "tests/graphs/operators.h"

#include <math.h>

/* Large, because the variance of a few random values can be close to zero. */
#define EPSILON 0.0625

/* Normalises each run of `size` values. */
static struct tensor *normalized(struct random_graph *graph, const struct tensor *x, int size,
                                 bool centred) {
    struct tensor *y = new_result(graph, x->shape);
    for (int start = 0; start < product(x->shape); start += size) {
        const double *row = x->values + start;
        double mean = 0, variance = 0;
        for (int i = 0; centred && i < size; i++) {
            mean += row[i] / size;
        }
        for (int i = 0; i < size; i++) {
            variance += (row[i] - mean) * (row[i] - mean) / size;
        }
        for (int i = 0; i < size; i++) {
            y->values[start + i] = (row[i] - mean) / sqrt(variance + EPSILON);
        }
    }
    return y;
}

static struct axes last_axes(struct axes shape, int first) {
    struct axes last = {0};
    for (int axis = first; axis < shape.count; axis++) {
        last.at[last.count++] = shape.at[axis];
    }
    return last;
}

struct tensor *add_layer_normalization(struct random_graph *graph, struct tensor *x) {
    const int last = x->shape.count - 1, axis = chance(graph, 70) ? last : between(graph, 0, last);
    const struct axes row = last_axes(x->shape, axis);
    const struct axes shape =
        chance(graph, 85) ? row : last_axes(x->shape, between(graph, 0, last));
    const bool centred = chance(graph, 70), biased = centred && chance(graph, 70);
    struct tensor *scale =
        chance(graph, 85) ? new_weight(graph, shape, -1.5, 1.5) : find_peer(graph, shape);
    struct tensor *bias = biased ? new_weight(graph, shape, -1, 1) : NULL;
    struct tensor *y = normalized(graph, x, product(row), centred);
    for (int i = 0; i < product(y->shape); i++) {
        const struct axes at = position_of(y->shape, i);
        y->values[i] = y->values[i] * *element(scale, at) + (bias ? *element(bias, at) : 0);
    }
    return add_node(graph, y, "%sNormalization %s %s %s axis=%d epsilon=%f",
                    centred ? "Layer" : "RMS", use(x), use(scale), bias ? use(bias) : "", axis,
                    EPSILON);
}

struct tensor *add_group_normalization(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count < 2) {
        return x;
    }
    const int channels = x->shape.at[1], pixels = product(last_axes(x->shape, 2));
    int groups = ONE_OF(graph, 1, 2, 4, channels, channels);
    groups = channels % groups == 0 ? groups : 1;
    struct tensor *scale = new_weight(graph, AXES(channels), -1.5, 1.5);
    struct tensor *bias = new_weight(graph, AXES(channels), -1, 1);
    struct tensor *y = normalized(graph, x, channels / groups * pixels, true);
    for (int i = 0; i < product(y->shape); i++) {
        const int channel = i / pixels % channels;
        y->values[i] = y->values[i] * scale->values[channel] + bias->values[channel];
    }
    return groups == channels && chance(graph, 70)
               ? add_node(graph, y, "InstanceNormalization %s %s %s epsilon=%f", use(x), use(scale),
                          use(bias), EPSILON)
               : add_node(graph, y, "GroupNormalization %s %s %s num_groups=%d epsilon=%f", use(x),
                          use(scale), use(bias), groups, EPSILON);
}

/* Of the magnitudes along one axis, from `before` a position to `after` it. */
static double sum_of_powers(const struct tensor *x, struct axes at, int axis, int before, int after,
                            int power) {
    const int centre = at.at[axis];
    double sum = 0;
    for (at.at[axis] = 0; at.at[axis] < x->shape.at[axis]; at.at[axis]++) {
        const bool inside = at.at[axis] >= centre - before && at.at[axis] <= centre + after;
        sum += inside ? pow(fabs(*element(x, at)), power) : 0;
    }
    return sum;
}

enum {
    LONGEST_AXIS = 64 /* the evaluations below are quadratic in it */
};

/* A constant is added first, so that no length is rounding noise alone. */
struct tensor *add_lp_normalization(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1), p = between(graph, 1, 2);
    if (x->shape.at[axis] > LONGEST_AXIS) {
        return x;
    }
    x = sum_node(graph, x, new_weight(graph, x->shape, 0.3, 2));
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        const double sum =
            sum_of_powers(x, position_of(y->shape, i), axis, LONGEST_AXIS, LONGEST_AXIS, p);
        y->values[i] = sum == 0 ? 0 : x->values[i] / pow(sum, 1.0 / p);
    }
    return add_node(graph, y, "LpNormalization %s axis=%d p=%d", use(x), axis, p);
}

struct tensor *add_response_normalization(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count < 2 || x->shape.at[1] > LONGEST_AXIS) {
        return x;
    }
    const int size = between(graph, 1, 6);
    const double beta = chance(graph, 50) ? 0.75 : 0.5;
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        const double sum =
            sum_of_powers(x, position_of(y->shape, i), 1, (size - 1) / 2, size / 2, 2);
        y->values[i] = x->values[i] / pow(2 + 0.5 / size * sum, beta);
    }
    return add_node(graph, y, "LRN %s size=%d alpha=0.5 beta=%f bias=2.", use(x), size, beta);
}

/* One query's softmax over the keys. `at` is its position. */
static void weigh_keys(const struct tensor *q, const struct tensor *k, const struct tensor *mask,
                       struct axes at, double scale, double *weights) {
    const int keys = k->shape.at[2];
    double largest = -INFINITY, sum = 0;
    for (int key = 0; key < keys; key++) {
        weights[key] = mask ? *element(mask, AXES(at.at[0], at.at[1], at.at[2], key)) : 0;
        for (at.at[3] = 0; at.at[3] < q->shape.at[3]; at.at[3]++) {
            weights[key] +=
                scale * *element(q, at) * *element(k, AXES(at.at[0], at.at[1], key, at.at[3]));
        }
        largest = fmax(largest, weights[key]);
    }
    for (int key = 0; key < keys; key++) {
        sum += weights[key] = exp(weights[key] - largest);
    }
    for (int key = 0; key < keys; key++) {
        weights[key] /= sum;
    }
}

/* The keys, the values and the mask are often earlier values, in whatever layout those have. */
struct tensor *add_attention(struct random_graph *graph, struct tensor *q) {
    const int *dims = q->shape.at;
    if (q->shape.count != 4 || dims[2] > LONGEST_AXIS || product(q->shape) > MOST_ELEMENTS / 8) {
        return q;
    }
    const int keys = chance(graph, 70) ? dims[2] : between(graph, 1, 7);
    const struct axes shape = AXES(dims[0], dims[1], keys, dims[3]);
    struct tensor *k = find_peer(graph, shape), *v = find_peer(graph, shape), *mask = NULL;
    if (chance(graph, 40) && dims[1] * dims[2] * keys <= MOST_ELEMENTS) {
        mask =
            find_peer(graph, AXES(1, ONE_OF(graph, 1, dims[1]), ONE_OF(graph, 1, dims[2]), keys));
    }
    const double scale = 0.25;
    struct tensor *y = new_result(graph, q->shape);
    for (int start = 0; start < product(y->shape); start += dims[3]) {
        const struct axes at = position_of(y->shape, start);
        double weights[LONGEST_AXIS] = {0};
        weigh_keys(q, k, mask, at, scale, weights);
        for (int i = 0; i < keys * dims[3]; i++) {
            y->values[start + i % dims[3]] +=
                weights[i / dims[3]] *
                *element(v, AXES(at.at[0], at.at[1], i / dims[3], i % dims[3]));
        }
    }
    if (chance(graph, 40)) {
        return add_node(graph, y, "Attention %s %s %s %s scale=%f", use(q), use(k), use(v),
                        mask ? use(mask) : "", scale);
    }
    const char *n = y->name; /* the steps between are named after the result */
    if (!mask && chance(graph, 30)) {
        return add_node(graph, y,
                        "Einsum %s %s -> %sp equation=bhid,bhjd->jbhi; Mul %sp :%f -> %ss;"
                        "Softmax %ss -> %sw axis=0; Einsum %sw %s equation=jbhi,bhjd->bhid",
                        use(q), use(k), n, n, scale, n, n, n, n, use(v));
    }
    return add_node(graph, y,
                    "Transpose %s -> %sk perm=[0,1,3,2]; MatMul %s %sk -> %sp; Mul %sp :%f -> %ss;"
                    "%s %ss %s -> %sm; Softmax %sm -> %sw; MatMul %sw %s",
                    use(k), n, use(q), n, n, n, scale, n, mask ? "Add" : "Mul", n,
                    mask ? use(mask) : ":1", n, n, n, n, use(v));
}

static struct tensor *transposed(struct random_graph *graph, struct tensor *x, struct axes perm) {
    const int *p = perm.at, *dims = x->shape.at;
    struct tensor *y = new_result(graph, AXES(dims[p[0]], dims[p[1]], dims[p[2]], dims[p[3]]));
    for (int i = 0; i < product(x->shape); i++) {
        const struct axes at = position_of(x->shape, i);
        *element(y, AXES(at.at[p[0]], at.at[p[1]], at.at[p[2]], at.at[p[3]])) = x->values[i];
    }
    return add_node(graph, y, "Transpose %s perm=%s", use(x), as_attribute(perm).text);
}

/* ConvNeXt's: layers on each pixel's channels, between two Transposes, and then a shortcut. */
struct tensor *add_token_block(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    struct tensor *y = transposed(graph, x, AXES(0, 2, 3, 1));
    y = chance(graph, 70) ? add_layer_normalization(graph, y) : y;
    y = chance(graph, 50) ? add_activation(graph, add_matmul(graph, y)) : y;
    y = matmul_node(graph, y, x->shape.at[1]);
    y = transposed(graph, y, AXES(0, 3, 1, 2));
    y = chance(graph, 60) ? add_per_channel(graph, y) : y;
    return same_axes(x->shape, y->shape) ? sum_node(graph, x, y) : y;
}
