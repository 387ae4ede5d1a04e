/* `scripts/compare models`: whole models against ONNX Runtime and OpenVINO. */
#include "bench/compare/model_race.h"
#include "core/error.h"
#include "frame/json.h"

static convoy_status load_peers(const struct arguments *arguments, struct peer peers[MAX_PEERS],
                                size_t *count) {
    const char *library;
    for (size_t i = 0; (library = option_value_at(arguments, "onnxruntime", i)); i++) {
        if (i == MAX_PEERS - 1) {
            return FAIL(CONVOY_INVALID, "at most %zu ONNX Runtimes can race", i);
        }
        TRY(load_onnxruntime(library, &peers[(*count)++]));
    }
    return load_openvino(&peers[(*count)++]);
}

static enum exit_code compare_models(const struct arguments *arguments) {
    return race_models(
        arguments, load_peers,
        "ONNX Runtime and OpenVINO in fp32, on one thread, with no instruction ceiling");
}

int main(int argc, char **argv) {
    const struct command command = {
        .program = "scripts/compare models",
        .name = "models",
        .usage = "[MODEL]... [OPTIONS]",
        .summary = "Race whole models against ONNX Runtime and OpenVINO, on one thread",
        .description =
            "A MODEL is an ONNX file, a folder in ONNX's test layout, or the full name "
            "of one\nof the networks; by default, MNIST-8. CONVOY_ISA limits convoy alone.",
        .min_operands = 1, /* the script supplies the default */
        .max_operands = SIZE_MAX,
        .options = (const struct option_spec[]){{.name = "onnxruntime",
                                                 .value = "FILE",
                                                 .repeat = OPTION_REPEATED,
                                                 .help = "race this libonnxruntime.so as well"},
                                                RACE_OPTIONS,
                                                {0}},
        .run = compare_models,
    };
    watch_json_allocations();
    return (int)run_command(&command, argv + 1, (size_t)argc - 1);
}
