/* The tasks of a kernel that works along the middle axis of [outer][size][inner]. A task is one
 * outer position, and a range of inner ones. */
#ifndef CONVOY_KERNELS_TENSOR_ALONG_H
#define CONVOY_KERNELS_TENSOR_ALONG_H

#include "core/size.h"
#include "kernels/tensor/tensor.h"

enum {
    INNER_PER_TASK = 128
};

struct inner_range {
    size_t outer, first, count;
};

static inline size_t along_tasks(struct along axis) {
    return axis.outer * divide_up(axis.inner, INNER_PER_TASK);
}

static inline struct inner_range along_task(struct along axis, size_t task) {
    if (axis.inner <= INNER_PER_TASK) { /* saves a division for each short row */
        return (struct inner_range){task, 0, axis.inner};
    }
    const size_t ranges = divide_up(axis.inner, INNER_PER_TASK);
    const size_t first = task % ranges * INNER_PER_TASK;
    return (struct inner_range){task / ranges, first, size_min(INNER_PER_TASK, axis.inner - first)};
}

enum {
    INNER_PER_RUN = 8 * INNER_PER_TASK /* floats: a page, which the prefetchers can follow */
};

/* Takes the task, and the next ones before `end` that continue its range. Moves `*task` past them.
 */
static inline struct inner_range along_run(struct along axis, size_t *task, size_t end) {
    struct inner_range range = along_task(axis, *task);
    range.count =
        size_min(size_min(INNER_PER_RUN, (end - *task) * INNER_PER_TASK), axis.inner - range.first);
    *task += divide_up(range.count, INNER_PER_TASK);
    return range;
}

static inline double along_count(struct along axis) {
    return (double)axis.outer * (double)axis.size * (double)axis.inner;
}

#endif
