#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"

static void save_subtraction(void) {
    save_model("sub.onnx", (struct one_node){.op_type = "Sub", .a_shape = "?x2", .b_shape = "?x2"});
    save_tensor_proto("a.pb", "", "2x2", (float[]){10, 20, 30, 200});
    save_tensor_proto("b=1.pb", "", "2x2", (float[]){1, 2, 3, 4});
}

static void assert_difference_written(const char *path) {
    static const float difference[] = {9, 18, 27, 196};
    convoy_tensor *output;
    char dims[DIMS_TEXT_BYTES];
    assert_ok(load_tensor(path, &output));
    assert_string_equal(format_dims(output, dims), "2x2");
    assert_memory_equal(output->data, difference, sizeof difference);
    convoy_release(output);
    assert_int_equal(unlink(path), 0);
}

static void inputs_go_by_name_or_in_order(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "sub.onnx --input a.pb b=1.pb",     "sub.onnx --input a.pb --input b=1.pb",
        "sub.onnx --input b=b=1.pb a=a.pb", "sub.onnx --input b=1.pb --input=a=a.pb",
        "--input a.pb b=1.pb sub.onnx",
    };
    save_subtraction();
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        expect_exit(0, "convoy run %s --output-dir new/folder --json", spellings[i]);
        assert_difference_written(
            text_in(json_array_get(json_object_get(printed_json(), "outputs"), 0), "file"));
    }
}

static void whole_numbers_become_floats_unscaled(void **state) {
    (void)state;
    save_subtraction();
    struct buffer a = npy_header(1, "|u1", true, "(2, 2)"),
                  b = npy_header(1, "<i8", false, "(2, 2)");
    put_bytes(&a, (uint8_t[]){10, 30, 20, 200}, 4);
    put_bytes(&b, (int64_t[]){1, 2, 3, 4}, 32);
    save_bytes("a.npy", bytes_of(&a));
    save_bytes("b.npy", bytes_of(&b));
    expect_exit(0, "cat a.npy | convoy run sub.onnx --input /dev/stdin b.npy --output-dir out");
    assert_difference_written("out/output_0.npy");
}

static void save_pair(const char *path, const char *type, int64_t first, int64_t second) {
    struct buffer file = npy_header(1, type, false, "(2,)");
    put_number(&file, (uint64_t)first, (size_t)(type[2] - '0'), false);
    put_number(&file, (uint64_t)second, (size_t)(type[2] - '0'), false);
    save_bytes(path, bytes_of(&file));
}

static void each_integer_input_takes_the_models_type(void **state) {
    (void)state;
    static const convoy_type model_types[] = {CONVOY_FLOAT32, CONVOY_INT32, CONVOY_INT64};
    static const char *const file_types[] = {"<i2", "<i8"};
    for (size_t kind = 0; kind < 12; kind++) {
        const convoy_type data_type = model_types[kind % 3];
        save_model("gather.onnx", (struct one_node){.op_type = "Gather",
                                                    .a_shape = "2",
                                                    .b_shape = "2",
                                                    .a_type = data_type,
                                                    .b_type = model_types[1 + kind / 6]});
        save_pair("a.npy", file_types[kind / 3 % 2], -7, 300);
        save_pair("b.npy", file_types[kind / 3 % 2], 1, 0);
        expect_exit(0, "convoy run gather.onnx --input %s --output-dir out",
                    kind % 2 ? "a.npy b.npy" : "b=b.npy a.npy");
        convoy_tensor *output;
        assert_ok(load_tensor("out/output_0.npy", &output));
        assert_int_equal(output->type, data_type);
        assert_true(tensor_value(output, output->data, 0) == 300);
        assert_true(tensor_value(output, output->data, 1) == -7);
        convoy_release(output);
    }
}

static void narrow_types_are_read_and_written_as_themselves(void **state) {
    (void)state;
    static const struct {
        convoy_type type;
        const char *name;
    } types[] = {
        {CONVOY_UINT8, "|u1"}, {CONVOY_INT8, "|i1"}, {CONVOY_BOOL, "|b1"}, {CONVOY_FLOAT16, "<f2"}};
    save_pair("wide.npy", "<i8", 1, 0);
    save_pair("large.npy", "<i8", 1, 70000);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        save_model(
            "same.onnx",
            (struct one_node){.op_type = "Identity", .a_shape = "2", .a_type = types[i].type});
        expect_exit(0,
                    "convoy run same.onnx --input wide.npy --output-dir first && "
                    "convoy run same.onnx --input first/output_0.npy --output-dir out && "
                    "grep -qF \"'%s'\" out/output_0.npy",
                    types[i].name);
        convoy_tensor *output;
        assert_ok(load_tensor("out/output_0.npy", &output));
        assert_int_equal(output->type, types[i].type);
        assert_true(tensor_value(output, output->data, 0) == 1);
        assert_true(tensor_value(output, output->data, 1) == 0);
        convoy_release(output);
        expect_refusal("element 1, 70000, does not fit",
                       "convoy run same.onnx --input large.npy --output-dir none");
    }
}

static void a_value_that_the_models_type_cannot_hold_is_named(void **state) {
    (void)state;
    save_model("int32.onnx",
               (struct one_node){.op_type = "Identity", .a_shape = "2", .a_type = CONVOY_INT32});
    save_pair("large.npy", "<u4", INT32_MAX, (int64_t)INT32_MAX + 1);
    expect_refusal("large.npy: element 1, 2147483648, does not fit int32",
                   "convoy run int32.onnx --input large.npy --output-dir none");
    save_tensor_proto("floats.pb", "", "2", (float[]){1, 2});
    expect_refusal("takes int32, not float32",
                   "convoy run int32.onnx --input floats.pb --output-dir none");
}

static void a_bad_model_is_named_and_nothing_is_written(void **state) {
    (void)state;
    save_subtraction();
    save_model("unknown.onnx", (struct one_node){.op_type = "Frobnicate", .a_shape = "2x2"});
    save_model("huge.onnx",
               (struct one_node){.op_type = "Relu", .a_shape = "4294967296x4294967296x16"});
    expect_exit(0, "head -c 9000 " BUILTIN_MODEL
                   " >cut.onnx; echo 'just words' >words.onnx; : >empty.onnx");
    static const char *const cases[][2] = {
        {"cut.onnx", "truncated"},  {"words.onnx", "ONNX"},         {"empty.onnx", "empty"},
        {"absent.onnx", "No such"}, {"unknown.onnx", "Frobnicate"}, {BUILTIN_MODEL, "1x1x28x28"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(cases[i][1], "convoy run %s --input a.pb --output-dir none", cases[i][0]);
    }
    expect_refusal("limit", "convoy time huge.onnx");
    assert_int_not_equal(access("none", F_OK), 0);
}

static void a_bad_input_is_named(void **state) {
    (void)state;
    save_subtraction();
    save_tensor_proto("wide.pb", "", "1x4", (float[4]){0});
    expect_exit(0, "printf 'PK\\003\\004' >both.npz; echo 1,2 >table.csv");
    static const char *const cases[][2] = {
        {"a.pb", "\"b\" was not given"},
        {"a.pb a.pb a.pb", "3 inputs"},
        {"a.pb wide.pb", "1x4"},
        {"c=a.pb", "no input \"c\""},
        {"a=a.pb a=a.pb", "twice"},
        {"a=absent.npy", "cannot open absent.npy"},
        {"both.npz", ".npz"},
        {"table.csv", "table.csv: not an .npy"},
        {".", "directory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(cases[i][1], "convoy run sub.onnx --input %s --output-dir none",
                       cases[i][0]);
    }
    expect_refusal("cannot create", "convoy run sub.onnx --input a.pb a.pb --output-dir a.pb");
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    save_model("relu.onnx", (struct one_node){.op_type = "Relu", .a_shape = "2000"});
    save_tensor_proto("long.pb", "", "2000", (float[2000]){0});
    expect_refusal("cannot write",
                   "mkdir kept; echo old >kept/output_0.npy; trap '' XFSZ; ulimit -f 2; "
                   "convoy run relu.onnx --input long.pb --output-dir kept");
    expect_exit(0, "cat kept/*");
    assert_string_equal(printed(), "old\n");
}

static void a_leftover_output_of_another_model_is_pointed_out(void **state) {
    (void)state;
    save_subtraction();
    expect_exit(0, "mkdir used; : >used/output_1.npy; convoy run sub.onnx --input a.pb a.pb "
                   "--output-dir used");
    assert_contains(reported(), "used/output_1.npy is not from this run");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_go_by_name_or_in_order),
        cmocka_unit_test(whole_numbers_become_floats_unscaled),
        cmocka_unit_test(each_integer_input_takes_the_models_type),
        cmocka_unit_test(narrow_types_are_read_and_written_as_themselves),
        cmocka_unit_test(a_value_that_the_models_type_cannot_hold_is_named),
        cmocka_unit_test(a_bad_model_is_named_and_nothing_is_written),
        cmocka_unit_test(a_bad_input_is_named),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(a_leftover_output_of_another_model_is_pointed_out),
    };
    return run_in_scratch_folder(tests);
}
