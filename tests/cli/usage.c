#include "core/size.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"

static void every_command_has_help_and_is_documented(void **state) {
    (void)state;
    expect_exit(0, "convoy --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p' >names");
    expect_exit(0, "grep -qx demo names && grep -qx verify names && for name in $(cat names); do "
                   "convoy $name --help >help && grep \"^Usage: convoy $name\" help || exit 1; "
                   "for word in $name $(sed -n 's/^  --\\([a-z-]*\\).*/--\\1/p' help); do "
                   "grep -q -e $word source/docs/command.md && "
                   "tr -d '\\\\' <source/cli/convoy.1 | grep -q -e $word || "
                   "{ echo $word is not documented; exit 1; }; done; done");
}

static void the_version_is_printed(void **state) {
    (void)state;
    expect_exit(0, "convoy --version | grep -x 'convoy [0-9]*\\.[0-9]*\\.[0-9]*'");
}

static void bad_usage_exits_with_two_and_names_the_fault(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "Usage: convoy COMMAND"},
        {"dmeo", "unknown command 'dmeo'"},
        {"demo --fast", "unknown option '--fast'"},
        {"demo extra", "unexpected argument 'extra'"},
        {"demo --digit 10", "from 0 to 9, not '10'"},
        {"demo --json=yes", "takes no value"},
        {"eval images", "too few arguments"},
        {"predict", "too few arguments"},
        {"predict a --model", "--model needs a value"},
        {"predict a --model --json", "--model needs a value"},
        {"predict a --model b --model=c", "given twice"},
        {"run m --input a", "--output-dir DIR is required"},
        {"run m --input a --top 0", "from 1 to"},
        {"run m --input a --output-dir d --labels l", "need --top"},
        {"run m --input a --top 1 --mean 1,,2", "--mean takes a number"},
        {"run m --input a --top 1 --mean 1,2,3,4,5", "--mean takes a number"},
        {"run m --input a --top 1 --scale 1/0", "--scale takes a number"},
        {"run m --input a --top 1 --std 1,0,1", "cannot be 0"},
        {"run m --input a --top 1 --crop 224", "such as 224/256"},
        {"run m --input a --top 1 --crop 1 --fit stretch", "does not go with"},
        {"run m --input a --top 1 --filter box", "one of bilinear, bicubic"},
        {"check --mean 1", "needs a MODEL"},
        {"info --shape 1x3", "needs a MODEL"},
        {"time --iterations -1", "whole number"},
        {"time --iterations 99999999999999999999999", "whole number"},
        {"time m --conv 1x1x1x1,k=1,f=1", "--conv goes with neither"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_exit(2, "convoy %s", cases[i][0]);
        assert_contains(reported(), cases[i][1]);
        assert_string_equal(printed(), "");
    }
}

static void lost_output_is_a_failure(void **state) {
    (void)state;
    skip_without("/dev/full");
    expect_refusal("cannot write to standard output", "convoy info --json >/dev/full");
}

static void a_name_stays_text(void **state) {
    (void)state;
    const float weight = 1;
    save_model("odd.onnx", (struct one_node){.op_type = "Conv",
                                             .name = "<a&\"b>\xFF\033[2J\xC3\xA9",
                                             .a_shape = "1x1x4x4",
                                             .b_shape = "1x1x1x1",
                                             .b_values = &weight});
    expect_exit(0, "convoy tune odd.onnx --json");
    assert_string_equal(
        text_in(json_array_get(json_object_get(printed_json(), "layers"), 0), "name"),
        "<a&\"b>\xEF\xBF\xBD\033[2J\xC3\xA9");
    expect_exit(0, "convoy tune odd.onnx");
    assert_contains(printed(), "<a&\"b>?"
                               "?[2J\xC3\xA9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_and_is_documented),
        cmocka_unit_test(the_version_is_printed),
        cmocka_unit_test(bad_usage_exits_with_two_and_names_the_fault),
        cmocka_unit_test(lost_output_is_a_failure),
        cmocka_unit_test(a_name_stays_text),
    };
    return run_in_scratch_folder(tests);
}
