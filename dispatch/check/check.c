#include "dispatch/check/check.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/check/guard.h"
#include "dispatch/check/isolate.h"
#include "dispatch/check/pieces.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"
#include "dispatch/plugin_row.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum buffer {
    INPUT,
    RESIDUAL,
    SCALES,
    WEIGHTS,
    BIAS,
    WRITING, /* where the kernel packs or plans; it runs from a copy, as a compiled model does */
    PACKED,
    PLAN,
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
    bool strided;   /* NHWC images are slices of wider ones */
    bool in_pieces; /* see pieces.h */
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

/* A batch of images as runs of elements, with gaps between them if it is strided. */
struct runs {
    size_t count, bytes, step_bytes;
};

static struct runs runs_of(const struct conv_problem *problem, size_t elements, size_t channels,
                           size_t stride) {
    const size_t element = element_bytes(problem->type);
    return (struct runs){elements / channels, channels * element, stride * element};
}

static size_t spanned_bytes(struct runs runs) {
    return (runs.count - 1) * runs.step_bytes + runs.bytes;
}

/* Makes a read-only copy, unless `from` is null. The gaps hold NaN. */
static convoy_status place(struct trial *trial, enum buffer buffer, const void *from,
                           struct runs runs, size_t alignment) {
    if (from) {
        struct guarded *copy = &trial->buffers[buffer];
        TRY(convoy_guarded_create(spanned_bytes(runs), alignment, trial->placement, copy));
        for (size_t i = 0; i < runs.count; i++) {
            memcpy((char *)copy->data + i * runs.step_bytes, (const char *)from + i * runs.bytes,
                   runs.bytes);
        }
        convoy_guarded_seal(copy);
    }
    return CONVOY_OK;
}

static convoy_status begin_writing(struct trial *trial, size_t bytes) {
    TRY(convoy_guarded_create(bytes, CACHE_LINE, trial->placement, &trial->buffers[WRITING]));
    memset(trial->buffers[WRITING].data, 0, bytes);
    return CONVOY_OK;
}

static convoy_status end_writing(struct trial *trial, enum buffer copy,
                                 struct check_result *result) {
    struct guarded *written = &trial->buffers[WRITING];
    if (!convoy_guarded_intact(written)) {
        convoy_check_fail(trial->check, trial->kernel, result,
                          "wrote outside its packed weights or its plan");
    }
    TRY(place(trial, copy, written->data, (struct runs){1, written->bytes, 0}, CACHE_LINE));
    convoy_guarded_destroy(written);
    return CONVOY_OK;
}

static convoy_status prepare(struct trial *trial, const struct conv_plan *plan,
                             struct check_result *result) {
    const struct conv_problem *problem = &plan->whole;
    const struct conv_operands *operands = &trial->data->operands;
    const size_t element = element_bytes(problem->type);
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, WEIGHTS, operands->weights,
              (struct runs){1, weight_floats(&problem->shape) * element, 0}, element));
    TRY(place(trial, BIAS, operands->bias,
              (struct runs){1, problem->shape.out_channels * element, 0}, element));

    TRY(begin_writing(trial, plan->packed_bytes));
    const struct conv_parameters parameters = {buffers[WEIGHTS].data, buffers[BIAS].data,
                                               operands->slopes, NULL};
    convoy_pack_parameters(plan, &parameters, buffers[WRITING].data);
    TRY(end_writing(trial, PACKED, result));
    convoy_guarded_destroy(&buffers[WEIGHTS]);
    convoy_guarded_destroy(&buffers[BIAS]);

    TRY(begin_writing(trial, plan->kernel_plan_bytes));
    convoy_write_kernel_plan(plan, buffers[PACKED].data, buffers[WRITING].data);
    return end_writing(trial, PLAN, result);
}

/* Moves the runs together. Returns false if something was written between them. */
static bool close_gaps(const struct guarded *buffer, struct runs runs) {
    char *data = buffer->data;
    bool intact = true;
    for (size_t i = 1; i < runs.count && runs.step_bytes > runs.bytes; i++) {
        const size_t gap = runs.step_bytes - runs.bytes;
        intact &= convoy_is_untouched(data + i * runs.step_bytes - gap, gap);
        memmove(data + i * runs.bytes, data + i * runs.step_bytes, runs.bytes);
    }
    return intact;
}

static convoy_status run(struct trial *trial, const struct conv_plan *plan,
                         struct check_result *result) {
    const struct conv_problem *problem = &plan->whole;
    const struct conv_operands *data = &trial->data->operands;
    const struct runs input = runs_of(problem, batch_input_floats(problem), problem->shape.channels,
                                      problem->input_stride);
    const struct runs output = runs_of(problem, batch_output_floats(problem),
                                       problem->shape.out_channels, problem->output_stride);
    const size_t element = element_bytes(problem->type);
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, INPUT, data->input, input, element));
    TRY(place(trial, RESIDUAL, data->residual, output, element));
    TRY(place(trial, SCALES, data->scales,
              (struct runs){1, scale_floats(problem) * sizeof(float), 0}, sizeof(float)));
    TRY(convoy_guarded_create(spanned_bytes(output), element, trial->placement, &buffers[OUTPUT]));
    TRY(convoy_guarded_create(plan->used_scratch_bytes, CACHE_LINE, trial->placement,
                              &buffers[SCRATCH]));

    /* A model lets a kernel write over a residual that nothing else will read. */
    const bool in_place =
        problem->epilogue.residual && !plan->stages.passes && trial->placement == PLACE_ASKEW;
    if (in_place) {
        memcpy(buffers[OUTPUT].data, buffers[RESIDUAL].data, spanned_bytes(output));
    }
    struct conv_stages stages = plan->stages;
    stages.kernel.plan = buffers[PLAN].data;
    struct pieces pieces = {0};
    if (trial->in_pieces) {
        TRY(convoy_cut_into_pieces(&stages, trial->check->seed, &pieces));
    }
    const struct job job = stages_job(&stages);
    const struct operands operands = {
        .inputs = {[CONV_INPUT] = buffers[INPUT].data,
                   [CONV_PACKED] = buffers[PACKED].data,
                   [CONV_RESIDUAL] = buffers[in_place ? OUTPUT : RESIDUAL].data,
                   [CONV_SCALES] = buffers[SCALES].data},
        .output = buffers[OUTPUT].data,
        .scratch = buffers[SCRATCH].data,
        .team = &plan->team,
    };
    const float_mode caller = flush_denormals();
    run_job(&job, &operands);
    restore_float_mode(caller);
    convoy_release(pieces.merged);
    if (pieces.overlap) {
        convoy_check_fail(trial->check, trial->kernel, result, "two tasks wrote the same output");
    }

    const bool output_intact =
        convoy_guarded_intact(&buffers[OUTPUT]) && close_gaps(&buffers[OUTPUT], output);
    if (!output_intact || !convoy_guarded_intact(&buffers[SCRATCH])) {
        convoy_check_fail(trial->check, trial->kernel, result, "wrote outside its %s",
                          output_intact ? "scratch" : "output");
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
                data == &trial->check->integers
                    ? "it claims to be exact, but a NaN spread from outside the window"
                    : "left unwritten, or read from unwritten scratch or outside a buffer",
                result);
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

/* Leaves the request dense if an image is too large to be widened. */
static void widen_pixels(uint64_t seed, struct conv_request *request) {
    static const size_t gaps[] = {0, 1, 5, 16, 3};
    const struct conv_problem *problem = &request->problem;
    const size_t input_gap = problem->input_layout == CONVOY_NHWC ? gaps[seed % 5] : 0;
    const size_t output_gap = request->output_layout == CONVOY_NHWC ? gaps[(seed / 2 + 1) % 5] : 0;
    (void)convoy_set_strides(request, problem->shape.channels + input_gap,
                             problem->shape.out_channels + output_gap);
}

static convoy_status run_trial(struct trial *trial, struct check_result *result) {
    const struct check_case *check = trial->check;
    struct conv_request request =
        trial->data == &check->integers ? without_activation(&check->request) : check->request;
    request.problem.threads = trial->threads;
    if (trial->strided) {
        widen_pixels(check->seed, &request);
    }
    struct conv_plan plan;
    /* Passes take the kernel's instruction set, so that each set's passes are checked too. */
    const char *refusal = convoy_plan_conv(trial->kernel, &request, trial->kernel->isa, &plan);
    if (refusal) {
        result->verdict = CHECK_REFUSED;
        snprintf(result->report, sizeof result->report, "%s", refusal);
        return CONVOY_OK;
    }
    TRY(prepare(trial, &plan, result));
    if (result->verdict == CHECK_PASSED) {
        TRY(run(trial, &plan, result));
    }
    if (result->verdict == CHECK_PASSED && !trial->in_pieces) {
        compare_with_reference(trial, result);
    }
    return CONVOY_OK;
}

convoy_status convoy_check_kernel(const struct check_case *check, const struct conv_kernel *kernel,
                                  struct check_result *result) {
    const size_t threads = check->request.problem.threads;
    const struct check_data *third = kernel->exact ? &check->integers : &check->reals;
    const bool odd = check->seed % 2;
    struct trial trials[] = {
        {check, kernel, &check->reals, PLACE_AT_END, threads, .strided = odd},
        {check, kernel, &check->reals, PLACE_ASKEW, 1, .strided = !odd},
        {check, kernel, third, PLACE_AT_START, threads, .strided = check->seed % 3 == 2},
        {check, kernel, &check->reals, PLACE_AT_START, threads, .strided = odd, .in_pieces = true},
    };
    const size_t count = convoy_plugin_has_tasks(kernel) ? 4 : 3;
    *result = (struct check_result){.verdict = CHECK_PASSED};
    convoy_status status = CONVOY_OK;
    for (size_t i = 0; i < count; i++) {
        if (status == CONVOY_OK && result->verdict == CHECK_PASSED) {
            status = run_trial(&trials[i], result);
        }
    }
    if (status == CONVOY_OK && result->verdict == CHECK_PASSED) {
        compare_bits(&trials[0], &trials[1], result);
    }
    if (status == CONVOY_OK && result->verdict == CHECK_PASSED && count == 4) {
        compare_bits(&trials[3], &trials[0], result);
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
