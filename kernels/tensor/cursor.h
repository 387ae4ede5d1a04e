/* Stepping through the outer axes of a walk, like an odometer, and cutting a walk into tasks. */
#ifndef CONVOY_KERNELS_TENSOR_CURSOR_H
#define CONVOY_KERNELS_TENSOR_CURSOR_H

#include "core/size.h"
#include "kernels/tensor/tensor.h"

enum walk_operand {
    OUT,
    A,
    B
};

/* Starts zeroed. */
struct cursor {
    size_t index[WALK_AXES];
    ptrdiff_t offsets[WALK_OPERANDS];
};

/* Moves on within the first `axes` axes. False when they have all been visited. */
static inline bool advance(struct cursor *cursor, const struct walk *walk, size_t axes) {
    for (size_t axis = axes; axis-- > 0;) {
        const bool wraps = ++cursor->index[axis] == walk->dims[axis];
        const ptrdiff_t steps = wraps ? 1 - (ptrdiff_t)walk->dims[axis] : 1;
        for (size_t i = 0; i < WALK_OPERANDS; i++) {
            cursor->offsets[i] += steps * walk->strides[i][axis];
        }
        if (!wraps) {
            return true;
        }
        cursor->index[axis] = 0;
    }
    return false;
}

/* At the position that `advance` reaches after this many steps through all the axes. */
static inline struct cursor cursor_at(const struct walk *walk, size_t steps) {
    struct cursor cursor = {0};
    for (size_t axis = walk->rank; axis-- > 0; steps /= walk->dims[axis]) {
        cursor.index[axis] = steps % walk->dims[axis];
        for (size_t i = 0; i < WALK_OPERANDS; i++) {
            cursor.offsets[i] += (ptrdiff_t)cursor.index[axis] * walk->strides[i][axis];
        }
    }
    return cursor;
}

/* The strides of one operand along the last two axes. */
struct plane_strides {
    ptrdiff_t row, column;
};

static inline struct plane_strides plane_of(const struct walk *walk, enum walk_operand operand) {
    return (struct plane_strides){walk->strides[operand][walk->rank - 2],
                                  walk->strides[operand][walk->rank - 1]};
}

static inline double walk_count(const struct walk *walk) {
    double count = 1;
    for (size_t axis = 0; axis < walk->rank; axis++) {
        count *= (double)walk->dims[axis];
    }
    return count;
}

/* A task is `size` positions along one axis. */
struct walk_split {
    size_t axis, size, tasks;
};

/* Takes the outermost axis that gives enough tasks for threads to share evenly, so that each
 * thread's memory is in few pieces. Failing that, it takes the axis that gives the most. Kernels
 * use vectors along the last axis, and a transposing copy along the one before too, so tasks are
 * larger there. */
static inline struct walk_split split_walk(const struct walk *walk) {
    enum {
        ENOUGH_TASKS = 24,
        TASK_COLUMNS = 256,
        TASK_ROWS = 16
    };
    struct walk_split best = {0};
    for (size_t axis = 0; axis < walk->rank && best.tasks < ENOUGH_TASKS; axis++) {
        struct walk_split split = {axis, 1, walk->dims[axis]};
        if (axis + 1 == walk->rank) {
            split = (struct walk_split){axis, TASK_COLUMNS, divide_up(split.tasks, TASK_COLUMNS)};
        } else if (axis + 2 == walk->rank && walk->strides[A][axis] == 1) {
            split = (struct walk_split){axis, TASK_ROWS, divide_up(split.tasks, TASK_ROWS)};
        }
        best = split.tasks > best.tasks ? split : best;
    }
    return best;
}

/* Narrows a walk to some of its tasks, and returns a cursor at the first. */
static inline struct cursor narrow_walk(struct walk *walk, size_t first_task, size_t end_task) {
    const struct walk_split split = split_walk(walk);
    const size_t first = first_task * split.size;
    walk->dims[split.axis] = size_min(end_task * split.size, walk->dims[split.axis]) - first;
    struct cursor cursor = {0};
    for (size_t i = 0; i < WALK_OPERANDS; i++) {
        cursor.offsets[i] = (ptrdiff_t)first * walk->strides[i][split.axis];
    }
    return cursor;
}

#endif
