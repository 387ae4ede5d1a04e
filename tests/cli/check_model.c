/* convoy check MODEL --input FILE */
#include "core/random.h"
#include "core/size.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"

#include <math.h>

#define CHECK "convoy check conv.onnx --input x.pb"
#define WINOGRAD " --kernel winograd_6x6_3x3_generic"

/* A random layer, and an input with one odd value in it. */
static void save_case(float odd_value) {
    static float weights[8 * 8 * 3 * 3], input[8 * 20 * 20];
    random_fill(&(uint64_t){1}, 0.2F, weights, COUNT_OF(weights));
    random_fill(&(uint64_t){2}, 1, input, COUNT_OF(input));
    input[9 * 20 + 9] = odd_value;
    save_model("conv.onnx", (struct one_node){.op_type = "Conv",
                                              .name = "blur \"1\"",
                                              .a_shape = "1x8x20x20",
                                              .b_shape = "8x8x3x3",
                                              .b_values = weights});
    save_tensor_proto("x.pb", "", "1x8x20x20", input);
}

static const json_t *layer_at(size_t index) {
    return json_array_get(json_object_get(printed_json(), "layers"), index);
}

static void every_convolution_is_reported(void **state) {
    (void)state;
    static float picture[28 * 28];
    random_fill(&(uint64_t){0}, 1, picture, COUNT_OF(picture));
    save_tensor_proto("x.pb", "", "1x1x28x28", picture);
    expect_exit(0, "convoy check " BUILTIN_MODEL " --input x.pb --json && test ! -e cache");
    assert_int_equal(number_in(printed_json(), "passed"), 2);
    for (size_t i = 0; i < 2; i++) {
        assert_true(number_in(layer_at(i), "error") > 0 && number_in(layer_at(i), "error") < 1e-4);
    }
    assert_null(layer_at(2));
}

static void an_outlier_shows_in_the_local_error(void **state) {
    (void)state;
    save_case(1);
    expect_exit(0, CHECK WINOGRAD " --json");
    assert_string_equal(text_in(layer_at(0), "name"), "blur \"1\"");
    assert_string_equal(text_in(layer_at(0), "kernel"), "winograd_6x6_3x3_generic");
    assert_true(number_in(layer_at(0), "local_error") < 1e-4);

    save_case(65535);
    expect_exit(0, CHECK WINOGRAD " --json");
    assert_true(number_in(layer_at(0), "error") < 1e-4);
    assert_true(number_in(layer_at(0), "local_error") > 1e-3);
    expect_exit(0, CHECK WINOGRAD);
    assert_contains(printed(), "CONVOY_ACCURACY=strict");
    expect_exit(0, "CONVOY_ACCURACY=strict " CHECK " --json");
    assert_true(number_in(layer_at(0), "local_error") < 1e-5);
}

static void a_nan_fails_only_if_it_spreads(void **state) {
    (void)state;
    save_case(NAN);
    expect_exit(0, CHECK " --kernel direct");
    expect_exit(1, CHECK WINOGRAD " --json");
    assert_true(json_is_null(json_object_get(layer_at(0), "error")));
}

static void mistakes_are_named(void **state) {
    (void)state;
    save_case(1);
    expect_refusal("\"a\" was not given", "convoy check conv.onnx");
    expect_refusal("missing.npy", "convoy check conv.onnx --input missing.npy");
    expect_exit(2, "convoy check --input x.pb");
    expect_exit(2, CHECK " --cases 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_convolution_is_reported),
        cmocka_unit_test(an_outlier_shows_in_the_local_error),
        cmocka_unit_test(a_nan_fails_only_if_it_spreads),
        cmocka_unit_test(mistakes_are_named),
    };
    return run_in_scratch_folder(tests);
}
