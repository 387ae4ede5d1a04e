/* Whole commands, run in this process so that each of their allocations can fail in turn. */
#include "cli/builtin/mnist8.h"
#include "cli/commands.h"
#include "cli/digits/handwriting.h"
#include "core/memory.h"
#include "frame/json.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"
#include "tests/support/allocator.h"

#include <fcntl.h>
#include <png.h>

/* What the command writes to either stream goes to the file `said`. */
static enum exit_code run_captured(const struct command *command, char **words) {
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    fflush(NULL);
    const int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO), file = creat("said", 0600);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    watch_json_allocations();
    const enum exit_code code = run_command(command, words, count);
    fflush(NULL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    assert_int_equal(close(out) | close(err) | close(file), 0);
    return code;
}

static void fail_each_allocation_of(const struct command *command, char **words) {
    forget_last_line();
    /* With one kernel there is nothing to time, so every run allocates alike. */
    setenv("CONVOY_KERNEL", "im2col_generic", 1);
    setenv("CONVOY_TUNING", "off", 1);
    for (size_t call = 1;; call++) {
        struct test_heap heap = {.fail_call = call};
        use_test_heap(&heap);
        const enum exit_code code = run_captured(command, words);
        assert_int_equal(heap.live, 0);
        assert_ok(convoy_set_allocator(NULL));
        if (heap.calls < call) {
            assert_int_equal(code, EXIT_OK);
            return;
        }
        struct bytes said;
        assert_ok(read_file("said", 1 << 20, &said));
        assert_contains((const char *)said.data, "out of memory");
        assert_int_equal(code, EXIT_FAILED);
        release_bytes(&said);
    }
}

static void save_convolution_case(void) {
    expect_exit(0, "mkdir -p case/test_data_set_0");
    save_model("case/model.onnx", (struct one_node){.op_type = "Conv",
                                                    .name = "double",
                                                    .a_shape = "?x1x1x2",
                                                    .b_shape = "1x1x1x1",
                                                    .b_values = (float[]){2}});
    save_tensor_proto("case/test_data_set_0/input_0.pb", "a", "1x1x1x2", (float[]){1, 2});
    save_tensor_proto("case/test_data_set_0/output_0.pb", "y", "1x1x1x2", (float[]){2, 4});
}

static void commands_on_models_survive(void **state) {
    (void)state;
    save_convolution_case();
    fail_each_allocation_of(&verify_command, (char *[]){"case", "--json", NULL});
    fail_each_allocation_of(&run_model_command, (char *[]){"case/model.onnx", "--input",
                                                           "a=case/test_data_set_0/input_0.pb",
                                                           "--output-dir", "out", "--json", NULL});
    fail_each_allocation_of(&tune_command,
                            (char *[]){"case/model.onnx", "--shape", "a=2x1x1x2", "--json", NULL});
    fail_each_allocation_of(&time_command,
                            (char *[]){"case/model.onnx", "--iterations=1", "--json", NULL});
    fail_each_allocation_of(
        &time_command, (char *[]){"--conv", "1x1x2x2,k=1,f=1x1", "--iterations=1", "--json", NULL});
}

static void describing_and_classifying_survive(void **state) {
    (void)state;
    save_convolution_case();
    save_model("loop.onnx", (struct one_node){.op_type = "Loop", .a_shape = "?"});
    expect_exit(0, "echo P2 3 2 1 0 1 0 0 1 1 >a.pgm; printf '0 left\\n1 right' >labels");
    fail_each_allocation_of(&info_command, (char *[]){"case/model.onnx", "--json", NULL});
    fail_each_allocation_of(&info_command, (char *[]){"loop.onnx", NULL});
    fail_each_allocation_of(&run_model_command,
                            (char *[]){"case/model.onnx", "--input", "a.pgm", "a.pgm", "--top=1",
                                       "--shape=2x1x1x2", "--labels=labels", "--json", NULL});
}

static void commands_on_digits_survive(void **state) {
    (void)state;
    struct picture picture = plain_picture(28, 28, (struct pixel){0});
    write_digit(7, &(struct pen){4, 4, 20, 2, {0, 0, 0, 255}}, &picture);
    save_png("seven.png", &picture, PNG_FORMAT_RGBA);
    convoy_release(picture.pixels);
    struct buffer images = idx_header(3, (uint32_t[]){1, 28, 28}),
                  labels = idx_header(1, (uint32_t[]){1});
    images.size += 28 * 28;
    labels.size += 1;
    save_bytes("images", bytes_of(&images));
    save_bytes("labels", bytes_of(&labels));
    fail_each_allocation_of(&predict_command, (char *[]){"seven.png", "--json", NULL});
    fail_each_allocation_of(&predict_command, (char *[]){"seven.png", "--model", INT8_MODEL, NULL});
    fail_each_allocation_of(&eval_command,
                            (char *[]){"images", "labels", "--scores", "scores.npy", NULL});
    fail_each_allocation_of(&demo_command, (char *[]){NULL});
}

int main(void) {
    set_default_model(&builtin_mnist8);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_on_models_survive),
        cmocka_unit_test(describing_and_classifying_survive),
        cmocka_unit_test(commands_on_digits_survive),
    };
    return run_in_scratch_folder(tests);
}
