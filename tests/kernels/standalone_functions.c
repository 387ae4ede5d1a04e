/* The vector functions that stand in for SLEEF's in standalone code, against libm's in double. */
#include "kernels/tensor/functions.h"
#include "tests/support/test.h"

#include <float.h>

/* Floats of every size, either sign, both infinities, and NaN. Denormal results may be off by two
 * steps. `growth` allows for an exponential's magnifying the rounding of a large argument. */
static void check(vec (*function)(vec), double (*reference)(double), double growth) {
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 1 << 13) {
        const vec x = vec_of_bits((vec_mask){0} + (int32_t)bits);
        const double expected = reference(x[0]);
        const float got = function(x)[LANES - 1];
        const double allowed =
            (8 + growth * fminf(fabsf(x[0]), 128)) * FLT_EPSILON * fabs(expected) +
            2 * FLT_TRUE_MIN;
        const bool right = isnan(expected) ? isnan(got)
                           : isinf((float)expected) || expected == 0
                               ? got == (float)expected
                               : fabs(got - expected) <= allowed;
        if (!right) {
            fail_msg("at %a it is %a, not %a", x[0], got, expected);
        }
    }
}

static void exp_spans_all_floats(void **state) {
    (void)state;
    check(vec_exp, exp, 1);
}

static void expm1_keeps_its_digits_near_zero(void **state) {
    (void)state;
    check(vec_expm1, expm1, 1);
}

static void tanh_is_right_to_a_millionth(void **state) {
    (void)state;
    check(vec_tanh, tanh, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_spans_all_floats),
        cmocka_unit_test(expm1_keeps_its_digits_near_zero),
        cmocka_unit_test(tanh_is_right_to_a_millionth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
