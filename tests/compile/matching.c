/* Compiled programs print exactly what the runner computes. With an argument, for every model. */
#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/runner.h"
#include "frame/tensor.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/writers.h"
#include "tests/compile/support.h"

#include <glob.h>
#include <stdlib.h>

static bool in_full;

static void expect_printed_outputs(const struct runner *runner) {
    const char *next = printed();
    for (size_t i = 0; i < convoy_model_output_count(runner->model); i++) {
        const convoy_tensor *output = convoy_model_output(runner->model, i);
        next = strchr(next, ':');
        assert_non_null(next++);
        for (size_t k = 0; k < tensor_elements(output); k++) {
            char *end;
            const float value = strtof(next, &end);
            const double expected = tensor_value(output, runner->outputs[i], k);
            if (end == next || value != expected) {
                fail_msg("%s: output %zu has %.9g at %zu, not %.9g", runner->title, i, value, k,
                         expected);
            }
            next = end;
        }
    }
    assert_string_equal(next, "\n");
}

/* `input` fixes the shape of the first input, unless it is null. */
static void expect_match(const char *path, const convoy_tensor *input, const char *kernel) {
    const convoy_dispatcher_options settings = {.size = sizeof settings, .kernel = kernel};
    convoy_dispatcher *dispatcher;
    struct runner runner;
    assert_ok(convoy_dispatcher_create(&settings, &dispatcher));
    assert_ok(open_runner(path, dispatcher, input, input != NULL, &runner));
    assert_ok(run_once(&runner));

    expect_exit(0, "rm -f input_*");
    for (size_t i = 0; i < convoy_model_input_count(runner.model); i++) {
        char name[32];
        snprintf(name, sizeof name, "input_%zu", i);
        save_bytes(name, (struct bytes){runner.inputs[i],
                                        tensor_bytes(convoy_model_input(runner.model, i))});
    }
    char dims[DIMS_TEXT_BYTES];
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line, "CONVOY_KERNEL=%s " COMPILE_NET "%s %s %s", kernel, path,
             input ? "--shape" : "", input ? format_dims(input, dims) : "");
    expect_exit(0, "%s", line);
#if !defined(__clang__) && !defined(CONVOY_SANITIZED)
    /* An address or a stray byte would differ the second time. Clang leaves such bytes in the gaps
     * of the convolution kernels' structs, where nothing reads them. */
    expect_exit(0, "mv out/net.c first.c && %s && cmp first.c out/net.c", line);
#endif
    expect_exit(0, BUILD_NET " && " RUN_NET " $(ls | grep input_)");
    expect_printed_outputs(&runner);
    close_runner(&runner);
    convoy_dispatcher_destroy(dispatcher);
}

static void every_family_matches(void **state) {
    (void)state;
    static const char *const families[] = {"naive", "im2col", "winograd", "direct"};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        expect_match(BUILTIN_MODEL, NULL, families[i]);
    }
}

static void a_quantised_model_matches(void **state) {
    (void)state;
    expect_match(INT8_MODEL, NULL, "");
}

static void other_peoples_models_match(void **state) {
    (void)state;
    skip_without(ZOO_MODEL);
    glob_t folders;
    const char *pattern = in_full ? "shared/models/*/" : "shared/models/{mnist-8,resnet8}/";
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &folders), 0);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        char path[PATH_MAX];
        convoy_tensor *input;
        assert_ok(format_path(path, "%stest_data_set_0/input_0.pb", folders.gl_pathv[i]));
        assert_ok(load_tensor(path, &input));
        input->name = NULL;
        assert_ok(format_path(path, "%smodel.onnx", folders.gl_pathv[i]));
        expect_match(path, input, "");
        convoy_release(input);
    }
    globfree(&folders);
}

/* Between them, these have integers, no inputs, several outputs and offsets into them. */
static void other_kinds_of_step_match(void **state) {
    (void)state;
    skip_without("node-tests");
    static const char *const cases[] = {"gather_1",         "split_equal_parts_2d", "shape",
                                        "constant",         "concat_3d_axis_0",     "matmul_4d",
                                        "logsoftmax_axis_0"};
    for (size_t i = 0; i < (in_full ? COUNT_OF(cases) : 2); i++) {
        char path[PATH_MAX];
        assert_ok(format_path(path, "node-tests/test_%s/model.onnx", cases[i]));
        expect_match(path, NULL, "");
    }
}

static void every_type_matches(void **state) {
    (void)state;
    static const convoy_type types[] = {CONVOY_FLOAT16, CONVOY_INT8, CONVOY_UINT8, CONVOY_BOOL};
    for (size_t i = 0; i < (in_full ? COUNT_OF(types) : 2); i++) {
        save_model("typed.onnx",
                   (struct one_node){.op_type = "Transpose", .a_shape = "3x5", .a_type = types[i]});
        expect_match("typed.onnx", NULL, "");
    }
}

int main(int argc, char **argv) {
    (void)argv;
    in_full = argc > 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_matches),       cmocka_unit_test(a_quantised_model_matches),
        cmocka_unit_test(other_peoples_models_match), cmocka_unit_test(other_kinds_of_step_match),
        cmocka_unit_test(every_type_matches),
    };
    return run_in_scratch_folder(tests);
}
