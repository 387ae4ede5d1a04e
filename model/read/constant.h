/* Turning a stored tensor into a constant value. */
#ifndef CONVOY_MODEL_READ_CONSTANT_H
#define CONVOY_MODEL_READ_CONSTANT_H

#include "model/graph/graph.h"

/* The value may refer to the data inside `proto`. A type that is not a real number leaves it
 * without data. External data is refused when `model_path` is null. */
convoy_status convoy_read_constant(struct heap *heap, const char *model_path,
                                   const ConvoyOnnx__Tensor *proto, struct value *value);

#endif
