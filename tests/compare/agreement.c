#include "bench/compare/agreement.h"
#include "tests/support/test.h"

#include <math.h>

static convoy_status agree(convoy_type type, const void *ours, const void *peers, size_t count) {
    const convoy_tensor tensor = {
        .name = "y", .type = type, .rank = 1, .dims = &count, .data = peers};
    return check_agreement(ours, &tensor, "them");
}

static void only_outputs_within_the_tolerance_agree(void **state) {
    (void)state;
    const float peers[] = {100, 1, INFINITY};
    assert_ok(agree(CONVOY_FLOAT32, (float[]){100, 1.009f, INFINITY}, peers, 3));
    assert_fails(agree(CONVOY_FLOAT32, (float[]){100, 1.011f, INFINITY}, peers, 3), CONVOY_INVALID,
                 "value 1 of output y is 1.011, but them gives 1");
    assert_fails(agree(CONVOY_FLOAT32, (float[]){NAN}, peers, 1), CONVOY_INVALID, "value 0");
    assert_fails(agree(CONVOY_FLOAT32, peers, (float[]){NAN}, 1), CONVOY_INVALID, "value 0");
}

static void a_float16_may_round_the_other_way(void **state) {
    (void)state;
    const uint16_t one = half_of_float(1), next = one + 1, further = one + 2;
    assert_ok(agree(CONVOY_FLOAT16, &next, &one, 1));
    assert_fails(agree(CONVOY_FLOAT16, &further, &one, 1), CONVOY_INVALID, "value 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_outputs_within_the_tolerance_agree),
        cmocka_unit_test(a_float16_may_round_the_other_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
