/* The commands, on a quantised model. */
#include "cli/digits/handwriting.h"
#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"
#include "tests/model/save.h"

#include <math.h>
#include <png.h>

#define ON_BYTES                                                                                   \
    "input x i8/1x3x6x6:~; QLinearConv x :.1 i8/:-7 i8/4x3x3x3:~ :.01 i8/:0 :2 u8/:90 -> y;"

static const json_t *quantization_of(const char *ports) {
    return json_object_get(json_array_get(json_object_get(printed_json(), ports), 0),
                           "quantization");
}

static void save_four(void) {
    struct picture picture = plain_picture(28, 28, (struct pixel){0, 0, 0, 255});
    write_digit(4, &(struct pen){5, 4, 20, 1.2F, {255, 255, 255, 255}}, &picture);
    save_png("four.png", &picture, PNG_FORMAT_GRAY);
    convoy_release(picture.pixels);
}

static void info_shows_the_scales(void **state) {
    (void)state;
    expect_exit(0, "convoy info " INT8_MODEL);
    assert_contains(printed(), "passes through uint8 with the scale 0.00392156886 and the zero "
                               "point 0\noutput");
    expect_exit(0, "convoy info " INT8_MODEL " --json");
    assert_string_equal(text_in(quantization_of("inputs"), "type"), "uint8");
    assert_true((float)number_in(quantization_of("inputs"), "scale") == 1.0F / 255);
    assert_int_equal(number_in(quantization_of("inputs"), "zero_point"), 0);
}

static void run_gives_whole_steps_of_the_outputs_scale(void **state) {
    (void)state;
    save_four();
    expect_exit(0, "convoy info " INT8_MODEL " --json");
    const double scale = number_in(quantization_of("outputs"), "scale");
    expect_exit(0, "convoy run " INT8_MODEL " --input four.png --output-dir out");
    convoy_tensor *output;
    assert_ok(load_tensor("out/output_0.npy", &output));
    const float *scores = output->data;
    for (size_t digit = 0; digit < 10; digit++) {
        assert_true(fabs(remainder(scores[digit], scale)) < 1e-4 * scale);
        assert_true(digit == 4 || scores[digit] < scores[4]);
    }
    convoy_release(output);
}

static void predict_and_eval_read_digits(void **state) {
    (void)state;
    save_four();
    expect_exit(0, "convoy predict four.png --json --model " INT8_MODEL);
    assert_int_equal(number_in(json_array_get(printed_json(), 0), "digit"), 4);
    skip_without("shared/mnist");
    expect_exit(0, "convoy eval shared/mnist/t10k-images* shared/mnist/t10k-labels* --limit 100"
                   " --json --model " INT8_MODEL);
    assert_true(number_in(printed_json(), "correct") >= 98);
}

/* Scores of 1 to 10 times the brightest pixel. Their probabilities, in steps of 1/200, add up to
 * only 199 of those. */
#define TEN_SCORES                                                                                 \
    "DequantizeLinear q :.0625 i8/:-128 -> f; ReduceMax f -> m; Mul m 1x10:# -> s;"                \
    "Softmax s -> p; QuantizeLinear p :.005 i8/:-100 -> b;"

static void a_quantised_softmax_gets_no_second_one(void **state) {
    (void)state;
    save_four();
    assert_true(save_text_model("bytes.onnx", "input q i8/1x784:~;" TEN_SCORES "output b"));
    assert_true(save_text_model("floats.onnx",
                                "input x 1x784:~; QuantizeLinear x :.0625 i8/:-128 -> q;" TEN_SCORES
                                "DequantizeLinear b :.005 i8/:-100 -> y; output y"));
    static const char *const models[] = {"floats.onnx", "bytes.onnx"};
    static const char *const pixels[] = {"", "--scale 16/255 --mean 128"};
    for (size_t i = 0; i < 2; i++) {
        expect_exit(0, "convoy predict four.png --json --model %s", models[i]);
        const json_t *all = json_object_get(json_array_get(printed_json(), 0), "probabilities");
        assert_true(fabs(json_number_value(json_array_get(all, 9)) - 0.63) < 1e-6);
        expect_exit(0, "convoy run %s --input four.png --top 1 %s", models[i], pixels[i]);
        assert_contains(printed(), "which holds probabilities");
        assert_contains(printed(), "63.00%       0.63      9");
    }
}

static void profile_names_the_users_nodes(void **state) {
    (void)state;
    assert_true(save_text_model("m.onnx", ON_BYTES
                                "DequantizeLinear y :2 u8/:90 -> f; Softplus f -> g; output g"));
    expect_exit(0, "CONVOY_TUNING=off convoy profile m.onnx --json");
    const json_t *first = json_array_get(json_object_get(printed_json(), "layers"), 0);
    assert_string_equal(text_in(first, "name"), "y");
    assert_contains(text_in(first, "kernel"), "int8");
}

static void compile_states_the_scales_of_integers(void **state) {
    (void)state;
    assert_true(save_text_model("m.onnx",
                                ON_BYTES "DequantizeLinear y :2 u8/:90 -> f; output y; output f"));
    expect_exit(0, "CONVOY_TUNING=off convoy compile m.onnx --name net --output-dir c >&2 &&"
                   " grep -E '_SCALE|_ZERO_POINT' c/net.h");
    assert_string_equal(printed(), "#define NET_INPUT_SCALE 1.00000001e-01F\n"
                                   "#define NET_INPUT_ZERO_POINT (-7)\n"
                                   "#define NET_OUTPUT_0_SCALE 2.00000000e+00F\n"
                                   "#define NET_OUTPUT_0_ZERO_POINT (90)\n");
}

static void verify_passes_onnxs_own_tests(void **state) {
    (void)state;
    skip_without("node-tests");
    expect_exit(0, "cd node-tests && convoy verify --json test_qlinearconv test_qlinearmatmul_2D*"
                   " test_qlinearmatmul_3D* test_matmulinteger test_quantizelinear"
                   " test_quantizelinear_axis test_dequantizelinear test_dequantizelinear_axis"
                   " test_dynamicquantizelinear* test_*convinteger*");
    assert_true(number_in(printed_json(), "passed") >= 16);
    assert_int_equal(number_in(printed_json(), "refused"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(info_shows_the_scales),
        cmocka_unit_test(run_gives_whole_steps_of_the_outputs_scale),
        cmocka_unit_test(predict_and_eval_read_digits),
        cmocka_unit_test(a_quantised_softmax_gets_no_second_one),
        cmocka_unit_test(profile_names_the_users_nodes),
        cmocka_unit_test(compile_states_the_scales_of_integers),
        cmocka_unit_test(verify_passes_onnxs_own_tests),
    };
    return run_in_scratch_folder(tests);
}
