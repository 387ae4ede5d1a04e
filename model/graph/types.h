/* ONNX's element types. Runs compute only in the working types: float32, int32, int64, uint8, int8
 * and bool. A float16 is a float32 everywhere but in the caller's buffers. A constant of any other
 * numeric type, a foreign one, is held in a working type that keeps its exact value:
 *
 *     floats of up to 16 bits    float32
 *     integers of up to 16 bits  int32
 *     uint32                     int64
 *     uint64, float64            the bits of an int64 */
#ifndef CONVOY_MODEL_GRAPH_TYPES_H
#define CONVOY_MODEL_GRAPH_TYPES_H

#include "core/types.h"

enum onnx_type {
    ONNX_FLOAT64 = 11,
    ONNX_UINT32 = 12,
    ONNX_UINT64 = 13,
    ONNX_BFLOAT16 = 16
};

#define TENSOR_TYPE_NAMES "float32, float16, int64, int32, int8, uint8 or bool"

/* "float16", for any of ONNX's element types. */
const char *convoy_type_name(int64_t type);

/* Of one element in a file. Zero for a type that is not a real number. */
size_t convoy_type_bits(int64_t type);

/* The working type that holds it. */
convoy_type convoy_holding_type(int type);

/* Sets one held element from the bits that a file stores for it. */
void convoy_decode_element(int type, uint64_t bits, void *elements, size_t index);

/* A held element's value. A long double is exact for every type. */
long double convoy_element(int type, const void *elements, size_t index);

/* Whether convoy_set_element takes the type: all but those that exist for quantisation. */
bool convoy_can_convert_to(int64_t type);

/* Converts as ONNX's Cast does: floats round to the nearest, integers truncate and then wrap. */
void convoy_set_element(int type, long double number, void *elements, size_t index);

#endif
