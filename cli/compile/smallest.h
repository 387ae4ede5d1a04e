/* `convoy compile --optimize size`. */
#ifndef CONVOY_CLI_COMPILE_SMALLEST_H
#define CONVOY_CLI_COMPILE_SMALLEST_H

#include "frame/runner.h"

/* Opens the command's model so that it takes little memory: never more weights and scratch together
 * than with the rule's fastest kernels. The dispatcher must not tune, and may be left preferring
 * size. */
convoy_status open_smallest_runner(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                                   struct runner *runner);

#endif
