#include "model/graph/shape.h"

#include "core/error.h"

#include <stdio.h>

struct shape_text convoy_shape_text(const struct shape *shape) {
    struct shape_text result = {"scalar"};
    size_t length = 0;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%zu",
                                   axis ? "x" : "", shape->dims[axis]);
    }
    return result;
}

convoy_status convoy_check_rank(size_t rank) {
    if (rank > MAX_RANK) {
        return FAIL(CONVOY_UNSUPPORTED, "rank %zu is above the limit of %zu", rank, MAX_RANK);
    }
    return CONVOY_OK;
}

convoy_status convoy_check_size(const struct shape *shape, convoy_type type) {
    size_t bytes = type_bytes(type);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        bytes = size_mul(bytes, size_max(shape->dims[axis], 1));
    }
    if (bytes > MAX_TENSOR_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "a tensor of %s is too large: %s the limit of %zu bytes",
                    convoy_shape_text(shape).text,
                    bytes == SIZE_MAX ? "its size overflows, far past" : "it is above",
                    MAX_TENSOR_BYTES);
    }
    return CONVOY_OK;
}

convoy_status convoy_broadcast(const struct shape *a, const struct shape *b, struct shape *result) {
    struct shape shape = {.rank = size_max(a->rank, b->rank)};
    for (size_t back = 0; back < shape.rank; back++) {
        const size_t left = dim_from_end(a, back), right = dim_from_end(b, back);
        if (left != right && left != 1 && right != 1) {
            return FAIL(CONVOY_INVALID, "shapes %s and %s do not broadcast",
                        convoy_shape_text(a).text, convoy_shape_text(b).text);
        }
        shape.dims[shape.rank - 1 - back] = left == 1 ? right : left;
    }
    *result = shape;
    return CONVOY_OK;
}
