#include "model/read/protobuf.h"

#include "core/error.h"
#include "core/size.h"
#include "model/bounds.h"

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

static convoy_status unpack(struct heap *heap, const ProtobufCMessageDescriptor *type,
                            const char *what, const void *bytes, size_t size,
                            ProtobufCMessage **message) {
    struct budget budget = {heap, size * UNPACKED_BYTES_PER_BYTE + UNPACKED_BYTES_ALWAYS, false};
    ProtobufCAllocator allocator = {allocate, leave_to_the_heap, &budget};
    *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (budget.out_of_memory) {
        return CONVOY_OUT_OF_MEMORY;
    }
    return *message ? CONVOY_OK
                    : FAIL(CONVOY_INVALID, "not an ONNX %s, or a truncated or damaged one", what);
}

static convoy_status check_size(size_t size) {
    if (size > MAX_FILE_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "the file's %zu bytes are above the limit of %zu", size,
                    MAX_FILE_BYTES);
    }
    return size ? CONVOY_OK : FAIL(CONVOY_INVALID, "the file is empty, so not ONNX");
}

/* protobuf-c cannot stop at a limit, so the nodes are first counted on the wire. */
struct wire {
    const uint8_t *at, *end;
};

static uint64_t read_varint(struct wire *wire) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        const uint8_t byte = *wire->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return value;
}

/* Finds the next embedded message with this field number. Damage is left for protobuf-c to find. */
static bool next_message(struct wire *wire, uint64_t field, struct wire *message) {
    enum {
        VARINT = 0,
        FIXED_64 = 1,
        DELIMITED = 2
    };
    while (wire->at < wire->end) {
        const uint64_t key = read_varint(wire), kind = key & 7;
        uint64_t length = kind == FIXED_64 ? 8 : 4;
        if (kind == VARINT || kind == DELIMITED) {
            const uint64_t value = read_varint(wire);
            length = kind == VARINT ? 0 : value;
        }
        if (length > (size_t)(wire->end - wire->at)) {
            return false;
        }
        *message = (struct wire){wire->at, wire->at + length};
        wire->at += length;
        if (key == (field << 3 | DELIMITED)) {
            return true;
        }
    }
    return false;
}

static convoy_status check_node_count(const uint8_t *bytes, size_t size) {
    enum {
        MODEL_GRAPH = 7,
        GRAPH_NODE = 1
    };
    struct wire model = {bytes, bytes + size}, graph, node;
    size_t count = 0;
    while (next_message(&model, MODEL_GRAPH, &graph)) {
        while (next_message(&graph, GRAPH_NODE, &node)) {
            if (++count > MAX_NODES) {
                return FAIL(CONVOY_UNSUPPORTED, "the graph has more than the limit of %zu nodes",
                            MAX_NODES);
            }
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_unpack_model(struct heap *heap, const void *bytes, size_t size,
                                  const ConvoyOnnx__Model **model) {
    TRY(check_size(size));
    TRY(check_node_count(bytes, size));
    ProtobufCMessage *message;
    TRY(unpack(heap, &convoy_onnx__model__descriptor, "model", bytes, size, &message));
    *model = (const ConvoyOnnx__Model *)message;
    if (!(*model)->graph) {
        return FAIL(CONVOY_INVALID, "not an ONNX model, or a truncated one: it has no graph");
    }
    return CONVOY_OK;
}

convoy_status convoy_unpack_tensor(struct heap *heap, const void *bytes, size_t size,
                                   const ConvoyOnnx__Tensor **tensor) {
    TRY(check_size(size));
    ProtobufCMessage *message;
    TRY(unpack(heap, &convoy_onnx__tensor__descriptor, "tensor", bytes, size, &message));
    *tensor = (const ConvoyOnnx__Tensor *)message;
    return CONVOY_OK;
}
