#include "cli/formats/npy.h"

#include "cli/formats/bytes.h"
#include "cli/formats/limits.h"
#include "cli/formats/npy_header.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/output.h"

#include <math.h>

enum {
    HEADER_ALIGNMENT = 64
};

bool is_npy(struct bytes file) {
    return starts_with(file, NPY_MAGIC);
}

static double float_value(uint64_t bits, size_t item_bytes) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return item_bytes == sizeof(float) ? float_of_bits((uint32_t)bits) : value;
}

static convoy_type decoded_type(const struct npy_header *header) {
    if (header->kind == 'f') {
        return header->item_bytes == 2 ? CONVOY_FLOAT16 : CONVOY_FLOAT32;
    }
    if (header->item_bytes == 1) {
        return header->kind == 'b' ? CONVOY_BOOL : header->kind == 'i' ? CONVOY_INT8 : CONVOY_UINT8;
    }
    const bool fits = header->item_bytes < 4 || (header->item_bytes == 4 && header->kind == 'i');
    return fits ? CONVOY_INT32 : CONVOY_INT64;
}

static convoy_status store_item(const struct npy_header *header, uint64_t bits, void *data,
                                size_t index) {
    if (header->item_bytes == 1) {
        ((uint8_t *)data)[index] = header->kind == 'b' ? bits != 0 : (uint8_t)bits;
        return CONVOY_OK;
    }
    if (decoded_type(header) == CONVOY_FLOAT16) {
        ((uint16_t *)data)[index] = (uint16_t)bits;
        return CONVOY_OK;
    }
    if (header->kind == 'f') {
        const double value = float_value(bits, header->item_bytes);
        ((float *)data)[index] = (float)value;
        return isinf((float)value) && !isinf(value)
                   ? FAIL(CONVOY_INVALID, "element %zu, %g, is too large for float32", index, value)
                   : CONVOY_OK;
    }
    if (header->kind == 'i') {
        const uint64_t sign = (uint64_t)1 << (8 * header->item_bytes - 1) % 64;
        bits = (bits ^ sign) - sign;
    } else if (bits > INT64_MAX) {
        return FAIL(CONVOY_INVALID, "element %zu is too large for int64", index);
    }
    if (decoded_type(header) == CONVOY_INT32) {
        ((int32_t *)data)[index] = (int32_t)bits;
    } else {
        ((int64_t *)data)[index] = (int64_t)bits;
    }
    return CONVOY_OK;
}

/* Where the `index`th element in row-major order lies in the file. */
static size_t stored_index(const struct npy_header *header, size_t index) {
    if (!header->fortran_order) {
        return index;
    }
    size_t stored = 0;
    for (size_t axis = header->rank; axis-- > 0;) {
        stored = stored * header->dims[axis] + index % header->dims[axis];
        index /= header->dims[axis];
    }
    return stored;
}

static convoy_status check_size(const convoy_tensor *shape, size_t item_bytes, size_t present) {
    char dims[DIMS_TEXT_BYTES];
    if (tensor_bytes(shape) > MAX_TENSOR_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "the shape %s %s the limit of %zu MiB",
                    format_dims(shape, dims),
                    tensor_bytes(shape) == SIZE_MAX ? "overflows" : "is larger than",
                    MAX_TENSOR_BYTES >> 20);
    }
    const size_t needed = tensor_elements(shape) * item_bytes;
    if (present != needed) {
        return FAIL(CONVOY_INVALID, "%s: the shape %s takes %zu bytes of data, and it has %zu",
                    present < needed ? "the file is truncated" : "the file is too long",
                    format_dims(shape, dims), needed, present);
    }
    return CONVOY_OK;
}

convoy_status decode_npy(struct bytes file, convoy_tensor **tensor) {
    *tensor = NULL;
    struct npy_header header;
    TRY(parse_npy_header(file, &header));
    const convoy_tensor shape = {
        .type = decoded_type(&header), .rank = header.rank, .dims = header.dims};
    TRY(check_size(&shape, header.item_bytes, file.size - header.data_offset));

    void *data;
    convoy_tensor *result = allocate_tensor(&shape, &data);
    convoy_status status = result ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
    const size_t count = tensor_elements(&shape);
    for (size_t i = 0; status == CONVOY_OK && i < count; i++) {
        const unsigned char *item =
            file.data + header.data_offset + stored_index(&header, i) * header.item_bytes;
        status =
            store_item(&header, load_unsigned(item, header.item_bytes, header.big_endian), data, i);
    }
    if (status == CONVOY_OK) {
        *tensor = result;
    } else {
        convoy_release(result);
    }
    return status;
}

static int kind_of(convoy_type type) {
    if (is_float_type(type)) {
        return 'f';
    }
    return type == CONVOY_BOOL ? 'b' : type == CONVOY_UINT8 ? 'u' : 'i';
}

static void write_header(FILE *stream, const convoy_tensor *tensor) {
    char shape[DIMS_TEXT_BYTES] = "", text[2 * DIMS_TEXT_BYTES];
    size_t used = 0;
    for (size_t axis = 0; axis < tensor->rank && used < sizeof shape; axis++) {
        used += (size_t)snprintf(shape + used, sizeof shape - used, "%zu,", tensor->dims[axis]);
    }
    const char order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
    const size_t length = (size_t)snprintf(
        text, sizeof text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%s), }",
        is_byte_type(tensor->type) ? '|' : order, kind_of(tensor->type), type_bytes(tensor->type),
        shape);
    const size_t preamble = strlen(NPY_MAGIC) + 4;
    const int padded = (int)(round_up(preamble + length + 1, HEADER_ALIGNMENT) - preamble);
    fprintf(stream, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 255, padded >> 8, padded - 1, text);
}

void write_npy(FILE *stream, const convoy_tensor *tensor, const void *data) {
    write_header(stream, tensor);
    fwrite(data, 1, tensor_bytes(tensor), stream);
}

convoy_status save_npy(const char *path, const convoy_tensor *tensor, const void *data) {
    struct output_file file;
    TRY(begin_output(path, &file));
    write_npy(file.stream, tensor, data);
    return finish_output(&file, CONVOY_OK);
}
