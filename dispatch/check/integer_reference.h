/* The reference that every 8-bit kernel must equal. It shares no code with them. */
#ifndef CONVOY_DISPATCH_CHECK_INTEGER_REFERENCE_H
#define CONVOY_DISPATCH_CHECK_INTEGER_REFERENCE_H

#include "dispatch/check/reference.h"

/* The outputs before any pool. */
static inline size_t sum_count(const struct conv_problem *problem) {
    return problem->shape.batch * problem->out_height * problem->out_width *
           problem->shape.out_channels;
}

/* Writes that many 32-bit sums, in NHWC. Fails only for lack of memory. */
convoy_status convoy_reference_sums(const struct conv_problem *problem,
                                    const struct conv_operands *operands, double *sums);

/* Writes the bytes that those sums become, in the request's layout, each as an unsigned number. */
void convoy_reference_bytes(const struct conv_request *request,
                            const struct conv_operands *operands, const double *sums,
                            double *output);

/* Both steps, as far as the request goes: the counterpart of convoy_reference_conv. */
convoy_status convoy_integer_reference_conv(const struct conv_request *request,
                                            const struct conv_operands *operands, double *output);

static inline convoy_status reference_output(const struct conv_request *request,
                                             const struct conv_operands *operands, double *output) {
    return request->problem.type == ELEMENT_INT8
               ? convoy_integer_reference_conv(request, operands, output)
               : convoy_reference_conv(request, operands, output);
}

#endif
