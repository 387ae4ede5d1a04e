/* Every kernel on seeded random requests. `convoy check --seed N --cases 1` replays one, and
 * `convoy check` also names a kernel that crashes. */
#include "dispatch/check/random_request.h"
#include "tests/kernels/support.h"

#include <stdio.h>

#if defined(CONVOY_SANITIZED)
#define NATIVE_CASES 130
#else
#define NATIVE_CASES 390
#endif

/* Returns the CPU features of the kernels that passed. */
static unsigned check_random_cases(enum element_type type) {
    const size_t cases = quick() ? 52 : NATIVE_CASES;
    const size_t least_passes = cases / 32;
    size_t *passes =
        test_calloc(convoy_kernel_count() + convoy_portable_kernel_count, sizeof *passes);
    size_t failures = 0;
    for (uint64_t seed = 0; seed < cases && failures < 20; seed++) {
        const convoy_conv_shape shape = convoy_random_shape(seed);
        struct conv_request request;
        assert_ok(convoy_random_request_of(type, &shape, seed, &request));
        failures += check_all_kernels(&request, seed, passes);
    }
    assert_int_equal(failures, 0);

    unsigned features = 0;
    for (size_t i = 0; any_kernel_at(i); i++) {
        const struct conv_kernel *kernel = any_kernel_at(i);
        if (kernel->type != type) {
            continue;
        }
        if (!is_tested(kernel)) {
            print_message("skipped %s\n", kernel->name);
        } else if (passes[i] < least_passes) {
            fail_msg("only %zu cases reach %s: give it a shape class", passes[i], kernel->name);
        }
        features |= passes[i] ? kernel->features : 0;
    }
    test_free(passes);
    return features;
}

static void every_float_kernel_matches_the_reference(void **state) {
    (void)state;
    check_random_cases(ELEMENT_FLOAT32);
}

/* A suite that emulates CPU features lists them in CONVOY_TEST_FEATURES, since their kernels would
 * otherwise just be skipped if it failed to. */
static void every_8_bit_kernel_equals_the_reference(void **state) {
    (void)state;
    char ran[64] = "";
    for (unsigned rest = check_random_cases(ELEMENT_INT8); rest; rest &= rest - 1) {
        const size_t used = strlen(ran);
        snprintf(ran + used, sizeof ran - used, "%s%s", used ? " " : "", convoy_feature_name(rest));
    }
    const char *expected = getenv("CONVOY_TEST_FEATURES");
    if (expected) {
        assert_string_equal(ran[0] ? ran : "none", expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float_kernel_matches_the_reference),
        cmocka_unit_test(every_8_bit_kernel_equals_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
