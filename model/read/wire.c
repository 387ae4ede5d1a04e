#include "model/read/wire.h"

#include "convoy/model.h"
#include "core/error.h"
#include "model/bounds.h"

#include <stdbool.h>
#include <string.h>

enum wire_type {
    VARINT = 0,
    FIXED_64 = 1,
    DELIMITED = 2,
    FIXED_32 = 5
};

/* Numbers from onnx.proto. */
enum tensor_field {
    DATA_TYPE = 2,
    FLOAT_DATA = 4,
    RAW_DATA = 9,
    DATA_IN_FILE = 1000
};

enum {
    SMALL_DATA_BYTES = 64, /* not worth a reference */
    PADDED_VARINT_BYTES = 5
};

struct field {
    uint64_t number, type, varint;
    struct wire whole, content;
};

static bool read_varint(struct wire *wire, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        const uint8_t byte = *wire->at++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static size_t length_of(struct wire wire) {
    return (size_t)(wire.end - wire.at);
}

/* False if the bytes are damaged or have ended. */
static bool read_field(struct wire *wire, struct field *field) {
    uint64_t key;
    *field = (struct field){.whole.at = wire->at};
    if (!read_varint(wire, &key)) {
        return false;
    }
    field->number = key >> 3;
    field->type = key & 7;
    uint64_t length = field->type == FIXED_64 ? 8 : 4;
    if (field->type == VARINT || field->type == DELIMITED) {
        if (!read_varint(wire, &field->varint)) {
            return false;
        }
        length = field->type == VARINT ? 0 : field->varint;
    } else if (field->type != FIXED_64 && field->type != FIXED_32) {
        return false;
    }
    if (length > length_of(*wire) || field->number == 0 || key > UINT32_MAX) {
        return false;
    }
    field->content = (struct wire){wire->at, wire->at + length};
    field->whole.end = wire->at = field->content.end;
    return true;
}

struct writer {
    uint8_t *bytes; /* null while only measuring */
    size_t size, nodes;
    size_t depth; /* of subgraphs */
};

static void write_bytes(struct writer *writer, const void *bytes, size_t count) {
    if (writer->bytes) {
        memcpy(writer->bytes + writer->size, bytes, count);
    }
    writer->size += count;
}

/* With a fixed width, a length can be filled in once it is known. */
static void write_padded_varint(struct writer *writer, uint64_t value) {
    for (size_t i = 1; i <= PADDED_VARINT_BYTES; i++, value >>= 7) {
        write_bytes(writer, &(uint8_t){(value & 0x7F) | (i < PADDED_VARINT_BYTES ? 0x80 : 0)}, 1);
    }
}

static void write_header(struct writer *writer, uint64_t number, size_t length) {
    write_padded_varint(writer, number << 3 | DELIMITED);
    write_padded_varint(writer, length);
}

/* Floats that are packed in one piece have the same bytes as raw data. */
static uint64_t data_field(struct wire tensor) {
    size_t pieces = 0;
    bool floats = false;
    for (struct field field; read_field(&tensor, &field);) {
        if (field.number == RAW_DATA && length_of(field.content)) {
            return RAW_DATA;
        }
        pieces += field.number == FLOAT_DATA;
        floats = field.number == DATA_TYPE ? field.varint == CONVOY_FLOAT32 : floats;
    }
    return floats && pieces == 1 ? FLOAT_DATA : RAW_DATA;
}

convoy_status convoy_check_nesting(size_t depth) {
    return depth <= MAX_NESTING
               ? CONVOY_OK
               : FAIL(CONVOY_UNSUPPORTED,
                      "subgraphs and calls of functions are nested deeper than the limit of %zu",
                      MAX_NESTING);
}

/* Only subgraphs nest, and no deeper than MAX_NESTING. That bounds protobuf-c's recursion too.
 * NOLINTBEGIN(misc-no-recursion) */
static convoy_status write_fields(struct writer *writer, const ProtobufCMessageDescriptor *type,
                                  struct wire message);

static convoy_status write_message(struct writer *writer, const ProtobufCMessageDescriptor *type,
                                   const struct field *field) {
    if (type == &convoy_onnx__node__descriptor && ++writer->nodes > MAX_NODES) {
        return FAIL(CONVOY_UNSUPPORTED, "the graph has more than the limit of %zu nodes",
                    MAX_NODES);
    }
    struct writer header = *writer;
    write_header(writer, field->number, 0);
    const size_t start = writer->size;
    TRY(write_fields(writer, type, field->content));
    write_header(&header, field->number, writer->size - start);
    return CONVOY_OK;
}

static convoy_status write_fields(struct writer *writer, const ProtobufCMessageDescriptor *type,
                                  struct wire message) {
    const uint64_t data = type == &convoy_onnx__tensor__descriptor ? data_field(message) : 0;
    while (message.at < message.end) {
        struct field field;
        if (!read_field(&message, &field)) {
            return CONVOY_INVALID;
        }
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, (unsigned)field.number);
        if (!known || field.number == DATA_IN_FILE) { /* a file must not supply addresses */
            continue;
        }
        if (field.type == DELIMITED && known->type == PROTOBUF_C_TYPE_MESSAGE) {
            const bool subgraph = type == &convoy_onnx__attribute__descriptor &&
                                  known->descriptor == &convoy_onnx__graph__descriptor;
            writer->depth += subgraph;
            TRY(convoy_check_nesting(writer->depth));
            TRY(write_message(writer, known->descriptor, &field));
            writer->depth -= subgraph;
        } else if (field.number == data && length_of(field.content) > SMALL_DATA_BYTES) {
            write_header(writer, DATA_IN_FILE, sizeof field.content);
            write_bytes(writer, &field.content, sizeof field.content);
        } else {
            write_bytes(writer, field.whole.at, length_of(field.whole));
        }
    }
    return CONVOY_OK;
}
/* NOLINTEND(misc-no-recursion) */

convoy_status convoy_slim_message(const ProtobufCMessageDescriptor *type, struct wire message,
                                  uint8_t *slim, size_t *size) {
    struct writer writer = {0};
    writer.bytes = slim;
    const convoy_status status = write_fields(&writer, type, message);
    *size = writer.size;
    return status;
}
