#include "core/fork.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define MAY_HAVE_THREADS (!__libc_single_threaded)
#else
#define MAY_HAVE_THREADS true
#endif

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* Linux's PF_FORKNOEXEC */
    SPINS = 100000 /* under a millisecond: the next layer often comes before a sleeper could wake */
};

static _Thread_local bool forking_with_threads;
static bool forked_with_threads;
static _Thread_local enum {
    ROLE_UNKNOWN,
    ROLE_SURVIVOR,
    ROLE_NEWER
} role;

static struct deputy {
    bool started, busy;
    sem_t asked, finished;
    region_fn *region;
    struct loop loop;
} deputy;

static void before_fork(void) {
    forking_with_threads = MAY_HAVE_THREADS;
}

static void in_child(void) {
    forked_with_threads |= forking_with_threads;
    role = ROLE_SURVIVOR;
    deputy.started = deputy.busy = false;
}

/* The flags are the seventh field after the program's name, which may itself hold anything. */
static bool is_forked_process(void) {
    char text[256] = "";
    const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const char *field = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    for (size_t skipped = 0; field && skipped < 7; skipped++) {
        field = strchr(field + 1, ' ');
    }
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

/* The program itself may have started workers, so forks are watched from the start. A worker
 * process may also load convoy only after its fork, and then the system has to be asked. */
__attribute__((constructor)) static void watch_forks(void) {
    forked_with_threads = pthread_atfork(before_fork, NULL, in_child) != 0 ||
                          (MAY_HAVE_THREADS && is_forked_process());
}

bool convoy_lost_workers(void) {
    if (!forked_with_threads) {
        return false;
    }
    if (role == ROLE_UNKNOWN) {
        role = gettid() == getpid() ? ROLE_SURVIVOR : ROLE_NEWER;
    }
    return role == ROLE_SURVIVOR;
}

static void wait_for(sem_t *semaphore) {
    for (size_t spin = 0; spin < SPINS; spin++) {
        if (sem_trywait(semaphore) == 0) {
            return;
        }
    }
    while (sem_wait(semaphore) != 0) { /* a signal woke it */
    }
}

static void *serve(void *unused) {
    for (;;) {
        wait_for(&deputy.asked);
        deputy.region(&deputy.loop);
        sem_post(&deputy.finished);
    }
    return unused;
}

static bool start_deputy(void) {
    pthread_t thread;
    return sem_init(&deputy.asked, 0, 0) == 0 && sem_init(&deputy.finished, 0, 0) == 0 &&
           pthread_create(&thread, NULL, serve, NULL) == 0 && pthread_detach(thread) == 0;
}

bool convoy_run_with_deputy(region_fn *region, const struct loop *loop) {
    if (deputy.busy || loop->end - loop->first < 2) {
        return false;
    }
    deputy.started = deputy.started || start_deputy();
    if (!deputy.started) {
        return false;
    }
    deputy.busy = true;
    deputy.region = region;
    deputy.loop = *loop;
    deputy.loop.first++;
    sem_post(&deputy.asked);
    loop->task(loop->context, loop->first);
    wait_for(&deputy.finished);
    deputy.busy = false;
    return true;
}
