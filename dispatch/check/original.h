/* A layer's constants as they were before packing, which an audit needs. */
#ifndef CONVOY_DISPATCH_CHECK_ORIGINAL_H
#define CONVOY_DISPATCH_CHECK_ORIGINAL_H

#include "dispatch/check/reference.h"
#include "dispatch/conv.h"

/* One block, with what its pointers point to. A missing bias is zeros. */
struct conv_original {
    struct conv_operands operands; /* without an input, a residual or a prologue's scales */
    struct conv_quantization quantization;
};

/* Gives `conv` its `original`. */
convoy_status convoy_keep_original(convoy_conv *conv, const struct conv_parameters *parameters);

#endif
