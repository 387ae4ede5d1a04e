/* The reference itself, against values worked out from the definition. */
#include "convoy/measure.h"
#include "dispatch/plan.h"
#include "tests/kernels/support.h"

static float counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

static void expect(const char *shape_text, convoy_conv_options options,
                   struct conv_operands operands, const double *expected, size_t count) {
    const convoy_conv_shape shape = shape_of(shape_text);
    struct conv_request request;
    assert_ok(convoy_make_request(&shape, &options, &request));
    assert_int_equal(batch_output_floats(&request.problem), count);
    double output[16];
    assert_ok(convoy_reference_conv(&request, &operands, output));
    assert_memory_equal(output, expected, count * sizeof(double));
}

/* Each weight is a power of 100, so an output spells out the inputs under the filter. */
static void taps_land_where_they_should(void **state) {
    (void)state;
    const struct conv_operands spell = {counting, .weights = (float[]){1e6F, 1e4F, 100, 1}};
    const convoy_conv_options plain = {0};
    expect("1x1x3x3,k=1,f=2", plain, spell, (double[]){1020405, 2030506, 4050708, 5060809}, 4);
    expect("1x1x3x3,k=1,f=2,d=2", plain, spell, (double[]){1030709}, 1);
    expect("1x1x3x3,k=1,f=2,s=2,p=1x0x0x1", plain, spell, (double[]){102, 300, 4050708, 6000900},
           4);
    expect("1x1x3x3,k=1,f=2", (convoy_conv_options){.pool_height = 1, .pool_width = 2}, spell,
           (double[]){2030506, 5060809}, 2);
}

static void groups_layouts_and_fusion(void **state) {
    (void)state;
    const char *shape = "1x4x1x2,k=2,f=1,g=2";
    struct conv_operands operands = {counting, (float[]){10, 1, -10, -1},
                                     .bias = (float[]){100, 200}};
    expect(shape, (convoy_conv_options){0}, operands, (double[]){112, 166, 156, 122}, 4);
    convoy_conv_options nchw = {.input_layout = CONVOY_NCHW, .output_layout = CONVOY_NCHW};
    expect(shape, nchw, operands, (double[]){113, 124, 143, 132}, 4);

    nchw.residual = nchw.clamp = true;
    nchw.clamp_min = 120;
    nchw.clamp_max = 140;
    operands.residual = counting;
    expect(shape, nchw, operands, (double[]){120, 126, 140, 136}, 4);
}

/* With a filter of 2p + 1 taps and padding p, an axis of n pixels has n(2p + 1) - p(p + 1) taps
 * that fall inside the image. */
static void executed_operations_match_the_closed_form(void **state) {
    (void)state;
    const struct {
        const char *shape;
        uint64_t operations;
    } layers[] = {
        {"1x1x28x28,k=8,f=5,p=2", UINT64_C(2) * 8 * (28 * 5 - 6) * (28 * 5 - 6)},
        {"1x8x14x14,k=16,f=5,p=2", UINT64_C(2) * 8 * 16 * (14 * 5 - 6) * (14 * 5 - 6)},
        {"3x6x9x7,k=4,f=3,g=2", UINT64_C(2) * 3 * 3 * 4 * (7 * 3) * (5 * 3)},
    };
    for (size_t i = 0; i < sizeof layers / sizeof *layers; i++) {
        const convoy_conv_shape shape = shape_of(layers[i].shape);
        struct conv_request request;
        struct check_case check;
        convoy_count_scope scope;
        convoy_count_begin(&scope);
        assert_ok(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
        assert_ok(convoy_case_prepare(&request, 0, &check)); /* which must count nothing */
        assert_ok(convoy_reference_conv(&request, &check.random.operands, check.random.expected));
        assert_ok(convoy_count_end(&scope));
        convoy_case_release(&check);
        assert_int_equal(scope.operations, layers[i].operations);

        struct conv_plan naive;
        assert_null(
            convoy_plan_conv(convoy_kernel_named("naive_generic"), &request, ISA_GENERIC, &naive));
        assert_int_equal(naive.operations, layers[i].operations);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(taps_land_where_they_should),
        cmocka_unit_test(groups_layouts_and_fusion),
        cmocka_unit_test(executed_operations_match_the_closed_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
