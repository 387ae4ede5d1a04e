#include "core/size.h"
#include "core/types.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"

#include <math.h>

#define SET "case/test_data_set_0/"

/* The right answer is {1000, 1}, so the tolerance is 0.10001. */
static void save_case(const char *shape, const float *expected) {
    expect_exit(0, "rm -rf case; mkdir -p " SET);
    save_model("case/model.onnx",
               (struct one_node){.op_type = "Sub", .a_shape = "2", .b_shape = "2"});
    save_tensor_proto(SET "input_0.pb", "a", "2", (float[]){1001, 3});
    save_tensor_proto(SET "input_1.pb", "b", "2", (float[]){1, 2});
    save_tensor_proto(SET "output_0.pb", "y", shape, expected);
}

static void assert_counts(int passed, int failed, int refused) {
    assert_int_equal(number_in(printed_json(), "passed"), passed);
    assert_int_equal(number_in(printed_json(), "failed"), failed);
    assert_int_equal(number_in(printed_json(), "refused"), refused);
}

static void the_tolerance_follows_the_largest_expected_value(void **state) {
    (void)state;
    static const struct {
        float expected[2];
        bool passes;
    } cases[] = {{{1000, 1.099f}, true},
                 {{1000, 1.101f}, false},
                 {{1000, NAN}, false},
                 {{INFINITY, 1}, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save_case("2", cases[i].expected);
        expect_exit(!cases[i].passes, "convoy verify case --json");
        assert_counts(cases[i].passes, !cases[i].passes, 0);
    }
}

/* A TensorProto with one element of two bytes at most: its shape, its type and its raw data. */
static void save_element(const char *path, convoy_type type, uint16_t bits) {
    const uint8_t size = (uint8_t)type_bytes(type);
    const uint8_t message[] = {1 << 3,     1,    2 << 3,     (uint8_t)type,
                               9 << 3 | 2, size, bits & 255, bits >> 8};
    save_bytes(path, (struct bytes){message, 6 + (size_t)size});
}

static void a_float16_may_be_off_by_its_last_place_and_a_byte_not(void **state) {
    (void)state;
    static const struct {
        convoy_type type;
        uint16_t got, expected;
        bool passes;
    } cases[] = {{CONVOY_FLOAT16, 0x3C01, 0x3C00, true},
                 {CONVOY_FLOAT16, 0x3C02, 0x3C00, false},
                 {CONVOY_UINT8, 255, 255, true},
                 {CONVOY_UINT8, 254, 255, false},
                 {CONVOY_BOOL, 0, 1, false}};
    expect_exit(0, "rm -rf case; mkdir -p " SET);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save_model(
            "case/model.onnx",
            (struct one_node){.op_type = "Identity", .a_shape = "1", .a_type = cases[i].type});
        save_element(SET "input_0.pb", cases[i].type, cases[i].got);
        save_element(SET "output_0.pb", cases[i].type, cases[i].expected);
        expect_exit(!cases[i].passes, "convoy verify case");
        assert_contains(printed(), cases[i].passes ? "1 passed" : "was expected");
    }
}

static void the_shape_must_match(void **state) {
    (void)state;
    save_case("1x2", (float[]){1000, 1});
    expect_exit(1, "convoy verify case");
    assert_contains(printed(), "float32 1x2 was expected");
}

static void every_data_set_counts(void **state) {
    (void)state;
    save_case("2", (float[]){1000, 1});
    expect_exit(0, "cp -r " SET " case/test_data_set_5");
    save_tensor_proto("case/test_data_set_5/output_0.pb", "y", "2", (float[]){1000, 2});
    expect_exit(1, "convoy verify case");
    assert_contains(printed(),
                    "test_data_set_5: output \"y\" has 1 at element 1, but 2 was expected");
}

static void inputs_go_by_name_only_if_the_model_has_it(void **state) {
    (void)state;
    save_case("2", (float[]){1000, 1});
    expect_exit(
        0,
        "cd " SET
        " && mv input_0.pb t && mv input_1.pb input_0.pb && mv t input_1.pb && convoy verify ..");
    save_case("2", (float[]){1000, 1});
    save_tensor_proto(SET "input_0.pb", "other", "2", (float[]){1001, 3});
    expect_exit(0, "convoy verify case");
}

static void nothing_to_check_is_not_a_pass(void **state) {
    (void)state;
    static const char *const missing[] = {SET "output_0.pb", SET "input_1.pb", SET,
                                          "case/model.onnx", "case"};
    for (size_t i = 0; i < COUNT_OF(missing); i++) {
        save_case("2", (float[]){1000, 1});
        expect_exit(1, "rm -r %s; convoy verify case --json", missing[i]);
        assert_counts(0, 1, 0);
    }
}

static void refusals_are_counted_apart_in_a_folder_of_cases(void **state) {
    (void)state;
    save_case("2", (float[]){1000, 1});
    expect_exit(0, "mkdir all && cp -r case all/good && cp -r case all/odd");
    save_model("all/odd/model.onnx",
               (struct one_node){.op_type = "Frobnicate", .a_shape = "2", .b_shape = "2"});
    expect_exit(1, "convoy verify all --json");
    assert_counts(1, 0, 1);
    assert_contains(printed(), "Frobnicate");
    expect_exit(0, "convoy verify all --allow-refused");
    assert_contains(printed(), "1 passed, 0 failed, 1 refused");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tolerance_follows_the_largest_expected_value),
        cmocka_unit_test(a_float16_may_be_off_by_its_last_place_and_a_byte_not),
        cmocka_unit_test(the_shape_must_match),
        cmocka_unit_test(every_data_set_counts),
        cmocka_unit_test(inputs_go_by_name_only_if_the_model_has_it),
        cmocka_unit_test(nothing_to_check_is_not_a_pass),
        cmocka_unit_test(refusals_are_counted_apart_in_a_folder_of_cases),
    };
    return run_in_scratch_folder(tests);
}
