/* convoy run --top, on an Identity model, so that the input is the scores. */
#include "cli/run/labels.h"
#include "core/size.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"

#include <math.h>

#define BYTES(text) ((struct bytes){(const unsigned char *)(text), sizeof(text) - 1})
#define RUN "convoy run m.onnx --input scores.pb "

static void save_scores(const char *shape, const float *scores) {
    save_model("m.onnx", (struct one_node){.op_type = "Identity", .a_shape = shape});
    save_tensor_proto("scores.pb", "", shape, scores);
}

static void assert_ranked(size_t row, size_t place, int index, double probability) {
    const json_t *rows = json_object_get(printed_json(), "top");
    const json_t *best =
        json_array_get(json_object_get(json_array_get(rows, row), "classes"), place);
    assert_int_equal(number_in(best, "class"), index);
    assert_true(fabs(number_in(best, "probability") - probability) < 1e-6);
}

static void logits_get_a_softmax_and_probabilities_do_not(void **state) {
    (void)state;
    save_scores("1x3", (float[]){logf(2), logf(5), logf(3)});
    expect_exit(0, RUN "--top 2 --json");
    assert_ranked(0, 0, 1, 0.5);
    assert_ranked(0, 1, 2, 0.3);
    assert_true(json_is_null(
        json_object_get(json_array_get(json_object_get(printed_json(), "outputs"), 0), "file")));
    save_scores("3", (float[]){0.25f, 0.125f, 0.625f});
    expect_exit(0, "printf 'ant\\nbee\\ncat\\n' >labels; " RUN "--top 9 --labels labels");
    assert_contains(printed(), "Best of 3 classes in \"y\", which holds probabilities\n\n"
                               "scores.pb\n"
                               "probability      score  class  label\n"
                               "     62.50%      0.625      2  cat\n"
                               "     25.00%       0.25      0  ant\n"
                               "     12.50%      0.125      1  bee\n");
}

static void each_row_of_a_batch_is_ranked_with_ties_in_order(void **state) {
    (void)state;
    save_scores("3x3x1x1", (float[]){-INFINITY, 1000, 1000, INFINITY, 0, 1, 1, 0, 0});
    expect_exit(0, RUN "--top 2 --output-dir out --json && test -s out/output_0.npy");
    assert_ranked(0, 0, 1, 0.5);
    assert_ranked(0, 1, 2, 0.5);
    assert_ranked(1, 0, 0, 1);
    assert_ranked(1, 1, 2, 0);
    assert_ranked(2, 0, 0, M_E / (M_E + 2));
}

static void rows_are_named_after_their_pictures(void **state) {
    (void)state;
    save_model("m.onnx", (struct one_node){.op_type = "Identity", .a_shape = "?x4"});
    expect_exit(0, "echo P2 2 2 1 0 1 0 0 >one.pgm; echo P2 2 2 1 0 0 0 1 >three.pgm;"
                   "convoy run m.onnx --input one.pgm three.pgm --top 1 --json");
    assert_ranked(0, 0, 1, 1);
    assert_ranked(1, 0, 3, 1);
    assert_string_equal(text_in(json_array_get(json_object_get(printed_json(), "top"), 1), "input"),
                        "three.pgm");
}

static void what_cannot_be_ranked_is_named(void **state) {
    (void)state;
    save_scores("1x3", (float[]){1, NAN, 2});
    expect_refusal("is NaN for class 1", RUN "--top 1");
    expect_refusal("named \"z\"", RUN "--top 1 --top-output z");
    expect_refusal("4 labels, but the output \"y\" has 3 classes; look for a title",
                   "seq 4 >labels; " RUN "--top 1 --labels labels");
    expect_refusal("cannot open absent", RUN "--top 1 --labels absent");
    save_scores("1x2x2", (float[4]){0});
    expect_refusal("y, float32 1x2x2", RUN "--top 1");
    save_scores("4x1", (float[4]){0});
    expect_refusal("y, float32 4x1", RUN "--top 1");
}

static convoy_status read_labels(struct bytes file, char joined[64]) {
    save_bytes("labels", file);
    json_t *labels;
    const convoy_status status = load_labels("labels", &labels);
    *joined = '\0';
    for (size_t i = 0; i < json_array_size(labels); i++) {
        joined = stpcpy(stpcpy(joined, json_string_value(json_array_get(labels, i))), "|");
    }
    json_decref(labels);
    return status;
}

static void label_files_are_read_as_people_save_them(void **state) {
    (void)state;
    const struct bytes files[] = {
        BYTES("a, b\n\xC3\xA9"),
        BYTES("\xEF\xBB\xBF\r\n a, b\t\r\n\xC3\xA9\r\n\r\n"),
        BYTES("a, b\r\xC3\xA9\r"),
        BYTES("\xFF\xFE"
              "a\0,\0 \0b\0\r\0\n\0\xE9\0"),
        BYTES("0: a, b\n1: \xC3\xA9\n"),
        BYTES("1,\xC3\xA9\n0,a, b\n"),
        BYTES("\"1\",\xC3\xA9,\n,,\n\n\"0\",\"a, b\",\n"),
        BYTES("{0: 'a, b',\n 1: '\xC3\xA9'}"),
        BYTES("[\n\"a, b\", \"\\u00e9\"]"),
        BYTES("{\"1\": [\"n2\", \"\xC3\xA9\"], \"0\": [\"n1\", \"a, b\"]}"),
        BYTES("{\"depth\": 5, \"id2label\": {\"0\": \"a, b\", \"1\": \"\xC3\xA9\"}}"),
    };
    char joined[64];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(read_labels(files[i], joined));
        assert_string_equal(joined, "a, b|\xC3\xA9|");
    }
    assert_ok(read_labels(BYTES("\xFE\xFF\x20\xAC\0\n\xD8\x3D\xDC\x08"), joined));
    assert_string_equal(joined, "\xE2\x82\xAC|\xF0\x9F\x90\x88|");
    assert_fails(read_labels(BYTES("\xFE\xFF\xD8\x3D"), joined), CONVOY_INVALID, "UTF-16");
    assert_ok(read_labels(BYTES("[none]\n\n0 deg\n"), joined));
    assert_string_equal(joined, "[none]||0 deg|");
    assert_ok(read_labels(BYTES("0 deg\n0 rad\n"), joined));
    assert_string_equal(joined, "0 deg|0 rad|");
    assert_fails(read_labels(BYTES(" \n"), joined), CONVOY_INVALID, "labels: it holds no labels");
    assert_fails(read_labels(BYTES("a\0b"), joined), CONVOY_INVALID, "not UTF-8 text");
    assert_fails(read_labels(BYTES("[\"a\",\n\"b"), joined), CONVOY_INVALID, "bad JSON on line 2");
    assert_fails(read_labels(BYTES("{\"1\": \"a\"}"), joined), CONVOY_INVALID, "for class 0");
}

static void a_blank_line_is_a_class_only_if_one_needs_it(void **state) {
    (void)state;
    expect_exit(0, "printf 'ant\\n\\ncat\\n' >labels");
    save_scores("3", (float[]){0, 0, 1});
    expect_exit(0, RUN "--top 1 --labels labels | grep '2  cat'");
    save_scores("2", (float[]){0, 1});
    expect_exit(0, RUN "--top 1 --labels labels | grep '1  cat'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_get_a_softmax_and_probabilities_do_not),
        cmocka_unit_test(each_row_of_a_batch_is_ranked_with_ties_in_order),
        cmocka_unit_test(rows_are_named_after_their_pictures),
        cmocka_unit_test(what_cannot_be_ranked_is_named),
        cmocka_unit_test(label_files_are_read_as_people_save_them),
        cmocka_unit_test(a_blank_line_is_a_class_only_if_one_needs_it),
    };
    return run_in_scratch_folder(tests);
}
