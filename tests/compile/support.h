/* Shell lines that the tests of `convoy compile` share. */
#ifndef CONVOY_TESTS_COMPILE_SUPPORT_H
#define CONVOY_TESTS_COMPILE_SUPPORT_H

#include "tests/cli/support/shell.h"

/* By rule, which is quick and repeats. Add the model, to get out/net.c and the rest. */
#define COMPILE_NET "CONVOY_TUNING=off convoy compile --name net --output-dir out --main "

#define BUILD_NET COMPILER " out/net.c out/net_main.c -o net " LIBRARIES
#define RUN_NET EMULATOR " ./net"

static inline bool have(const char *program) {
    expect_exit(0, "command -v %s || true", program);
    return printed()[0] != '\0';
}

#endif
