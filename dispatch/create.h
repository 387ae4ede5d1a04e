/* Ways to create a convolution that the public API does not offer. */
#ifndef CONVOY_DISPATCH_CREATE_H
#define CONVOY_DISPATCH_CREATE_H

#include "dispatch/conv.h"

/* What a model may ask of a convolution besides its public options. Zero asks for nothing. */
struct conv_setting {
    size_t input_stride, output_stride; /* as in convoy_set_strides */
    struct prologue prologue;
    /* For a layer whose rounding noise would be amplified. It gets an exact kernel, and verbose
     * mode prints "needs an exact kernel, because " and this text. Only forcing an inexact kernel
     * overrides that, with a warning. */
    const char *why_exact;
    bool unrelated_pixels; /* as in conv_problem */
    /* Makes it an 8-bit layer, whose `wide_weights` is found from the weights. A replanned layer
     * keeps the one that it has. */
    const struct conv_quantization *quantization;
};

/* convoy_conv_create, in a setting. With strides or a prologue, only its `job` can run it. */
convoy_status convoy_conv_create_in(const struct conv_setting *setting,
                                    const convoy_conv_shape *shape, const void *weights,
                                    const void *bias, const convoy_conv_options *options,
                                    convoy_conv **conv);

/* Validates what the public API offers for an 8-bit layer, and moves any clamp from `options` to
 * `request`, which is otherwise that of the float layer. */
convoy_status convoy_take_int8_clamp(const convoy_conv_shape *shape, convoy_conv_options *options,
                                     struct conv_request *request);

/* A convolution on the same kernel and packed weights as `conv`, which it may outlive, for other
 * images or other fusion. Any slopes stay the same, and so do the threads unless `options` names a
 * dispatcher. Fails as convoy_conv_create and convoy_conv_share do. */
convoy_status convoy_conv_replan(const convoy_conv *conv, const struct conv_setting *setting,
                                 const convoy_conv_shape *shape, const convoy_conv_options *options,
                                 convoy_conv **replanned);

#endif
