/* The simplest packed form: the bias, then the weights in ONNX's order. */
#ifndef CONVOY_KERNELS_PLAIN_PACKING_H
#define CONVOY_KERNELS_PLAIN_PACKING_H

#include "kernels/kernel.h"

#include <string.h>

static inline size_t packed_bytes(const struct conv_kernel *self,
                                  const struct conv_filter *filter) {
    (void)self;
    return filter->out_channels * (1 + filter_depth(filter)) * sizeof(float);
}

static inline void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                        const void *weights, const void *bias, void *packed) {
    (void)self;
    if (bias) {
        memcpy(packed, bias, filter->out_channels * sizeof(float));
    }
    memcpy((float *)packed + filter->out_channels, weights,
           filter->out_channels * filter_depth(filter) * sizeof(float));
}

#endif
