#include "dispatch/check/isolate.h"

#include "core/error.h"
#include "core/size.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct shared_memory {
    bool finished;
    max_align_t data[];
};

static void set_up_child(unsigned seconds) {
    /* The program's own handlers must not carry on in its copy, and a core file is not wanted. */
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigaddset(&signals, fatal[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a kernel prints must not mix with results */
    alarm(seconds);
}

static void describe_death(int wait_status, unsigned seconds, char death[DEATH_TEXT_BYTES]) {
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    if (signal == 0) {
        snprintf(death, DEATH_TEXT_BYTES, "crashed: it ended the process");
    } else if (signal == SIGALRM) {
        snprintf(death, DEATH_TEXT_BYTES, "hung: stopped after %u s", seconds);
    } else {
        snprintf(death, DEATH_TEXT_BYTES, "crashed: %s%s", strsignal(signal),
                 signal == SIGSEGV ? ", perhaps on a guard page beside a buffer" : "");
    }
}

static convoy_status fork_and_wait(void (*work)(void *data), struct shared_memory *shared,
                                   unsigned seconds, char death[DEATH_TEXT_BYTES]) {
    const pid_t child = fork();
    if (child < 0) {
        return FAIL(CONVOY_IO_ERROR, "cannot start a process for the check: %s", strerror(errno));
    }
    if (child == 0) {
        set_up_child(seconds);
        work(shared->data);
        shared->finished = true;
        _exit(0);
    }
    int wait_status = 0;
    while (waitpid(child, &wait_status, 0) < 0 && errno == EINTR) {
    }
    if (!shared->finished) {
        describe_death(wait_status, seconds, death);
    }
    return CONVOY_OK;
}

convoy_status convoy_isolate(void (*work)(void *data), void *data, size_t bytes, unsigned seconds,
                             char death[DEATH_TEXT_BYTES]) {
    death[0] = '\0';
    struct shared_memory *shared = mmap(NULL, sizeof *shared + bytes, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return FAIL_OUT_OF_MEMORY();
    }
    memcpy(shared->data, data, bytes);
    const convoy_status status = fork_and_wait(work, shared, seconds, death);
    memcpy(data, shared->data, bytes);
    munmap(shared, sizeof *shared + bytes);
    return status;
}
