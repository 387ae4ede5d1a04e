#include "dispatch/conv.h"

#include "convoy/measure.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "core/options.h"

#include <stdio.h>

convoy_status convoy_conv_from_plan(const struct conv_plan *plan, const float *weights,
                                    const float *bias, convoy_conv **conv) {
    convoy_conv *created = convoy_allocate(1, sizeof *created);
    void *packed = created ? convoy_allocate_aligned(plan->packed_bytes, 1) : NULL;
    if (!packed) {
        convoy_release(created);
        return FAIL(CONVOY_OUT_OF_MEMORY, "out of memory for %zu bytes of packed weights",
                    plan->packed_bytes);
    }
    const float_mode caller = flush_denormals();
    plan->kernel->pack(plan->kernel, &plan->kernel_part, weights, bias, packed);
    restore_float_mode(caller);
    *created = (convoy_conv){.packed = packed, .plan = *plan};
    *conv = created;
    return CONVOY_OK;
}

static convoy_status choose_and_pack(const struct layer *layer, convoy_conv **conv) {
    struct conv_plan plan;
    struct choice choice = {0};
    convoy_status status = convoy_choose(layer, &plan, &choice);
    if (status == CONVOY_OK) {
        status = convoy_conv_from_plan(&plan, layer->weights, layer->bias, conv);
    }
    if (status == CONVOY_OK) {
        (*conv)->choice = choice;
    } else {
        convoy_release(choice.candidates);
    }
    return status;
}

static convoy_status create(const convoy_conv_shape *shape, const float *weights, const float *bias,
                            const convoy_conv_options *options, const char *why_exact,
                            convoy_conv **conv) {
    char text[CONVOY_SHAPE_TEXT_BYTES];
    char label[2 * CONVOY_SHAPE_TEXT_BYTES];
    snprintf(label, sizeof label, "%.256s %s", options->name ? options->name : "convolution",
             convoy_conv_shape_format(shape, text));

    struct conv_request request;
    convoy_status status = convoy_make_request(shape, options, &request);
    if (status == CONVOY_OK) {
        request.problem.threads = options->dispatcher->threads;
        const struct layer layer = {options->dispatcher, &request,        weights, bias,
                                    options->name,       options->kernel, label,   why_exact};
        status = choose_and_pack(&layer, conv);
    }
    return status == CONVOY_OK ? status : FAIL(status, "%s: %s", label, convoy_last_error());
}

convoy_status convoy_conv_create(const convoy_conv_shape *shape, const float *weights,
                                 const float *bias, const convoy_conv_options *options,
                                 convoy_conv **conv) {
    return convoy_conv_create_exact(shape, weights, bias, options, NULL, conv);
}

convoy_status convoy_conv_create_exact(const convoy_conv_shape *shape, const float *weights,
                                       const float *bias, const convoy_conv_options *options,
                                       const char *why_exact, convoy_conv **conv) {
    if (!conv) {
        return FAIL(CONVOY_INVALID, "convoy_conv_create: conv is null");
    }
    *conv = NULL;
    if (!shape || !weights) {
        return FAIL(CONVOY_INVALID, "convoy_conv_create: %s is null", shape ? "weights" : "shape");
    }
    convoy_conv_options known;
    TRY(READ_OPTIONS(convoy_conv_options, options, &known));
    convoy_dispatcher *own_dispatcher = NULL;
    if (!known.dispatcher) {
        TRY(convoy_dispatcher_create(NULL, &own_dispatcher));
        known.dispatcher = own_dispatcher;
    }
    const convoy_status status = create(shape, weights, bias, &known, why_exact, conv);
    convoy_dispatcher_destroy(own_dispatcher);
    return status;
}

void convoy_conv_destroy(convoy_conv *conv) {
    if (conv) {
        convoy_release(conv->packed);
        convoy_release(conv->choice.candidates);
        convoy_release(conv);
    }
}

__attribute__((cold, noinline)) static convoy_status explain_buffers(const convoy_conv *conv,
                                                                     const float *input,
                                                                     const float *residual,
                                                                     const float *output) {
    if (!conv || !input || !output) {
        return FAIL(CONVOY_INVALID, "convoy_conv_run: %s is null",
                    conv ? (input ? "output" : "input") : "conv");
    }
    if (conv->plan.whole.residual != (residual != NULL)) {
        return FAIL(CONVOY_INVALID, "convoy_conv_run: the convolution was created %s",
                    residual ? "without a residual, but one is given"
                             : "with a residual, but none is given");
    }
    return FAIL(CONVOY_INVALID, "convoy_conv_run: scratch is null, but %zu bytes are needed",
                conv->plan.scratch_bytes);
}

static inline convoy_status run(const convoy_conv *conv, const float *input, const float *residual,
                                float *output, void *scratch) {
    if (!conv || !input || !output || conv->plan.whole.residual != (residual != NULL) ||
        (!scratch && conv->plan.scratch_bytes > 0)) {
        return explain_buffers(conv, input, residual, output);
    }
    const struct conv_buffers buffers = {input, residual, output,
                                         scratch ? align_to_cache_line(scratch) : NULL};
    convoy_count_add(conv->plan.operations);
    const float_mode caller = flush_denormals();
    run_steps(&conv->plan.steps, conv->packed, &buffers);
    restore_float_mode(caller);
    return CONVOY_OK;
}

convoy_status convoy_conv_run(const convoy_conv *conv, const float *input, float *output,
                              void *scratch) {
    return run(conv, input, NULL, output, scratch);
}

convoy_status convoy_conv_run_residual(const convoy_conv *conv, const float *input,
                                       const float *residual, float *output, void *scratch) {
    return run(conv, input, residual, output, scratch);
}

size_t convoy_conv_scratch_bytes(const convoy_conv *conv) {
    return conv->plan.scratch_bytes;
}

size_t convoy_conv_output_height(const convoy_conv *conv) {
    return pooled_height(&conv->plan.whole);
}

size_t convoy_conv_output_width(const convoy_conv *conv) {
    return pooled_width(&conv->plan.whole);
}

const char *convoy_conv_kernel(const convoy_conv *conv) {
    return conv->plan.kernel->name;
}
