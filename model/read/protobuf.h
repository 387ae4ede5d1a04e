/* Unpacking ONNX's messages. What is unpacked lives in a heap, except for the data of large
 * tensors, which stays in the original bytes: see wire.h. */
#ifndef CONVOY_MODEL_READ_PROTOBUF_H
#define CONVOY_MODEL_READ_PROTOBUF_H

#include "convoy/status.h"
#include "model/heap.h"
#include "onnx.pb-c.h"

#include <stdbool.h>
#include <string.h>

/* The model has a graph, within the limits on size and nodes. */
convoy_status convoy_unpack_model(struct heap *heap, const void *bytes, size_t size,
                                  const ConvoyOnnx__Model **model);

convoy_status convoy_unpack_tensor(struct heap *heap, const void *bytes, size_t size,
                                   const ConvoyOnnx__Tensor **tensor);

/* A deep copy. Null if memory runs out. */
void *convoy_copy_message(struct heap *heap, const ProtobufCMessage *message);

/* A shallow copy of a node, with room for as many attributes but none yet. Null if memory runs out.
 */
ConvoyOnnx__Node *convoy_copy_without_attributes(struct heap *heap, const ConvoyOnnx__Node *node);

/* Of several imports of ONNX's own domain, the highest binds. Zero if there is none. */
int64_t convoy_imported_opset(ConvoyOnnx__OperatorSet *const *imports, size_t count);

/* An absent string reads as an empty one. */
static inline const char *text_of(const char *field) {
    return field ? field : "";
}

static inline bool is_default_domain(const char *domain) {
    return !*text_of(domain) || strcmp(domain, "ai.onnx") == 0;
}

#endif
