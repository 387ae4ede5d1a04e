/* What a subcommand is, and the arguments it receives. */
#ifndef CONVOY_FRAME_COMMAND_H
#define CONVOY_FRAME_COMMAND_H

#include "frame/report.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_repeat {
    OPTION_ONCE,
    OPTION_REPEATED, /* --conv A --conv B */
    OPTION_LIST      /* the same, and also --input A B */
};

struct option_spec {
    const char *name;  /* "model", for --model */
    const char *value; /* what help calls its value, such as "FILE"; null for a flag */
    const char *help;
    enum option_repeat repeat;
    bool required;
};

#define JSON_OPTION                                                                                \
    { .name = "json", .help = "print one JSON document" }

struct given_option {
    const char *name;
    const char *value;
};

struct arguments {
    const struct command *command;
    const char **operands;
    size_t operand_count;
    struct given_option *options;
    size_t option_count;
};

struct command {
    const char *program; /* set only by a program that is not a subcommand of convoy */
    const char *name;
    const char *usage;       /* what follows the name: "IMAGES LABELS [--model FILE]" */
    const char *summary;     /* one short line, without a full stop */
    const char *description; /* further lines for --help, or null */
    size_t min_operands, max_operands;
    const struct option_spec *options; /* ends with an empty row; --help is implied */
    enum exit_code (*run)(const struct arguments *arguments);
};

/* Parses the words after the command's name, then shows its help or runs it. */
enum exit_code run_command(const struct command *command, char **words, size_t word_count);

void print_command_help(const struct command *command);

bool has_option(const struct arguments *arguments, const char *name);

/* Null when the option was not given. */
const char *option_value(const struct arguments *arguments, const char *name);

/* The value of a repeated option's `index`th use, or null past the last. */
const char *option_value_at(const struct arguments *arguments, const char *name, size_t index);

size_t option_uses(const struct arguments *arguments, const char *name);

/* Leaves `*number` alone when the option was not given. False after reporting a usage error. */
bool option_number(const struct arguments *arguments, const char *name, size_t least, size_t most,
                   size_t *number);

/* Null past the last operand. */
const char *operand(const struct arguments *arguments, size_t index);

/* Prints the message and the command's usage, and returns EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) enum exit_code usage_error(const struct arguments *arguments,
                                                                 const char *format, ...);

#endif
