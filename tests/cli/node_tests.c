/* ONNX's own node tests, through `convoy verify`. */
#include "tests/cli/support/shell.h"

static bool in_full;

static void no_node_test_gives_a_wrong_answer(void **state) {
    (void)state;
    skip_without("node-tests");
    const char *isas[4];
    const size_t isa_count = usable_isas(isas);
    for (size_t isa = in_full ? 0 : isa_count - 1; isa < isa_count; isa++) {
        expect_exit(
            0, "CONVOY_TUNING=off CONVOY_ISA=%s convoy verify node-tests --allow-refused --json",
            isas[isa]);
        assert_int_equal(number_in(printed_json(), "failed"), 0);
        assert_true(number_in(printed_json(), "passed") >= 170);
    }
}

int main(int argc, char **argv) {
    in_full = argc > 1 && strcmp(argv[1], "full") == 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_node_test_gives_a_wrong_answer)};
    return run_in_scratch_folder(tests);
}
