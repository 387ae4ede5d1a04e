#include "dispatch/check/check.h"

#include "core/error.h"
#include "core/size.h"
#include "dispatch/check/isolate.h"
#include "dispatch/check/trial.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"
#include "dispatch/plugin_row.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void convoy_check_fail(const struct check_case *check, const struct conv_kernel *kernel,
                       struct check_result *result, const char *format, ...) {
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    char fusion[FUSION_TEXT_BYTES];
    const size_t length =
        (size_t)snprintf(result->report, sizeof result->report,
                         "%.100s on %s (%s, threads %zu), seed %llu: ", kernel->name,
                         convoy_conv_shape_format(&check->request.problem.shape, shape),
                         convoy_fusion_text(&check->request, fusion),
                         check->request.problem.threads, (unsigned long long)check->seed);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->report + length, sizeof result->report - length, format, arguments);
    va_end(arguments);
    result->verdict = CHECK_FAILED;
}

static void fail_at(const struct trial *trial, size_t index, double expected, const char *why,
                    struct check_result *result) {
    const struct conv_request *request = &trial->request;
    const size_t channels = request->problem.shape.out_channels;
    const size_t width = pooled_width(&request->problem);
    const size_t pixels = pooled_height(&request->problem) * width;
    const bool nchw = request->output_layout == CONVOY_NCHW;
    const size_t pixel = nchw ? index % pixels : index / channels % pixels;
    const int digits = trial->for_sums ? 10 : 9;
    const double got = output_value(&request->problem, trial->buffers[OUTPUT].data, index);
    convoy_check_fail(trial->check, trial->kernel, result,
                      "at image %zu, y %zu, x %zu, channel %zu: got %.*g, expected %.*g (%s)",
                      index / pixels / channels, pixel / width, pixel % width,
                      (nchw ? index / pixels : index) % channels, digits, got, digits, expected,
                      why);
}

static void compare_with_reference(const struct trial *trial, struct check_result *result) {
    const struct check_data *data = trial->data;
    const float *output = trial->buffers[OUTPUT].data;
    const size_t count = batch_output_floats(&trial->check->request.problem);
    size_t worst = 0;
    double worst_difference = 0;
    for (size_t i = 0; i < count && !isnan(worst_difference); i++) {
        const double difference = fabs(output[i] - data->expected[i]);
        if (!isnan(data->expected[i]) && !(difference <= worst_difference)) {
            worst = i;
            worst_difference = difference;
        }
    }
    if (worst_difference == 0) {
        return;
    }
    const double error = worst_difference / data->largest;
    result->error = error < result->error ? result->error : error;
    if (isnan(error)) {
        fail_at(trial, worst, data->expected[worst],
                data != &trial->check->random
                    ? "it claims to be exact, but a NaN spread from outside the window"
                    : "left unwritten, or read from unwritten scratch or outside a buffer",
                result);
    } else if (data != &trial->check->random) {
        fail_at(trial, worst, data->expected[worst], "small integers must be exact", result);
    } else if (error > trial->kernel->error_bound) {
        char why[64];
        snprintf(why, sizeof why, "error %.2g, bound %.2g", error, trial->kernel->error_bound);
        fail_at(trial, worst, data->expected[worst], why, result);
    }
}

static void compare_bits(const struct trial *first, const struct trial *again,
                         struct check_result *result) {
    const uint32_t *bits = first->buffers[OUTPUT].data;
    const uint32_t *bits_again = again->buffers[OUTPUT].data;
    for (size_t i = 0; i < batch_output_floats(&first->check->request.problem); i++) {
        if (bits[i] != bits_again[i]) {
            fail_at(first, i, ((const float *)again->buffers[OUTPUT].data)[i],
                    first->in_pieces
                        ? "it depends on the order of the tasks, or on how they are split"
                        : "the bits depend on the thread count, the strides or the alignment",
                    result);
            return;
        }
    }
}

static convoy_status check_floats(const struct check_case *check, const struct conv_kernel *kernel,
                                  struct check_result *result) {
    const size_t threads = check->request.problem.threads;
    const struct check_data *third = kernel->exact ? &check->special[0] : &check->random;
    const bool odd = check->seed % 2;
    struct trial trials[] = {
        {check, kernel, &check->random, PLACE_AT_END, threads, .strided = odd},
        {check, kernel, &check->random, PLACE_ASKEW, 1, .strided = !odd},
        {check, kernel, third, PLACE_AT_START, threads, .strided = check->seed % 3 == 2},
        {check, kernel, &check->random, PLACE_AT_START, threads, .strided = odd, .in_pieces = true},
    };
    const size_t count = convoy_plugin_has_tasks(kernel) ? 4 : 3;
    convoy_status status = CONVOY_OK;
    size_t ran = 0;
    for (; ran < count && status == CONVOY_OK && result->verdict == CHECK_PASSED; ran++) {
        status = convoy_run_trial(&trials[ran], result);
        if (status == CONVOY_OK && result->verdict == CHECK_PASSED && !trials[ran].in_pieces) {
            compare_with_reference(&trials[ran], result);
        }
    }
    if (status == CONVOY_OK && result->verdict == CHECK_PASSED && ran >= 2) {
        compare_bits(&trials[0], &trials[1], result);
    }
    if (status == CONVOY_OK && result->verdict == CHECK_PASSED && ran == 4) {
        compare_bits(&trials[3], &trials[0], result);
    }
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        convoy_release_trial(&trials[i]);
    }
    return status;
}

static void demand_equality(const struct trial *trial, struct check_result *result) {
    const struct conv_problem *problem = &trial->request.problem;
    const double *expected = trial->for_sums ? trial->data->sums : trial->data->expected;
    const size_t count = batch_output_floats(problem);
    size_t first = 0, wrong = 0;
    double largest = 1, difference = 0;
    for (size_t i = 0; i < count; i++) {
        const double got = output_value(problem, trial->buffers[OUTPUT].data, i);
        if (got != expected[i]) {
            first = wrong++ ? first : i;
            difference = fmax(difference, fabs(got - expected[i]));
        }
        largest = fabs(expected[i]) > largest ? fabs(expected[i]) : largest;
    }
    if (wrong > 0) {
        char why[256];
        snprintf(why, sizeof why,
                 "%zu of %zu %s differ on %s; input zero point %d, pixel strides %zu and %zu, "
                 "threads %zu",
                 wrong, count, trial->for_sums ? "sums" : "bytes", trial->data->name,
                 trial->data->operands.quantization->numbers.input_zero_point,
                 problem->input_stride, problem->output_stride, problem->threads);
        result->error = difference / largest;
        fail_at(trial, first, expected[first], why, result);
    }
}

/* The sums go first, since a wrong one says more than the byte that it becomes. Over the trials,
 * the bytes are written at each placement, both dense and strided. */
static convoy_status check_bytes(const struct check_case *check, const struct conv_kernel *kernel,
                                 struct check_result *result) {
    static const enum placement placements[] = {PLACE_AT_END, PLACE_ASKEW, PLACE_AT_START,
                                                PLACE_AT_END};
    const size_t threads = check->request.problem.threads;
    for (size_t i = 0; i < 2 * (1 + check->special_count) && result->verdict == CHECK_PASSED; i++) {
        const size_t set = i / 2;
        struct trial trial = {.check = check,
                              .kernel = kernel,
                              .data = set == 0 ? &check->random : &check->special[set - 1],
                              .placement =
                                  placements[(set + check->seed / 2) % COUNT_OF(placements)],
                              .threads = set == 1 ? 1 : threads,
                              .strided = (set + check->seed) % 2,
                              .for_sums = i % 2 == 0};
        const convoy_status status = convoy_run_trial(&trial, result);
        if (status == CONVOY_OK && result->verdict == CHECK_PASSED) {
            demand_equality(&trial, result);
        }
        convoy_release_trial(&trial);
        TRY(status);
    }
    return CONVOY_OK;
}

convoy_status convoy_check_kernel(const struct check_case *check, const struct conv_kernel *kernel,
                                  struct check_result *result) {
    *result = (struct check_result){.verdict = CHECK_PASSED};
    return check->request.problem.type == ELEMENT_INT8 ? check_bytes(check, kernel, result)
                                                       : check_floats(check, kernel, result);
}

/* A kernel that takes longer than both of these together is taken to hang. */
#define PATIENCE_SECONDS 20
#define SLOWEST_FLOPS_PER_SECOND 5000000

static unsigned time_limit(const struct check_case *check) {
    const uint64_t seconds = nominal_flops(&check->request.problem) / SLOWEST_FLOPS_PER_SECOND;
    return PATIENCE_SECONDS + (seconds < INT32_MAX ? (unsigned)seconds : INT32_MAX);
}

struct isolated_check {
    const struct check_case *check;
    const struct conv_kernel *kernel;
    convoy_status status;
    struct check_result result;
};

static void run_in_turn(void *context, size_t count, convoy_task_fn *task, void *task_context) {
    (void)context;
    for (size_t index = 0; index < count; index++) {
        task(task_context, index);
    }
}

/* OpenMP's threads do not survive a fork. */
static void check_in_child(void *data) {
    struct isolated_check *call = data;
    struct check_case check = *call->check;
    if (!check.request.team.parallel_for) {
        check.request.team = (struct team){.parallel_for = run_in_turn};
    }
    call->status = convoy_check_kernel(&check, call->kernel, &call->result);
}

convoy_status convoy_check_isolated(const struct check_case *check,
                                    const struct conv_kernel *kernel, struct check_result *result) {
    /* Most kernels refuse most cases, and a built-in one needs no process of its own to say so. */
    struct conv_plan plan;
    if (kernel->family != FAMILY_PLUGIN &&
        convoy_plan_conv(kernel, &check->request, kernel->isa, &plan)) {
        return convoy_check_kernel(check, kernel, result);
    }
    struct isolated_check call = {.check = check, .kernel = kernel};
    char death[DEATH_TEXT_BYTES];
    TRY(convoy_isolate(check_in_child, &call, sizeof call, time_limit(check), death));
    *result = call.result;
    if (death[0]) {
        convoy_check_fail(check, kernel, result, "%s", death);
    }
    return call.status == CONVOY_OK
               ? CONVOY_OK
               : FAIL(CONVOY_OUT_OF_MEMORY, "out of memory for the buffers of %s", kernel->name);
}
