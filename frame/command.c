#include "frame/command.h"

#include "core/memory.h"
#include "frame/report.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 24
};

struct parser {
    struct arguments arguments;
    char **words;
    size_t word_count, next_word;
    const struct option_spec *open_list; /* the OPTION_LIST that takes the next plain word */
    size_t last_listed;                  /* one past the last option taken that way, or 0 */
};

static void print_invocation(FILE *stream, const char *before, const struct command *command) {
    if (command->program) {
        fprintf(stream, "%s%s", before, command->program);
    } else {
        fprintf(stream, "%sconvoy %s", before, command->name);
    }
}

enum exit_code usage_error(const struct arguments *arguments, const char *format, ...) {
    const struct command *command = arguments->command;
    va_list values;
    va_start(values, format);
    report_line("", format, values);
    va_end(values);
    print_invocation(stderr, "Usage: ", command);
    fprintf(stderr, " %s\n", command->usage);
    print_invocation(stderr, "See '", command);
    fputs(" --help'.\n", stderr);
    return EXIT_USAGE;
}

static void print_option_help(const struct option_spec *option) {
    const int width = printf("  --%s%s%s", option->name, option->value ? " " : "",
                             option->value ? option->value : "");
    printf("%*s%s\n", width < HELP_COLUMN - 1 ? HELP_COLUMN - width : 2, "", option->help);
}

void print_command_help(const struct command *command) {
    print_invocation(stdout, "Usage: ", command);
    printf(" %s\n\n%s.\n", command->usage, command->summary);
    if (command->description) {
        printf("%s\n", command->description);
    }
    printf("\nOptions:\n");
    for (const struct option_spec *option = command->options; option->name; option++) {
        print_option_help(option);
    }
    print_option_help(&(struct option_spec){.name = "help", .help = "show this help"});
}

const char *option_value_at(const struct arguments *arguments, const char *name, size_t index) {
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].name, name) == 0 && index-- == 0) {
            return arguments->options[i].value;
        }
    }
    return NULL;
}

const char *option_value(const struct arguments *arguments, const char *name) {
    return option_value_at(arguments, name, 0);
}

bool has_option(const struct arguments *arguments, const char *name) {
    return option_value(arguments, name) != NULL;
}

size_t option_uses(const struct arguments *arguments, const char *name) {
    size_t uses = 0;
    for (size_t i = 0; i < arguments->option_count; i++) {
        uses += strcmp(arguments->options[i].name, name) == 0;
    }
    return uses;
}

bool option_number(const struct arguments *arguments, const char *name, size_t least, size_t most,
                   size_t *number) {
    const char *text = option_value(arguments, name);
    if (!text) {
        return true;
    }
    char *end;
    errno = 0;
    const unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || value < least || value > most) {
        usage_error(arguments, "--%s takes a whole number from %zu to %zu, not '%s'", name, least,
                    most, text);
        return false;
    }
    *number = (size_t)value;
    return true;
}

const char *operand(const struct arguments *arguments, size_t index) {
    return index < arguments->operand_count ? arguments->operands[index] : NULL;
}

static bool asks_for_help(char **words, size_t word_count) {
    for (size_t i = 0; i < word_count && strcmp(words[i], "--") != 0; i++) {
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0) {
            return true;
        }
    }
    return false;
}

static const struct option_spec *find_option(const struct command *command, const char *word) {
    if (strncmp(word, "--", 2) != 0) {
        return NULL;
    }
    const size_t length = strcspn(word + 2, "=");
    for (const struct option_spec *option = command->options; option->name; option++) {
        if (strlen(option->name) == length && strncmp(option->name, word + 2, length) == 0) {
            return option;
        }
    }
    return NULL;
}

static void add_option(struct arguments *arguments, const char *name, const char *value) {
    arguments->options[arguments->option_count++] = (struct given_option){name, value};
}

static const char *take_value(struct parser *parser) {
    const bool present = parser->next_word < parser->word_count &&
                         strncmp(parser->words[parser->next_word], "--", 2) != 0;
    return present ? parser->words[parser->next_word++] : "";
}

static enum exit_code parse_option(struct parser *parser, const char *word) {
    struct arguments *arguments = &parser->arguments;
    const struct option_spec *option = find_option(arguments->command, word);
    if (!option) {
        return usage_error(arguments, "unknown option '%s'", word);
    }
    const char *equals = strchr(word, '=');
    const char *value = "";
    if (option->value) {
        value = equals ? equals + 1 : take_value(parser);
        if (!*value) {
            return usage_error(arguments, "--%s needs a value: %s", option->name, option->value);
        }
        if (option->repeat == OPTION_ONCE && has_option(arguments, option->name)) {
            return usage_error(arguments, "--%s was given twice", option->name);
        }
    } else if (equals) {
        return usage_error(arguments, "--%s takes no value", option->name);
    }
    add_option(arguments, option->name, value);
    parser->open_list = option->repeat == OPTION_LIST ? option : NULL;
    return EXIT_OK;
}

/* In `run --input A B MODEL`, the list has swallowed the operand. */
static void return_listed_operand(struct parser *parser) {
    struct arguments *arguments = &parser->arguments;
    struct given_option *listed = &arguments->options[parser->last_listed - 1];
    arguments->operands[arguments->operand_count++] = listed->value;
    memmove(listed, listed + 1, (arguments->option_count - parser->last_listed) * sizeof *listed);
    arguments->option_count--;
}

static enum exit_code parse_words(struct parser *parser) {
    struct arguments *arguments = &parser->arguments;
    bool options_ended = false;
    while (parser->next_word < parser->word_count) {
        const char *word = parser->words[parser->next_word++];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
            parser->open_list = NULL;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            if (parse_option(parser, word) != EXIT_OK) {
                return EXIT_USAGE;
            }
        } else if (parser->open_list) {
            add_option(arguments, parser->open_list->name, word);
            parser->last_listed = arguments->option_count;
        } else {
            arguments->operands[arguments->operand_count++] = word;
        }
    }
    if (arguments->operand_count < arguments->command->min_operands && parser->last_listed) {
        return_listed_operand(parser);
    }
    return EXIT_OK;
}

static enum exit_code check_complete(const struct arguments *arguments) {
    const struct command *command = arguments->command;
    if (arguments->operand_count < command->min_operands) {
        return usage_error(arguments, "too few arguments");
    }
    if (arguments->operand_count > command->max_operands) {
        return usage_error(arguments, "unexpected argument '%s'",
                           arguments->operands[command->max_operands]);
    }
    for (const struct option_spec *option = command->options; option->name; option++) {
        if (option->required && !has_option(arguments, option->name)) {
            return usage_error(arguments, "--%s %s is required", option->name, option->value);
        }
    }
    return EXIT_OK;
}

enum exit_code run_command(const struct command *command, char **words, size_t word_count) {
    if (asks_for_help(words, word_count)) {
        print_command_help(command);
        return EXIT_OK;
    }
    struct parser parser = {
        .arguments = {.command = command,
                      .operands = (const char **)convoy_allocate(word_count, sizeof(char *)),
                      .options = convoy_allocate(word_count, sizeof(struct given_option))},
        .words = words,
        .word_count = word_count,
    };
    enum exit_code code = parser.arguments.operands && parser.arguments.options
                              ? parse_words(&parser)
                              : report_error("out of memory");
    if (code == EXIT_OK) {
        code = check_complete(&parser.arguments);
    }
    if (code == EXIT_OK) {
        code = command->run(&parser.arguments);
    }
    convoy_release((void *)parser.arguments.operands);
    convoy_release(parser.arguments.options);
    return code;
}
