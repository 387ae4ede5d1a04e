#include "model/read/constant.h"

#include "core/error.h"
#include "model/read/files.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is little-endian");

enum onnx_type {
    UINT8 = 2,
    INT8 = 3,
    UINT16 = 4,
    INT16 = 5,
    BOOL = 9,
    FLOAT16 = 10,
    FLOAT64 = 11,
    BFLOAT16 = 16
};

/* Zero for a type that cannot be read. */
static size_t stored_bytes(int type) {
    static const uint8_t bytes[] = {
        [CONVOY_FLOAT32] = 4, [CONVOY_INT32] = 4, [CONVOY_INT64] = 8, [UINT8] = 1,
        [INT8] = 1,           [BOOL] = 1,         [UINT16] = 2,       [INT16] = 2,
        [FLOAT16] = 2,        [BFLOAT16] = 2,     [FLOAT64] = 8,
    };
    return (size_t)type < COUNT_OF(bytes) ? bytes[type] : 0;
}

/* Elements `stride` bytes apart. Outside raw data, a small type takes an int32 each. */
struct stored {
    const void *data;
    size_t bytes, stride;
};

static convoy_status read_shape(const ConvoyOnnx__Tensor *proto, struct value *value) {
    TRY(convoy_check_rank(proto->n_dims));
    value->shape.rank = proto->n_dims;
    for (size_t axis = 0; axis < proto->n_dims; axis++) {
        if (proto->dims[axis] < 0) {
            return FAIL(CONVOY_INVALID, "a dimension is negative: %" PRId64, proto->dims[axis]);
        }
        value->shape.dims[axis] = (size_t)proto->dims[axis];
    }
    return convoy_check_size(&value->shape, value->type);
}

static const char *external_entry(const ConvoyOnnx__Tensor *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external_data; i++) {
        if (strcmp(text_of(proto->external_data[i]->key), key) == 0) {
            return text_of(proto->external_data[i]->value);
        }
    }
    return NULL;
}

/* Leaves `*number` as it is if the entry is absent. */
static convoy_status external_number(const ConvoyOnnx__Tensor *proto, const char *key,
                                     size_t *number) {
    const char *text = external_entry(proto, key);
    if (text && (!*text || text[strspn(text, "0123456789")])) {
        return FAIL(CONVOY_INVALID, "the %s of its external data is \"%s\"", key, text);
    }
    *number = text ? strtoull(text, NULL, 10) : *number;
    return CONVOY_OK;
}

static convoy_status read_external(struct heap *heap, const char *model_path,
                                   const ConvoyOnnx__Tensor *proto, struct stored *stored) {
    const char *location = external_entry(proto, "location");
    if (!location || !*location) {
        return FAIL(CONVOY_INVALID, "its external data has no location");
    }
    if (!model_path) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "its external data \"%s\" can be read only for a model loaded from a file",
                    location);
    }
    size_t offset = 0, length = stored->bytes;
    TRY(external_number(proto, "offset", &offset));
    TRY(external_number(proto, "length", &length));
    if (length != stored->bytes) {
        return FAIL(CONVOY_INVALID,
                    "its external data has a length of %zu, but its shape needs %zu", length,
                    stored->bytes);
    }
    const convoy_status status =
        convoy_read_external_data(heap, model_path, location, offset, length, &stored->data);
    if (status != CONVOY_OK) {
        return FAIL(status, "external data \"%s\": %s", location, convoy_last_error());
    }
    return CONVOY_OK;
}

static struct stored find_inside(const ConvoyOnnx__Tensor *proto) {
    if (proto->raw_data.len) {
        return (struct stored){proto->raw_data.data, proto->raw_data.len,
                               stored_bytes(proto->data_type)};
    }
    switch (proto->data_type) {
    case CONVOY_FLOAT32:
        return (struct stored){proto->float_data, proto->n_float_data * 4, 4};
    case CONVOY_INT64:
        return (struct stored){proto->int64_data, proto->n_int64_data * 8, 8};
    case FLOAT64:
        return (struct stored){proto->double_data, proto->n_double_data * 8, 8};
    default:
        return (struct stored){proto->int32_data, proto->n_int32_data * 4, 4};
    }
}

static float from_float16(uint16_t bits) {
    const int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    float magnitude = fraction ? NAN : INFINITY;
    if (exponent < 0x1F) {
        magnitude = exponent ? ldexpf((float)(fraction + 0x400), exponent - 25)
                             : ldexpf((float)fraction, -24);
    }
    return bits >> 15 ? -magnitude : magnitude;
}

union word {
    float real;
    int32_t integer;
    uint32_t bits;
};

static union word convert(int type, const void *element) {
    union {
        uint8_t byte;
        uint16_t half;
        double real;
    } stored;
    memcpy(&stored, element, stored_bytes(type));
    switch (type) {
    case FLOAT64:
        return (union word){.real = (float)stored.real};
    case FLOAT16:
        return (union word){.real = from_float16(stored.half)};
    case BFLOAT16:
        return (union word){.bits = (uint32_t)stored.half << 16};
    case INT16:
        return (union word){.integer = (int16_t)stored.half};
    case UINT16:
        return (union word){.integer = stored.half};
    case INT8:
        return (union word){.integer = (stored.byte ^ 0x80) - 0x80};
    default:
        return (union word){.integer = stored.byte};
    }
}

static convoy_status convert_all(struct heap *heap, struct stored stored, struct value *value) {
    const size_t count = shape_count(&value->shape);
    union word *words = convoy_heap_allocate(heap, count, sizeof *words);
    if (!words) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        words[i] = convert(value->foreign_type, (const char *)stored.data + i * stored.stride);
    }
    value->data = words;
    return CONVOY_OK;
}

convoy_status convoy_read_constant(struct heap *heap, const char *model_path,
                                   const ConvoyOnnx__Tensor *proto, struct value *value) {
    enum {
        EXTERNAL = 1
    };
    const int type = proto->data_type;
    if (type <= 0) {
        return FAIL(CONVOY_INVALID, "it has no element type");
    }
    if (is_working_type(type)) {
        value->type = (convoy_type)type;
    } else {
        const bool real = type == FLOAT16 || type == BFLOAT16 || type == FLOAT64;
        value->type = real ? CONVOY_FLOAT32 : CONVOY_INT32;
        value->foreign_type = type;
    }
    TRY(read_shape(proto, value));
    value->known = true;
    if (!stored_bytes(type)) {
        return CONVOY_OK;
    }

    const size_t count = shape_count(&value->shape);
    struct stored stored = find_inside(proto);
    if (proto->data_location == EXTERNAL) {
        stored = (struct stored){NULL, count * stored_bytes(type), stored_bytes(type)};
        TRY(read_external(heap, model_path, proto, &stored));
    }
    if (stored.bytes != count * stored.stride) {
        return FAIL(CONVOY_INVALID, "it holds %zu bytes of data, but its shape %s needs %zu",
                    stored.bytes, convoy_shape_text(&value->shape).text, count * stored.stride);
    }
    value->data = count ? stored.data : NO_ELEMENTS;
    return value->foreign_type ? convert_all(heap, stored, value) : CONVOY_OK;
}
