#include "study/study.h"
#include "cli/commands.h"
#include "cli/study/results.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/output.h"
#include "frame/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define ONEDNN_MODULE "convoy-onednn.so"

enum {
    LONGEST_TURN_MS = 10000,
    PROGRESS_STEPS = 1000
};

static const struct {
    const char *option;
    convoy_status (*write)(const struct results *results, FILE *stream);
} file_kinds[] = {{"csv", write_csv}, {"plot", write_plot}};

struct session {
    const struct arguments *arguments;
    convoy_study_options options;
    struct results results;
    bool has_table;
    size_t layers_shown;
    struct output_file files[COUNT_OF(file_kinds)];
    size_t file_count;
};

static void show_new_layers(struct session *session) {
    while (session->has_table && session->layers_shown < session->results.count) {
        print_layer_table(&session->results, session->layers_shown++);
    }
}

static convoy_status take_row(void *context, const convoy_study_row *row) {
    return keep_row(&((struct session *)context)->results, row);
}

/* A layer's rows come together, so by now the last layer has them all. */
static convoy_status take_progress(void *context, double done) {
    show_new_layers(context);
    show_progress("Studying", (size_t)(done * PROGRESS_STEPS), PROGRESS_STEPS);
    return CONVOY_OK;
}

/* The module that is named, or else the one that scripts/compare left beside the command. */
static const char *find_peer(const struct arguments *arguments, char path[PATH_MAX]) {
    const char *named = option_value(arguments, "peer");
    named = named ? named : getenv("CONVOY_PEER");
    if (named && *named) {
        return strcasecmp(named, "off") == 0 ? NULL : named;
    }
    char command[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", command, sizeof command - 1) > 0 ? strrchr(command, '/') : NULL;
    return slash &&
                   format_path(path, "%.*s/" ONEDNN_MODULE, (int)(slash - command), command) ==
                       CONVOY_OK &&
                   access(path, F_OK) == 0
               ? path
               : NULL;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A study is long, so a file that cannot be written is found out first. */
static convoy_status begin_files(struct session *session) {
    const struct arguments *arguments = session->arguments;
    for (size_t kind = 0; kind < COUNT_OF(file_kinds); kind++) {
        const char *path = option_value(arguments, file_kinds[kind].option);
        for (size_t i = 0; path && i < arguments->operand_count; i++) {
            if (is_same_file(path, arguments->operands[i])) {
                return FAIL(CONVOY_INVALID, "--%s would replace %s, which holds the layers",
                            file_kinds[kind].option, path);
            }
        }
        if (path) {
            TRY(begin_output(path, &session->files[session->file_count]));
            session->file_count++;
        }
    }
    return CONVOY_OK;
}

static convoy_status write_files(const struct session *session) {
    const struct output_file *file = session->files;
    for (size_t kind = 0; kind < COUNT_OF(file_kinds); kind++) {
        if (has_option(session->arguments, file_kinds[kind].option)) {
            TRY(file_kinds[kind].write(&session->results, (file++)->stream));
        }
    }
    return CONVOY_OK;
}

static convoy_status race(const struct session *session, const char **kernels,
                          struct given_shapes *shapes) {
    const struct arguments *arguments = session->arguments;
    convoy_study_options options = session->options;
    char peer[PATH_MAX];
    TRY(read_shapes(arguments, shapes));
    for (const char *name; (name = option_value_at(arguments, "kernel", options.kernel_count));) {
        kernels[options.kernel_count++] = name;
    }
    options.kernels = kernels;
    options.peer = find_peer(arguments, peer);
    options.inputs = shapes->tensors;
    options.input_count = shapes->count;
    const convoy_status status = convoy_study(&options);
    return lacks_shape(status) ? FAIL(status, "%s: add --shape NAME=DIMS", convoy_last_error())
                               : status;
}

static convoy_status conduct(struct session *session, size_t threads) {
    const convoy_dispatcher_options conditions = {
        .isa = option_value(session->arguments, "isa"), .threads = threads, .tuning_file = "off"};
    TRY(open_dispatcher(session->arguments, conditions, &session->options.dispatcher));
    session->results.machine = machine_of(session->options.dispatcher);
    TRY(begin_files(session));
    struct given_shapes shapes = {0};
    const char **kernels = convoy_allocate(session->arguments->option_count, sizeof *kernels);
    const convoy_status status = kernels ? race(session, kernels, &shapes) : FAIL_OUT_OF_MEMORY();
    release_shapes(&shapes);
    convoy_release(kernels);
    TRY(status);
    clear_progress();
    if (session->has_table) {
        print_table_notes(&session->results);
    }
    return write_files(session);
}

/* False after reporting a usage error. */
static bool read_conditions(const struct arguments *arguments, convoy_study_options *options,
                            size_t *threads) {
    const char *seconds = option_value(arguments, "seconds");
    const char *csv = option_value(arguments, "csv"), *plot = option_value(arguments, "plot");
    char *end = NULL;
    options->seconds = seconds ? strtod(seconds, &end) : 0;
    if (seconds && (*end || !(options->seconds > 0) || isinf(options->seconds))) {
        usage_error(arguments, "--seconds takes a number above 0, not '%s'", seconds);
        return false;
    }
    if (csv && plot && strcmp(csv, plot) == 0) {
        usage_error(arguments, "--csv and --plot name the same file");
        return false;
    }
    const char *ending = plot ? strrchr(plot, '.') : NULL;
    if (ending && !strchr(ending, '/') && strcasecmp(ending, ".svg") != 0) {
        usage_error(arguments, "a plot is SVG, so name its file .svg");
        return false;
    }
    options->cold = has_option(arguments, "cold-all") ? CONVOY_COLD_ALL
                    : has_option(arguments, "cold")   ? CONVOY_COLD_WEIGHTS
                                                      : CONVOY_COLD_NONE;
    size_t turn_ms = 0;
    const bool valid = option_number(arguments, "threads", 1, MAX_THREADS, threads) &&
                       option_number(arguments, "rounds", 1, MOST_STUDY_ROUNDS, &options->rounds) &&
                       option_number(arguments, "turn-ms", 1, LONGEST_TURN_MS, &turn_ms);
    options->turn_us = 1000 * (double)turn_ms;
    return valid;
}

static enum exit_code run_session(struct session *session) {
    size_t threads = 0;
    if (!read_conditions(session->arguments, &session->options, &threads)) {
        return EXIT_USAGE;
    }
    const convoy_status status = conduct(session, threads);
    fflush(stdout); /* a file may be /dev/stdout */
    enum exit_code code =
        report_status(finish_outputs(session->files, session->file_count, status));
    if (status == CONVOY_OK && !session->has_table &&
        report_status(print_json(results_json(&session->results))) != EXIT_OK) {
        code = EXIT_FAILED;
    }
    const size_t failures = session->results.failures;
    return failures ? report_error("%zu row%s no time, since the kernel is wrong", failures,
                                   failures == 1 ? " has" : "s have")
                    : code;
}

static enum exit_code study(const struct arguments *arguments) {
    struct session *session = convoy_allocate(1, sizeof *session);
    if (!session) {
        return report_status(FAIL_OUT_OF_MEMORY());
    }
    session->arguments = arguments;
    session->has_table = !has_option(arguments, "json");
    session->options = (convoy_study_options){.size = sizeof session->options,
                                              .layers = arguments->operands,
                                              .layer_count = arguments->operand_count,
                                              .baseline = option_value(arguments, "baseline"),
                                              .row = take_row,
                                              .progress = take_progress,
                                              .context = session};
    const enum exit_code code = run_session(session);
    convoy_dispatcher_destroy(session->options.dispatcher);
    release_results(&session->results);
    convoy_release(session);
    return code;
}

const struct command study_command = {
    .name = "study",
    .usage =
        "LAYERS... [--kernel NAME]... [--baseline KERNEL] [--cold] [--csv FILE] [--plot FILE.svg]",
    .summary = "Race kernels over shapes, sweeps, lists of layers and models",
    .description =
        "Each of LAYERS is one of these, and together they make at most 1000 layers:\n"
        "  a SHAPE          1x64x56x56,k=64,f=3,p=1,relu\n"
        "  a sweep          '1x{16,32,64}x28x28,k=c,f={3..7..2},p=same'\n"
        "  a descriptor     mb1ic64ih56oc64oh56kh3ph1, as oneDNN's benchdnn takes\n"
        "  an ONNX model    for each of its convolutions\n"
        "  a list file      with rows of a name and one of the first three\n"
        "Every kernel that takes a layer is checked and timed, with oneDNN if its module is there.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        (const struct option_spec[]){
            {.name = "kernel",
             .value = "NAME",
             .repeat = OPTION_REPEATED,
             .help = "race only these: kernels, families, onednn or patterns, as in '*_avx2'"},
            {.name = "baseline",
             .value = "KERNEL",
             .help = "compare with this (default: the first --kernel, or the rule's choice)"},
            PLUGIN_OPTION,
            {.name = "peer", .value = "FILE.so", .help = "where " ONEDNN_MODULE " is, or off"},
            {.name = "cold", .help = "evict the weights from the caches before each call"},
            {.name = "cold-all", .help = "evict every buffer"},
            {.name = "threads", .value = "N", .help = "in place of CONVOY_THREADS"},
            {.name = "isa", .value = "ISA", .help = "the ceiling, in place of CONVOY_ISA"},
            {.name = "seconds",
             .value = "S",
             .help = "the most for each layer's race (default: 12 in all, at least 1 each)"},
            {.name = "rounds", .value = "N", .help = "give every kernel exactly N rounds instead"},
            {.name = "turn-ms", .value = "MS", .help = "each kernel's time in a round (default 1)"},
            SHAPE_OPTION,
            {.name = "csv", .value = "FILE", .help = "write a line for each kernel on each layer"},
            {.name = "plot",
             .value = "FILE.svg",
             .help = "draw the speeds, and a sweep's crossovers"},
            JSON_OPTION,
            {0},
        },
    .run = study,
};
