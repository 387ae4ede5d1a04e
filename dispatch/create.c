/* Creating a convolution: validate the request, choose a kernel, pack the weights. */
#include "dispatch/create.h"

#include "convoy/conv_reshape.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "dispatch/check/original.h"
#include "dispatch/choice/choose.h"

#include <stdio.h>

static convoy_status choose_and_pack(const struct layer *layer, convoy_conv **conv) {
    struct conv_plan plan;
    struct choice choice = {0};
    convoy_status status = convoy_choose(layer, &plan, &choice);
    if (status == CONVOY_OK) {
        status = convoy_conv_from_plan(&plan, &layer->parameters, conv);
    }
    if (status == CONVOY_OK && layer->dispatcher->keeps_originals &&
        (status = convoy_keep_original(*conv, &layer->parameters)) != CONVOY_OK) {
        convoy_conv_destroy(*conv);
        *conv = NULL;
    }
    if (status == CONVOY_OK) {
        (*conv)->choice = choice;
    } else {
        convoy_release(choice.candidates);
    }
    return status;
}

static convoy_status make_request(const struct conv_setting *setting,
                                  const convoy_conv_shape *shape,
                                  const convoy_conv_options *options,
                                  struct conv_request *request) {
    TRY(convoy_make_request(shape, options, request));
    const convoy_dispatcher *dispatcher = options->dispatcher;
    if (dispatcher && (dispatcher->foreign || dispatcher->prefers_size)) {
        request->problem.caches = convoy_dispatcher_caches(dispatcher);
        request->problem.core = dispatcher->foreign ? dispatcher->foreign->core : (struct core){0};
    }
    request->problem.prologue = setting->prologue;
    request->problem.unrelated_pixels = setting->unrelated_pixels;
    return convoy_set_strides(
        request, setting->input_stride ? setting->input_stride : shape->channels,
        setting->output_stride ? setting->output_stride : shape->out_channels);
}

static convoy_status create(const struct conv_setting *setting, const convoy_conv_shape *shape,
                            const void *weights, const void *bias,
                            const convoy_conv_options *options, convoy_conv **conv) {
    char text[CONVOY_SHAPE_TEXT_BYTES];
    char label[2 * CONVOY_SHAPE_TEXT_BYTES];
    snprintf(label, sizeof label, "%.256s %s", options->name ? options->name : "convolution",
             convoy_conv_shape_format(shape, text));

    struct conv_request request;
    convoy_status status = make_request(setting, shape, options, &request);
    if (status == CONVOY_OK && setting->quantization) {
        struct quantized_form form = setting->quantization->form;
        form.wide_weights = convoy_are_wide(weights, weight_floats(&request.problem.shape));
        request.rising_table = form.has_table && convoy_table_rises(setting->quantization->table);
        status = convoy_quantize_request(&request, form);
    }
    if (status == CONVOY_OK && activation_has_slopes(request.problem.epilogue.activation) &&
        !options->activation_slopes) {
        status = FAIL(CONVOY_INVALID, "activation_slopes is null, but the activation needs them");
    }
    if (status == CONVOY_OK) {
        request.problem.threads = options->dispatcher->threads;
        request.team = options->dispatcher->team;
        const struct layer layer = {
            options->dispatcher,
            &request,
            {weights, bias, options->activation_slopes, setting->quantization},
            options->name,
            options->kernel,
            label,
            setting->why_exact};
        status = choose_and_pack(&layer, conv);
    }
    return status == CONVOY_OK ? status : FAIL(status, "%s: %s", label, convoy_last_error());
}

convoy_status convoy_conv_create(const convoy_conv_shape *shape, const float *weights,
                                 const float *bias, const convoy_conv_options *options,
                                 convoy_conv **conv) {
    return convoy_conv_create_in(&(struct conv_setting){0}, shape, weights, bias, options, conv);
}

convoy_status convoy_conv_create_in(const struct conv_setting *setting,
                                    const convoy_conv_shape *shape, const void *weights,
                                    const void *bias, const convoy_conv_options *options,
                                    convoy_conv **conv) {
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
    const convoy_status status = create(setting, shape, weights, bias, &known, conv);
    convoy_dispatcher_destroy(own_dispatcher);
    return status;
}

convoy_status convoy_conv_replan(const convoy_conv *conv, const struct conv_setting *setting,
                                 const convoy_conv_shape *shape, const convoy_conv_options *options,
                                 convoy_conv **replanned) {
    const convoy_dispatcher *dispatcher = options->dispatcher;
    struct conv_request request;
    *replanned = NULL;
    TRY(make_request(setting, shape, options, &request));
    if (conv->plan.whole.type == ELEMENT_INT8) {
        request.rising_table = conv->plan.rising_table;
        TRY(convoy_quantize_request(&request, conv->plan.whole.quantized));
    }
    request.problem.threads = dispatcher ? dispatcher->threads : conv->plan.whole.threads;
    request.team = dispatcher ? dispatcher->team : conv->plan.team;
    return convoy_conv_share(conv, &request, replanned);
}

static convoy_status take_packed_clamp(const convoy_conv *conv, const convoy_conv_shape *shape,
                                       convoy_conv_options *options) {
    struct conv_request request;
    TRY(convoy_take_int8_clamp(shape, options, &request));
    const struct clamp asked = request.problem.epilogue.clamp, packed = conv->packed_clamp;
    if (asked.min != packed.min || asked.max != packed.max) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "an int8 convolution keeps the clamp that it was created with, from %g to %g",
                    packed.min, packed.max);
    }
    return CONVOY_OK;
}

convoy_status convoy_conv_reshape(const convoy_conv *conv, const convoy_conv_shape *shape,
                                  const convoy_conv_options *options, convoy_conv **reshaped) {
    if (!reshaped) {
        return FAIL(CONVOY_INVALID, "convoy_conv_reshape: reshaped is null");
    }
    *reshaped = NULL;
    if (!conv || !shape) {
        return FAIL(CONVOY_INVALID, "convoy_conv_reshape: %s is null", conv ? "shape" : "conv");
    }
    convoy_conv_options known;
    TRY(READ_OPTIONS(convoy_conv_options, options, &known));
    TRY(conv->plan.whole.type == ELEMENT_INT8 ? take_packed_clamp(conv, shape, &known) : CONVOY_OK);
    return convoy_conv_replan(conv, &(struct conv_setting){0}, shape, &known, reshaped);
}
