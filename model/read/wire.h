/* A first pass over a message's bytes. protobuf-c copies all that it reads, even fields that it
 * does not know, and cannot stop at a limit. So it is given a slim copy: one without unknown
 * fields, and with a reference in place of each large tensor's data. */
#ifndef CONVOY_MODEL_READ_WIRE_H
#define CONVOY_MODEL_READ_WIRE_H

#include "convoy/status.h"
#include "onnx.pb-c.h"

/* A range of the original bytes. A tensor's `data_in_file` holds one. */
struct wire {
    const uint8_t *at, *end;
};

/* Gives the slim copy's size, and writes it to `slim` unless that is null. CONVOY_INVALID, with no
 * message, means damage, and CONVOY_UNSUPPORTED too many nodes, or too deep a nest. */
convoy_status convoy_slim_message(const ProtobufCMessageDescriptor *type, struct wire message,
                                  uint8_t *slim, size_t *size);

/* Refuses subgraphs and calls of functions that lie more than MAX_NESTING deep. */
convoy_status convoy_check_nesting(size_t depth);

#endif
