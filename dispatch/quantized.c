#include "dispatch/quantized.h"

#include "core/error.h"

#include <math.h>

convoy_status convoy_quantize_request(struct conv_request *request, struct quantized_form form) {
    struct conv_problem *problem = &request->problem;
    const struct epilogue *epilogue = &problem->epilogue;
    if (has_clamp(epilogue->clamp) || has_activation(epilogue) ||
        problem->prologue.kind != PROLOGUE_NONE) {
        return FAIL(CONVOY_UNSUPPORTED, "an 8-bit layer cannot fuse a step that works on floats");
    }
    form.rounds_twice |= epilogue->residual || form.has_shifts;
    if (form.gives_sums && (form.rounds_twice || form.has_table || form.signed_output ||
                            has_pool(problem) || request->output_layout != CONVOY_NHWC ||
                            problem->output_stride != problem->shape.out_channels)) {
        return FAIL(CONVOY_UNSUPPORTED, "a layer gives its sums only as they are, in dense NHWC");
    }
    problem->type = ELEMENT_INT8;
    problem->quantized = form;
    return convoy_set_strides(request, problem->input_stride, problem->output_stride);
}

bool convoy_are_wide(const int16_t *weights, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (weights[i] < INT8_MIN || weights[i] > INT8_MAX) {
            return true;
        }
    }
    return false;
}

static bool are_below(const float *values, size_t count, float limit) {
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(values[i]) < limit)) {
            return false;
        }
    }
    return true;
}

/* A first rounding takes any 32-bit sum, and a second takes numbers of 9 bits. */
static bool is_bounded(const struct quantized_form *form,
                       const struct conv_quantization *quantization, size_t channels) {
    if (!form->rounds_twice) {
        return !form->gives_sums && are_below(quantization->scales, channels, 0.5F);
    }
    const float factors[] = {quantization->numbers.rescale, quantization->numbers.residual_scale};
    return are_below(factors, COUNT_OF(factors), 0x1p20F) &&
           (!form->has_shifts || are_below(quantization->shifts, channels, 0x1p28F));
}

bool convoy_table_rises(const uint8_t table[TABLE_BYTES]) {
    bool rises = true;
    for (size_t i = 1; i < TABLE_BYTES; i++) {
        rises &= table[i] >= table[i - 1];
    }
    return rises;
}

void convoy_pack_numbers(const struct conv_problem *problem,
                         const struct conv_quantization *quantization, void *packed) {
    const struct quantized_form *form = &problem->quantized;
    const size_t channels = problem->shape.out_channels;
    const struct number_parts parts = lay_out_numbers(form, channels);
    memcpy(packed, &quantization->numbers, sizeof quantization->numbers);
    ((struct requantization *)packed)->is_bounded = is_bounded(form, quantization, channels);
    if (!form->gives_sums) {
        memcpy((char *)packed + parts.scales, quantization->scales, channels * sizeof(float));
    }
    if (form->has_shifts) {
        memcpy((char *)packed + parts.shifts, quantization->shifts, channels * sizeof(float));
    }
    if (form->has_table) {
        memcpy((char *)packed + parts.table, quantization->table, TABLE_BYTES);
    }
}
