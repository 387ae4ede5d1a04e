#include "core/openmp.h"

#ifdef _OPENMP

#include <omp.h>
#include <pthread.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define MAY_HAVE_THREADS (!__libc_single_threaded)
#else
#define MAY_HAVE_THREADS true
#endif

/* A child inherits OpenMP's record of its workers but not the workers, and would wait for them
 * forever. The program itself may have started them, so forks are watched from the start. */
static _Thread_local bool forking_with_threads;
static bool workers_lost;

static void before_fork(void) {
    forking_with_threads = MAY_HAVE_THREADS;
}

static void in_child(void) {
    workers_lost |= forking_with_threads;
}

__attribute__((constructor)) static void watch_forks(void) {
    workers_lost = pthread_atfork(before_fork, NULL, in_child) != 0;
}

static bool run_on_workers(size_t count, convoy_task_fn *task, void *task_context) {
    if (workers_lost || omp_in_parallel()) {
        return false;
    }
#pragma omp parallel for num_threads((int)count) schedule(static, 1)
    for (size_t index = 0; index < count; index++) {
        task(task_context, index);
    }
    return true;
}

bool convoy_has_threads(void) {
    return true;
}

#else

static bool run_on_workers(size_t count, convoy_task_fn *task, void *task_context) {
    (void)count;
    (void)task;
    (void)task_context;
    return false;
}

bool convoy_has_threads(void) {
    return false;
}

#endif

void convoy_openmp_for(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context;
    if (!run_on_workers(count, task, task_context)) {
        for (size_t index = 0; index < count; index++) {
            task(task_context, index);
        }
    }
}
