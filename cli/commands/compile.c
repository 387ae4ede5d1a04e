#include "cli/commands.h"
#include "cli/compile/smallest.h"
#include "core/error.h"
#include "core/openmp.h"
#include "core/text.h"
#include "dispatch/dispatcher.h"
#include "dispatch/targets/targets.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/output.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/text.h"
#include "model/compile/program.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

enum file_kind {
    HEADER_FILE,
    SOURCE_FILE,
    MAIN_FILE,
    FILE_KINDS
};

struct files {
    size_t count;
    char paths[FILE_KINDS][PATH_MAX];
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

/* Standalone code goes to other CPUs, so it uses a feature only where --isa names that. */
static convoy_status choose_target(const char *name, bool standalone, struct target *target) {
    if (!name) {
        *target = (struct target){0};
        TRY(convoy_allowed_isas(NULL, &target->isas));
        target->isas &= standalone ? ~FEATURE_BITS : ~0U;
        return CONVOY_OK;
    }
    TRY(convoy_read_target(name, target));
    if (standalone || !target->foreign) {
        return CONVOY_OK;
    }
    if (target->isas == ISA_BIT(ISA_SCALAR)) {
        return FAIL(CONVOY_UNSUPPORTED, "the library has no scalar kernels: add --standalone");
    }
    return FAIL(CONVOY_UNSUPPORTED,
                "cannot compile for %s on this CPU, whose best is %s: add --standalone, or compile "
                "on a machine that has %s",
                convoy_target_name(target->isas),
                convoy_isa_name(convoy_best_isa(convoy_cpu_isas())),
                convoy_target_name(target->isas));
}

static bool is_generated(const char *path) {
    char start[sizeof GENERATED_MARK] = "";
    FILE *stream = fopen(path, "rb");
    const bool ours =
        stream && fgets(start, sizeof start, stream) && strcmp(start, GENERATED_MARK) == 0;
    if (stream) {
        fclose(stream);
    }
    return ours;
}

static bool is_file_with_content(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
}

/* A model called like one of the user's own sources must not replace it. */
static convoy_status check_replaceable(const char *path) {
    return !is_file_with_content(path) || is_generated(path)
               ? CONVOY_OK
               : FAIL(CONVOY_INVALID,
                      "%s was not written by convoy compile, so it is left alone: remove it, or "
                      "choose another name or folder",
                      path);
}

static convoy_status name_files(const struct arguments *arguments, struct files *files) {
    static const char *const suffixes[FILE_KINDS] = {".h", ".c", "_main.c"};
    const char *folder = option_value(arguments, "output-dir");
    files->count = FILE_KINDS - !has_option(arguments, "main");
    for (size_t i = 0; i < FILE_KINDS; i++) {
        TRY(format_path(files->paths[i], "%s%s%s%s", folder,
                        folder[strlen(folder) - 1] == '/' ? "" : "/",
                        option_value(arguments, "name"), suffixes[i]));
        TRY(i < files->count ? check_replaceable(files->paths[i]) : CONVOY_OK);
    }
    return CONVOY_OK;
}

/* Users build every .c file of a standalone folder, so an earlier --main must not leave a second
 * main there. With a header beside it, the file is another model's source. */
static convoy_status remove_old_main(const struct files *files) {
    const char *path = files->paths[MAIN_FILE];
    char header[PATH_MAX];
    TRY(format_path(header, "%.*sh", (int)strlen(path) - 1, path));
    if (files->count > MAIN_FILE || !is_file_with_content(path) || !is_generated(path) ||
        is_file_with_content(header) || remove(path) == 0) {
        return CONVOY_OK;
    }
    return FAIL(CONVOY_IO_ERROR, "cannot remove the outdated %s: %s", path, strerror(errno));
}

static convoy_status write_file(FILE *stream, size_t kind, const struct program *program) {
    if (kind == HEADER_FILE) {
        write_header(stream, program);
    } else if (kind == MAIN_FILE) {
        write_main(stream, program);
    } else if (program->standalone) {
        return write_standalone_source(stream, program);
    } else {
        write_linked_source(stream, program);
    }
    return CONVOY_OK;
}

/* None is put in place until all are written: an old header would give a new model too little
 * scratch. */
static convoy_status write_files(const struct files *files, const struct program *program) {
    struct output_file outputs[FILE_KINDS];
    convoy_status status = CONVOY_OK;
    size_t begun = 0;
    while (status == CONVOY_OK && begun < files->count &&
           (status = begin_output(files->paths[begun], &outputs[begun])) == CONVOY_OK) {
        status = write_file(outputs[begun].stream, begun, program);
        status = status == CONVOY_OK ? close_output(&outputs[begun]) : status;
        begun++;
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
    json_object_set_new(document, "weight_bytes",
                        json_integer((json_int_t)program_weight_bytes(program)));
    json_object_set_new(document, "target", json_string(program_target_name(program)));
    json_object_set_new(document, "standalone", json_boolean(program->standalone));
    json_object_set_new(document, "layers", layers_json(runner->model));
    return print_json(document);
}

static convoy_status compile_loaded(const struct arguments *arguments, const struct runner *runner,
                                    const struct files *files, bool for_this_cpu) {
    const char *slash = strrchr(runner->title, '/');
    const struct program program = {.name = option_value(arguments, "name"),
                                    .model_file = slash ? slash + 1 : runner->title,
                                    .model = runner->model,
                                    .standalone = has_option(arguments, "standalone")};
    TRY(make_folders(option_value(arguments, "output-dir")));
    TRY(write_files(files, &program));
    TRY(program.standalone ? remove_old_main(files) : CONVOY_OK);
    if (has_option(arguments, "json")) {
        return report_as_json(runner, &program, files);
    }
    if (for_this_cpu) {
        print_runner(runner);
    } else {
        print_text("Model: %s\n", runner->title);
    }
    for (size_t i = 0; i < files->count; i++) {
        print_text("Wrote %s\n", files->paths[i]);
    }
    const bool any_cpu = runner->model->isa == ISA_SCALAR;
    printf("%s_run needs %s%s%zu bytes of scratch.\n", program.name,
           any_cpu ? "" : program_target_name(&program), any_cpu ? "" : " and ",
           program_scratch_bytes(&program));
    printf("Its weights take %zu bytes.\n", program_weight_bytes(&program));
    return CONVOY_OK;
}

static bool optimizes_for(const struct arguments *arguments, const char *goal) {
    const char *given = option_value(arguments, "optimize");
    return convoy_is_word(given ? given : "speed", goal);
}

static convoy_status compile_model(const struct arguments *arguments,
                                   convoy_dispatcher_options options) {
    struct target target;
    TRY(choose_target(option_value(arguments, "isa"), has_option(arguments, "standalone"),
                      &target));
    struct files files;
    TRY(name_files(arguments, &files));
    convoy_dispatcher *dispatcher;
    TRY(open_dispatcher_for(&target, arguments, options, &dispatcher));
    struct runner runner;
    convoy_status status =
        optimizes_for(arguments, "size")
            ? open_smallest_runner(arguments, dispatcher, &runner)
            : open_runner_with_shapes(arguments, operand(arguments, 0), dispatcher, &runner);
    if (status == CONVOY_OK) {
        status = compile_loaded(arguments, &runner, &files, !target.foreign);
        close_runner(&runner);
    }
    convoy_dispatcher_destroy(dispatcher);
    return status;
}

static enum exit_code compile(const struct arguments *arguments) {
    const char *name = option_value(arguments, "name");
    const char *fault = fault_in_name(name);
    if (fault) {
        return usage_error(arguments, "--name %s, unlike '%s'", fault, name);
    }
    convoy_dispatcher_options options = MEASURE_ON_FIRST_USE;
    const char *accuracy = option_value(arguments, "accuracy");
    if (accuracy && convoy_read_accuracy(accuracy, &options.accuracy) != CONVOY_OK) {
        return usage_error(arguments, "--accuracy: %s", convoy_last_error());
    }
    if (!optimizes_for(arguments, "size") && !optimizes_for(arguments, "speed")) {
        return usage_error(arguments, "--optimize must be size or speed, not '%s'",
                           option_value(arguments, "optimize"));
    }
    if (optimizes_for(arguments, "size")) {
        options.tuning_file = "off";
    }
    if (!option_number(arguments, "threads", 1, MAX_THREADS, &options.threads)) {
        return EXIT_USAGE;
    }
    if (has_option(arguments, "standalone")) {
        if (options.threads > 1) {
            return usage_error(
                arguments,
                "standalone code runs on one thread: leave out --threads or --standalone");
        }
        options.threads = 1; /* whatever CONVOY_THREADS says */
    }
    return report_status(compile_model(arguments, options));
}

const struct command compile_command = {
    .name = "compile",
    .usage = "MODEL --name N --output-dir DIR [--standalone] [--isa ISA] [--main]\n"
             "       [--optimize size|speed] [--threads N] [--accuracy fast|strict]\n"
             "       [--shape [NAME=]DIMS]... [--json]",
    .summary = "Write an ONNX model as C, to build into your own program",
    .description =
        "Writes N.c and N.h, with the function N_run. They link to the dispatch library.\n"
        "With --standalone they need only a C compiler and libm: that is the way to ship a model.\n"
        "Kernels are chosen now, as for any run:\n"
        "CONVOY_KERNEL forces them, and CONVOY_TUNING=off picks the same ones every time.\n"
        "Standalone code can be made for any ISA on any CPU, and scalar runs on every one.\n"
        "avx2+vnni, avx512+vnni and neon+dot let 8-bit layers use those instructions too.",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            {.name = "name",
             .value = "N",
             .help = "a C identifier, for the files and the function",
             .required = true},
            {.name = "output-dir", .value = "DIR", .help = "where to write", .required = true},
            {.name = "standalone",
             .help = "copy in the kernels, so that the code needs no library of ours"},
            {.name = "isa",
             .value = "ISA",
             .help = "scalar, generic, avx2, avx512 or neon; by default this CPU's best"},
            {.name = "optimize",
             .value = "size|speed",
             .help = "size prefers the least flash and RAM; the default is speed"},
            {.name = "threads", .value = "N", .help = "the most that one run uses"},
            {.name = "accuracy", .value = "fast|strict", .help = "strict uses exact kernels only"},
            {.name = "main", .help = "add N_main.c, which runs the model once"},
            SHAPE_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = compile,
};
