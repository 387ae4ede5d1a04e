#include "cli/commands.h"
#include "core/size.h"
#include "frame/report.h"

#include <stdio.h>
#include <string.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const struct command *const commands[] = {FOR_EACH_COMMAND(COMMAND_ADDRESS)};

const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0) {
            return commands[i];
        }
    }
    report_error("unknown command '%s'. The commands are:", name);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stderr, "%s%s", i ? ", " : "  ", commands[i]->name);
    }
    fputc('\n', stderr);
    return NULL;
}

void print_overview(FILE *stream) {
    fputs("Usage: convoy COMMAND [ARGUMENTS]\n"
          "       convoy --version\n\n"
          "Runs, checks and times CPU convolution kernels and ONNX models.\n"
          "Start with 'convoy demo'. Every command has --help.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nEnvironment:\n"
          "  CONVOY_KERNEL   force a family or kernel: winograd, or NODE=direct,im2col\n"
          "  CONVOY_ISA      use nothing above generic, avx2, avx512 or neon\n"
          "  CONVOY_THREADS  a count, or auto (default 1)\n"
          "  CONVOY_TUNING   the tuning file, or off (default: under XDG_CACHE_HOME)\n"
          "  CONVOY_VERBOSE  1 logs each kernel choice and refusal\n\n"
          "Exit status: 0 success, 1 bad input or a failed check, 2 bad usage.\n",
          stream);
}

static enum exit_code help(const struct arguments *arguments) {
    if (arguments->operand_count == 0) {
        print_overview(stdout);
        return EXIT_OK;
    }
    const struct command *command = find_command(operand(arguments, 0));
    if (!command) {
        return EXIT_USAGE;
    }
    print_command_help(command);
    return EXIT_OK;
}

const struct command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Describe a command",
    .max_operands = 1,
    .options = (const struct option_spec[]){{0}},
    .run = help,
};
