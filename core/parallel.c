#include "core/parallel.h"

#include "core/float_mode.h"
#include "core/size.h"

struct loop {
    size_t shares, tasks;
    parallel_fn *work;
    void *context;
};

static size_t first_task(const struct loop *loop, size_t share) {
    return loop->tasks / loop->shares * share + size_min(share, loop->tasks % loop->shares);
}

static void run_share(const struct loop *loop, size_t share) {
    loop->work(loop->context, share, first_task(loop, share), first_task(loop, share + 1));
}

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

static bool run_on_workers(const struct loop *loop) {
    if (workers_lost || omp_in_parallel()) {
        return false;
    }
    const float_mode mode = read_float_mode();
#pragma omp parallel for num_threads((int)loop->shares) schedule(static, 1)
    for (size_t share = 0; share < loop->shares; share++) {
        const float_mode own = read_float_mode();
        write_float_mode(mode);
        run_share(loop, share);
        write_float_mode(own);
    }
    return true;
}

bool convoy_has_threads(void) {
    return true;
}

#else

static bool run_on_workers(const struct loop *loop) {
    (void)loop;
    return false;
}

bool convoy_has_threads(void) {
    return false;
}

#endif

void convoy_parallel_for(size_t threads, size_t tasks, parallel_fn *work, void *context) {
    const struct loop loop = {size_min(size_max(threads, 1), tasks), tasks, work, context};
    if (loop.shares > 1 && run_on_workers(&loop)) {
        return;
    }
    for (size_t share = 0; share < loop.shares; share++) {
        run_share(&loop, share);
    }
}

struct indexed {
    convoy_task_fn *task;
    void *context;
};

static void run_index(void *context, size_t share, size_t first, size_t end) {
    const struct indexed *indexed = context;
    (void)first;
    (void)end;
    indexed->task(indexed->context, share);
}

void convoy_openmp_for(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context;
    convoy_parallel_for(count, count, run_index, &(struct indexed){task, task_context});
}

struct team convoy_openmp_team(size_t threads) {
    return (struct team){.parallel_for = convoy_openmp_for, .fixed_size = threads};
}
