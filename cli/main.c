#include "cli/builtin/mnist8.h"
#include "cli/commands.h"
#include "frame/json.h"
#include "frame/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static enum exit_code run_words(char **words, size_t word_count) {
    if (word_count == 0) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("convoy " CONVOY_COMMAND_VERSION);
        return EXIT_OK;
    }
    const bool asks_for_help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0;
    const struct command *command = asks_for_help ? &help_command : find_command(words[0]);
    return command ? run_command(command, words + 1, word_count - 1) : EXIT_USAGE;
}

int main(int argc, char **argv) {
    set_default_model(&builtin_mnist8);
    watch_json_allocations();
    const enum exit_code code = run_words(argv + 1, argc > 1 ? (size_t)argc - 1 : 0);
    clear_progress();
    /* Results that never arrived, on a full disk for instance, are not a success. */
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return report_error("cannot write to standard output: %s", strerror(errno ? errno : EIO));
    }
    return code;
}
