#include "cli/check/threads.h"

#include <pthread.h>

struct indices {
    convoy_task_fn *task;
    void *context;
    size_t count;
};

/* Runs the last index, while a new thread sees to the others. If none starts, this one does. */
static void *run_indices(void *context) {
    const struct indices *all = context;
    struct indices others = {all->task, all->context, all->count - 1};
    pthread_t thread;
    const bool started =
        others.count > 0 && pthread_create(&thread, NULL, run_indices, &others) == 0;
    for (size_t index = started ? others.count : 0; index < all->count; index++) {
        all->task(all->context, index);
    }
    if (started) {
        pthread_join(thread, NULL);
    }
    return NULL;
}

void run_on_new_threads(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context;
    if (count > 0) {
        run_indices(&(struct indices){task, task_context, count});
    }
}
