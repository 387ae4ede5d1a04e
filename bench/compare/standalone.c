/* `scripts/compare standalone`: the runner against the standalone C of the very model that it has
 * loaded, so that both run the same kernels. Each compiler is a peer, and makes a module of it. */
#include "bench/compare/model_race.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/files.h"
#include "frame/json.h"
#include "frame/output.h"
#include "model/compile/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct session {
    void *module;
    int (*run)(void *const *inputs, void *const *outputs);
    void *const *inputs, *const *outputs;
};

/* The scratch is a static array, as in most programs. */
static void write_caller(FILE *stream, const struct program *program) {
    fputs("#include \"net.h\"\n"
          "int run(void *const *inputs, void *const *outputs) {\n"
          "    static char scratch[NET_SCRATCH_BYTES];\n"
          "    return net_run(",
          stream);
    for (size_t i = 0; i < program->model->input_count; i++) {
        fprintf(stream, "inputs[%zu], ", i);
    }
    for (size_t i = 0; i < program->model->output_count; i++) {
        fprintf(stream, "outputs[%zu], ", i);
    }
    fputs("scratch);\n}\n", stream);
}

enum file {
    HEADER,
    SOURCE,
    CALLER,
    MODULE,
    FILES
};

static convoy_status write_file(const char *path, enum file file, const struct program *program) {
    struct output_file output;
    TRY(begin_output(path, &output));
    convoy_status status = CONVOY_OK;
    if (file == SOURCE) {
        status = write_standalone_source(output.stream, program);
    } else {
        (file == HEADER ? write_header : write_caller)(output.stream, program);
    }
    return finish_outputs(&output, 1, status == CONVOY_OK ? close_output(&output) : status);
}

static convoy_status build_module(const char *compiler, const convoy_model *model,
                                  char paths[FILES][PATH_MAX], struct session *session) {
    const struct program program = {
        .name = "net", .model_file = "", .model = model, .standalone = true};
    for (enum file file = HEADER; file < MODULE; file++) {
        TRY(write_file(paths[file], file, &program));
    }
    char line[PATH_MAX];
    TRY(format_path(line, "%s -shared -fPIC %s %s -lm -o %s", compiler, paths[SOURCE],
                    paths[CALLER], paths[MODULE]));
    if (system(line) != 0) { // NOLINT(cert-env33-c): the user gives the compiler as a shell line
        return FAIL(CONVOY_INVALID, "this failed: %s", line);
    }
    session->module = dlopen(paths[MODULE], RTLD_NOW);
    *(void **)&session->run = session->module ? dlsym(session->module, "run") : NULL;
    return session->run ? CONVOY_OK : FAIL(CONVOY_INVALID, "%s", dlerror());
}

static convoy_status open_session(const struct peer *self, const struct peer_job *job,
                                  void **result) {
    static const char *const names[FILES] = {"net.h", "net.c", "caller.c", "net.so"};
    struct session *session = *result = convoy_allocate(1, sizeof *session);
    if (!session) {
        return FAIL_OUT_OF_MEMORY();
    }
    *session = (struct session){.inputs = job->runner->inputs, .outputs = job->outputs};
    char folder[] = "/tmp/convoy-standalone-XXXXXX", paths[FILES][PATH_MAX];
    if (!mkdtemp(folder)) {
        return FAIL(CONVOY_IO_ERROR, "cannot make %s: %s", folder, strerror(errno));
    }
    for (size_t i = 0; i < FILES; i++) {
        snprintf(paths[i], PATH_MAX, "%s/%s", folder, names[i]);
    }
    const convoy_status status = build_module(self->runtime, job->runner->model, paths, session);
    for (size_t i = 0; i < FILES; i++) {
        remove(paths[i]);
    }
    rmdir(folder);
    return status;
}

static convoy_status run_session(void *context) {
    const struct session *session = context;
    return session->run(session->inputs, session->outputs) == 0
               ? CONVOY_OK
               : FAIL(CONVOY_UNSUPPORTED, "the standalone code refused to run");
}

static void close_session(void *context) {
    struct session *session = context;
    if (session && session->module) {
        dlclose(session->module);
    }
    convoy_release(session);
}

static convoy_status load_peers(const struct arguments *arguments, struct peer peers[MAX_PEERS],
                                size_t *count) {
    const size_t given = option_uses(arguments, "compiler");
    if (given > MAX_PEERS) {
        return FAIL(CONVOY_INVALID, "at most %d compilers can race", MAX_PEERS);
    }
    *count = size_max(given, 1);
    for (size_t i = 0; i < *count; i++) {
        const char *compiler = given ? option_value_at(arguments, "compiler", i) : "cc -O2";
        peers[i] = (struct peer){.runtime = (void *)compiler,
                                 .open = open_session,
                                 .run = run_session,
                                 .close = close_session};
        snprintf(peers[i].name, sizeof peers[i].name, "%s", compiler);
    }
    return CONVOY_OK;
}

static enum exit_code compare_standalone(const struct arguments *arguments) {
    return race_models(arguments, load_peers, "standalone C with the same kernels");
}

int main(int argc, char **argv) {
    const struct command command = {
        .program = "scripts/compare standalone",
        .name = "standalone",
        .usage = "[MODEL]... [OPTIONS]",
        .summary = "Race the runner against a model's standalone C",
        .description =
            "A MODEL is an ONNX file, or a folder in ONNX's test layout; by default, MNIST-8.",
        .min_operands = 1, /* the script supplies the default */
        .max_operands = SIZE_MAX,
        .options = (const struct option_spec[]){{.name = "compiler",
                                                 .value = "COMMAND",
                                                 .repeat = OPTION_REPEATED,
                                                 .help = "builds the C, in place of 'cc -O2'"},
                                                RACE_OPTIONS,
                                                {0}},
        .run = compare_standalone,
    };
    watch_json_allocations();
    return (int)run_command(&command, argv + 1, (size_t)argc - 1);
}
