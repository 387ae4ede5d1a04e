/* The subcommands, in the order that help lists them. X(name) stands for `name_command`, which
 * a file of its own defines. */
#ifndef CONVOY_CLI_COMMANDS_H
#define CONVOY_CLI_COMMANDS_H

#include "frame/command.h"

#include <stdio.h>

// clang-format off
#define FOR_EACH_COMMAND(X) \
    X(demo)                 \
    X(predict)              \
    X(eval)                 \
    X(run_model)            \
    X(verify)               \
    X(info)                 \
    X(tune)                 \
    X(time)                 \
    X(study)                \
    X(profile)              \
    X(check)                \
    X(compile)              \
    X(help)
// clang-format on

#define DECLARE_COMMAND(name) extern const struct command name##_command;
FOR_EACH_COMMAND(DECLARE_COMMAND)

/* Null after reporting that there is no such command. */
const struct command *find_command(const char *name);

void print_overview(FILE *stream);

#endif
