#include "convoy/model.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"

/* `expected` is JSON, with ' for ". */
static void assert_field(const char *key, const char *expected) {
    char *text = json_dumps(json_object_get(printed_json(), key), JSON_ENCODE_ANY);
    assert_non_null(text);
    for (char *quote = strchr(text, '"'); quote; quote = strchr(quote, '"')) {
        *quote = '\'';
    }
    assert_string_equal(text, expected);
    free(text);
}

static void save_convolution(const char *shape) {
    save_model("m.onnx", (struct one_node){.op_type = "Conv",
                                           .a_shape = shape,
                                           .b_shape = "4x2x3x3",
                                           .b_values = (float[72]){0}});
}

static void a_model_that_runs_shows_its_costs_and_nothing_is_tuned(void **state) {
    (void)state;
    save_convolution("1x2x7x7");
    expect_exit(0, "CONVOY_TUNING=tuned convoy info m.onnx --json && test ! -e tuned");
    assert_field("outputs", "[{'name': 'y', 'type': 'float32', 'shape': [1, 4, 5, 5], "
                            "'planned_shape': [1, 4, 5, 5], 'quantization': null}]");
    assert_field("open_dimensions", "[]");
    assert_field("opset", "13");
    assert_field("operators", "[{'name': 'Conv', 'count': 1}]");
    assert_field("weights", "72");
    assert_field("weight_bytes", "288");
    assert_field("flops", "3600");
    assert_true(number_in(printed_json(), "scratch_bytes") > 0);
    assert_field("runs", "true");
    assert_field("unsupported", "[]");
    expect_exit(0, "convoy info m.onnx");
    assert_contains(printed(), "input            a  float32  1x2x7x7\n"
                               "output           y  float32  1x4x5x5\n"
                               "open dimensions  none\n"
                               "opset            13\n"
                               "operators        1 node: 1 Conv\n"
                               "weights          72, stored in 288 bytes\n"
                               "operations       3.6 thousand in a run");
    assert_contains(printed(), "convoy can run this model");
}

static void open_dimensions_leave_the_costs_unknown_until_they_are_given(void **state) {
    (void)state;
    save_convolution("?x2x?x7");
    expect_exit(0, "convoy info m.onnx --json");
    assert_field("inputs", "[{'name': 'a', 'type': 'float32', 'shape': [null, 2, null, 7], "
                           "'planned_shape': null, 'quantization': null}]");
    assert_field("open_dimensions", "['a[0]', 'a[2]']");
    assert_field("flops", "null");
    assert_field("runs", "null");
    assert_field("unsupported", "[]");
    expect_exit(0, "convoy info m.onnx");
    assert_contains(printed(), "working memory   unknown until --shape");
    expect_exit(0, "convoy info m.onnx --shape 2x2x3x7");
    assert_contains(printed(), "2x2x3x7, declared as <?>x2x<?>x7");
    assert_contains(printed(), "1.44 thousand");
    expect_refusal("not 2x2x3x8", "convoy info m.onnx --shape 2x2x3x8");

    save_convolution("?x2x7x7");
    expect_exit(0, "convoy info m.onnx --json");
    assert_field("inputs", "[{'name': 'a', 'type': 'float32', 'shape': [null, 2, 7, 7], "
                           "'planned_shape': [1, 2, 7, 7], 'quantization': null}]");
    assert_field("flops", "3600");
}

static void an_input_that_decides_a_shape_is_named(void **state) {
    (void)state;
    save_model("m.onnx",
               (struct one_node){
                   .op_type = "Reshape", .a_shape = "4", .b_shape = "2", .b_type = CONVOY_INT64});
    expect_exit(0, "convoy info m.onnx --json");
    assert_field("runs", "null");
    assert_contains(text_in(printed_json(), "needs"), "input \"b\": it decides a shape");
}

static void a_refused_model_is_described_and_a_damaged_one_is_an_error(void **state) {
    (void)state;
    save_model("m.onnx", (struct one_node){.op_type = "LSTM", .name = "\033", .a_shape = "1x?"});
    expect_exit(0, "convoy info m.onnx --json");
    assert_field("runs", "false");
    assert_field("operators", "[{'name': 'LSTM', 'count': 1}]");
    assert_field("unsupported", "[{'reason': 'recurrent layers are not supported', 'count': 1, "
                                "'part': 'node', 'example': '\\u001B', 'operators': ['LSTM']}]");
    expect_exit(0, "convoy info m.onnx");
    assert_contains(printed(), "node \"?\" (LSTM): recurrent layers are not supported");

    save_model("m.onnx", (struct one_node){.op_type = "Relu", .a_shape = "99999x99999"});
    expect_exit(0, "convoy info m.onnx --json");
    assert_contains(
        text_in(json_array_get(json_object_get(printed_json(), "unsupported"), 0), "reason"),
        "too large");
    expect_refusal("truncated", "head -c 9000 " BUILTIN_MODEL " >cut.onnx; convoy info cut.onnx");
    assert_string_equal(printed(), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_that_runs_shows_its_costs_and_nothing_is_tuned),
        cmocka_unit_test(open_dimensions_leave_the_costs_unknown_until_they_are_given),
        cmocka_unit_test(an_input_that_decides_a_shape_is_named),
        cmocka_unit_test(a_refused_model_is_described_and_a_damaged_one_is_an_error),
    };
    return run_in_scratch_folder(tests);
}
