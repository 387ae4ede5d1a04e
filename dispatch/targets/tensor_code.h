/* The tensor kernels of the scalar set and of the twins. */
#ifndef CONVOY_DISPATCH_TARGETS_TENSOR_CODE_H
#define CONVOY_DISPATCH_TARGETS_TENSOR_CODE_H

#include "dispatch/target.h"

/* `name` is as in DECLARE_TENSOR_KERNEL. Both functions are null if there is no such kernel. */
struct tensor_code convoy_portable_tensor_code(const char *name, enum isa isa);

#endif
