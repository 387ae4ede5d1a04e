/* Keeping layers on exact kernels: all of them under strict accuracy, or one for a given reason. */
#include "tests/dispatch/support.h"

#define SHAPE "1x32x24x24,k=32,f=3,p=1" /* Winograd's, by rule */

static const convoy_conv_options plain = {0};
static const convoy_dispatcher_options strict = {.accuracy = CONVOY_ACCURACY_STRICT};

static struct chosen choose_cautiously(convoy_dispatcher_options settings) {
    static const float weights[32 * 32 * 3 * 3];
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(SHAPE, &shape));
    const convoy_conv_options options = {.size = sizeof options,
                                         .dispatcher = open_logging(settings)};
    convoy_conv *conv = NULL;
    const struct conv_setting setting = {.why_exact = "it feeds Sqrt"};
    assert_ok(convoy_conv_create_in(&setting, &shape, weights, NULL, &options, &conv));
    const struct chosen chosen = {.kernel = conv->plan.kernel, .origin = conv->choice.origin};
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(options.dispatcher);
    return chosen;
}

static void the_option_overrides_the_variable(void **state) {
    (void)state;
    const convoy_dispatcher_options unset = {0};
    const convoy_dispatcher_options fast = {.accuracy = CONVOY_ACCURACY_FAST};
    assert_false(choose_with(unset, SHAPE, plain).kernel->exact);
    assert_true(choose_with(strict, SHAPE, plain).kernel->exact);
    setenv("CONVOY_ACCURACY", " Strict ", 1);
    assert_true(choose_with(unset, SHAPE, plain).kernel->exact);
    assert_false(choose_with(fast, SHAPE, plain).kernel->exact);
}

static void a_bad_setting_is_named(void **state) {
    (void)state;
    convoy_dispatcher *dispatcher;
    assert_int_equal(try_open((convoy_dispatcher_options){.accuracy = 3}, &dispatcher), // NOLINT
                     CONVOY_INVALID);
    setenv("CONVOY_ACCURACY", "exact", 1);
    assert_int_equal(try_open((convoy_dispatcher_options){0}, &dispatcher), CONVOY_INVALID);
    assert_string_equal(convoy_last_error(),
                        "CONVOY_ACCURACY: \"exact\" is neither fast nor strict");
}

static void a_reason_is_logged_and_obeyed(void **state) {
    (void)state;
    assert_true(choose_cautiously((convoy_dispatcher_options){.verbose = true}).kernel->exact);
    assert_contains(logged, "needs an exact kernel, because it feeds Sqrt");
    assert_null(strstr(logged, "warning"));
}

static void forcing_overrides_a_reason_with_a_warning(void **state) {
    (void)state;
    assert_false(
        choose_cautiously((convoy_dispatcher_options){.kernel = "winograd"}).kernel->exact);
    assert_contains(logged, "forced winograd, which is not exact, although it feeds Sqrt");
    assert_true(choose_cautiously((convoy_dispatcher_options){.kernel = "direct"}).kernel->exact);
    assert_string_equal(logged, "");
}

static void strict_accuracy_refuses_forcing(void **state) {
    (void)state;
    convoy_dispatcher_options settings = strict;
    settings.kernel = "winograd";
    assert_true(choose_with(settings, SHAPE, plain).kernel->exact);
    assert_contains(logged, "falling back");
    assert_true(choose_cautiously(settings).kernel->exact);

    const convoy_conv_options forced = {.dispatcher = open_logging(strict), .kernel = "winograd"};
    convoy_conv *conv;
    assert_int_equal(try_create("1x8x9x9,k=8,f=5", forced, &conv), CONVOY_UNSUPPORTED);
    assert_contains(convoy_last_error(), "it is not exact, and accuracy is strict");
    convoy_dispatcher_destroy(forced.dispatcher);
}

static void exact_winners_are_remembered_apart(void **state) {
    (void)state;
    convoy_dispatcher_options settings = {.tuning_file = "t", .measure = CONVOY_MEASURE_ALWAYS};
    const struct chosen overall = choose_with(settings, SHAPE, plain);
    settings.measure = CONVOY_MEASURE_NEVER;
    assert_int_equal(choose_cautiously(settings).origin, CHOSEN_BY_RULE);

    settings.measure = CONVOY_MEASURE_ALWAYS;
    const struct chosen exact = choose_cautiously(settings);
    assert_true(exact.kernel->exact);

    settings.measure = CONVOY_MEASURE_NEVER;
    assert_ptr_equal(choose_with(settings, SHAPE, plain).kernel, overall.kernel);
    settings.accuracy = CONVOY_ACCURACY_STRICT;
    const struct chosen recalled = choose_with(settings, SHAPE, plain);
    assert_ptr_equal(recalled.kernel, exact.kernel);
    assert_int_equal(recalled.origin, CHOSEN_FROM_FILE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(the_option_overrides_the_variable),
        CLEAN_TEST(a_bad_setting_is_named),
        CLEAN_TEST(a_reason_is_logged_and_obeyed),
        CLEAN_TEST(forcing_overrides_a_reason_with_a_warning),
        CLEAN_TEST(strict_accuracy_refuses_forcing),
        FOLDER_TEST(exact_winners_are_remembered_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
