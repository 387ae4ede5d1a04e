/* The public convolution API, as a program uses it. */
#include "dispatch/check/case.h"
#include "dispatch/check/guard.h"
#include "dispatch/check/random_request.h"
#include "tests/dispatch/support.h"
#include "tests/support/allocator.h"
#include "tests/support/fork.h"

#include <math.h>
#include <sys/wait.h>

#define SMALL "1x2x4x4,k=2,f=3,p=1"

static convoy_conv *create_for(const struct check_case *check, size_t threads) {
    const struct conv_problem *problem = &check->request.problem;
    const convoy_conv_options options = {
        .size = sizeof options,
        .dispatcher = open_logging((convoy_dispatcher_options){.threads = threads}),
        .input_layout = problem->input_layout,
        .output_layout = check->request.output_layout,
        .residual = problem->epilogue.residual,
        .clamp = true,
        .clamp_min = problem->epilogue.clamp.min,
        .clamp_max = problem->epilogue.clamp.max,
        .activation = problem->epilogue.activation.kind,
        .activation_alpha = problem->epilogue.activation.alpha,
        .activation_beta = problem->epilogue.activation.beta,
        .activation_slopes = check->random.operands.slopes,
        .pool_height = problem->pool_height,
        .pool_width = problem->pool_width,
    };
    const struct conv_operands *operands = &check->random.operands;
    convoy_conv *conv;
    assert_ok(
        convoy_conv_create(&problem->shape, operands->weights, operands->bias, &options, &conv));
    convoy_dispatcher_destroy(options.dispatcher);
    return conv;
}

/* Its scratch starts one byte past a cache line, the worst case for aligning it. */
static bool runs_right(const convoy_conv *conv, const struct check_case *check) {
    const size_t count = batch_output_floats(&check->request.problem);
    const struct check_data *data = &check->random;
    struct guarded scratch;
    float *output = calloc(count, sizeof *output);
    bool right = convoy_guarded_create(convoy_conv_scratch_bytes(conv), 1, PLACE_ASKEW, &scratch) ==
                     CONVOY_OK &&
                 convoy_conv_run_residual(conv, data->operands.input, data->operands.residual,
                                          output, scratch.data) == CONVOY_OK &&
                 convoy_guarded_intact(&scratch);
    for (size_t i = 0; i < count && right; i++) {
        right =
            fabs(output[i] - data->expected[i]) <= conv->plan.kernel->error_bound * data->largest;
    }
    free(output);
    convoy_guarded_destroy(&scratch);
    return right;
}

static void random_requests_run_right_without_allocating(void **state) {
    (void)state;
    struct test_heap heap = {0};
    use_test_heap(&heap);
    for (uint64_t seed = 1000; seed < 1026; seed++) {
        const convoy_conv_shape shape = convoy_random_shape(seed);
        struct conv_request request;
        struct check_case check;
        assert_ok(convoy_random_request(&shape, seed, &request));
        request.problem.prologue.kind = PROLOGUE_NONE; /* the public API has none */
        assert_ok(convoy_case_prepare(&request, seed, &check));
        convoy_conv *conv = create_for(&check, request.problem.threads);
        assert_int_equal(convoy_conv_output_height(conv), pooled_height(&request.problem));
        assert_int_equal(convoy_conv_output_width(conv), pooled_width(&request.problem));

        const size_t calls = heap.calls;
        convoy_count_scope scope;
        convoy_count_begin(&scope);
        assert_true(runs_right(conv, &check));
        assert_ok(convoy_count_end(&scope));
        assert_int_equal(heap.calls, calls);
        assert_int_equal(scope.operations, conv->plan.operations);
        convoy_conv_destroy(conv);
        convoy_case_release(&check);
    }
    assert_ok(convoy_set_allocator(NULL));
}

struct shared_run {
    convoy_conv *conv;
    struct check_case check;
    bool right[3];
};

static void run_on_a_worker(void *context, size_t share) {
    struct shared_run *run = context;
    run->right[share] = runs_right(run->conv, &run->check);
}

static void a_threaded_layer_runs_in_a_parallel_region_and_after_fork(void **state) {
    (void)state;
    convoy_conv_shape shape;
    struct conv_request request;
    struct shared_run run = {0};
    assert_ok(convoy_conv_shape_parse("4x32x16x16,k=32,f=3,p=1", &shape));
    assert_ok(convoy_random_request(&shape, 0, &request));
    assert_ok(convoy_case_prepare(&request, 0, &run.check));
    run.conv = create_for(&run.check, 2);
    assert_int_equal(planned_threads(&run.conv->plan) > 1, convoy_has_threads());

    convoy_openmp_for(NULL, 3, run_on_a_worker, &run);
    assert_true(run.right[0] && run.right[1] && run.right[2]);

    if (can_start_threads_after_fork()) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(120);
            _exit(runs_right(run.conv, &run.check) ? 0 : 1);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    convoy_conv_destroy(run.conv);
    convoy_case_release(&run.check);
}

static void bad_options_are_named(void **state) {
    (void)state;
    const struct {
        convoy_conv_options options;
        convoy_status status;
        const char *message;
    } rows[] = {
        {{.name = "n", .pool_height = 5},
         CONVOY_INVALID,
         "n 1x2x4x4,k=2,f=3x3,s=1,p=1,d=1,g=1: the 5x1 pool"},
        {{.clamp = true, .clamp_min = 1}, CONVOY_INVALID, "clamp from 1 to 0"},
        {{.clamp = true, .clamp_max = NAN}, CONVOY_INVALID, "not a range"},
        {{.residual = true, .pool_width = 2}, CONVOY_UNSUPPORTED, "residual"},
        {{.output_layout = (convoy_layout)2}, CONVOY_INVALID, "layout 2"},
        {{.activation = (convoy_activation)99}, CONVOY_INVALID, "99 is not a convoy_activation"},
        {{.activation = CONVOY_ACTIVATION_PRELU}, CONVOY_INVALID, "activation_slopes is null"},
        {{.activation = CONVOY_ACTIVATION_LEAKY_RELU, .activation_alpha = NAN},
         CONVOY_INVALID,
         "must be finite"},
        {{.kernel = "fast"}, CONVOY_INVALID, "unknown kernel \"fast\""},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        convoy_conv *conv;
        assert_fails(try_create(SMALL, rows[i].options, &conv), rows[i].status, rows[i].message);
        assert_null(conv);
    }
}

static void missing_buffers_are_named(void **state) {
    (void)state;
    float values[32] = {0};
    convoy_conv *conv;
    assert_fails(convoy_conv_create(NULL, values, NULL, NULL, &conv), CONVOY_INVALID, "shape");
    assert_fails(convoy_conv_create(&(convoy_conv_shape){0}, NULL, NULL, NULL, &conv),
                 CONVOY_INVALID, "weights");
    assert_ok(try_create(SMALL, (convoy_conv_options){.output_layout = CONVOY_NCHW}, &conv));
    assert_fails(convoy_conv_run(NULL, values, values, values), CONVOY_INVALID, "conv is null");
    assert_fails(convoy_conv_run(conv, NULL, values, values), CONVOY_INVALID, "input is null");
    assert_fails(convoy_conv_run(conv, values, NULL, values), CONVOY_INVALID, "output is null");
    assert_fails(convoy_conv_run(conv, values, values, NULL), CONVOY_INVALID, "scratch is null");
    assert_fails(convoy_conv_run_residual(conv, values, values, values, values), CONVOY_INVALID,
                 "without a residual");
    convoy_conv_destroy(conv);
    assert_ok(try_create(SMALL, (convoy_conv_options){.residual = true}, &conv));
    assert_fails(convoy_conv_run(conv, values, values, values), CONVOY_INVALID, "with a residual");
    convoy_conv_destroy(conv);
}

static convoy_status create_and_destroy(void *settings) {
    convoy_conv_options options = {.residual = true};
    convoy_conv *conv = NULL;
    convoy_status status =
        settings ? try_open(*(convoy_dispatcher_options *)settings, &options.dispatcher)
                 : CONVOY_OK;
    if (status == CONVOY_OK) {
        status = try_create(SMALL, options, &conv);
    }
    assert_int_equal(conv != NULL, status == CONVOY_OK);
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(options.dispatcher);
    return status;
}

static convoy_status tune_and_destroy(void *settings) {
    write_text("tuning", "convoy-tuning 1\na b c d e f g h\ndamaged\n");
    return create_and_destroy(settings);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    setenv("CONVOY_KERNEL", "a=direct,im2col", 1);
    fail_each_allocation(create_and_destroy, NULL);
    fail_each_allocation(tune_and_destroy,
                         &(convoy_dispatcher_options){.isa = "generic",
                                                      .tuning_file = "tuning",
                                                      .measure = CONVOY_MEASURE_ALWAYS});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(random_requests_run_right_without_allocating),
        CLEAN_TEST(a_threaded_layer_runs_in_a_parallel_region_and_after_fork),
        CLEAN_TEST(bad_options_are_named),
        CLEAN_TEST(missing_buffers_are_named),
        FOLDER_TEST(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
