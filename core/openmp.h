/* The default team: OpenMP's threads. */
#ifndef CONVOY_CORE_OPENMP_H
#define CONVOY_CORE_OPENMP_H

#include "core/job.h"

/* Runs each index on a thread of its own if it can. OpenMP may grant fewer, and there is only the
 * calling thread without OpenMP or inside another parallel region. Ignores `context`. */
convoy_parallel_for_fn convoy_openmp_for;

/* libgomp ends and starts threads whenever one loop asks for another number than the last. So all
 * loops ask for the same, and the threads that a small layer has no work for return at once. */
static inline struct team convoy_openmp_team(size_t threads) {
    return (struct team){.parallel_for = convoy_openmp_for, .fixed_size = threads};
}

/* Whether this build has OpenMP at all. */
bool convoy_has_threads(void);

#endif
