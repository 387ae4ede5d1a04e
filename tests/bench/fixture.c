/* The gate before every timing. */
#include "bench/fixture.h"
#include "dispatch/kernel_list.h"
#include "dispatch/shape_text.h"
#include "tests/support/test.h"

#include <math.h>

static void one_wrong_or_missing_output_fails_the_check(void **state) {
    (void)state;
    convoy_conv_shape shape;
    struct conv_request request;
    struct conv_plan plan;
    struct fixture fixture = {0};
    assert_ok(convoy_conv_shape_parse("2x3x4x4,k=5,f=3x3", &shape));
    assert_ok(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
    assert_null(
        convoy_plan_conv(convoy_kernel_named("naive_generic"), &request, ISA_GENERIC, &plan));
    assert_ok(fill_fixture(&fixture, &request.problem));
    assert_ok(load_kernel(&fixture, &plan));
    assert_ok(check_output(&fixture, &request));

    float *output = fixture.output;
    output[39] += 1e-3F;
    assert_fails(check_output(&fixture, &request), CONVOY_INVALID, "output 39");
    output[0] = NAN;
    assert_fails(check_output(&fixture, &request), CONVOY_INVALID, "output 0");
    release_fixture(&fixture);
}

static void one_step_fails_it_in_8_bits(void **state) {
    (void)state;
    struct conv_description conv;
    struct conv_request request;
    struct conv_plan plan;
    struct fixture fixture = {0};
    assert_ok(convoy_read_conv_text("2x3x4x4,k=5,f=3x3,int8", &conv));
    assert_ok(convoy_described_request(&conv, &request));
    assert_null(
        convoy_plan_conv(convoy_kernel_named("naive_int8_generic"), &request, ISA_GENERIC, &plan));
    assert_ok(fill_fixture(&fixture, &request.problem));
    assert_ok(load_kernel(&fixture, &plan));
    assert_ok(check_output(&fixture, &request));
    ((uint8_t *)fixture.output)[39] ^= 1;
    assert_fails(check_output(&fixture, &request), CONVOY_INVALID, "output 39");
    release_fixture(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_or_missing_output_fails_the_check),
        cmocka_unit_test(one_step_fails_it_in_8_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
