/* The fused activations, whose vector code is our own, against their definitions and SLEEF. */
#include "core/float_mode.h"
#include "kernels/epilogue/activation.h"
#include "tests/kernels/support.h"

#include <float.h>
#include <math.h>
#include <sleef.h>

enum {
    COUNT = 20003, /* leaves a partial vector */
    SLOPES = COUNT + 16
};

static activate_fn *const functions[ISA_COUNT] = PER_ISA(convoy_activate);

static void activate(enum isa isa, struct activation activation, float *values, size_t count) {
    static float slopes[SLOPES];
    for (size_t i = 0; i < SLOPES; i++) {
        slopes[i] = activation.alpha;
    }
    const float_mode caller = flush_denormals();
    (isa == ISA_SCALAR ? convoy_activate_scalar : functions[isa])(
        &activation, slopes, values,
        &(struct pixel_block){.rows = 1, .columns = 1, .channels = count});
    restore_float_mode(caller);
}

/* Dense around zero, and out to where every exponential has overflowed. */
static float sample(size_t index) {
    const double t = 2.0 * (double)index / (COUNT - 1) - 1;
    return (float)(120 * t * t * t);
}

#define FOR_EACH_USABLE_ISA(isa)                                                                   \
    for (enum isa isa = ISA_GENERIC; (isa) < ISA_COUNT; (isa)++)                                   \
        if ((isa) == ISA_SCALAR || convoy_cpu_isas() & ISA_BIT(isa))

#define FOR_EACH_KIND(kind)                                                                        \
    for (convoy_activation kind = CONVOY_ACTIVATION_SWISH; convoy_activation_facts(kind); (kind)++)

static void each_is_within_a_few_units_in_the_last_place(void **state) {
    (void)state;
    static float values[COUNT];
    FOR_EACH_USABLE_ISA (isa)
        FOR_EACH_KIND (kind) {
            for (size_t i = 0; i < COUNT; i++) {
                values[i] = sample(i);
            }
            activate(isa, (struct activation){kind, 0.25F, 0.5F}, values, COUNT);
            for (size_t i = 0; i < COUNT; i++) {
                const double expected =
                    convoy_activation_facts(kind)->reference(sample(i), 0.25, 0.5);
                /* Where the result fades to zero, the unit is that of 1: the input has more noise.
                 */
                if (!(fabs(values[i] - expected) <= 3 * FLT_EPSILON * fmax(fabs(expected), 1))) {
                    fail_msg("%s of %.9g with %s is %.9g, not %.9g",
                             convoy_activation_facts(kind)->name, sample(i), convoy_isa_name(isa),
                             values[i], expected);
                }
            }
        }
}

static void a_fading_sigmoid_keeps_its_relative_accuracy(void **state) {
    (void)state;
    FOR_EACH_USABLE_ISA (isa) {
        for (int tenths = -800; tenths < 0; tenths++) {
            const float x = (float)tenths / 10;
            const float expected = 1 / (1 + Sleef_expf_u10(-x));
            float value = x;
            activate(isa, (struct activation){.kind = CONVOY_ACTIVATION_SIGMOID}, &value, 1);
            assert_true(fabsf(value - expected) <= (4 - x) * FLT_EPSILON * expected);
        }
    }
}

static void nan_stays_and_huge_values_reach_their_limits(void **state) {
    (void)state;
    FOR_EACH_USABLE_ISA (isa)
        FOR_EACH_KIND (kind) {
            const float inputs[] = {NAN, 1e30F, -1e30F, FLT_MAX, -FLT_MAX, INFINITY};
            float values[6];
            memcpy(values, inputs, sizeof values);
            activate(isa, (struct activation){kind, 0.25F, 0.5F}, values, 6);
            assert_true(isnan(values[0]));
            for (size_t i = 1; i < 6; i++) {
                assert_true(values[i] ==
                            (float)convoy_activation_facts(kind)->reference(inputs[i], 0.25, 0.5));
            }
        }
}

/* A wrong claim would let a max-pool go first, and give wrong answers silently. */
static void those_that_claim_to_never_fall_do_not(void **state) {
    (void)state;
    FOR_EACH_KIND (kind) {
        const struct activation_facts *facts = convoy_activation_facts(kind);
        for (int sign = -1; sign <= 1; sign += 2) {
            const float alpha = 0.25F * (float)sign;
            bool falls = false;
            for (size_t i = 1; i < COUNT; i++) {
                falls |= facts->reference(sample(i), alpha, 0.5) <
                         facts->reference(sample(i - 1), alpha, 0.5);
            }
            assert_int_equal(facts->never_falls(alpha), !falls && !facts->per_channel);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_within_a_few_units_in_the_last_place),
        cmocka_unit_test(a_fading_sigmoid_keeps_its_relative_accuracy),
        cmocka_unit_test(nan_stays_and_huge_values_reach_their_limits),
        cmocka_unit_test(those_that_claim_to_never_fall_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
