#include "core/openmp.h"

#ifdef _OPENMP

#include "core/fork.h"

#include <omp.h>

static void run_region(const struct loop *loop) {
#pragma omp parallel for num_threads((int)(loop->end - loop->first)) schedule(static, 1)
    for (size_t index = loop->first; index < loop->end; index++) {
        loop->task(loop->context, index);
    }
}

static bool run_on_workers(size_t count, convoy_task_fn *task, void *task_context) {
    const struct loop loop = {task, task_context, 0, count};
    if (omp_in_parallel()) {
        return false;
    }
    if (convoy_lost_workers()) {
        return convoy_run_with_deputy(run_region, &loop);
    }
    run_region(&loop);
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
