/* The transforms against what their interpolation points define, in double precision. */
#include "core/size.h"
#include "kernels/winograd/transforms.h"
#include "tests/support/test.h"

#include <math.h>

/* Outputs, taps and dropped pairs. */
static const struct winograd_form forms[] = {
    {2, 3, 0}, {4, 3, 0}, {6, 3, 0}, {2, 5, 0}, {3, 5, 0}, {4, 5, 0}, {6, 5, 0}, {2, 2, 0},
    {4, 2, 0}, {5, 2, 0}, {2, 3, 1}, {4, 3, 1}, {2, 3, 2}, {2, 5, 1}, {2, 2, 1}, {3, 2, 1}};

struct matrices {
    double input[MAX_POINTS][MAX_POINTS];   /* [point][input] */
    double filter[MAX_POINTS][MAX_TAPS];    /* [point][tap] */
    double output[MAX_OUTPUTS][MAX_POINTS]; /* [output][point] */
};

/* The transforms are linear, so each unit vector reveals one column. */
static struct matrices matrices_of(struct winograd_form form) {
    const size_t points = point_count(form);
    struct matrices matrices = {0};
    const struct winograd_form whole = {form.outputs + 2 * form.dropped_pairs, form.taps, 0};
    filter_matrix(whole, matrices.filter);
    if (has_infinity(form)) {
        memmove(matrices.filter[points - 1], matrices.filter[point_count(whole) - 1],
                sizeof *matrices.filter);
    }
    for (size_t column = 0; column < points; column++) {
        vec unit[MAX_POINTS] = {0}, values[MAX_POINTS] = {0}, outputs[MAX_OUTPUTS] = {0};
        unit[column] = vec_broadcast(1);
        input_transform(form, unit, values);
        output_transform(form, unit, outputs);
        for (size_t point = 0; point < points; point++) {
            matrices.input[point][column] = values[point][0];
        }
        for (size_t output = 0; output < form.outputs; output++) {
            matrices.output[output][column] = outputs[output][0];
        }
    }
    return matrices;
}

/* Row i is a polynomial whose roots are all the finite points but the i-th. It is monic unless the
 * form is shortened. */
static void input_rows_vanish_at_the_other_points(void **state) {
    (void)state;
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        const struct matrices matrices = matrices_of(forms[index]);
        const size_t points = point_count(forms[index]);
        const size_t finite = 2 * pair_count(forms[index]) + 1;
        for (size_t row = 0; row < points; row++) {
            assert_true(forms[index].dropped_pairs > 0 ||
                        matrices.input[row][row < finite ? finite - 1 : finite] == 1);
            for (size_t at = 0; at < finite; at++) {
                double value = 0;
                for (size_t power = points; power-- > 0;) {
                    value = value * finite_point(forms[index], at) + matrices.input[row][power];
                }
                assert_true((value == 0) == (at != row));
            }
        }
    }
}

/* Output k must take tap t times input k + t once, and no other product at all. */
static void each_form_is_exactly_a_correlation(void **state) {
    (void)state;
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        const struct winograd_form form = forms[index];
        const struct matrices m = matrices_of(form);
        for (size_t output = 0; output < form.outputs; output++) {
            for (size_t tap = 0; tap < form.taps; tap++) {
                for (size_t input = 0; input < point_count(form); input++) {
                    double share = 0;
                    for (size_t i = 0; i < point_count(form); i++) {
                        share += m.output[output][i] * m.filter[i][tap] * m.input[i][input];
                    }
                    assert_true(fabs(share - (input == output + tap)) < 1e-12);
                }
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_rows_vanish_at_the_other_points),
        cmocka_unit_test(each_form_is_exactly_a_correlation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
