/* Threads after a fork.
 *
 * libgomp keeps a pool of workers for each thread that opens parallel regions. The thread that
 * survives a fork keeps the record of its pool but not the workers, and would wait for them
 * forever. A new thread gets a new pool. So the survivor starts one, its deputy, to open regions
 * for it. */
#ifndef CONVOY_CORE_FORK_H
#define CONVOY_CORE_FORK_H

#include "convoy/dispatcher.h"

/* The calls `task(context, index)`, from `first` up to `end`. */
struct loop {
    convoy_task_fn *task;
    void *context;
    size_t first, end;
};

typedef void region_fn(const struct loop *loop);

/* Whether the calling thread survived the fork of a process that had other threads. */
bool convoy_lost_workers(void);

/* For that thread alone. It runs the loop's first task, while its deputy gives the others to
 * `region`. Returns false, having run nothing, if the deputy is busy or cannot be started. */
bool convoy_run_with_deputy(region_fn *region, const struct loop *loop);

#endif
