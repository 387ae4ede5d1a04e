/* The public way to create an 8-bit convolution: from scales and zero points to quantized.h's form.
 */
#include "convoy/conv_int8.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "dispatch/create.h"

#include <math.h>

/* What a value of the type gains in the unsigned form. */
static int32_t offset_of(convoy_type type) {
    return type == CONVOY_INT8 ? 128 : 0;
}

static convoy_status check_numbers(const char *tensor, convoy_type type, float scale,
                                   int32_t zero_point) {
    if (type != CONVOY_UINT8 && type != CONVOY_INT8) {
        return FAIL(CONVOY_INVALID, "%s_type is %d, neither CONVOY_UINT8 nor CONVOY_INT8", tensor,
                    (int)type);
    }
    if (!(scale > 0 && isfinite(scale))) {
        return FAIL(CONVOY_INVALID, "the %s scale is %g, but must be positive and finite", tensor,
                    scale);
    }
    const int least = -offset_of(type);
    if (zero_point < least || zero_point > least + UINT8_MAX) {
        return FAIL(CONVOY_INVALID, "the %s zero point is %d, outside its type's %d to %d", tensor,
                    (int)zero_point, least, least + UINT8_MAX);
    }
    return CONVOY_OK;
}

static convoy_status check_count(const char *name, const void *values, size_t count,
                                 size_t channels) {
    if (count != 1 && count != channels) {
        return FAIL(CONVOY_INVALID, "%s_count is %zu, but must be 1 or the %zu output channels",
                    name, count, channels);
    }
    return values ? CONVOY_OK : FAIL(CONVOY_INVALID, "%ss is null", name);
}

static convoy_status check_quantization(const convoy_conv_quantization *given, size_t channels) {
    TRY(check_numbers("input", given->input_type, given->input_scale, given->input_zero_point));
    TRY(check_numbers("output", given->output_type, given->output_scale, given->output_zero_point));
    TRY(check_count("weight_scale", given->weight_scales, given->weight_scale_count, channels));
    return given->weight_zero_points || given->weight_zero_point_count
               ? check_count("weight_zero_point", given->weight_zero_points,
                             given->weight_zero_point_count, channels)
               : CONVOY_OK;
}

/* Finds one channel's multiplier, and takes the zero point off its weights. */
static convoy_status convert_channel(const convoy_conv_quantization *given, size_t channel,
                                     const uint8_t *weights, size_t depth, int16_t *centered,
                                     float *multiplier) {
    const float scale = given->weight_scales[channel % given->weight_scale_count];
    const size_t zero_points = given->weight_zero_point_count;
    const int32_t zero_point = zero_points ? given->weight_zero_points[channel % zero_points] : 0;
    TRY(check_numbers("weight", given->weight_type, scale, zero_point));
    *multiplier = given->input_scale * scale / given->output_scale;
    if (!isfinite(*multiplier)) {
        return FAIL(CONVOY_INVALID, "the ratio of the scales, %g * %g / %g, overflows",
                    given->input_scale, scale, given->output_scale);
    }
    const int32_t offset = offset_of(given->weight_type);
    for (size_t i = 0; i < depth; i++) {
        centered[i] = (int16_t)((weights[i] ^ offset) - offset - zero_point);
    }
    return CONVOY_OK;
}

/* Rounding never falls, so clamping before it is the same as clamping to the rounded limits. */
static struct byte_range output_range(const convoy_conv_quantization *given, struct clamp clamp) {
    const int32_t zero_point = given->output_zero_point + offset_of(given->output_type);
    const struct byte_range whole = {(uint8_t)zero_point, 0, UINT8_MAX};
    return (struct byte_range){
        whole.zero_point,
        (uint8_t)(round_into(whole, clamp.min / given->output_scale) + zero_point),
        (uint8_t)(round_into(whole, clamp.max / given->output_scale) + zero_point)};
}

/* `*memory` gets the multipliers and then the weights. Release it even after a failure. */
static convoy_status convert(const convoy_conv_shape *shape, const uint8_t *weights,
                             const convoy_conv_quantization *given, float **memory) {
    const size_t channels = shape->out_channels, depth = conv_depth(shape);
    TRY(check_quantization(given, channels));
    *memory = convoy_allocate(channels, sizeof(float) + depth * sizeof(int16_t));
    if (!*memory) {
        return FAIL_OUT_OF_MEMORY();
    }
    int16_t *centered = (void *)(*memory + channels);
    for (size_t i = 0; i < channels; i++) {
        if (convert_channel(given, i, weights + i * depth, depth, centered + i * depth,
                            *memory + i) != CONVOY_OK) {
            return FAIL(CONVOY_INVALID, "output channel %zu: %s", i, convoy_last_error());
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_take_int8_clamp(const convoy_conv_shape *shape, convoy_conv_options *options,
                                     struct conv_request *request) {
    TRY(convoy_make_request(shape, options, request));
    if (options->residual || options->activation != CONVOY_ACTIVATION_NONE) {
        return FAIL(CONVOY_UNSUPPORTED, "an int8 convolution takes %s only inside a model",
                    options->residual ? "a residual" : "an activation other than a clamp");
    }
    options->clamp = false;
    return CONVOY_OK;
}

convoy_status convoy_conv_create_int8(const convoy_conv_shape *shape, const void *weights,
                                      const int32_t *bias,
                                      const convoy_conv_quantization *quantization,
                                      const convoy_conv_options *options, convoy_conv **conv) {
    if (conv) {
        *conv = NULL;
    }
    if (!conv || !shape || !weights || !quantization) {
        return FAIL(CONVOY_INVALID, "convoy_conv_create_int8: %s is null",
                    !conv      ? "conv"
                    : !shape   ? "shape"
                    : !weights ? "weights"
                               : "quantization");
    }
    convoy_conv_quantization given;
    convoy_conv_options known;
    TRY(READ_OPTIONS(convoy_conv_quantization, quantization, &given));
    TRY(READ_OPTIONS(convoy_conv_options, options, &known));
    known.size = sizeof known;

    struct conv_request request;
    float *scales = NULL;
    convoy_status status = convoy_take_int8_clamp(shape, &known, &request);
    if (status == CONVOY_OK) {
        status = convert(&request.problem.shape, weights, &given, &scales);
    }
    if (status != CONVOY_OK) {
        convoy_release(scales);
        return FAIL(status, "%.256s: %s", known.name ? known.name : "convoy_conv_create_int8",
                    convoy_last_error());
    }
    const struct clamp clamp = request.problem.epilogue.clamp;
    const struct conv_quantization converted = {
        .form = {.signed_input = given.input_type == CONVOY_INT8,
                 .signed_output = given.output_type == CONVOY_INT8},
        .numbers = {.input_zero_point =
                        (uint8_t)(given.input_zero_point + offset_of(given.input_type)),
                    .first = output_range(&given, clamp)},
        .scales = scales};
    status = convoy_conv_create_in(&(struct conv_setting){.quantization = &converted}, shape,
                                   scales + shape->out_channels, bias, &known, conv);
    if (status == CONVOY_OK) {
        (*conv)->packed_clamp = clamp;
    }
    convoy_release(scales);
    return status;
}
