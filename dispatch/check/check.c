#include "dispatch/check/check.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/check/guard.h"
#include "dispatch/check/isolate.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum buffer {
    INPUT,
    RESIDUAL,
    WEIGHTS,
    BIAS,
    PACKING, /* where the kernel packs; it runs from a copy, as a compiled model does */
    PACKED,
    SCRATCH,
    OUTPUT,
    BUFFER_COUNT
};

/* One run of the kernel. */
struct trial {
    const struct check_case *check;
    const struct conv_kernel *kernel;
    const struct check_data *data;
    enum placement placement;
    size_t threads;
    struct guarded buffers[BUFFER_COUNT];
};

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
    const struct conv_request *request = &trial->check->request;
    const size_t channels = request->problem.shape.out_channels;
    const size_t width = pooled_width(&request->problem);
    const size_t pixels = pooled_height(&request->problem) * width;
    const bool nchw = request->output_layout == CONVOY_NCHW;
    const size_t pixel = nchw ? index % pixels : index / channels % pixels;
    const float *output = trial->buffers[OUTPUT].data;
    convoy_check_fail(trial->check, trial->kernel, result,
                      "at image %zu, y %zu, x %zu, channel %zu: got %.9g, expected %.9g (%s)",
                      index / pixels / channels, pixel / width, pixel % width,
                      (nchw ? index / pixels : index) % channels, output[index], expected, why);
}

/* Makes a read-only copy, unless `from` is null. */
static convoy_status place(struct trial *trial, enum buffer buffer, const void *from,
                           size_t bytes) {
    if (from) {
        struct guarded *copy = &trial->buffers[buffer];
        TRY(convoy_guarded_create(bytes, buffer == PACKED ? CACHE_LINE : sizeof(float),
                                  trial->placement, copy));
        memcpy(copy->data, from, bytes);
        convoy_guarded_seal(copy);
    }
    return CONVOY_OK;
}

static convoy_status pack(struct trial *trial, const struct conv_plan *plan,
                          struct check_result *result) {
    const convoy_conv_shape *shape = &plan->whole.shape;
    const struct conv_operands *operands = &trial->data->operands;
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, WEIGHTS, operands->weights, weight_floats(shape) * sizeof(float)));
    TRY(place(trial, BIAS, operands->bias, shape->out_channels * sizeof(float)));
    TRY(convoy_guarded_create(plan->packed_bytes, CACHE_LINE, trial->placement, &buffers[PACKING]));
    memset(buffers[PACKING].data, 0, plan->packed_bytes);
    plan->kernel->pack(plan->kernel, &plan->kernel_part, buffers[WEIGHTS].data, buffers[BIAS].data,
                       buffers[PACKING].data);
    if (!convoy_guarded_intact(&buffers[PACKING])) {
        convoy_check_fail(trial->check, trial->kernel, result, "wrote outside its packed weights");
    }
    TRY(place(trial, PACKED, buffers[PACKING].data, plan->packed_bytes));
    convoy_guarded_destroy(&buffers[PACKING]);
    convoy_guarded_destroy(&buffers[WEIGHTS]);
    convoy_guarded_destroy(&buffers[BIAS]);
    return CONVOY_OK;
}

static convoy_status run(struct trial *trial, const struct conv_plan *plan,
                         struct check_result *result) {
    const struct conv_operands *operands = &trial->data->operands;
    const size_t output_bytes = batch_output_floats(&plan->whole) * sizeof(float);
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, INPUT, operands->input, batch_input_floats(&plan->whole) * sizeof(float)));
    TRY(place(trial, RESIDUAL, operands->residual, output_bytes));
    TRY(convoy_guarded_create(output_bytes, sizeof(float), trial->placement, &buffers[OUTPUT]));
    TRY(convoy_guarded_create(plan->used_scratch_bytes, CACHE_LINE, trial->placement,
                              &buffers[SCRATCH]));

    const float_mode caller = flush_denormals();
    run_steps(&plan->steps, buffers[PACKED].data,
              &(struct conv_buffers){buffers[INPUT].data, buffers[RESIDUAL].data,
                                     buffers[OUTPUT].data, buffers[SCRATCH].data});
    restore_float_mode(caller);

    if (!convoy_guarded_intact(&buffers[OUTPUT]) || !convoy_guarded_intact(&buffers[SCRATCH])) {
        convoy_check_fail(trial->check, trial->kernel, result, "wrote outside its %s",
                          convoy_guarded_intact(&buffers[OUTPUT]) ? "scratch" : "output");
    }
    return CONVOY_OK;
}

static void compare_with_reference(const struct trial *trial, struct check_result *result) {
    const struct check_data *data = trial->data;
    const float *output = trial->buffers[OUTPUT].data;
    const size_t count = batch_output_floats(&trial->check->request.problem);
    size_t worst = 0;
    double worst_difference = 0;
    for (size_t i = 0; i < count && !isnan(worst_difference); i++) {
        const double difference = fabs(output[i] - data->expected[i]);
        if (!(difference <= worst_difference)) {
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
                "left unwritten, or read from unwritten scratch or outside a buffer", result);
    } else if (data == &trial->check->integers) {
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
    for (size_t i = 0; i < first->buffers[OUTPUT].bytes / sizeof(float); i++) {
        if (bits[i] != bits_again[i]) {
            fail_at(first, i, ((const float *)again->buffers[OUTPUT].data)[i],
                    "the bits depend on the thread count or on alignment", result);
            return;
        }
    }
}

static convoy_status run_trial(struct trial *trial, struct check_result *result) {
    struct conv_request request = trial->check->request;
    request.problem.threads = trial->threads;
    struct conv_plan plan;
    /* Passes take the kernel's instruction set, so that each set's passes are checked too. */
    const char *refusal = convoy_plan_conv(trial->kernel, &request, trial->kernel->isa, &plan);
    if (refusal) {
        result->verdict = CHECK_REFUSED;
        snprintf(result->report, sizeof result->report, "%s", refusal);
        return CONVOY_OK;
    }
    TRY(pack(trial, &plan, result));
    if (result->verdict == CHECK_PASSED) {
        TRY(run(trial, &plan, result));
    }
    if (result->verdict == CHECK_PASSED) {
        compare_with_reference(trial, result);
    }
    return CONVOY_OK;
}

convoy_status convoy_check_kernel(const struct check_case *check, const struct conv_kernel *kernel,
                                  struct check_result *result) {
    const size_t threads = check->request.problem.threads;
    struct trial trials[] = {
        {check, kernel, &check->reals, PLACE_AT_END, threads, {{0}}},
        {check, kernel, &check->reals, PLACE_ASKEW, 1, {{0}}},
        {check,
         kernel,
         kernel->exact ? &check->integers : &check->reals,
         PLACE_AT_START,
         threads,
         {{0}}},
    };
    *result = (struct check_result){.verdict = CHECK_PASSED};
    convoy_status status = CONVOY_OK;
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        if (status == CONVOY_OK && result->verdict == CHECK_PASSED) {
            status = run_trial(&trials[i], result);
        }
    }
    if (status == CONVOY_OK && result->verdict == CHECK_PASSED) {
        compare_bits(&trials[0], &trials[1], result);
    }
    for (size_t i = 0; i < COUNT_OF(trials) * BUFFER_COUNT; i++) {
        convoy_guarded_destroy(&trials[i / BUFFER_COUNT].buffers[i % BUFFER_COUNT]);
    }
    return status;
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

static void check_in_child(void *data) {
    struct isolated_check *call = data;
    call->status = convoy_check_kernel(call->check, call->kernel, &call->result);
}

convoy_status convoy_check_isolated(const struct check_case *check,
                                    const struct conv_kernel *kernel, struct check_result *result) {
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
