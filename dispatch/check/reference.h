/* The double-precision reference that every float kernel is judged by. It shares no code with them.
 */
#ifndef CONVOY_DISPATCH_CHECK_REFERENCE_H
#define CONVOY_DISPATCH_CHECK_REFERENCE_H

#include "core/memory.h"
#include "dispatch/plan.h"

/* Laid out as convoy_conv_create_in and convoy_conv_run_any take them. */
struct conv_operands {
    void *input, *weights;
    void *bias, *residual; /* these and the rest may be null */
    float *slopes, *scales;
    struct conv_quantization *quantization;
};

/* For operands that are each a block from convoy_allocate. */
static inline void release_operands(const struct conv_operands *operands) {
    void *const blocks[] = {operands->input,       operands->weights, operands->bias,
                            operands->residual,    operands->slopes,  operands->scales,
                            operands->quantization};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        convoy_release(blocks[i]);
    }
}

static inline struct conv_parameters parameters_of(const struct conv_operands *operands) {
    return (struct conv_parameters){operands->weights, operands->bias, operands->slopes,
                                    operands->quantization};
}

static inline size_t index_in(convoy_layout layout, size_t channels, size_t pixels, size_t channel,
                              size_t pixel) {
    return layout == CONVOY_NCHW ? channel * pixels + pixel : pixel * channels + channel;
}

/* One element of a dense output, as the references give it. */
static inline double output_value(const struct conv_problem *problem, const void *output,
                                  size_t index) {
    if (problem->type == ELEMENT_FLOAT32) {
        return ((const float *)output)[index];
    }
    return problem->quantized.gives_sums ? ((const int32_t *)output)[index]
                                         : ((const uint8_t *)output)[index];
}

/* Writes the whole request's output, in its layout, taking all images to be dense. Each multiply
 * and add of the convolution is counted into the current scope as it happens. Fails only for lack
 * of memory. */
convoy_status convoy_reference_conv(const struct conv_request *request,
                                    const struct conv_operands *operands, double *output);

#endif
