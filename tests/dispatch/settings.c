#include "core/size.h"
#include "dispatch/cpu_count.h"
#include "tests/dispatch/support.h"

#define SMALL "1x8x14x14,k=16,f=5,p=2"
#define LARGE "1x64x56x56,k=64,f=3,p=1"

static const convoy_dispatcher_options defaults = {0};
static const convoy_conv_options plain = {0};

static void a_ceiling_only_removes_features(void **state) {
    (void)state;
    for (enum isa ceiling = ISA_GENERIC; ceiling < ISA_SCALAR; ceiling++) {
        setenv("CONVOY_ISA", convoy_isa_name(ceiling), 1);
        convoy_dispatcher *dispatcher = open_logging(defaults);
        const bool has_it = convoy_cpu_isas() & ISA_BIT(ceiling);
        assert_int_equal(dispatcher->isa == ceiling, has_it);
        assert_int_equal(dispatcher->isas & ~convoy_cpu_isas(), 0);
        const struct chosen chosen =
            choose_for(LARGE, (convoy_conv_options){.dispatcher = dispatcher});
        assert_int_equal(chosen.kernel->isa, dispatcher->isa);
        convoy_dispatcher_destroy(dispatcher);
    }
}

static void options_override_variables(void **state) {
    (void)state;
    setenv("CONVOY_ISA", "nonsense", 1);
    setenv("CONVOY_THREADS", "nonsense", 1);
    setenv("CONVOY_KERNEL", "nonsense", 1);
    convoy_dispatcher *dispatcher = open_logging(
        (convoy_dispatcher_options){.isa = " Generic ", .threads = 1, .kernel = "naive"});
    assert_string_equal(convoy_dispatcher_isa(dispatcher), "generic");
    convoy_dispatcher_destroy(dispatcher);
}

static void bad_values_are_named_and_empty_ones_are_unset(void **state) {
    const char *const rows[][3] = {
        {"CONVOY_ISA", "avx", "generic, avx2, avx512, neon"},
        {"CONVOY_THREADS", "0", "from 1 to"},
        {"CONVOY_THREADS", "-1", "from 1 to"},
        {"CONVOY_THREADS", "2x", "from 1 to"},
        {"CONVOY_THREADS", "18446744073709551615", "from 1 to"},
        {"CONVOY_VERBOSE", "loud", "neither 0 nor 1"},
        {"CONVOY_KERNEL", "winogard", "valid names"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        convoy_dispatcher *dispatcher;
        setenv(rows[i][0], rows[i][1], 1);
        assert_fails(try_open(defaults, &dispatcher), CONVOY_INVALID, rows[i][2]);
        assert_contains(convoy_last_error(), rows[i][0]);
        assert_contains(convoy_last_error(), rows[i][1]);
        assert_null(dispatcher);
        setenv(rows[i][0], " ", 1);
        convoy_dispatcher_destroy(open_logging(defaults));
        clear_variables(state);
    }
}

static size_t threads_from(const char *value) {
    setenv("CONVOY_THREADS", value, 1);
    convoy_dispatcher *dispatcher = open_logging(defaults);
    const size_t threads = convoy_dispatcher_threads(dispatcher);
    convoy_dispatcher_destroy(dispatcher);
    return threads;
}

static void threads_follow_the_variable(void **state) {
    (void)state;
    assert_int_equal(threads_from(""), 1);
    assert_int_equal(threads_from("Auto"), convoy_has_threads() ? convoy_usable_cpus() : 1);
    assert_int_equal(threads_from(" 3 "), convoy_has_threads() ? 3 : 1);
    assert_contains(logged, convoy_has_threads() ? "" : "no OpenMP");
}

static void only_large_work_gets_threads(void **state) {
    (void)state;
    const convoy_dispatcher_options four = {.threads = 4};
    const size_t all = convoy_has_threads() ? 4 : 1;
    assert_int_equal(choose_with(four, "1x4x8x8,k=8,f=3", plain).threads, 1);
    assert_int_equal(choose_with(four, LARGE, plain).threads, all);
    assert_int_equal(choose_with(four, "4000x4x8x8,k=8,f=3", plain).threads, all);
    const convoy_conv_options staged = {.output_layout = CONVOY_NCHW};
    assert_int_equal(choose_with(four, "4000x4x8x8,k=8,f=3", staged).threads, all);
}

static void verbose_explains_choices_and_refusals(void **state) {
    (void)state;
    const convoy_conv_options named = {.name = "two\nlines"};
    choose_with(defaults, SMALL, named);
    assert_string_equal(logged, "");

    setenv("CONVOY_VERBOSE", "1", 1);
    const struct chosen chosen = choose_with(defaults, SMALL, named);
    char line[256];
    snprintf(line, sizeof line,
             "detail: two?lines 1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1: chose %s (rule",
             chosen.kernel->name);
    assert_contains(logged, line);
    assert_contains(logged, "3x3_generic refuses: ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(a_ceiling_only_removes_features),
        CLEAN_TEST(options_override_variables),
        CLEAN_TEST(bad_values_are_named_and_empty_ones_are_unset),
        CLEAN_TEST(threads_follow_the_variable),
        CLEAN_TEST(only_large_work_gets_threads),
        CLEAN_TEST(verbose_explains_choices_and_refusals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
