/* Random nodes on integers, bools and float16, and functions that are built on comparisons.
 *
 * The other operators take only floats, and the slightest error would move a jump. So each group of
 * nodes here keeps its inner values to itself, and either starts from exact numbers or is
 * continuous as a whole. */
#include "tests/graphs/operators.h"

#include "convoy/model.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Adds a node whose result no other group can choose, and returns that result's name. */
__attribute__((format(printf, 2, 3))) static struct words inner(struct random_graph *graph,
                                                                const char *format, ...) {
    char node[512];
    va_list values;
    va_start(values, format);
    vsnprintf(node, sizeof node, format, values);
    va_end(values);
    struct words name;
    snprintf(name.text, sizeof name.text, "inner%ld", ftell(graph->outline));
    fprintf(graph->text, "%s -> %s;", node, name.text);
    fprintf(graph->outline, "%s -> %s\n", node, name.text);
    return name;
}

static struct tensor *mapped(struct random_graph *graph, const struct tensor *x,
                             double (*function)(double)) {
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        y->values[i] = function(x->values[i]);
    }
    return y;
}

static double mish(double x) {
    return x * tanh(log1p(exp(x)));
}
static double selu(double x) {
    return 1.05070102 * (x < 0 ? 1.67326319 * expm1(x) : x);
}
static double celu(double x) {
    return x < 0 ? 2 * expm1(x / 2) : x;
}
static double softsign(double x) {
    return x / (1 + fabs(x));
}
static double shrink(double x) {
    return x - fmin(fmax(x, -0.5), 0.5);
}

struct tensor *add_function(struct random_graph *graph, struct tensor *x) {
    static const struct {
        const char *op, *settings;
        double (*apply)(double);
    } kinds[] = {{"Mish", "", mish}, {"Selu", "", selu},         {"Celu", "alpha=2.", celu},
                 {"Sin", "", sin},   {"Softsign", "", softsign}, {"Shrink", "bias=.5", shrink},
                 {"Cos", "", cos},   {"Atan", "", atan},         {"Asinh", "", asinh}};
    const int kind = between(graph, 0, (int)COUNT_OF(kinds) - 1);
    return add_node(graph, mapped(graph, x, kinds[kind].apply), "%s %s %s", kinds[kind].op, use(x),
                    kinds[kind].settings);
}

static double to_nearest_whole(double x) {
    return fabs(x - rint(x));
}

struct tensor *add_spelled_function(struct random_graph *graph, struct tensor *x) {
    const char *name = use(x);
    struct words a;
    switch (between(graph, 0, 3)) {
    case 0:
        a = inner(graph, "Tanh %s", inner(graph, "Softplus %s", name).text);
        return add_node(graph, mapped(graph, x, mish), "Mul %s %s", name, a.text);
    case 1:
        a = inner(graph, "Sign %s", name);
        return add_node(graph, mapped(graph, x, fabs), "Mul %s %s", a.text, name);
    case 2:
        a = inner(graph, "Sub %s %s", name, inner(graph, "Round %s", name).text);
        break;
    default:
        a = inner(graph, "Mod %s :1", inner(graph, "Add %s :.5", name).text);
        a = inner(graph, "Sub %s :.5", a.text);
    }
    return add_node(graph, mapped(graph, x, to_nearest_whole), "Abs %s", a.text);
}

static struct axes broadcastable(struct random_graph *graph, struct axes shape) {
    const bool broadcast = chance(graph, 40);
    for (int axis = 0; broadcast && axis < shape.count; axis++) {
        shape.at[axis] = chance(graph, 50) ? 1 : shape.at[axis];
    }
    return shape;
}

/* The smaller or larger of two values, through a comparison; or else their mean. */
struct tensor *add_choice(struct random_graph *graph, struct tensor *x) {
    static const char *const comparisons[] = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual"};
    struct tensor *peer = find_peer(graph, broadcastable(graph, x->shape));
    const int kind = between(graph, 0, 4);
    const bool negated = chance(graph, 30);
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        const double a = x->values[i], b = *element(peer, position_of(y->shape, i));
        y->values[i] = kind == 4 ? (a + b) / 2 : (kind < 2) != negated ? fmin(a, b) : fmax(a, b);
    }
    if (kind == 4) {
        return add_node(graph, y, "Mean %s %s", use(x), use(peer));
    }
    struct words mask = inner(graph, "%s %s %s", comparisons[kind], use(x), use(peer));
    mask = negated ? inner(graph, "Not %s", mask.text) : mask;
    return add_node(graph, y, "Where %s %s %s", mask.text, x->name, peer->name);
}

/* Whole numbers in some type, which are no tensor of the graph. */
struct typed {
    struct words name;
    convoy_type type;
    struct tensor numbers;
};

static double wrapped(convoy_type type, double number) {
    if (type == CONVOY_BOOL) {
        return number != 0;
    }
    const int byte = (int)number & 255;
    return type == CONVOY_UINT8 ? byte : type == CONVOY_INT8 ? (byte ^ 128) - 128 : number;
}

static struct tensor zeros(struct axes shape) {
    return (struct tensor){.shape = shape,
                           .values = calloc((size_t)product(shape), sizeof(double))};
}

/* Up to 128 in size, from a new input or constant. Half of them lie transposed in memory. */
static struct typed new_typed(struct random_graph *graph, convoy_type type, struct axes shape) {
    const bool transposed = chance(graph, 50);
    struct axes stored = shape;
    for (int axis = 0; transposed && axis < shape.count; axis++) {
        stored.at[axis] = shape.at[shape.count - 1 - axis];
    }
    struct tensor *source = graph->input_count < MOST_INPUTS && chance(graph, 80)
                                ? new_input(graph, stored)
                                : new_weight(graph, stored, -2, 2);
    const int scale = type == CONVOY_BOOL ? 1 : 64;
    struct typed x = {inner(graph, "Mul %s :%d", use(source), scale), type, zeros(shape)};
    x.name = inner(graph, "Cast %s to=%d", inner(graph, "Round %s", x.name.text).text, type);
    x.name = transposed ? inner(graph, "Transpose %s", x.name.text) : x.name;
    for (int i = 0; i < product(shape); i++) {
        const struct axes at = position_of(shape, i);
        struct axes from = at;
        for (int axis = 0; transposed && axis < shape.count; axis++) {
            from.at[axis] = at.at[shape.count - 1 - axis];
        }
        x.numbers.values[i] = wrapped(type, rint(*element(source, from) * scale));
    }
    return x;
}

/* Along one axis: reverses the elements, or moves them on by one in either of two ways. */
static void move(struct random_graph *graph, struct typed *x) {
    enum {
        REVERSE,
        ROLL,
        SHIFT
    };
    const struct axes shape = x->numbers.shape;
    const int axis = between(graph, 0, shape.count - 1), size = shape.at[axis];
    const int kind = between(graph, REVERSE, SHIFT);
    const char *name = x->name.text;
    if (kind == REVERSE) {
        x->name = inner(graph, "Slice %s i64/1:-1 i64/1:-99999 i64/1:%d i64/1:-1", name, axis);
    } else if (kind == ROLL) {
        const struct words last = inner(graph, "Gather %s i64/1:-1 axis=%d", name, axis);
        const struct words rest = inner(graph, "Slice %s i64/1:0 i64/1:-1 i64/1:%d", name, axis);
        x->name = inner(graph, "Concat %s %s axis=%d", last.text, rest.text, axis);
    } else {
        x->name = inner(graph, "Pad %s i64/2:1,-1 - i64/1:%d", name, axis);
    }
    const struct tensor moved = zeros(shape);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        const int place = at.at[axis];
        at.at[axis] = kind == REVERSE ? size - 1 - place : (place + size - 1) % size;
        moved.values[i] = kind == SHIFT && place == 0 ? 0 : *element(&x->numbers, at);
    }
    free(x->numbers.values);
    x->numbers = moved;
}

/* X(operator, its result from the whole numbers a and b). Bools take the first three. */
#define OPERATIONS(X)                                                                              \
    X(And, a &&b)                                                                                  \
    X(Or, a || b)                                                                                  \
    X(Xor, a != b)                                                                                 \
    X(Equal, a == b)                                                                               \
    X(Less, a < b)                                                                                 \
    X(GreaterOrEqual, a >= b)                                                                      \
    X(Add, a + b)                                                                                  \
    X(Sub, a - b)                                                                                  \
    X(Mul, (a * b))                                                                                \
    X(Max, a > b ? a : b)                                                                          \
    X(Min, a < b ? a : b)                                                                          \
    X(Div, b ? a / b : 0)                                                                          \
    X(Mod, b ? (a % b + b) % b : 0)                                                                \
    X(BitwiseXor, a ^ b)

#define CONSTANT(op, result) OP_##op,
#define NAME(op, result) #op,
#define RESULT(op, result) (result),

enum operation {
    OPERATIONS(CONSTANT)
};

static void operate(struct random_graph *graph, struct typed *x) {
    static const char *const names[] = {OPERATIONS(NAME)};
    const int last = x->type == CONVOY_FLOAT16 ? OP_Min : OP_BitwiseXor;
    const int op =
        x->type == CONVOY_BOOL ? between(graph, OP_And, OP_Equal) : between(graph, OP_Equal, last);
    const struct axes shape = x->numbers.shape;
    const struct typed other = new_typed(graph, x->type, broadcastable(graph, shape));
    x->name = inner(graph, "%s %s %s", names[op], x->name.text, other.name.text);
    x->type = op < OP_Add ? CONVOY_BOOL : x->type;
    for (int i = 0; i < product(shape); i++) {
        const int a = (int)x->numbers.values[i];
        const int b = (int)*element(&other.numbers, position_of(shape, i));
        x->numbers.values[i] = wrapped(x->type, (int[]){OPERATIONS(RESULT)}[op]);
    }
    free(other.numbers.values);
}

/* Multiplies bytes by a square matrix. The sums either wrap back into bytes, or are requantised by
 * a power of two, which is exact. */
static void multiply(struct random_graph *graph, struct typed *x) {
    const struct axes shape = x->numbers.shape;
    const int depth = shape.at[shape.count - 1], lowest = x->type == CONVOY_INT8 ? INT8_MIN : 0;
    const struct typed matrix = new_typed(graph, x->type, AXES(depth, depth));
    const struct typed zero = new_typed(graph, x->type, AXES(1));
    const char *a = x->name.text, *b = matrix.name.text, *z = zero.name.text;
    const bool requantizes = chance(graph, 50);
    x->name = requantizes
                  ? inner(graph, "QLinearMatMul %s :1 %s %s :1 %s :256 %s", a, z, b, z, z)
                  : inner(graph, "Cast %s to=%d",
                          inner(graph, "MatMulInteger %s %s %s %s", a, b, z, z).text, x->type);
    const double zero_point = zero.numbers.values[0];
    const struct tensor result = zeros(shape);
    for (int i = 0; i < product(shape); i++) {
        const int column = i % depth;
        double sum = 0;
        for (int k = 0; k < depth; k++) {
            sum += (x->numbers.values[i - column + k] - zero_point) *
                   (matrix.numbers.values[k * depth + column] - zero_point);
        }
        const double rounded = fmin(fmax(rint(sum / 256) + zero_point, lowest), lowest + UINT8_MAX);
        result.values[i] = requantizes ? rounded : wrapped(x->type, sum);
    }
    free(x->numbers.values);
    free(matrix.numbers.values);
    free(zero.numbers.values);
    x->numbers = result;
}

static bool can_multiply(const struct typed *x) {
    enum {
        MOST_DEPTH = 40
    };
    const struct axes *shape = &x->numbers.shape;
    return (x->type == CONVOY_UINT8 || x->type == CONVOY_INT8) &&
           shape->at[shape->count - 1] <= MOST_DEPTH;
}

/* Computes in another type, and then uses the result as a mask for `x`, or adds it. */
struct tensor *add_typed(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count == 0 || product(x->shape) == 0) {
        return x;
    }
    const int type = ONE_OF(graph, CONVOY_UINT8, CONVOY_UINT8, CONVOY_INT8, CONVOY_BOOL,
                            CONVOY_INT32, CONVOY_INT64, CONVOY_FLOAT16);
    struct typed typed = new_typed(graph, (convoy_type)type, broadcastable(graph, x->shape));
    for (int step = 0, operations = 0, steps = between(graph, 1, 4); step < steps; step++) {
        if (can_multiply(&typed) && chance(graph, 25)) {
            multiply(graph, &typed);
        } else if (operations < 2 && chance(graph, 60)) { /* two products still fit a float32 */
            operate(graph, &typed);
            operations++;
        } else {
            move(graph, &typed);
        }
    }
    const bool masks = typed.type == CONVOY_BOOL;
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(y->shape); i++) {
        const double number = *element(&typed.numbers, position_of(y->shape, i));
        y->values[i] = masks ? (number != 0 ? x->values[i] : -1) : x->values[i] + number / 256;
    }
    free(typed.numbers.values);
    if (masks) {
        return add_node(graph, y, "Where %s %s :-1", typed.name.text, use(x));
    }
    const struct words floats = inner(graph, "CastLike %s %s", typed.name.text, use(x));
    return add_node(graph, y, "Add %s %s", x->name, inner(graph, "Div %s :256", floats.text).text);
}
