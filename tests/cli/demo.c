#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"

static void the_demo_is_plain_in_a_pipe(void **state) {
    (void)state;
    expect_exit(0, "convoy demo");
    assert_string_equal(reported(), "");
    static const char *const parts[] = {
        "Model: built-in", "@@",       "Convolution28", "Convolution110",  "naive",
        "im2col",          "winograd", "direct",        "Prediction: 3 (", NULL};
    for (const char *const *part = parts; *part; part++) {
        assert_contains(printed(), *part);
    }
    for (const char *c = printed(); *c; c++) {
        assert_true(*c == '\n' || (*c >= ' ' && *c <= '~'));
    }
}

static void the_demo_reads_the_digit_asked_for_with_the_model_given(void **state) {
    (void)state;
    expect_exit(0, "convoy demo --digit 8 --model " BUILTIN_MODEL " --json");
    assert_int_equal(number_in(printed_json(), "digit"), 8);
    assert_string_equal(text_in(printed_json(), "model"), BUILTIN_MODEL);
}

static void tuning_ranks_the_candidates_and_is_remembered(void **state) {
    (void)state;
    expect_exit(0, "rm -rf cache; convoy tune --json");
    json_t *tuned = json_incref(json_object_get(printed_json(), "layers"));
    assert_int_equal(json_array_size(tuned), 2);
    expect_exit(
        0, "test -s cache/convoy/tuning.txt && CONVOY_VERBOSE=1 convoy time --iterations 1 --json");
    assert_contains(reported(), "remembered");
    size_t i, j;
    json_t *layer, *candidate;
    json_array_foreach(tuned, i, layer) {
        const json_t *candidates = json_object_get(layer, "candidates");
        assert_true(json_array_size(candidates) >= 4);
        assert_string_equal(text_in(json_array_get(candidates, 0), "kernel"),
                            text_in(layer, "kernel"));
        double previous_us = 0;
        json_array_foreach(candidates, j, candidate) {
            assert_true(number_in(candidate, "median_us") >= previous_us);
            previous_us = number_in(candidate, "median_us");
        }
        assert_contains(printed(), text_in(layer, "kernel"));
    }
    json_decref(tuned);
}

static void first_use_is_remembered_unless_tuning_is_off(void **state) {
    (void)state;
    expect_exit(0, "rm -rf cache; CONVOY_TUNING=off convoy time --iterations 1 && test ! -e cache");
    expect_exit(0, "convoy time --iterations 1 && test -s cache/convoy/tuning.txt");
}

static void run_uses_what_is_remembered_and_measures_nothing(void **state) {
    (void)state;
    static const float blank[28 * 28];
    save_tensor_proto("blank.pb", "", "1x1x28x28", blank);
    const char *run =
        "CONVOY_VERBOSE=1 convoy run " BUILTIN_MODEL " --input blank.pb --output-dir o";
    expect_exit(0, "rm -rf cache; %s && test ! -e cache", run);
    assert_contains(reported(), "(rule;");
    expect_exit(0, "convoy tune && %s", run);
    assert_contains(reported(), "(remembered;");
}

static void an_unwritable_cache_costs_only_a_warning(void **state) {
    (void)state;
    expect_exit(0, "touch file; XDG_CACHE_HOME=$PWD/file convoy time --iterations 1 --json");
    assert_contains(reported(), "warning");
    assert_int_equal(number_in(printed_json(), "iterations"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_demo_is_plain_in_a_pipe),
        cmocka_unit_test(the_demo_reads_the_digit_asked_for_with_the_model_given),
        cmocka_unit_test(tuning_ranks_the_candidates_and_is_remembered),
        cmocka_unit_test(first_use_is_remembered_unless_tuning_is_off),
        cmocka_unit_test(run_uses_what_is_remembered_and_measures_nothing),
        cmocka_unit_test(an_unwritable_cache_costs_only_a_warning),
    };
    return run_in_scratch_folder(tests);
}
