#include "bench/compare/agreement.h"
#include "tests/support/test.h"

#include <math.h>

static void only_outputs_within_the_tolerance_agree(void **state) {
    (void)state;
    const float peers[] = {100, 1, INFINITY};
    assert_ok(check_agreement((float[]){100, 1.009f, INFINITY}, peers, 3, "them"));
    assert_fails(check_agreement((float[]){100, 1.011f, INFINITY}, peers, 3, "them"),
                 CONVOY_INVALID, "value 1 is 1.011, but them gives 1");
    assert_fails(check_agreement((float[]){NAN}, peers, 1, "them"), CONVOY_INVALID, "value 0");
    assert_fails(check_agreement(peers, (float[]){NAN}, 1, "them"), CONVOY_INVALID, "value 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_outputs_within_the_tolerance_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
