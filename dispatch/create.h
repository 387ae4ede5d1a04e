/* Ways to create a convolution that the public API does not offer. */
#ifndef CONVOY_DISPATCH_CREATE_H
#define CONVOY_DISPATCH_CREATE_H

#include "dispatch/conv.h"

/* convoy_conv_create, for a layer whose rounding noise would be amplified. Unless `why_exact` is
 * null it gets an exact kernel, and verbose mode prints "needs an exact kernel, because " and that
 * text. Only forcing an inexact kernel overrides this, with a warning. */
convoy_status convoy_conv_create_exact(const convoy_conv_shape *shape, const float *weights,
                                       const float *bias, const convoy_conv_options *options,
                                       const char *why_exact, convoy_conv **conv);

/* A convolution on the same kernel and packed weights as `conv`, which it may outlive, for other
 * images or other fusion. Any slopes stay the same, and so do the threads unless `options` names a
 * dispatcher. Fails as convoy_conv_create and convoy_conv_share do. */
convoy_status convoy_conv_replan(const convoy_conv *conv, const convoy_conv_shape *shape,
                                 const convoy_conv_options *options, convoy_conv **replanned);

#endif
