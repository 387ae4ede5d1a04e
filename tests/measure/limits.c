#include "measure/limits.h"
#include "kernels/probe/probe.h"
#include "tests/support/test.h"

#include <math.h>

static void the_probe_does_the_arithmetic_that_it_claims(void **state) {
    (void)state;
    const struct probe *probe = &convoy_probe_generic;
    assert_int_equal(2 * (size_t)probe->multiply_add(100, 1), 100 * probe->flops_per_round);
}

static void any_working_set_gives_a_rate(void **state) {
    (void)state;
    struct contestant peak = convoy_peak_contestant(ISA_GENERIC);
    struct race race = {.contestants = &peak, .count = 1, .most_rounds = 1};
    assert_ok(convoy_race_begin(&race));
    assert_ok(convoy_race_round(&race));
    double rate = convoy_peak_gflops(&race, &peak);
    convoy_race_end(&race);
    assert_true(isfinite(rate) && rate > 0);
    for (size_t bytes = 0; bytes < 5000; bytes += 1001) {
        assert_ok(convoy_peak_bandwidth(ISA_GENERIC, bytes, 100, &rate));
        assert_true(isfinite(rate) && rate > 0);
    }
    assert_fails(convoy_peak_bandwidth(ISA_GENERIC, SIZE_MAX, 100, &rate), CONVOY_OUT_OF_MEMORY,
                 "memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_probe_does_the_arithmetic_that_it_claims),
        cmocka_unit_test(any_working_set_gives_a_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
