/* Users' kernels. The faulty ones also show that each part of the check can fail. */
#include "convoy/kernel.h"
#include "core/size.h"
#include "dispatch/check/check.h"
#include "dispatch/check/random_request.h"
#include "tests/dispatch/support.h"

#define SHORT "1x2x3x3,k=2,f=1"
#define TALL "1x2x5x3,k=2,f=1"

static const convoy_conv_options plain = {0};
static const convoy_dispatcher_options tuning = {
    .isa = "generic", .tuning_file = "tuning", .measure = CONVOY_MEASURE_UNKNOWN};

static int load_plugins(void **state) {
    (void)state;
    return convoy_plugin_load(FAULTY_PLUGIN) != CONVOY_OK ||
           convoy_plugin_load(EXAMPLE_PLUGIN) != CONVOY_OK;
}

static struct check_result check(const char *kernel, const convoy_conv_shape *shape,
                                 uint64_t seed) {
    struct conv_request request;
    struct check_case prepared;
    struct check_result result;
    assert_ok(convoy_random_request(shape, seed, &request));
    assert_ok(convoy_case_prepare(&request, seed, &prepared));
    assert_ok(convoy_check_isolated(&prepared, convoy_kernel_named(kernel), &result));
    convoy_case_release(&prepared);
    return result;
}

static void the_example_is_right_with_any_batch_and_fusion(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 14; seed++) {
        const convoy_conv_shape shape = convoy_random_shape(seed);
        const struct check_result result = check("pixelwise_generic", &shape, seed);
        assert_string_equal(result.report, shape.groups == 1 ? "" : "groups must be 1");
        assert_int_equal(result.verdict, shape.groups == 1 ? CHECK_PASSED : CHECK_REFUSED);
    }
}

static void each_fault_is_caught_and_described(void **state) {
    (void)state;
    const char *const rows[][2] = {
        {"wrong_value", "at image 0, y 4, x 2, channel 1: got "},
        {"wrong_when_tall", ", expected "},
        {"trusts_scratch", "unwritten scratch"},
        {"overruns_scratch", "wrote outside its scratch"},
        {"writes_before_output", "wrote outside its output"},
        {"reads_past_input", "guard page"},
        {"reads_before_input", "guard page"},
        {"writes_input", "crashed"},
        {"aborts", "crashed"},
        {"exits", "it ended the process"},
    };
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(TALL, &shape));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct check_result result = check(rows[i][0], &shape, 0);
        assert_int_equal(result.verdict, CHECK_FAILED);
        assert_contains(result.report, rows[i][0]);
        assert_contains(result.report,
                        " on 1x2x5x3,k=2,f=1x1,s=1,p=0,d=1,g=1 (plain, threads 1), seed 0: ");
        assert_contains(result.report, rows[i][1]);
    }
}

static void it_can_be_forced_but_the_rule_never_picks_it(void **state) {
    (void)state;
    const convoy_dispatcher_options forced = {.kernel = "a=Pixelwise_generic"};
    const struct chosen chosen = choose_with(forced, SHORT, (convoy_conv_options){.name = "a"});
    assert_string_equal(chosen.kernel->name, "pixelwise_generic");
    assert_int_not_equal(choose_with(forced, "1x1x1x1,k=1,f=1", plain).kernel->family,
                         FAMILY_PLUGIN);
}

static size_t plugins_timed(const char *shape) {
    convoy_dispatcher *dispatcher = open_logging(tuning);
    convoy_conv *conv;
    assert_ok(try_create(shape, (convoy_conv_options){.dispatcher = dispatcher}, &conv));
    size_t count = 0;
    for (size_t i = 0; i < conv->choice.candidate_count; i++) {
        count += conv->choice.candidates[i].kernel->family == FAMILY_PLUGIN;
    }
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(dispatcher);
    return count;
}

static void the_tuner_races_it_only_where_it_is_right(void **state) {
    (void)state;
    assert_int_equal(plugins_timed(SHORT), 2);
    assert_null(strstr(logged, "wrong_when_tall"));
    assert_int_equal(plugins_timed(TALL), 1);
    assert_contains(logged, "warning: leaving out a plugin: wrong_when_tall on");
    assert_contains(logged, "warning: leaving out a plugin: aborts on");

    convoy_dispatcher_options among_plugins = tuning;
    among_plugins.kernel = "plugin";
    assert_string_equal(choose_with(among_plugins, TALL, plain).kernel->name, "pixelwise_generic");
}

static void (*example_run)(const convoy_kernel_problem *, const void *, const float *, float *,
                           void *);
static bool favourite_ran;

static void run_favourite(const convoy_kernel_problem *problem, const void *packed,
                          const float *input, float *output, void *scratch) {
    favourite_ran = true;
    example_run(problem, packed, input, output, scratch);
}

/* On this clock a sample takes 100 us, or 50 if the favourite ran in it. */
static convoy_status record(void *context, convoy_tick *tick) {
    convoy_tick *now = context;
    *tick = *now += favourite_ran ? 50 : 100;
    favourite_ran = false;
    return CONVOY_OK;
}

static convoy_status elapsed(void *context, convoy_tick from, convoy_tick to, double *us) {
    (void)context;
    *us = (double)(to - from);
    return CONVOY_OK;
}

static void a_registered_kernel_that_is_right_and_fastest_is_chosen(void **state) {
    (void)state;
    convoy_kernel favourite =
        *(const convoy_kernel *)convoy_kernel_named("pixelwise_generic")->variant;
    example_run = favourite.run;
    favourite.name = "favourite";
    favourite.run = run_favourite;
    assert_ok(convoy_kernel_register(&favourite));

    convoy_dispatcher *dispatcher = open_logging(tuning);
    dispatcher->clock = &(convoy_clock){.size = sizeof(convoy_clock),
                                        .context = &(convoy_tick){0},
                                        .record = record,
                                        .elapsed = elapsed};
    assert_string_equal(
        choose_for(TALL, (convoy_conv_options){.dispatcher = dispatcher}).kernel->name,
        "favourite");
    convoy_dispatcher_destroy(dispatcher);
}

static void remember_for_tall(const char *kernel) {
    char *text = read_text("tuning");
    snprintf(strrchr(text, ' '), 100, " %s\n", kernel);
    write_text("tuning", text);
}

static void a_remembered_plugin_is_checked_again(void **state) {
    (void)state;
    choose_with(tuning, TALL, plain);
    remember_for_tall("pixelwise_generic");
    assert_string_equal(choose_with(tuning, TALL, plain).kernel->name, "pixelwise_generic");
    remember_for_tall("wrong_value");
    const struct chosen chosen = choose_with(tuning, TALL, plain);
    assert_int_equal(chosen.origin, CHOSEN_BY_MEASURING);
    assert_string_not_equal(chosen.kernel->name, "wrong_value");
}

static void bad_registrations_are_named(void **state) {
    (void)state;
    const size_t kernels = convoy_kernel_count();
    assert_ok(convoy_plugin_load(EXAMPLE_PLUGIN));
    write_text("text.so", "not a shared object");
    assert_fails(convoy_plugin_load("text.so"), CONVOY_IO_ERROR, "text.so");
    assert_fails(convoy_plugin_load("libm.so.6"), CONVOY_IO_ERROR, "./libm.so.6");

    const convoy_kernel good = *(const convoy_kernel *)convoy_kernel_named("aborts")->variant;
    const char *const names[][2] = {{"", "letters"},
                                    {"a b", "letters"},
                                    {"Direct", "family"},
                                    {"naive_generic", "already"},
                                    {"exits", "already"}};
    convoy_kernel bad = good;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bad.name = names[i][0];
        assert_fails(convoy_kernel_register(&bad), CONVOY_INVALID, names[i][1]);
    }
    bad.name = "fresh";
    bad.isa = "sve";
    assert_fails(convoy_kernel_register(&bad), CONVOY_INVALID, "\"sve\"");
    bad.error_bound = 0.1;
    assert_fails(convoy_kernel_register(&bad), CONVOY_INVALID, "error bound is 0.1");
    bad.pack = NULL;
    assert_fails(convoy_kernel_register(&bad), CONVOY_INVALID, "pack function is null");
    assert_int_equal(convoy_kernel_count(), kernels);
}

/* Release 0.1.0 had no family of that name. */
static void a_plugin_may_be_called_fft(void **state) {
    (void)state;
    convoy_kernel fft = *(const convoy_kernel *)convoy_kernel_named("pixelwise_generic")->variant;
    fft.name = "fft";
    assert_ok(convoy_kernel_register(&fft));
    const convoy_dispatcher_options forced = {.kernel = "fft"};
    assert_string_equal(choose_with(forced, SHORT, plain).kernel->name, "fft");
}

/* Runs last, since the list never shrinks. */
static void the_list_says_when_it_is_full(void **state) {
    (void)state;
    char name[32];
    convoy_kernel another = *(const convoy_kernel *)convoy_kernel_named("aborts")->variant;
    another.name = name;
    convoy_status status = CONVOY_OK;
    for (int i = 0; i <= MAX_PLUGIN_KERNELS && status == CONVOY_OK; i++) {
        snprintf(name, sizeof name, "another_%d", i);
        status = convoy_kernel_register(&another);
    }
    assert_fails(status, CONVOY_UNSUPPORTED, "at most 64");
    assert_non_null(convoy_kernel_named("another_0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(the_example_is_right_with_any_batch_and_fusion),
        CLEAN_TEST(each_fault_is_caught_and_described),
        CLEAN_TEST(it_can_be_forced_but_the_rule_never_picks_it),
        FOLDER_TEST(the_tuner_races_it_only_where_it_is_right),
        FOLDER_TEST(a_remembered_plugin_is_checked_again),
        FOLDER_TEST(a_registered_kernel_that_is_right_and_fastest_is_chosen),
        FOLDER_TEST(bad_registrations_are_named),
        CLEAN_TEST(a_plugin_may_be_called_fft),
        CLEAN_TEST(the_list_says_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, load_plugins, NULL);
}
