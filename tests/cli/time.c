#include "cli/time/sampling.h"
#include "core/size.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"

static void assert_statistics(int iterations) {
    const json_t *result = printed_json();
    const double least = number_in(result, "min_us"), most = number_in(result, "max_us");
    assert_int_equal(number_in(result, "iterations"), iterations);
    assert_true(json_is_boolean(json_object_get(result, "wide_spread")));
    assert_true(least > 0 && number_in(result, "stddev_us") >= 0);
    assert_true(least <= number_in(result, "median_us") && number_in(result, "median_us") <= most);
    assert_true(least <= number_in(result, "mean_us") && number_in(result, "mean_us") <= most);
}

static void a_model_is_timed(void **state) {
    (void)state;
    expect_exit(0, "CONVOY_TUNING=off convoy time --iterations 7 --warmup 0 --json");
    assert_statistics(7);
    assert_contains(text_in(printed_json(), "model"), "built-in");
}

static convoy_status count_call(void *calls) {
    ++*(volatile size_t *)calls;
    return CONVOY_OK;
}

/* A lower bound on elapsed time holds however busy the machine is. */
static void quick_work_is_sampled_for_long_by_default(void **state) {
    (void)state;
    size_t calls = 0;
    convoy_timing timing;
    assert_ok(sample_work(count_call, &calls, (struct sampling){0}, &timing));
    assert_true(timing.per_call.mean_us * (double)(timing.per_call.count * timing.batch) > 1e5);
}

static convoy_status count_slow_call(void *calls) {
    usleep(20); /* longer than the shortest sample, so that calls are not batched */
    return count_call(calls);
}

static void explicit_counts_are_exact(void **state) {
    (void)state;
    size_t calls = 0;
    assert_ok(sample_work(count_slow_call, &calls, (struct sampling){.warmup = 3, .iterations = 7},
                          &(convoy_timing){0}));
    assert_int_equal(calls, 10);
}

static void a_wide_spread_is_noticed(void **state) {
    (void)state;
    const convoy_statistics steady = convoy_summarize((double[]){100, 104, 97, 101}, 4);
    const convoy_statistics erratic = convoy_summarize((double[]){100, 140, 97, 101}, 4);
    assert_false(has_wide_spread(&steady));
    assert_true(has_wide_spread(&erratic));
}

static void auto_threads_survive_openmps_binding(void **state) {
    (void)state;
    static const char *const settings[] = {"", "OMP_PROC_BIND=true", "OMP_PROC_BIND=spread",
                                           "OMP_PLACES=threads"};
    double unbound = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        expect_exit(
            0,
            "%s CONVOY_THREADS=auto CONVOY_TUNING=off convoy time --iterations 1 --warmup 0 --json",
            settings[i]);
        unbound = i ? unbound : number_in(printed_json(), "threads");
        assert_int_equal(number_in(printed_json(), "threads"), unbound);
    }
}

static void a_convolution_is_timed_on_the_forced_family(void **state) {
    (void)state;
    expect_exit(
        0, "CONVOY_KERNEL=winograd convoy time --conv 1x4x8x8,k=4,f=3x3,p=1 --iterations=5 --json");
    assert_statistics(5);
    assert_contains(text_in(printed_json(), "kernel"), "winograd");
}

static void a_refusing_forced_kernel_is_an_error(void **state) {
    (void)state;
    expect_refusal("refuses", "CONVOY_KERNEL=winograd convoy time --conv 1x4x8x8,k=4,f=1x1,s=2");
}

static void a_bad_convolution_is_named(void **state) {
    (void)state;
    expect_refusal("1x2", "convoy time --conv 1x2");
    expect_refusal("overflow", "convoy time --conv 1x99999x99999x99999,k=1,f=1x1");
    expect_refusal("limit", "convoy time --conv 999999999x8x8x8,k=1,f=1x1");
}

static void a_misspelt_setting_is_named_with_the_valid_ones(void **state) {
    (void)state;
    expect_refusal("winogard", "CONVOY_KERNEL=winogard convoy time");
    assert_contains(reported(), "winograd");
    expect_refusal("Conv28", "CONVOY_KERNEL=Conv28=direct convoy time");
    assert_contains(reported(), "Convolution28");
    expect_refusal("avx3", "CONVOY_ISA=avx3 convoy time");
}

static void symbolic_dimensions_are_fixed_by_shape(void **state) {
    (void)state;
    save_model("open.onnx", (struct one_node){.op_type = "Relu", .a_shape = "?x3x?"});
    expect_refusal("--shape", "convoy time open.onnx");
    expect_exit(0, "convoy time open.onnx --shape a=2x3x5 --iterations 1");
    expect_exit(0, "convoy tune open.onnx --shape 2x3x5");
    expect_refusal("2x4x5", "convoy time open.onnx --shape a=2x4x5");
    expect_refusal("no input \"q\"", "convoy time open.onnx --shape q=2x3x5");
    expect_refusal("not a shape", "convoy time open.onnx --shape a=2x-3");
    expect_refusal("overflows", "convoy time open.onnx --shape a=99999999999999999999x3x5");
    expect_refusal("limit", "convoy time open.onnx --shape a=4294967296x3x4294967296");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_is_timed),
        cmocka_unit_test(quick_work_is_sampled_for_long_by_default),
        cmocka_unit_test(explicit_counts_are_exact),
        cmocka_unit_test(a_wide_spread_is_noticed),
        cmocka_unit_test(auto_threads_survive_openmps_binding),
        cmocka_unit_test(a_convolution_is_timed_on_the_forced_family),
        cmocka_unit_test(a_refusing_forced_kernel_is_an_error),
        cmocka_unit_test(a_bad_convolution_is_named),
        cmocka_unit_test(a_misspelt_setting_is_named_with_the_valid_ones),
        cmocka_unit_test(symbolic_dimensions_are_fixed_by_shape),
    };
    return run_in_scratch_folder(tests);
}
