/* The double-precision reference that every kernel is judged by. It shares no code with them. */
#ifndef CONVOY_DISPATCH_CHECK_REFERENCE_H
#define CONVOY_DISPATCH_CHECK_REFERENCE_H

#include "dispatch/plan.h"

/* Laid out as convoy_conv_create and convoy_conv_run_residual take them. */
struct conv_operands {
    float *input, *weights;
    float *bias, *residual, *slopes, *scales; /* may be null */
};

static inline struct conv_parameters parameters_of(const struct conv_operands *operands) {
    return (struct conv_parameters){operands->weights, operands->bias, operands->slopes, NULL};
}

/* Writes the whole request's output, in its layout, taking all images to be dense. Each multiply
 * and add of the convolution is counted into the current scope as it happens. Fails only for lack
 * of memory. */
convoy_status convoy_reference_conv(const struct conv_request *request,
                                    const struct conv_operands *operands, double *output);

#endif
