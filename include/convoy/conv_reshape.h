/* Running one set of packed weights on images of several sizes. */
#ifndef CONVOY_CONV_RESHAPE_H
#define CONVOY_CONV_RESHAPE_H

#include "convoy/conv.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A convolution for other images, which shares the kernel and the packed weights of `conv` and can
 * outlive it. convoy_conv_destroy frees it. `options` gives the layouts and the fusion, but any
 * slopes stay the same, and so do the threads unless it names a dispatcher. Thread-safe, also while
 * `conv` runs. Fails as convoy_conv_create does, and with CONVOY_INVALID if `shape` has another
 * filter. */
CONVOY_API convoy_status convoy_conv_reshape(const convoy_conv *conv,
                                             const convoy_conv_shape *shape,
                                             const convoy_conv_options *options,
                                             convoy_conv **reshaped);

#ifdef __cplusplus
}
#endif

#endif
