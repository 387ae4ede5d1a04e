/* The FFT kernels' paths that small random shapes miss, and where the rule picks them. */
#include "core/size.h"
#include "dispatch/check/random_request.h"
#include "dispatch/conv.h"
#include "kernels/fft/plan.h"
#include "tests/kernels/support.h"

/* Planning needs no particular CPU. */
#if defined(__aarch64__)
#define SET "neon"
#else
#define SET "avx2"
#endif

static bool is_tested_fft(const struct conv_kernel *kernel) {
    return kernel->family == FAMILY_FFT && is_tested(kernel);
}

static void need_fft(void) {
    if (!can_run(convoy_cpu_isas(), convoy_kernel_named("fft_short_" SET))) {
        skip();
    }
}

static struct conv_request request_for(const char *text, uint64_t seed) {
    const convoy_conv_shape shape = shape_of(text);
    struct conv_request request;
    assert_ok(convoy_random_request(&shape, seed, &request));
    return request;
}

/* The checker runs each case with gaps between the pixels too, where the lanes are always channels,
 * and demands the same bits. */
static void check_shapes(const char *const *shapes, size_t count) {
    need_fft();
    for (uint64_t seed = 0; seed < count * (quick() ? 1 : 3); seed++) {
        const struct conv_request request = request_for(shapes[seed % count], seed);
        struct check_case check;
        assert_ok(convoy_case_prepare(&request, seed, &check));
        for (size_t i = 0; i < convoy_kernel_count(); i++) {
            struct check_result result;
            if (is_tested_fft(convoy_kernel_at(i))) {
                assert_ok(convoy_check_kernel(&check, convoy_kernel_at(i), &result));
                if (result.verdict != CHECK_PASSED) {
                    fail_msg("%s", result.report);
                }
            }
        }
        convoy_case_release(&check);
    }
}

static struct fft_plan plan_for(const char *kernel, const char *shape) {
    const struct conv_request request = request_for(shape, 0);
    struct fft_plan plan;
    convoy_fft_plan(convoy_kernel_named(kernel), &request.problem, &plan);
    return plan;
}

static void channels_in_the_lanes(void **state) {
    (void)state;
    static const char *const shapes[] = {
        "1x17x9x40,k=17,f=31,p=15,g=17",      /* depthwise */
        "2x5x13x14,k=15,f=7x8,p=3,g=5",       /* with a multiplier */
        "1x18x12x12,k=12,f=7,p=2,g=6",        /* groups that do not fill a vector */
        "1x19x1x190,k=35,f=1x9,p=0x4x0x9",    /* dense, in several blocks */
        "2x34x9x8,k=10,f=7x1,p=3x0x3x0,g=2"}; /* products that replace their inputs */
    check_shapes(shapes, COUNT_OF(shapes));
}

static void tiles_in_the_lanes(void **state) {
    (void)state;
    static const char *const shapes[] = {"1x1x1x6000,k=1,f=1x100,p=0x99x0x7",
                                         "2x2x1x900,k=3,f=1x16", "1x2x50x61,k=2,f=7,p=3,g=2",
                                         "1x5x3x300,k=1,f=1x7,p=0x3x0x3"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_true(plan_for("fft_short_" SET, shapes[i]).tiles_in_lanes);
    }
    check_shapes(shapes, COUNT_OF(shapes));
}

/* A tile of 16 takes 10 outputs of 7 taps, or 13 if all that wraps around is padding. */
static void one_tile_covers_a_padded_image_only_if_nothing_wraps_onto_it(void **state) {
    (void)state;
    static const char *const shapes[] = {
        "1x4x1x13,k=4,f=1x7,p=0x3x0x3", "1x4x1x14,k=4,f=1x7,p=0x3x0x3",
        "1x4x1x13,k=4,f=1x7,p=0x3x0x4", "1x4x1x9,k=4,f=1x7,p=0x7x0x7"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_int_equal(plan_for("fft_medium_" SET, shapes[i]).tiles, i == 0 ? 1 : 2);
    }
    check_shapes(shapes, COUNT_OF(shapes));
}

static enum kernel_family family_by_rule(const char *text, convoy_accuracy accuracy) {
    static const float weights[96 * 31 * 31];
    const convoy_dispatcher_options settings = {.size = sizeof settings, .accuracy = accuracy};
    convoy_dispatcher *dispatcher;
    assert_ok(convoy_dispatcher_create(&settings, &dispatcher));
    const convoy_conv_options options = {.size = sizeof options, .dispatcher = dispatcher};
    const convoy_conv_shape shape = shape_of(text);
    convoy_conv *conv;
    assert_ok(convoy_conv_create(&shape, weights, NULL, &options, &conv));
    const enum kernel_family family = conv->plan.kernel->family;
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(dispatcher);
    return family;
}

static void the_rule_picks_it_for_large_filters_alone(void **state) {
    (void)state;
    need_fft();
    static const char *const large[] = {"1x32x56x56,k=32,f=31,p=15,g=32", "1x1x1x48000,k=1,f=1x256",
                                        "1x16x1x4096,k=16,f=1x256"};
    static const char *const others[] = {
        "1x96x56x56,k=96,f=7,p=3,g=96",    "1x192x28x28,k=192,f=7,p=3,g=192",
        "1x384x14x14,k=384,f=7,p=3,g=384", "1x768x7x7,k=768,f=7,p=3,g=768",
        "1x3x224x224,k=64,f=7,s=2,p=3",    "1x16x31x31,k=16,f=31,g=16"};
    for (size_t i = 0; i < COUNT_OF(large); i++) {
        assert_int_equal(family_by_rule(large[i], CONVOY_ACCURACY_FAST), FAMILY_FFT);
        assert_int_not_equal(family_by_rule(large[i], CONVOY_ACCURACY_STRICT), FAMILY_FFT);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_int_not_equal(family_by_rule(others[i], CONVOY_ACCURACY_FAST), FAMILY_FFT);
    }
}

static void huge_spectra_are_refused(void **state) {
    (void)state;
    const struct conv_request request = request_for("1x512x40x40,k=512,f=31", 0);
    struct conv_plan plan;
    assert_contains(
        convoy_plan_conv(convoy_kernel_named("fft_short_" SET), &request, ISA_GENERIC, &plan),
        "256 MiB");
}

int main(void) {
    unsetenv("CONVOY_ISA");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_in_the_lanes),
        cmocka_unit_test(tiles_in_the_lanes),
        cmocka_unit_test(one_tile_covers_a_padded_image_only_if_nothing_wraps_onto_it),
        cmocka_unit_test(the_rule_picks_it_for_large_filters_alone),
        cmocka_unit_test(huge_spectra_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
