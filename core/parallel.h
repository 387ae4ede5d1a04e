/* The libraries' one parallel loop. */
#ifndef CONVOY_CORE_PARALLEL_H
#define CONVOY_CORE_PARALLEL_H

#include "core/job.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_THREADS = 1024
};

/* Does the tasks from `first` up to `end`. `share` is below the loop's `threads` and differs
 * between calls, so it can index per-thread scratch. */
typedef void parallel_fn(void *context, size_t share, size_t first, size_t end);

typedef void parallel_loop(size_t threads, size_t tasks, parallel_fn *work, void *context);

/* Splits the tasks into at most `threads` even, non-empty shares, and returns when all are done.
 * Each runs in the caller's floating-point mode. The shares are the same however many threads
 * really run them: fewer may be granted, and there is only one without OpenMP, inside another
 * parallel region, or after a process with threads has forked. */
parallel_loop convoy_parallel_for;

/* A team of this many of OpenMP's threads. */
struct team convoy_openmp_team(size_t threads);
convoy_parallel_for_fn convoy_openmp_for;

/* Whether this build has threads at all. */
bool convoy_has_threads(void);

#endif
