/* Operators that rank, scan or follow indices, the less common reductions, If and functions. */
#include "tests/graphs/operators.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_INDICES = 40 /* they are written out in the node */
};

struct tensor *add_tile(struct random_graph *graph, struct tensor *x) {
    struct axes repeats = x->shape, shape = x->shape;
    for (int axis = 0; axis < shape.count; axis++) {
        repeats.at[axis] = ONE_OF(graph, 1, 1, 2, 3);
        shape.at[axis] *= repeats.at[axis];
    }
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        for (int axis = 0; axis < shape.count; axis++) {
            at.at[axis] %= x->shape.at[axis];
        }
        y->values[i] = *element(x, at);
    }
    return add_node(graph, y, "Tile %s %s", use(x), as_operand(repeats).text);
}

static double sum_of_sizes(double total, double x) {
    return total + fabs(x);
}

static double sum_of_squares(double total, double x) {
    return total + x * x;
}

static double log_sum_exp(double total, double x) {
    return fmax(total, x) + log1p(exp(-fabs(total - x)));
}

struct tensor *add_other_reduction(struct random_graph *graph, struct tensor *x) {
    static const struct {
        const char *name;
        double start, (*take)(double total, double x);
    } kinds[] = {{"Min", INFINITY, fmin},
                 {"L1", 0, sum_of_sizes},
                 {"L2", 0, hypot},
                 {"SumSquare", 0, sum_of_squares},
                 {"LogSumExp", -INFINITY, log_sum_exp}};
    const int kind = between(graph, 0, (int)COUNT_OF(kinds) - 1);
    struct axes axes = {0}, shape = x->shape;
    for (int axis = 0; axis < shape.count; axis++) {
        if (chance(graph, 35)) {
            axes.at[axes.count++] = axis;
            shape.at[axis] = 1;
        }
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        y->values[i] = kinds[kind].start;
    }
    for (int i = 0; i < product(x->shape); i++) {
        double *total = element(y, position_of(x->shape, i));
        *total = kinds[kind].take(*total, x->values[i]);
    }
    return add_node(graph, y, "Reduce%s %s %s noop_with_empty_axes=1", kinds[kind].name, use(x),
                    as_operand(axes).text);
}

/* Rounding can swap the positions of near ties, but hardly changes the values there. So positions
 * are checked through the values that they pick. */
struct tensor *add_ranking(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1), size = x->shape.at[axis];
    const int form = between(graph, 0, 2);
    const bool largest = chance(graph, 50);
    if (size > 64) {
        return x;
    }
    struct axes shape = x->shape;
    shape.at[axis] = form == 0 ? 1 : between(graph, 1, size);
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(x->shape); i++) {
        struct axes at = position_of(x->shape, i);
        const int own = at.at[axis];
        int rank = 0;
        for (at.at[axis] = 0; at.at[axis] < size; at.at[axis]++) {
            const double other = *element(x, at);
            rank += other == x->values[i] ? at.at[axis] < own : (other > x->values[i]) == largest;
        }
        if (rank < shape.at[axis]) {
            at.at[axis] = rank;
            *element(y, at) = x->values[i];
        }
    }
    if (form == 0) {
        return add_node(graph, y, "Arg%s %s axis=%d -> %si; GatherElements %s %si axis=%d",
                        largest ? "Max" : "Min", use(x), axis, y->name, x->name, y->name, axis);
    }
    char picked[80];
    snprintf(picked, sizeof picked, "GatherElements %s %si axis=%d", x->name, y->name, axis);
    char values[32];
    snprintf(values, sizeof values, "Identity %sv", y->name);
    return add_node(graph, y, "TopK %s i64/1:%d axis=%d largest=%d -> %sv %si; %s", use(x),
                    shape.at[axis], axis, largest, y->name, y->name, form == 1 ? picked : values);
}

struct tensor *add_running_sum(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1), count = product(x->shape);
    const bool exclusive = chance(graph, 30), reverse = chance(graph, 30);
    struct tensor *y = new_result(graph, x->shape);
    for (int done = 0; done < count; done++) {
        const int i = reverse ? count - 1 - done : done;
        struct axes before = position_of(x->shape, i);
        before.at[axis] += reverse ? 1 : -1;
        y->values[i] = exclusive ? 0 : x->values[i];
        if (before.at[axis] >= 0 && before.at[axis] < x->shape.at[axis]) {
            y->values[i] += *element(y, before) + (exclusive ? *element(x, before) : 0);
        }
    }
    return add_node(graph, y, "CumSum %s i64/:%d exclusive=%d reverse=%d", use(x), axis, exclusive,
                    reverse);
}

struct indices {
    int at[MOST_INDICES * MOST_AXES], count;
    char text[MOST_INDICES * MOST_AXES * 8];
    int length;
};

/* Adds an index, written from either end. */
static void choose_index(struct random_graph *graph, struct indices *indices, int size) {
    const int index = indices->at[indices->count++] = between(graph, 0, size - 1);
    indices->length +=
        sprintf(indices->text + indices->length, "%d,", chance(graph, 20) ? index - size : index);
}

/* Declares them as the constant `i<number>`, and gives the number. */
static int declare_indices(struct random_graph *graph, const struct indices *indices,
                           struct axes shape) {
    const char *type = chance(graph, 50) ? "i32" : "i64";
    FILE *const files[] = {graph->text, graph->outline};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        fprintf(files[i], "constant i%d %s/", graph->node_count, type);
        for (int axis = 0; axis < shape.count; axis++) {
            fprintf(files[i], "%s%d", axis ? "x" : "", shape.at[axis]);
        }
        fprintf(files[i], ":%s%c", indices->text, files[i] == graph->text ? ';' : '\n');
    }
    return graph->node_count;
}

/* Makes a gather or a scatter, given the element of `x` that each element of `shape` refers to. */
static struct tensor *lookup_node(struct random_graph *graph, struct tensor *x, struct axes shape,
                                  const int *sources, const char *kind, const char *words) {
    if (chance(graph, 40)) {
        struct tensor *y = new_result(graph, shape);
        for (int i = 0; i < product(shape); i++) {
            y->values[i] = x->values[sources[i]];
        }
        return add_node(graph, y, "Gather%s %s %s", kind, use(x), words);
    }
    static const char *const reductions[] = {"none", "add", "max", "min"};
    const int reduction = between(graph, 0, 3);
    struct tensor *updates = find_peer(graph, shape), *y = new_result(graph, x->shape);
    for (int i = 0; i < product(x->shape); i++) {
        y->values[i] = x->values[i];
    }
    for (int i = 0; i < product(shape); i++) {
        const double old = y->values[sources[i]], update = updates->values[i];
        y->values[sources[i]] =
            (double[]){update, old + update, fmax(old, update), fmin(old, update)}[reduction];
    }
    return add_node(graph, y, "Scatter%s %s %s %s reduction=%s", kind, use(x), words, use(updates),
                    reductions[reduction]);
}

/* The indices are broadcast along some axes, as exporters do. */
struct tensor *add_element_lookup(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1);
    struct axes shape = x->shape, written = x->shape;
    for (int i = 0; i < shape.count; i++) {
        shape.at[i] = chance(graph, 70) ? shape.at[i] : between(graph, 1, shape.at[i]);
        written.at[i] = chance(graph, 50) ? shape.at[i] : 1;
    }
    shape.at[axis] = written.at[axis] = between(graph, 1, 4);
    if (product(written) > MOST_INDICES || product(shape) > MOST_ELEMENTS) {
        return x;
    }
    struct indices indices = {0};
    double positions[MOST_INDICES];
    for (int i = 0; i < product(written); i++) {
        choose_index(graph, &indices, x->shape.at[axis]);
        positions[i] = indices.at[i];
    }
    int *sources = calloc((size_t)product(shape), sizeof *sources);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        at.at[axis] = (int)*element(&(struct tensor){.shape = written, .values = positions}, at);
        sources[i] = (int)(element(x, at) - x->values);
    }
    const int number = declare_indices(graph, &indices, written);
    fprintf(graph->text, "Expand i%d %s -> e%d;", number, as_operand(shape).text, number);
    char words[32];
    snprintf(words, sizeof words, "e%d axis=%d", number, axis);
    struct tensor *y = lookup_node(graph, x, shape, sources, "Elements", words);
    free(sources);
    return y;
}

struct tensor *add_slice_lookup(struct random_graph *graph, struct tensor *x) {
    const int length = between(graph, 1, x->shape.count), tuples = between(graph, 1, 5);
    struct axes shape = AXES(tuples);
    for (int axis = length; axis < x->shape.count; axis++) {
        shape.at[shape.count++] = x->shape.at[axis];
    }
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    const int inner = product(shape) / tuples;
    struct indices indices = {0};
    int *sources = calloc((size_t)product(shape), sizeof *sources);
    for (int tuple = 0; tuple < tuples; tuple++) {
        int slice = 0;
        for (int axis = 0; axis < length; axis++) {
            choose_index(graph, &indices, x->shape.at[axis]);
            slice = slice * x->shape.at[axis] + indices.at[indices.count - 1];
        }
        for (int i = 0; i < inner; i++) {
            sources[tuple * inner + i] = slice * inner + i;
        }
    }
    char words[32];
    snprintf(words, sizeof words, "i%d", declare_indices(graph, &indices, AXES(tuples, length)));
    struct tensor *y = lookup_node(graph, x, shape, sources, "ND", words);
    free(sources);
    return y;
}

/* Linear, without aligned corners: the weight of a pixel falls from 1 to 0 over one pixel. */
struct tensor *add_grid_sample(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count != 4) {
        return x;
    }
    const struct axes shape =
        AXES(x->shape.at[0], x->shape.at[1], between(graph, 1, 12), between(graph, 1, 14));
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    const bool border = chance(graph, 50);
    struct tensor *grid = find_peer(graph, AXES(shape.at[0], shape.at[2], shape.at[3], 2));
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        const struct axes point = position_of(shape, i);
        for (int corner = 0; corner < 4; corner++) {
            struct axes at = point;
            double weight = 1;
            for (int k = 0; k < 2; k++) {
                const double size = x->shape.at[3 - k];
                const double given = *element(grid, AXES(at.at[0], point.at[2], point.at[3], k));
                const double exact = ((given + 1) * size - 1) / 2;
                const double pixel = floor(exact) + (corner >> k & 1);
                at.at[3 - k] = (int)fmin(fmax(pixel, 0), size - 1);
                weight *= border || pixel == at.at[3 - k] ? 1 - fabs(exact - pixel) : 0;
            }
            y->values[i] += weight * *element(x, at);
        }
    }
    return add_node(graph, y, "GridSample %s %s padding_mode=%s", use(x), use(grid),
                    border ? "border" : "zeros");
}

/* Relu(x), or x itself, by way of an If or a function. */
struct tensor *add_branch_or_call(struct random_graph *graph, struct tensor *x) {
    const bool call = chance(graph, 50), rectified = call || chance(graph, 50);
    struct tensor *y = new_result(graph, x->shape);
    for (int i = 0; i < product(x->shape); i++) {
        y->values[i] = rectified ? fmax(x->values[i], 0) : x->values[i];
    }
    if (call) {
        return add_node(graph, y, "function F%s a -> b; Relu a -> b; end; F%s %s", y->name, y->name,
                        use(x));
    }
    return add_node(graph, y,
                    "graph t; Relu %s -> a; output a; end; graph e; output %s; end;"
                    "If bool/:%d then_branch=%%t else_branch=%%e",
                    use(x), x->name, rectified);
}
