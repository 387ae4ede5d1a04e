#include "cli/profile/profile.h"
#include "cli/commands.h"
#include "core/error.h"
#include "core/size.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/output.h"
#include "frame/report.h"

enum {
    MOST_ROUNDS = 100000
};

static convoy_status write_files(const struct arguments *arguments, const struct profile *profile) {
    static const struct {
        const char *option;
        convoy_status (*write)(const struct profile *profile, FILE *stream);
    } kinds[] = {{"trace", write_trace}, {"roofline", write_roofline}};
    struct output_file files[COUNT_OF(kinds)];
    size_t begun = 0;
    convoy_status status = CONVOY_OK;
    for (size_t i = 0; status == CONVOY_OK && i < COUNT_OF(kinds); i++) {
        const char *path = option_value(arguments, kinds[i].option);
        if (path && (status = begin_output(path, &files[begun])) == CONVOY_OK) {
            status = kinds[i].write(profile, files[begun].stream);
            status = status == CONVOY_OK ? close_output(&files[begun]) : status;
            begun++;
        }
    }
    return finish_outputs(files, begun, status);
}

static convoy_status show(const struct arguments *arguments, const struct profile *profile) {
    TRY(write_files(arguments, profile));
    if (has_option(arguments, "json")) {
        return print_profile_json(profile);
    }
    print_profile_table(profile);
    return CONVOY_OK;
}

static convoy_status profile_model(const struct arguments *arguments, size_t rounds) {
    struct runner runner;
    TRY(open_model(arguments, operand(arguments, 0), MEASURE_ON_FIRST_USE, &runner));
    struct profile profile = {.runner = &runner, .machine = runner.machine};
    if (convoy_clock_cpu(&profile.clock) != CONVOY_OK) {
        profile.clock = convoy_clock_system();
    }
    convoy_status status = take_profile(&profile, rounds);
    if (status == CONVOY_OK) {
        status = show(arguments, &profile);
    }
    convoy_profile_destroy(profile.times);
    close_runner(&runner);
    return status;
}

static enum exit_code run(const struct arguments *arguments) {
    size_t rounds = 0;
    if (!option_number(arguments, "iterations", 1, MOST_ROUNDS, &rounds)) {
        return EXIT_USAGE;
    }
    return report_status(profile_model(arguments, rounds));
}

const struct command profile_command = {
    .name = "profile",
    .usage = "[MODEL] [--trace FILE] [--roofline FILE.svg]",
    .summary = "Show each layer's time, work, bytes and share of the machine's limits",
    .description = "Runs MODEL, or the built-in MNIST-8, on random input. The FMA peak and the\n"
                   "bandwidth of each cache are measured in the same run.",
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            {.name = "trace", .value = "FILE", .help = "write ten runs as a trace for Perfetto"},
            {.name = "roofline", .value = "FILE.svg", .help = "draw the layers under the limits"},
            {.name = "iterations",
             .value = "N",
             .help = "rounds to time (default 100, and fewer for a slow model)"},
            SHAPE_OPTION,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
