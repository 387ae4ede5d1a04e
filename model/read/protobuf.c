#include "model/read/protobuf.h"

#include "core/error.h"
#include "core/size.h"
#include "model/bounds.h"
#include "model/read/wire.h"

#include <stdbool.h>

/* A few bytes of file can ask for much memory. No real file comes near this proportion. */
#define UNPACKED_BYTES_PER_BYTE 64
#define UNPACKED_BYTES_ALWAYS ((size_t)1 << 20)

struct budget {
    struct heap *heap;
    size_t bytes_left;
    bool out_of_memory;
};

static void *allocate(void *context, size_t bytes) {
    struct budget *budget = context;
    if (bytes > budget->bytes_left) {
        return NULL;
    }
    budget->bytes_left -= bytes;
    void *memory = convoy_heap_allocate(budget->heap, bytes, 1);
    budget->out_of_memory |= !memory;
    return memory;
}

static void leave_to_the_heap(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static convoy_status unpack_slim(struct budget budget, const ProtobufCMessageDescriptor *type,
                                 const void *bytes, size_t size, ProtobufCMessage **message) {
    ProtobufCAllocator allocator = {allocate, leave_to_the_heap, &budget};
    *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (budget.out_of_memory) {
        return CONVOY_OUT_OF_MEMORY;
    }
    return *message ? CONVOY_OK : CONVOY_INVALID;
}

static convoy_status slim_and_unpack(struct heap *heap, const ProtobufCMessageDescriptor *type,
                                     const uint8_t *bytes, size_t size,
                                     ProtobufCMessage **message) {
    const struct wire wire = {bytes, bytes + size};
    size_t slim_size;
    TRY(convoy_slim_message(type, wire, NULL, &slim_size));
    uint8_t *slim = convoy_heap_allocate(heap, slim_size, 1);
    if (!slim) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(convoy_slim_message(type, wire, slim, &slim_size));
    const struct budget budget = {heap, size * UNPACKED_BYTES_PER_BYTE + UNPACKED_BYTES_ALWAYS,
                                  false};
    TRY(unpack_slim(budget, type, slim, slim_size, message));
    convoy_heap_free(heap, slim, slim_size);
    return CONVOY_OK;
}

static convoy_status unpack(struct heap *heap, const ProtobufCMessageDescriptor *type,
                            const char *what, const void *bytes, size_t size,
                            ProtobufCMessage **message) {
    const convoy_status status = slim_and_unpack(heap, type, bytes, size, message);
    return status == CONVOY_INVALID
               ? FAIL(status, "not an ONNX %s, or a truncated or damaged one", what)
               : status;
}

static convoy_status check_size(size_t size) {
    if (size > MAX_FILE_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "the file's %zu bytes are above the limit of %zu", size,
                    MAX_FILE_BYTES);
    }
    return size ? CONVOY_OK : FAIL(CONVOY_INVALID, "the file is empty, so not ONNX");
}

convoy_status convoy_unpack_model(struct heap *heap, const void *bytes, size_t size,
                                  const ConvoyOnnx__Model **model) {
    TRY(check_size(size));
    ProtobufCMessage *message;
    TRY(unpack(heap, &convoy_onnx__model__descriptor, "model", bytes, size, &message));
    *model = (const ConvoyOnnx__Model *)message;
    if (!(*model)->graph) {
        return FAIL(CONVOY_INVALID, "not an ONNX model, or a truncated one: it has no graph");
    }
    return CONVOY_OK;
}

void *convoy_copy_message(struct heap *heap, const ProtobufCMessage *message) {
    const size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = convoy_heap_allocate(heap, size, 1);
    ProtobufCMessage *copy = NULL;
    if (bytes) {
        protobuf_c_message_pack(message, bytes);
        unpack_slim((struct budget){heap, SIZE_MAX, false}, message->descriptor, bytes, size,
                    &copy);
        convoy_heap_free(heap, bytes, size);
    }
    return copy;
}

ConvoyOnnx__Node *convoy_copy_without_attributes(struct heap *heap, const ConvoyOnnx__Node *node) {
    ConvoyOnnx__Node *copy =
        convoy_heap_allocate(heap, sizeof *copy + node->n_attribute * sizeof *copy->attribute, 1);
    if (copy) {
        *copy = *node;
        copy->attribute = (ConvoyOnnx__Attribute **)(copy + 1);
        copy->n_attribute = 0;
    }
    return copy;
}

int64_t convoy_imported_opset(ConvoyOnnx__OperatorSet *const *imports, size_t count) {
    int64_t opset = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_default_domain(imports[i]->domain) && imports[i]->version > opset) {
            opset = imports[i]->version;
        }
    }
    return opset;
}

convoy_status convoy_unpack_tensor(struct heap *heap, const void *bytes, size_t size,
                                   const ConvoyOnnx__Tensor **tensor) {
    TRY(check_size(size));
    ProtobufCMessage *message;
    TRY(unpack(heap, &convoy_onnx__tensor__descriptor, "tensor", bytes, size, &message));
    *tensor = (const ConvoyOnnx__Tensor *)message;
    return CONVOY_OK;
}
