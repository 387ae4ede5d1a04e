/* The threads that kernels are checked on. */
#ifndef CONVOY_CLI_CHECK_THREADS_H
#define CONVOY_CLI_CHECK_THREADS_H

#include "convoy/dispatcher.h"

/* Starts a thread for each index, and joins them. OpenMP's threads spin while they wait, which
 * would take as long as all the rest of the check. Ignores `context`. */
convoy_parallel_for_fn run_on_new_threads;

#endif
