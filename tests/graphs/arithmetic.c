/* Random nodes that work element by element or along whole axes. */
#include "tests/graphs/operators.h"

#include <math.h>

static double relu(double x) {
    return fmax(x, 0);
}
static double clip(double x) {
    return fmin(fmax(x, -0.5), 1);
}
static double leaky_relu(double x) {
    return x < 0 ? 0.25 * x : x;
}
static double falling_leaky_relu(double x) {
    return x < 0 ? -0.5 * x : x;
}
static double elu(double x) {
    return x < 0 ? expm1(x) : x;
}
static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}
static double hard_sigmoid(double x) {
    return fmin(fmax(x / 6 + 0.5, 0), 1);
}
static double hard_swish(double x) {
    return x * hard_sigmoid(x);
}
static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}
static double negate(double x) {
    return -x;
}
static double identity(double x) {
    return x;
}

struct unary {
    const char *op, *settings;
    double (*apply)(double);
};

static struct tensor *unary_node(struct random_graph *graph, struct unary kind, struct tensor *x) {
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        y->values[i] = kind.apply(x->values[i]);
    }
    return add_node(graph, y, "%s %s %s", kind.op, use(x), kind.settings);
}

struct tensor *add_activation(struct random_graph *graph, struct tensor *x) {
    static const struct unary kinds[] = {
        {"Relu", "", relu},
        {"Clip", ":-0.5 :1", clip},
        {"LeakyRelu", "alpha=0.25", leaky_relu},
        {"LeakyRelu", "alpha=-0.5", falling_leaky_relu},
        {"Elu", "", elu},
        {"Sigmoid", "", sigmoid},
        {"HardSigmoid", "alpha=0.16666667", hard_sigmoid},
        {"HardSwish", "", hard_swish},
        {"Softplus", "", softplus},
        {"Tanh", "", tanh},
        {"Erf", "", erf},
        {"Abs", "", fabs},
        {"Neg", "", negate},
        {"Identity", "", identity},
    };
    const int last = chance(graph, 40) ? 1 : (int)COUNT_OF(kinds) - 1; /* clamps are commonest */
    return unary_node(graph, kinds[between(graph, 0, last)], x);
}

static double plus(double a, double b) {
    return a + b;
}
static double minus(double a, double b) {
    return a - b;
}
static double times(double a, double b) {
    return a * b;
}
static double over(double a, double b) {
    return a / b;
}
static double prelu(double x, double slope) {
    return x < 0 ? slope * x : x;
}

struct binary {
    const char *op;
    double (*apply)(double, double);
};

/* One operand has the result's shape, and the other broadcasts to it. */
static struct tensor *binary_node(struct random_graph *graph, struct binary kind, struct axes shape,
                                  struct tensor *a, struct tensor *b) {
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        const struct axes at = position_of(shape, i);
        y->values[i] = kind.apply(*element(a, at), *element(b, at));
    }
    return add_node(graph, y, "%s %s %s", kind.op, use(a), use(b));
}

static struct tensor *combine(struct random_graph *graph, struct tensor *x, struct tensor *other) {
    static const struct binary kinds[] = {{"Add", plus}, {"Add", plus},  {"Add", plus},
                                          {"Sum", plus}, {"Sub", minus}, {"Mul", times},
                                          {"Max", fmax}, {"Min", fmin}};
    const struct binary kind = kinds[between(graph, 0, (int)COUNT_OF(kinds) - 1)];
    return chance(graph, 50) ? binary_node(graph, kind, x->shape, x, other)
                             : binary_node(graph, kind, x->shape, other, x);
}

struct tensor *add_swish(struct random_graph *graph, struct tensor *x) {
    struct tensor *gate = unary_node(graph, (struct unary){"Sigmoid", "", sigmoid}, x);
    return binary_node(graph, (struct binary){"Mul", times}, x->shape, x, gate);
}

struct tensor *sum_node(struct random_graph *graph, struct tensor *a, struct tensor *b) {
    return binary_node(graph, (struct binary){"Add", plus}, a->shape, a, b);
}

struct tensor *gate_node(struct random_graph *graph, struct tensor *x) {
    struct tensor *gate = find_peer(graph, AXES(x->shape.at[0], x->shape.at[1], 1, 1));
    const bool first = chance(graph, 50);
    return binary_node(graph, (struct binary){"Mul", times}, x->shape, first ? gate : x,
                       first ? x : gate);
}

struct tensor *add_binary(struct random_graph *graph, struct tensor *x) {
    struct axes shape = x->shape;
    const bool broadcast = chance(graph, 25);
    for (int axis = 0; broadcast && axis < shape.count; axis++) {
        shape.at[axis] = chance(graph, 50) ? 1 : shape.at[axis];
    }
    return combine(graph, x, find_peer(graph, shape));
}

/* With a constant along one axis, usually the channels. A convolution can absorb most of these. */
struct tensor *add_per_channel(struct random_graph *graph, struct tensor *x) {
    const int last = x->shape.count - 1;
    const int axis = last > 0 && chance(graph, 75) ? 1 : between(graph, 0, last);
    struct axes shape = {x->shape.count - axis, {x->shape.at[axis], 1, 1, 1, 1}};
    if (chance(graph, 15)) {
        return binary_node(graph, (struct binary){"Div", over}, x->shape, x,
                           new_weight(graph, shape, 0.5, 2));
    }
    struct tensor *weight = new_weight(graph, shape, -1.5, 1.5);
    return chance(graph, 15)
               ? binary_node(graph, (struct binary){"PRelu", prelu}, x->shape, x, weight)
               : combine(graph, x, weight);
}

struct tensor *add_batch_normalization(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count < 2) {
        return x;
    }
    const struct axes channels = AXES(x->shape.at[1]);
    struct tensor *scale = new_weight(graph, channels, -1.5, 1.5);
    struct tensor *shift = new_weight(graph, channels, -1, 1);
    struct tensor *mean = new_weight(graph, channels, -1, 1);
    struct tensor *variance = new_weight(graph, channels, 0.3, 2);
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        const int c = position_of(y->shape, i).at[1];
        y->values[i] =
            (x->values[i] - mean->values[c]) / sqrt(variance->values[c] + 1e-5) * scale->values[c] +
            shift->values[c];
    }
    return add_node(graph, y, "BatchNormalization %s %s %s %s %s", use(x), use(scale), use(shift),
                    use(mean), use(variance));
}

/* A constant that keeps sums of `depth` products near 1, or sometimes a run-time value. */
static struct tensor *right_matrix(struct random_graph *graph, struct axes shape, int depth) {
    const double limit = fmax(1.5 / sqrt(depth), 0.01);
    return chance(graph, 25) ? find_peer(graph, shape) : new_weight(graph, shape, -limit, limit);
}

struct tensor *add_gemm(struct random_graph *graph, struct tensor *x) {
    const int rows = x->shape.at[0], depth = product(x->shape) / rows;
    const int columns = ONE_OF(graph, 1, 3, 8, 10, 33);
    if ((rows + depth) * columns > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *a = unary_node(graph, (struct unary){"Flatten", "", identity}, x);
    a->shape = AXES(rows, depth);
    const bool transposed = chance(graph, 50);
    struct tensor *b =
        right_matrix(graph, transposed ? AXES(columns, depth) : AXES(depth, columns), depth);
    struct tensor *c = chance(graph, 60) ? new_weight(graph, AXES(columns), -1, 1)
                                         : find_peer(graph, AXES(rows, columns));
    const double alpha = ONE_OF(graph, 2, 2, -1) / 2.0, beta = ONE_OF(graph, 2, 2, -1) / 2.0;
    struct tensor *y = new_result(graph, AXES(rows, columns));
    for (int i = 0; i < rows * columns; i++) {
        const int row = i / columns, column = i % columns;
        y->values[i] = beta * *element(c, AXES(row, column));
        for (int k = 0; k < depth; k++) {
            y->values[i] += alpha * a->values[row * depth + k] *
                            b->values[transposed ? column * depth + k : k * columns + column];
        }
    }
    return add_node(graph, y, "Gemm %s %s %s transB=%d alpha=%.1f beta=%.1f", use(a), use(b),
                    use(c), transposed, alpha, beta);
}

struct tensor *add_matmul(struct random_graph *graph, struct tensor *x) {
    return matmul_node(graph, x, ONE_OF(graph, 1, 3, 8, 17));
}

struct tensor *matmul_node(struct random_graph *graph, struct tensor *x, int columns) {
    const int last = x->shape.count - 1, depth = x->shape.at[last];
    struct axes shape = x->shape, right = AXES(depth, columns);
    shape.at[last] = columns;
    if (last > 1 && chance(graph, 30)) { /* a matrix for each of the batch */
        right = shape;
        right.at[last - 1] = depth;
    }
    if (product(shape) > MOST_ELEMENTS || product(right) > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *b = right_matrix(graph, right, depth), *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        const int row = i / columns, batch = right.count > 2 ? row / shape.at[last - 1] : 0;
        for (int k = 0; k < depth; k++) {
            y->values[i] +=
                x->values[row * depth + k] * b->values[(batch * depth + k) * columns + i % columns];
        }
    }
    return add_node(graph, y, "MatMul %s %s", use(x), use(b));
}

struct tensor *add_reduction(struct random_graph *graph, struct tensor *x) {
    struct axes axes = {0}, kept = x->shape, dropped = {0};
    const int surely = between(graph, 0, kept.count - 1);
    for (int axis = 0; axis < kept.count; axis++) {
        if (axis == surely || chance(graph, 30)) {
            axes.at[axes.count++] = chance(graph, 50) ? axis : axis - kept.count;
            kept.at[axis] = 1;
        } else {
            dropped.at[dropped.count++] = kept.at[axis];
        }
    }
    const bool maximum = chance(graph, 33), mean = !maximum && chance(graph, 60);
    struct tensor *y = new_result(graph, kept);
    for (int i = 0; maximum && i < product(kept); i++) {
        y->values[i] = -INFINITY;
    }
    const double share = mean ? (double)product(kept) / product(x->shape) : 1;
    for (int i = 0; i < product(x->shape); i++) {
        double *total = element(y, position_of(x->shape, i));
        *total = maximum ? fmax(*total, x->values[i]) : *total + share * x->values[i];
    }
    const bool keep = dropped.count == 0 || chance(graph, 60);
    y->shape = keep ? kept : dropped;
    const char *total_name = mean ? "Mean" : "Sum";
    return add_node(graph, y, "Reduce%s %s %s keepdims=%d", maximum ? "Max" : total_name, use(x),
                    as_operand(axes).text, keep);
}

struct tensor *add_softmax(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1);
    if (x->shape.at[axis] > 64) {
        return x;
    }
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        struct axes at = position_of(y->shape, i);
        double sum = 0;
        for (at.at[axis] = 0; at.at[axis] < x->shape.at[axis]; at.at[axis]++) {
            sum += exp(*element(x, at) - x->values[i]);
        }
        y->values[i] = 1 / sum;
    }
    return add_node(graph, y, "Softmax %s axis=%d", use(x), axis);
}
