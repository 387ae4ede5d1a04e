/* Plugins that share a layer among threads and fuse: one on the public header, and the kit's. */
#include "convoy/kernel.h"
#include "core/size.h"
#include "dispatch/check/check.h"
#include "dispatch/check/random_request.h"
#include "dispatch/check/search.h"
#include "tests/dispatch/support.h"

#include <math.h>

#define POINTWISE "1x3x12x14,k=6,f=1"

static const convoy_conv_options plain = {0};

static int load_plugins(void **state) {
    (void)state;
    return convoy_plugin_load(TASKS_PLUGIN) != CONVOY_OK ||
           convoy_plugin_load(KIT_PLUGIN) != CONVOY_OK;
}

static struct check_result check(const struct conv_kernel *kernel, const convoy_conv_shape *shape,
                                 uint64_t seed) {
    struct conv_request request;
    struct check_case prepared;
    struct check_result result;
    assert_ok(convoy_random_request(shape, seed, &request));
    request.problem.threads = 1;
    assert_ok(convoy_case_prepare(&request, seed, &prepared));
    assert_ok(convoy_check_isolated(&prepared, kernel, &result));
    convoy_case_release(&prepared);
    return result;
}

/* Runs a plain case and then those found for its fusion, up to the first failure. */
static struct check_result check_claims(const char *name, const char *text, size_t *cases) {
    const struct conv_kernel *kernel = convoy_kernel_named(name);
    convoy_conv_shape shape;
    struct found_cases found;
    assert_ok(convoy_conv_shape_parse(text, &shape));
    assert_ok(convoy_find_fusion_cases(kernel, &shape, &found));
    struct check_result result = check(kernel, &shape, 0);
    for (size_t i = 0; i < found.count && result.verdict == CHECK_PASSED; i++) {
        result = check(kernel, &shape, found.seeds[i]);
    }
    *cases = found.count;
    return result;
}

static void each_kind_of_fusion_gets_a_case(void **state) {
    (void)state;
    /* With or without a residual and an activation, under three kinds of clamp, less the plain. */
    const size_t mixtures = 2 * 2 * 3 - 1;
    size_t cases;
    assert_string_equal(check_claims("right", POINTWISE, &cases).report, "");
    assert_int_equal(cases, mixtures);
    assert_string_equal(check_claims("tile_generic", "2x2x4x7,k=16,f=3,p=1", &cases).report, "");
    assert_true(cases >= mixtures - 1 + CONVOY_ACTIVATION_PRELU);
}

static void each_false_claim_is_caught(void **state) {
    (void)state;
    const char *const rows[][2] = {
        {"ignores_first", "two tasks wrote the same output"},
        {"overlaps", "two tasks wrote the same output"},
        {"needs_order", "the order of the tasks"},
        {"keeps_scratch", "how they are split"},
        {"forgets_upper_limit", "expected 2.5"},
        {"forgets_residual", "residual"},
        {"clears_residual", "residual"},
        {"clamps_last", "prelu"},
        {"ignores_slopes", "prelu"},
        {"ignores_stride", "got "},
        {"claims_gelu", "gelu"},
        {"claims_pool", "pool"},
        {"claims_nchw", "nchw-in"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        size_t cases;
        const struct check_result result = check_claims(rows[i][0], POINTWISE, &cases);
        assert_int_equal(result.verdict, CHECK_FAILED);
        assert_contains(result.report + strlen(rows[i][0]), rows[i][1]);
    }
}

static unsigned passes_for(const char *kernel, convoy_conv_options options) {
    convoy_conv *conv;
    options.kernel = kernel;
    assert_ok(try_create("1x3x12x14,k=8,f=1", options, &conv));
    const unsigned passes = conv->plan.stages.passes;
    convoy_conv_destroy(conv);
    return passes;
}

static void only_what_it_leaves_out_costs_a_pass(void **state) {
    (void)state;
    convoy_conv_options fused = {.residual = true, .clamp = true, .clamp_max = INFINITY};
    assert_int_equal(passes_for("right", fused), 0);
    fused.activation = CONVOY_ACTIVATION_SWISH;
    assert_int_equal(passes_for("right", fused), PASS_FINISH);
    assert_int_equal(passes_for("tile_generic", fused), 0);
    assert_int_equal(passes_for("right", (convoy_conv_options){.pool_height = 2, .pool_width = 2}),
                     PASS_POOL);
}

static void never_called(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context, (void)count, (void)task, (void)task_context;
    fail();
}

static void its_estimate_decides_its_threads_but_never_the_rule(void **state) {
    (void)state;
    convoy_dispatcher_options two = {.threads = 2, .parallel_for = never_called};
    assert_int_not_equal(choose_with(two, "1x64x1x1,k=512,f=1", plain).kernel->family,
                         FAMILY_PLUGIN);
    two.kernel = "right";
    assert_int_equal(choose_with(two, POINTWISE, plain).threads, 2);
    assert_int_equal(choose_with(two, "1x64x4x4,k=512,f=1", plain).threads, 1);
}

static void its_own_operations_are_counted(void **state) {
    (void)state;
    convoy_conv *conv;
    assert_ok(try_create(POINTWISE, (convoy_conv_options){.kernel = "right"}, &conv));
    assert_int_equal(conv->plan.operations, 7 * 12 * 14);
    convoy_conv_destroy(conv);
}

static void the_tuner_checks_it_with_the_layers_own_fusion(void **state) {
    (void)state;
    const convoy_dispatcher_options tuning = {
        .isa = "generic", .tuning_file = "tuning", .measure = CONVOY_MEASURE_UNKNOWN};
    choose_with(tuning, "1x2x2x2,k=2,f=1", plain);
    assert_null(strstr(logged, "leaving out a plugin: forgets_residual"));
    choose_with(tuning, "1x2x2x2,k=2,f=1", (convoy_conv_options){.residual = true});
    assert_contains(logged, "leaving out a plugin: forgets_residual");
    assert_null(strstr(logged, "leaving out a plugin: right"));
}

static void run_nothing(const convoy_kernel_problem *problem, const void *packed,
                        const float *input, float *output, void *scratch) {
    (void)problem, (void)packed, (void)input, (void)scratch;
    *output = 0;
}

static void the_two_forms_cannot_be_mixed(void **state) {
    (void)state;
    convoy_kernel mixed = *(const convoy_kernel *)convoy_kernel_named("right")->variant;
    mixed.name = "mixed";
    mixed.run = run_nothing;
    assert_fails(convoy_kernel_register(&mixed), CONVOY_INVALID, "with run, it cannot have");
    mixed.run_tasks = NULL;
    assert_fails(convoy_kernel_register(&mixed), CONVOY_INVALID, "with run, it cannot have");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(each_kind_of_fusion_gets_a_case),
        CLEAN_TEST(each_false_claim_is_caught),
        CLEAN_TEST(only_what_it_leaves_out_costs_a_pass),
        CLEAN_TEST(its_estimate_decides_its_threads_but_never_the_rule),
        CLEAN_TEST(its_own_operations_are_counted),
        FOLDER_TEST(the_tuner_checks_it_with_the_layers_own_fusion),
        CLEAN_TEST(the_two_forms_cannot_be_mixed),
    };
    return cmocka_run_group_tests(tests, load_plugins, NULL);
}
