/* The CUDA clock against a fake driver. */
#include "convoy/measure.h"
#include "core/size.h"
#include "tests/measure/fake_cuda.h"
#include "tests/support/test.h"

static int reset_driver(void **state) {
    (void)state;
    fake_cuda = (struct fake_cuda){0};
    return 0;
}

static void assert_driver_holds_nothing(void) {
    assert_int_equal(fake_cuda.live_events, 0);
    assert_int_equal(fake_cuda.primary_context_holders, 0);
    assert_int_equal(fake_cuda.stale_uses, 0);
}

static convoy_status launch_500_us(void *context) {
    (void)context;
    fake_cuda.queued_ms += 0.5;
    return CONVOY_OK;
}

static convoy_status time_on(const convoy_clock *clock, convoy_timing *timing) {
    const convoy_timing_options options = {.size = sizeof options, .clock = clock, .iterations = 3};
    return convoy_time(launch_500_us, NULL, &options, timing);
}

static convoy_status time_launches(void *stream, convoy_timing *timing) {
    convoy_clock *clock;
    convoy_status status = convoy_clock_cuda_create(stream, &clock);
    if (status == CONVOY_OK) {
        status = time_on(clock, timing);
    }
    convoy_clock_cuda_destroy(clock);
    assert_driver_holds_nothing();
    return status;
}

static void queued_work_is_timed_by_the_gpu_on_the_given_stream(void **state) {
    convoy_timing timing = {0};
    assert_ok(time_launches(state, &timing));
    assert_true(timing.per_call.min_us == 500 && timing.per_call.max_us == 500);
    assert_int_equal(timing.clock, CONVOY_CLOCK_DEVICE);
    assert_ptr_equal(fake_cuda.last_stream, state);
    assert_int_equal(fake_cuda.created_events, 2);
}

static void spans_wait_only_when_resolved_and_keep_the_callers_context(void **state) {
    fake_cuda.current_context = state;
    convoy_clock *clock;
    assert_ok(convoy_clock_cuda_create(NULL, &clock));
    convoy_span spans[100];
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        assert_ok(convoy_span_begin(clock, &spans[i]));
        launch_500_us(NULL);
        assert_ok(convoy_span_end(&spans[i]));
    }
    assert_int_equal(fake_cuda.waits, 0);
    convoy_span_times times;
    assert_ok(convoy_span_resolve(&spans[99], &spans[0], &times));
    assert_true(times.start_us == 49500 && times.end_us == 50000);

    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        convoy_span_release(&spans[i]);
    }
    convoy_clock_cuda_destroy(clock);
    assert_driver_holds_nothing();
    assert_ptr_equal(fake_cuda.current_context, state);
}

static void one_clock_may_follow_another(void **state) {
    (void)state;
    for (int round = 0; round < 2; round++) {
        assert_ok(time_launches(NULL, &(convoy_timing){0}));
        assert_null(fake_cuda.current_context);
    }
}

static void either_of_two_clocks_may_go_first(void **state) {
    (void)state;
    for (size_t first = 0; first < 2; first++) {
        convoy_clock *clocks[2];
        assert_ok(convoy_clock_cuda_create(NULL, &clocks[0]));
        assert_ok(convoy_clock_cuda_create(NULL, &clocks[1]));
        convoy_clock_cuda_destroy(clocks[first]);
        assert_ok(time_on(clocks[1 - first], &(convoy_timing){0}));
        convoy_clock_cuda_destroy(clocks[1 - first]);
        assert_driver_holds_nothing();
        assert_null(fake_cuda.current_context);
    }
}

static void the_callers_primary_context_is_shared(void **state) {
    (void)state;
    convoy_clock *clock;
    cuDevicePrimaryCtxRetain(&fake_cuda.current_context, 0);
    assert_ok(convoy_clock_cuda_create(NULL, &clock));
    convoy_clock_cuda_destroy(clock);
    assert_non_null(fake_cuda.current_context);

    assert_ok(convoy_clock_cuda_create(NULL, &clock));
    cuDevicePrimaryCtxRelease_v2(0);
    assert_ok(time_on(clock, &(convoy_timing){0}));
    convoy_clock_cuda_destroy(clock);
    assert_driver_holds_nothing();
}

static void a_reset_context_that_is_still_current_is_not_used(void **state) {
    (void)state;
    cuDevicePrimaryCtxRetain(&fake_cuda.current_context, 0);
    cuDevicePrimaryCtxRelease_v2(0);
    assert_ok(time_launches(NULL, &(convoy_timing){0}));
}

static void a_driver_without_a_gpu_is_unavailable(void **state) {
    (void)state;
    fake_cuda.has_no_gpu = 1;
    assert_fails(time_launches(NULL, NULL), CONVOY_UNSUPPORTED, "CUDA_ERROR_NO_DEVICE");
}

static void each_driver_call_may_fail(void **state) {
    convoy_timing timing;
    assert_ok(time_launches(NULL, &timing));
    for (int call = fake_cuda.calls; call > 0; call--) {
        reset_driver(state);
        fake_cuda.failing_call = call;
        assert_fails(time_launches(NULL, &timing), CONVOY_UNSUPPORTED, "(999)");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(queued_work_is_timed_by_the_gpu_on_the_given_stream, reset_driver),
        cmocka_unit_test_setup(spans_wait_only_when_resolved_and_keep_the_callers_context,
                               reset_driver),
        cmocka_unit_test_setup(one_clock_may_follow_another, reset_driver),
        cmocka_unit_test_setup(either_of_two_clocks_may_go_first, reset_driver),
        cmocka_unit_test_setup(the_callers_primary_context_is_shared, reset_driver),
        cmocka_unit_test_setup(a_reset_context_that_is_still_current_is_not_used, reset_driver),
        cmocka_unit_test_setup(a_driver_without_a_gpu_is_unavailable, reset_driver),
        cmocka_unit_test_setup(each_driver_call_may_fail, reset_driver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
