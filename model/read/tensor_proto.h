/* Reading a tensor that is stored by itself, as in the `.pb` files of ONNX's test layout. */
#ifndef CONVOY_MODEL_READ_TENSOR_PROTO_H
#define CONVOY_MODEL_READ_TENSOR_PROTO_H

#include "convoy/model.h"

/* `*tensor` is one block with its name, dimensions and data: release it with convoy_release.
 * CONVOY_UNSUPPORTED means an element type that is not a convoy_type. */
convoy_status convoy_tensor_proto_read(const void *bytes, size_t size, convoy_tensor **tensor);

#endif
