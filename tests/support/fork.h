#ifndef CONVOY_TESTS_SUPPORT_FORK_H
#define CONVOY_TESTS_SUPPORT_FORK_H

#include <stdbool.h>
#include <stdlib.h>

/* QEMU 7.2 aborts if the child of a process with threads starts one of its own. */
static inline bool can_start_threads_after_fork(void) {
    const char *emulator = getenv("CONVOY_TEST_EMULATOR");
    return !emulator || !*emulator;
}

#endif
