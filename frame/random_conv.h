/* The convolution that a SHAPE describes, on dense random data. */
#ifndef CONVOY_FRAME_RANDOM_CONV_H
#define CONVOY_FRAME_RANDOM_CONV_H

#include "dispatch/check/reference.h"
#include "dispatch/shape_text.h"

/* `kernel` may be null. Release `operands` even after a failure. */
convoy_status create_random_conv(const struct conv_description *description,
                                 convoy_dispatcher *dispatcher, const char *kernel,
                                 struct conv_operands *operands, convoy_conv **conv);

#endif
