#include "model/read/tensor_proto.h"

#include "core/error.h"
#include "core/memory.h"
#include "model/read/constant.h"

struct block {
    convoy_tensor tensor;
    struct shape shape;
    max_align_t data[]; /* and then the name */
};

static convoy_status read_tensor(struct heap *heap, const void *bytes, size_t size,
                                 convoy_tensor **tensor) {
    const ConvoyOnnx__Tensor *proto;
    TRY(convoy_unpack_tensor(heap, bytes, size, &proto));
    if (!proto->has_data_type) {
        return FAIL(CONVOY_INVALID, "not an ONNX tensor: it has no element type");
    }
    if (!is_tensor_type(proto->data_type)) {
        return FAIL(CONVOY_UNSUPPORTED, "the tensor holds %s, not " TENSOR_TYPE_NAMES,
                    convoy_type_name(proto->data_type));
    }
    struct value value = {0};
    TRY(convoy_read_constant(heap, &(struct files){0}, proto, &value));

    const char *name = text_of(proto->name);
    const size_t count = shape_count(&value.shape), name_bytes = strlen(name) + 1;
    const size_t data_bytes = count * type_bytes(outside_type(&value));
    struct block *block = convoy_allocate(sizeof *block + data_bytes + name_bytes, 1);
    if (!block) {
        return FAIL_OUT_OF_MEMORY();
    }
    block->shape = value.shape;
    block->tensor = (convoy_tensor){
        .name = memcpy((char *)block->data + data_bytes, name, name_bytes),
        .type = outside_type(&value),
        .rank = value.shape.rank,
        .dims = block->shape.dims,
        .data = block->data,
    };
    if (value.half) {
        for (size_t i = 0; i < count; i++) {
            ((uint16_t *)block->data)[i] = half_of_float(((const float *)value.data)[i]);
        }
    } else {
        memcpy(block->data, value.data, data_bytes);
    }
    *tensor = &block->tensor;
    return CONVOY_OK;
}

convoy_status convoy_tensor_proto_read(const void *bytes, size_t size, convoy_tensor **tensor) {
    *tensor = NULL;
    struct heap heap = {0};
    const convoy_status status = read_tensor(&heap, bytes, size, tensor);
    convoy_heap_release(&heap);
    return status;
}
