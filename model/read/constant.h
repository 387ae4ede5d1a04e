/* Turning a stored tensor into a constant value. */
#ifndef CONVOY_MODEL_READ_CONSTANT_H
#define CONVOY_MODEL_READ_CONSTANT_H

#include "model/graph/graph.h"

/* The value may refer to the data inside `proto`. Small integers become int32 and other floats
 * float32, for a Cast to read; any other foreign type leaves the value without data. External
 * data is refused when `model_path` is null. */
convoy_status convoy_read_constant(struct heap *heap, const char *model_path,
                                   const ConvoyOnnx__Tensor *proto, struct value *value);

#endif
