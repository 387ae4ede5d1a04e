/* The inside of a convolution, for the code that reports on it. */
#ifndef CONVOY_DISPATCH_CONV_H
#define CONVOY_DISPATCH_CONV_H

#include "convoy/conv.h"
#include "dispatch/choice.h"
#include "dispatch/plan.h"

struct convoy_conv {
    void *packed;
    struct conv_plan plan;
    struct choice choice;
};

/* convoy_conv_create, for a layer whose rounding noise would be amplified. Unless `why_exact` is
 * null it gets an exact kernel, and verbose mode prints "needs an exact kernel, because " and that
 * text. Only forcing an inexact kernel overrides this, with a warning. */
convoy_status convoy_conv_create_exact(const convoy_conv_shape *shape, const float *weights,
                                       const float *bias, const convoy_conv_options *options,
                                       const char *why_exact, convoy_conv **conv);

/* Packs the weights for a plan made elsewhere. Fails only for lack of memory. */
convoy_status convoy_conv_from_plan(const struct conv_plan *plan, const float *weights,
                                    const float *bias, convoy_conv **conv);

#endif
