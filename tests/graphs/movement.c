/* Random nodes that only move elements. The planner turns most of them into views. */
#include "tests/graphs/operators.h"

#include <stdlib.h>
#include <string.h>

static int any_axis(struct random_graph *graph, const struct tensor *x) {
    return x->shape.count > 1 && chance(graph, 50) ? 1 : between(graph, 0, x->shape.count - 1);
}

/* `count` places along one axis, `step` apart. */
static struct tensor *take(struct random_graph *graph, const struct tensor *x, int axis, int first,
                           int step, int count) {
    struct axes shape = x->shape;
    shape.at[axis] = count;
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        at.at[axis] = first + at.at[axis] * step;
        y->values[i] = *element(x, at);
    }
    return y;
}

/* An earlier value that differs from `x` along `axis` at most. It may be `x` itself. */
static struct tensor *find_neighbour(struct random_graph *graph, struct tensor *x, int axis) {
    struct tensor *found = x;
    for (int i = 0, seen = 0; i < graph->tensor_count; i++) {
        struct axes shape = graph->tensors[i].shape;
        shape.at[axis] = x->shape.at[axis];
        if (same_axes(shape, x->shape) && between(graph, 0, seen++) == 0) {
            found = &graph->tensors[i];
        }
    }
    return chance(graph, 80) ? found : find_peer(graph, x->shape);
}

struct tensor *concat_node(struct random_graph *graph, struct tensor *const *parts, int count,
                           int axis) {
    struct axes shape = parts[0]->shape;
    for (int part = 1; part < count; part++) {
        shape.at[axis] += parts[part]->shape.at[axis];
    }
    if (product(shape) > MOST_ELEMENTS) {
        return parts[0];
    }
    struct tensor *y = new_result(graph, shape);
    struct words names = {""};
    char *end = names.text;
    for (int part = 0, offset = 0; part < count; offset += parts[part++]->shape.at[axis]) {
        for (int i = 0; i < product(parts[part]->shape); i++) {
            struct axes at = position_of(parts[part]->shape, i);
            at.at[axis] += offset;
            *element(y, at) = parts[part]->values[i];
        }
        end = stpcpy(stpcpy(end, " "), use(parts[part]));
    }
    return add_node(graph, y, "Concat%s axis=%d", names.text, axis);
}

struct tensor *add_concat(struct random_graph *graph, struct tensor *x) {
    const int axis = any_axis(graph, x), count = ONE_OF(graph, 1, 2, 2, 2, 3, 4);
    const int own_place = between(graph, 0, count - 1);
    struct tensor *parts[4] = {x};
    for (int part = 0; part < count; part++) {
        parts[part] = part == own_place ? x : find_neighbour(graph, x, axis);
    }
    struct tensor *y = concat_node(graph, parts, count, axis);
    return y == parts[0] ? x : y;
}

void split_node(struct random_graph *graph, struct tensor *x, int axis, int cut,
                struct tensor *parts[2]) {
    const int rest = x->shape.at[axis] - cut;
    parts[0] = take(graph, x, axis, 0, 1, cut);
    parts[1] = take(graph, x, axis, cut, 1, rest);
    add_node(graph, parts[1], "Split %s %s axis=%d -> %s", use(x), as_operand(AXES(cut, rest)).text,
             axis, parts[0]->name);
}

struct tensor *add_split(struct random_graph *graph, struct tensor *x) {
    const int axis = any_axis(graph, x), size = x->shape.at[axis];
    if (size < 2) {
        return x;
    }
    const int cut = chance(graph, 50) ? size / 2 : between(graph, 1, size - 1);
    struct tensor *parts[2];
    split_node(graph, x, axis, cut, parts);
    return parts[between(graph, 0, 1)];
}

struct tensor *add_slice(struct random_graph *graph, struct tensor *x) {
    const int axis = between(graph, 0, x->shape.count - 1), size = x->shape.at[axis];
    const int low = between(graph, 0, size / 3), high = size - 1 - between(graph, 0, size / 3);
    const int step = ONE_OF(graph, 1, 1, 1, 2, -1, -2), first = step > 0 ? low : high;
    const int end = step > 0 ? high + 1 : low - 1 - size; /* a negative end counts from the back */
    struct tensor *y = take(graph, x, axis, first, step, (high - low) / abs(step) + 1);
    return add_node(graph, y, "Slice %s i64/1:%d i64/1:%d i64/1:%d i64/1:%d", use(x), first, end,
                    axis, step);
}

static struct tensor *transpose_node(struct random_graph *graph, struct tensor *x,
                                     struct axes order) {
    struct axes shape = x->shape;
    for (int axis = 0; axis < shape.count; axis++) {
        shape.at[axis] = x->shape.at[order.at[axis]];
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        const struct axes to = position_of(shape, i);
        struct axes from = to;
        for (int axis = 0; axis < shape.count; axis++) {
            from.at[order.at[axis]] = to.at[axis];
        }
        y->values[i] = *element(x, from);
    }
    return add_node(graph, y, "Transpose %s perm=%s", use(x), as_attribute(order).text);
}

struct tensor *add_transpose(struct random_graph *graph, struct tensor *x) {
    if (x->shape.count == 4 && chance(graph, 50)) { /* to and from the working layout */
        return transpose_node(graph, x, chance(graph, 50) ? AXES(0, 2, 3, 1) : AXES(0, 3, 1, 2));
    }
    struct axes order = {.count = x->shape.count};
    for (int axis = 0; axis < order.count; axis++) {
        const int other = between(graph, 0, axis);
        order.at[axis] = order.at[other];
        order.at[other] = axis;
    }
    return transpose_node(graph, x, order);
}

static struct tensor *reshape_node(struct random_graph *graph, struct tensor *x,
                                   struct axes shape) {
    struct tensor *y = new_result(graph, shape);
    memcpy(y->values, x->values, (size_t)product(shape) * sizeof *y->values);
    return add_node(graph, y, "Reshape %s %s", use(x), as_operand(shape).text);
}

/* Back to an earlier value's shape, or with two axes merged, or with one split. */
struct tensor *add_reshape(struct random_graph *graph, struct tensor *x) {
    for (int i = 0; i < graph->tensor_count; i++) {
        const struct axes earlier = graph->tensors[i].shape;
        if (product(earlier) == product(x->shape) && !same_axes(earlier, x->shape) &&
            chance(graph, 50)) {
            return reshape_node(graph, x, earlier);
        }
    }
    const int chosen = between(graph, 0, x->shape.count - 1);
    const bool merge = chosen > 0 && chance(graph, 50);
    struct axes shape = {0};
    for (int axis = 0; axis < x->shape.count; axis++) {
        const int size = x->shape.at[axis];
        if (axis == chosen && merge) {
            shape.at[shape.count - 1] *= size;
        } else if (axis == chosen && x->shape.count < MOST_AXES) {
            shape.at[shape.count++] = size % 2 ? 1 : 2;
            shape.at[shape.count++] = size % 2 ? size : size / 2;
        } else {
            shape.at[shape.count++] = size;
        }
    }
    return reshape_node(graph, x, shape);
}

struct tensor *add_channel_shuffle(struct random_graph *graph, struct tensor *x) {
    const int *size = x->shape.at;
    if (x->shape.count != 4 || size[1] % 2) {
        return x;
    }
    struct tensor *halves = reshape_node(graph, x, AXES(size[0], 2, size[1] / 2, size[2], size[3]));
    return reshape_node(graph, transpose_node(graph, halves, AXES(0, 2, 1, 3, 4)), x->shape);
}

struct tensor *add_gather(struct random_graph *graph, struct tensor *x) {
    const int axis = any_axis(graph, x), size = x->shape.at[axis];
    struct axes shape = x->shape, indices = {.count = between(graph, 1, size < 3 ? 2 : 3)};
    shape.at[axis] = indices.count;
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    for (int i = 0; i < indices.count; i++) {
        indices.at[i] = between(graph, -size, size - 1);
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        at.at[axis] = (indices.at[at.at[axis]] + size) % size;
        y->values[i] = *element(x, at);
    }
    return add_node(graph, y, "Gather %s %s axis=%d", use(x), as_operand(indices).text, axis);
}

struct tensor *add_expand(struct random_graph *graph, struct tensor *x) {
    struct axes shape = x->shape;
    for (int axis = 0; axis < shape.count; axis++) {
        shape.at[axis] = shape.at[axis] > 1 ? shape.at[axis] : ONE_OF(graph, 1, 2, 4);
    }
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        y->values[i] = *element(x, position_of(shape, i));
    }
    return add_node(graph, y, "Expand %s %s", use(x), as_operand(shape).text);
}

struct tensor *add_pad(struct random_graph *graph, struct tensor *x) {
    const int rank = x->shape.count;
    const bool edge = chance(graph, 25);
    const double fill = chance(graph, 75) ? 0 : 1.5;
    struct axes shape = x->shape, pads = {.count = 2 * rank};
    for (int i = 0; i < pads.count; i++) {
        pads.at[i] = i % rank > 1 || chance(graph, 10) ? ONE_OF(graph, 0, 1, 1, 2) : 0;
        shape.at[i % rank] += pads.at[i];
    }
    if (product(shape) > MOST_ELEMENTS) {
        return x;
    }
    struct tensor *y = new_result(graph, shape);
    for (int i = 0; i < product(shape); i++) {
        struct axes at = position_of(shape, i);
        bool inside = true;
        for (int axis = 0; axis < rank; axis++) {
            const int from = at.at[axis] - pads.at[axis];
            at.at[axis] = from < 0 ? 0 : (int)size_min((size_t)from, (size_t)x->shape.at[axis] - 1);
            inside &= at.at[axis] == from;
        }
        y->values[i] = inside || edge ? *element(x, at) : fill;
    }
    return add_node(graph, y, "Pad %s %s :%g mode=%s", use(x), as_operand(pads).text, fill,
                    edge ? "edge" : "constant");
}

struct tensor *add_upsampling(struct random_graph *graph, struct tensor *x) {
    const int down = between(graph, 1, 3), across = ONE_OF(graph, down, 2);
    if (x->shape.count != 4 || product(x->shape) * down * across > MOST_ELEMENTS) {
        return x;
    }
    const int *size = x->shape.at;
    struct tensor *y = new_result(graph, AXES(size[0], size[1], size[2] * down, size[3] * across));
    for (int i = 0; i < product(y->shape); i++) {
        struct axes at = position_of(y->shape, i);
        at.at[2] /= down;
        at.at[3] /= across;
        y->values[i] = *element(x, at);
    }
    return add_node(graph, y, "Resize %s - 4:1,1,%d,%d mode=nearest", use(x), down, across);
}
