#include "cli/commands.h"
#include "core/error.h"
#include "core/openmp.h"
#include "dispatch/dispatcher.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/output.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/text.h"
#include "model/compile/program.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

static const struct file_kind {
    const char *suffix;
    void (*write)(FILE *stream, const struct program *program);
} kinds[] = {{".h", write_header}, {".c", write_source}, {"_main.c", write_main}};

struct files {
    size_t count;
    char paths[COUNT_OF(kinds)][PATH_MAX];
};

/* Null if `name` will do. */
static const char *fault_in_name(const char *name) {
    bool identifier = !isdigit((unsigned char)name[0]);
    for (const char *next = name; *next; next++) {
        identifier &= isalnum((unsigned char)*next) || *next == '_';
    }
    if (!identifier) {
        return "must be a C identifier (letters, digits and _, with no digit first)";
    }
    if (strcasecmp(name, "convoy") == 0 || strncasecmp(name, "convoy_", strlen("convoy_")) == 0) {
        return "must leave the prefix convoy_ to the library";
    }
    return NULL;
}

/* The dispatcher takes its setting as a ceiling, and would quietly settle for less. */
static convoy_status check_target(const char *name) {
    enum isa isa;
    TRY(convoy_read_isa(name, &isa));
    if (!(convoy_cpu_isas() & ISA_BIT(isa))) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "cannot compile for %s on this CPU, whose best is %s: packing the weights runs "
                    "the target's own code, so compile on a machine that has %s",
                    convoy_isa_name(isa), convoy_isa_name(convoy_best_isa(convoy_cpu_isas())),
                    convoy_isa_name(isa));
    }
    return CONVOY_OK;
}

/* A model called like one of the user's own sources must not replace it. */
static convoy_status check_replaceable(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0) {
        return CONVOY_OK;
    }
    char start[sizeof GENERATED_MARK] = "";
    FILE *stream = fopen(path, "rb");
    const bool ours =
        stream && fgets(start, sizeof start, stream) && strcmp(start, GENERATED_MARK) == 0;
    if (stream) {
        fclose(stream);
    }
    return ours ? CONVOY_OK
                : FAIL(CONVOY_INVALID,
                       "%s was not written by convoy compile, so it is left alone: remove it, or "
                       "choose another name or folder",
                       path);
}

static convoy_status name_files(const struct arguments *arguments, struct files *files) {
    const char *folder = option_value(arguments, "output-dir");
    files->count = COUNT_OF(kinds) - !has_option(arguments, "main");
    for (size_t i = 0; i < files->count; i++) {
        TRY(format_path(files->paths[i], "%s%s%s%s", folder,
                        folder[strlen(folder) - 1] == '/' ? "" : "/",
                        option_value(arguments, "name"), kinds[i].suffix));
        TRY(check_replaceable(files->paths[i]));
    }
    return CONVOY_OK;
}

/* None is put in place until all are written: an old header would give a new model too little
 * scratch. */
static convoy_status write_files(const struct files *files, const struct program *program) {
    struct output_file outputs[COUNT_OF(kinds)];
    convoy_status status = CONVOY_OK;
    size_t begun = 0;
    while (status == CONVOY_OK && begun < files->count &&
           (status = begin_output(files->paths[begun], &outputs[begun])) == CONVOY_OK) {
        kinds[begun].write(outputs[begun].stream, program);
        status = close_output(&outputs[begun++]);
    }
    return finish_outputs(outputs, begun, status);
}

static convoy_status report_as_json(const struct runner *runner, const struct program *program,
                                    const struct files *files) {
    json_t *document = describe_runner(runner);
    json_t *paths = json_array();
    for (size_t i = 0; i < files->count; i++) {
        json_array_append_new(paths, json_text(files->paths[i]));
    }
    json_object_set_new(document, "files", paths);
    json_object_set_new(document, "scratch_bytes",
                        json_integer((json_int_t)program_scratch_bytes(program)));
    json_object_set_new(document, "layers", layers_json(runner->model));
    return print_json(document);
}

static convoy_status compile_loaded(const struct arguments *arguments, const struct runner *runner,
                                    const struct files *files) {
    const char *slash = strrchr(runner->title, '/');
    const struct program program = {.name = option_value(arguments, "name"),
                                    .model_file = slash ? slash + 1 : runner->title,
                                    .model = runner->model};
    TRY(make_folders(option_value(arguments, "output-dir")));
    TRY(write_files(files, &program));
    if (has_option(arguments, "json")) {
        return report_as_json(runner, &program, files);
    }
    print_runner(runner);
    for (size_t i = 0; i < files->count; i++) {
        print_text("Wrote %s\n", files->paths[i]);
    }
    printf("%s_run needs %s and %zu bytes of scratch.\n", program.name,
           convoy_isa_name(runner->model->isa), program_scratch_bytes(&program));
    return CONVOY_OK;
}

static convoy_status compile_model(const struct arguments *arguments,
                                   convoy_dispatcher_options options) {
    if (options.isa) {
        TRY(check_target(options.isa));
    }
    struct files files;
    TRY(name_files(arguments, &files));
    struct runner runner;
    TRY(open_model(arguments, operand(arguments, 0), options, &runner));
    const convoy_status status = compile_loaded(arguments, &runner, &files);
    close_runner(&runner);
    return status;
}

static enum exit_code compile(const struct arguments *arguments) {
    const char *name = option_value(arguments, "name");
    const char *fault = fault_in_name(name);
    if (fault) {
        return usage_error(arguments, "--name %s, unlike '%s'", fault, name);
    }
    convoy_dispatcher_options options = MEASURE_ON_FIRST_USE;
    options.isa = option_value(arguments, "isa");
    const char *accuracy = option_value(arguments, "accuracy");
    if (accuracy && convoy_read_accuracy(accuracy, &options.accuracy) != CONVOY_OK) {
        return usage_error(arguments, "--accuracy: %s", convoy_last_error());
    }
    if (!option_number(arguments, "threads", 1, MAX_THREADS, &options.threads)) {
        return EXIT_USAGE;
    }
    return report_status(compile_model(arguments, options));
}

const struct command compile_command = {
    .name = "compile",
    .usage = "MODEL --name N --output-dir DIR [--isa ISA] [--threads N] [--main]\n"
             "       [--accuracy fast|strict] [--shape [NAME=]DIMS]... [--json]",
    .summary = "Write an ONNX model as C, which needs only the dispatch library",
    .description =
        "Writes N.c and N.h, with the function N_run. Kernels are chosen now, as for any run:\n"
        "CONVOY_KERNEL forces them, and CONVOY_TUNING=off picks the same ones every time.",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            {.name = "name",
             .value = "N",
             .help = "a C identifier, for the files and the function",
             .required = true},
            {.name = "output-dir", .value = "DIR", .help = "where to write", .required = true},
            {.name = "isa",
             .value = "ISA",
             .help = "generic, avx2, avx512 or neon; by default this CPU's best"},
            {.name = "threads", .value = "N", .help = "the most that one run uses"},
            {.name = "accuracy", .value = "fast|strict", .help = "strict uses exact kernels only"},
            {.name = "main", .help = "add N_main.c, which runs the model once"},
            SHAPE_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = compile,
};
