#include "dispatch/check/trial.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "dispatch/check/pieces.h"

#include <stdio.h>
#include <string.h>

/* A batch of images as runs of elements, with gaps between them if it is strided. */
struct runs {
    size_t count, bytes, step_bytes;
};

static struct runs runs_of(size_t element, size_t elements, size_t channels, size_t stride) {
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
    const size_t weight = given_weight_bytes(problem->type);
    const size_t bias = sizeof(float); /* or int32 */
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, WEIGHTS, operands->weights,
              (struct runs){1, weight_floats(&problem->shape) * weight, 0}, weight));
    TRY(place(trial, BIAS, operands->bias, (struct runs){1, problem->shape.out_channels * bias, 0},
              bias));

    TRY(begin_writing(trial, plan->packed_bytes));
    const struct conv_parameters parameters = {buffers[WEIGHTS].data, buffers[BIAS].data,
                                               operands->slopes, operands->quantization};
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
    const size_t element = element_bytes(problem->type),
                 output_element = output_element_bytes(problem);
    const struct runs input = runs_of(element, batch_input_floats(problem), problem->shape.channels,
                                      problem->input_stride);
    const struct runs output = runs_of(output_element, batch_output_floats(problem),
                                       problem->shape.out_channels, problem->output_stride);
    struct guarded *buffers = trial->buffers;
    TRY(place(trial, INPUT, data->input, input, element));
    TRY(place(trial, RESIDUAL, problem->epilogue.residual ? data->residual : NULL, output,
              element));
    TRY(place(trial, SCALES, data->scales,
              (struct runs){1, scale_floats(problem) * sizeof(float), 0}, sizeof(float)));
    TRY(convoy_guarded_create(spanned_bytes(output), output_element, trial->placement,
                              &buffers[OUTPUT]));
    TRY(convoy_guarded_create(plan->used_scratch_bytes, CACHE_LINE, trial->placement,
                              &buffers[SCRATCH]));

    /* A model lets a kernel write over a residual that nothing else will read. */
    const bool in_place = problem->epilogue.residual && trial->placement == PLACE_ASKEW &&
                          (!plan->stages.passes || problem->type == ELEMENT_INT8);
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

/* Leaves the request dense if an image is too large to be widened. */
static void widen_pixels(uint64_t seed, struct conv_request *request) {
    static const size_t gaps[] = {0, 1, 5, 16, 3};
    const struct conv_problem *problem = &request->problem;
    const size_t input_gap = problem->input_layout == CONVOY_NHWC ? gaps[seed % 5] : 0;
    const size_t output_gap = request->output_layout == CONVOY_NHWC ? gaps[(seed / 2 + 1) % 5] : 0;
    (void)convoy_set_strides(request, problem->shape.channels + input_gap,
                             problem->shape.out_channels + output_gap);
}

/* The same sums as the request has, with nothing done to them. */
static void ask_for_sums(struct conv_request *request) {
    struct conv_problem *problem = &request->problem;
    const struct quantized_form *form = &problem->quantized;
    problem->quantized = (struct quantized_form){
        .signed_input = form->signed_input, .wide_weights = form->wide_weights, .gives_sums = true};
    problem->epilogue = NO_EPILOGUE;
    problem->pool_height = problem->pool_width = 1;
    problem->output_stride = problem->shape.out_channels;
    request->output_layout = CONVOY_NHWC;
}

convoy_status convoy_run_trial(struct trial *trial, struct check_result *result) {
    const struct check_case *check = trial->check;
    struct conv_request *request = &trial->request;
    *request = trial->data == &check->random ? check->request : without_activation(&check->request);
    request->problem.threads = trial->threads;
    if (trial->strided) {
        widen_pixels(check->seed, request);
    }
    if (trial->for_sums) {
        ask_for_sums(request);
    }
    struct conv_plan plan;
    /* Passes take the kernel's instruction set, so that each set's passes are checked too. */
    const char *refusal = convoy_plan_conv(trial->kernel, request, trial->kernel->isa, &plan);
    if (refusal) {
        result->verdict = CHECK_REFUSED;
        snprintf(result->report, sizeof result->report, "%s", refusal);
        return CONVOY_OK;
    }
    TRY(prepare(trial, &plan, result));
    return result->verdict == CHECK_PASSED ? run(trial, &plan, result) : CONVOY_OK;
}

void convoy_release_trial(struct trial *trial) {
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        convoy_guarded_destroy(&trial->buffers[i]);
    }
}
