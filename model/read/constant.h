/* Turning a stored tensor into a constant value. */
#ifndef CONVOY_MODEL_READ_CONSTANT_H
#define CONVOY_MODEL_READ_CONSTANT_H

#include "model/graph/graph.h"

/* The value may refer to the data inside `proto` or the file, where it may be unaligned. A type
 * that is not a real number leaves it without data. */
convoy_status convoy_read_constant(struct heap *heap, struct files *files,
                                   const ConvoyOnnx__Tensor *proto, struct value *value);

#endif
