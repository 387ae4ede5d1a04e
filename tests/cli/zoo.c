/* Other people's models, through `convoy verify`. */
#include "core/size.h"
#include "tests/cli/support/shell.h"

static bool in_full;

static void real_models_pass_under_every_family_and_instruction_set(void **state) {
    (void)state;
    static const char *const families[] = {"naive", "", "im2col", "winograd", "direct"};
    skip_without("shared/models");
    const char *isas[4];
    const size_t isa_count = usable_isas(isas);
    for (size_t isa = in_full ? 0 : isa_count - 1; isa < isa_count; isa++) {
        /* The naive kernel is slow, and the same under every set. */
        for (size_t family = isa + 1 < isa_count; family < COUNT_OF(families); family++) {
            expect_exit(0,
                        "cd shared/models; CONVOY_TUNING=off CONVOY_ISA=%s CONVOY_KERNEL=%s convoy "
                        "verify --json %s",
                        isas[isa], families[family],
                        in_full ? "*/"
                                : "mnist-8 mnist-keras2onnx mnist-dynamo-external kws-dscnn");
            assert_true(number_in(printed_json(), "passed") >= (in_full ? 15 : 4));
        }
    }
}

static void a_model_with_retired_operators_is_refused_by_name(void **state) {
    (void)state;
    skip_without("shared/models-refused");
    expect_exit(1, "convoy verify shared/models-refused --json");
    assert_int_equal(number_in(printed_json(), "refused"), 1);
    assert_contains(printed(), "ImageScaler");
}

int main(int argc, char **argv) {
    in_full = argc > 1 && strcmp(argv[1], "full") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_models_pass_under_every_family_and_instruction_set),
        cmocka_unit_test(a_model_with_retired_operators_is_refused_by_name),
    };
    return run_in_scratch_folder(tests);
}
