#include "model/read/constant.h"

#include "core/error.h"
#include "model/read/wire.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is little-endian");

/* Where a tensor's elements are. Raw data is a stream of bits. In a typed field, each number holds
 * one element, or one byte's worth of narrow ones. */
struct stored {
    struct file_bytes bytes;
    size_t number_bytes; /* of a typed field; zero for raw data */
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

static convoy_status read_external(struct heap *heap, struct files *files,
                                   const ConvoyOnnx__Tensor *proto, struct stored *stored) {
    const char *location = external_entry(proto, "location");
    if (!location || !*location) {
        return FAIL(CONVOY_INVALID, "its external data has no location");
    }
    if (!files->path) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "its external data \"%s\" can be read only for a model loaded from a file",
                    location);
    }
    size_t offset = 0, length = stored->bytes.size;
    TRY(external_number(proto, "offset", &offset));
    TRY(external_number(proto, "length", &length));
    if (length != stored->bytes.size) {
        return FAIL(CONVOY_INVALID,
                    "its external data has a length of %zu, but its shape needs %zu", length,
                    stored->bytes.size);
    }
    const convoy_status status =
        convoy_read_external_data(heap, files, location, offset, length, &stored->bytes);
    if (status != CONVOY_OK) {
        return FAIL(status, "external data \"%s\": %s", location, convoy_last_error());
    }
    return CONVOY_OK;
}

static struct stored typed_field(const void *numbers, size_t count, size_t number_bytes) {
    return (struct stored){{numbers, count * number_bytes, false}, number_bytes};
}

static struct stored find_inside(const struct files *files, const ConvoyOnnx__Tensor *proto) {
    if (proto->has_data_in_file) {
        struct wire data;
        memcpy(&data, proto->data_in_file.data, sizeof data);
        return (struct stored){{data.at, (size_t)(data.end - data.at), files->model.mapped}, 0};
    }
    if (proto->raw_data.len) {
        return (struct stored){{proto->raw_data.data, proto->raw_data.len, false}, 0};
    }
    switch (proto->data_type) {
    case CONVOY_FLOAT32:
        return typed_field(proto->float_data, proto->n_float_data, 4);
    case CONVOY_INT64:
        return typed_field(proto->int64_data, proto->n_int64_data, 8);
    case ONNX_FLOAT64:
        return typed_field(proto->double_data, proto->n_double_data, 8);
    case ONNX_UINT32:
    case ONNX_UINT64:
        return typed_field(proto->uint64_data, proto->n_uint64_data, 8);
    default:
        return typed_field(proto->int32_data, proto->n_int32_data, 4);
    }
}

static size_t elements_per_number(size_t bits) {
    return size_max(8 / bits, 1);
}

static size_t bytes_needed(struct stored stored, size_t bits, size_t count) {
    return stored.number_bytes ? divide_up(count, elements_per_number(bits)) * stored.number_bytes
                               : divide_up(count * bits, 8);
}

/* The element is in the low bits. */
static uint64_t stored_bits(struct stored stored, size_t bits, size_t index) {
    size_t first = index * bits;
    if (stored.number_bytes && bits >= 8) {
        first = index * stored.number_bytes * 8;
    } else if (stored.number_bytes) {
        const size_t packed = elements_per_number(bits);
        first = index / packed * stored.number_bytes * 8 + index % packed * bits;
    }
    uint64_t word = 0;
    memcpy(&word, (const char *)stored.bytes.data + first / 8, divide_up(first % 8 + bits, 8));
    return word >> first % 8;
}

static convoy_status decode(struct heap *heap, struct stored stored, int type,
                            struct value *value) {
    const size_t count = shape_count(&value->shape), bits = convoy_type_bits(type);
    void *elements = convoy_heap_allocate(heap, value_bytes(value), 1);
    for (size_t i = 0; elements && i < count; i++) {
        convoy_decode_element(type, stored_bits(stored, bits, i), elements, i);
    }
    value->data = elements;
    value->home = HOME_OWN_BLOCK;
    return elements ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* Leaves the elements where they are, if they are stored as they are held. */
static convoy_status take_elements(struct heap *heap, struct stored stored, int type,
                                   struct value *value) {
    if (type == (int)value->type && stored.bytes.size == value_bytes(value)) {
        value->data = stored.bytes.data;
        value->home = stored.bytes.mapped ? HOME_FILE : HOME_GRAPH;
        return CONVOY_OK;
    }
    TRY(value->half && !stored.number_bytes ? convoy_widen_halves(heap, stored.bytes.data, value)
                                            : decode(heap, stored, type, value));
    if (stored.bytes.mapped) {
        convoy_release_pages(stored.bytes.data, stored.bytes.size);
    }
    return CONVOY_OK;
}

convoy_status convoy_read_constant(struct heap *heap, struct files *files,
                                   const ConvoyOnnx__Tensor *proto, struct value *value) {
    enum {
        EXTERNAL = 1
    };
    const int type = proto->data_type;
    if (type <= 0) {
        return FAIL(CONVOY_INVALID, "it has no element type");
    }
    set_type(value, type);
    TRY(read_shape(proto, value));
    const size_t count = shape_count(&value->shape), bits = convoy_type_bits(type);
    if (!bits) {
        return CONVOY_OK;
    }
    struct stored stored = find_inside(files, proto);
    if (proto->data_location == EXTERNAL) {
        stored = (struct stored){.bytes.size = divide_up(count * bits, 8)};
        TRY(read_external(heap, files, proto, &stored));
    }
    if (stored.bytes.size != bytes_needed(stored, bits, count)) {
        return FAIL(CONVOY_INVALID, "it holds %zu bytes of data, but its shape %s needs %zu",
                    stored.bytes.size, convoy_shape_text(&value->shape).text,
                    bytes_needed(stored, bits, count));
    }
    value->data = NO_ELEMENTS;
    value->home = HOME_GRAPH;
    return count ? take_elements(heap, stored, type, value) : CONVOY_OK;
}
