/* The shapes of tensors. */
#ifndef CONVOY_MODEL_GRAPH_SHAPE_H
#define CONVOY_MODEL_GRAPH_SHAPE_H

#include "convoy/model.h"
#include "core/size.h"
#include "core/types.h"
#include "model/bounds.h"

#include <stdbool.h>
#include <string.h>

struct shape {
    size_t rank;
    size_t dims[MAX_RANK];
};

/* The product of the dimensions from `first` up to `end`. */
static inline size_t dims_product(const struct shape *shape, size_t first, size_t end) {
    size_t product = 1;
    for (size_t axis = first; axis < end; axis++) {
        product = size_mul(product, shape->dims[axis]);
    }
    return product;
}

static inline size_t shape_count(const struct shape *shape) {
    return dims_product(shape, 0, shape->rank);
}

static inline bool same_shape(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

/* The dimension `back` places before the last, where missing axes count as 1. */
static inline size_t dim_from_end(const struct shape *shape, size_t back) {
    return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 1;
}

struct shape_text {
    char text[MAX_RANK * 21 + 1];
};

/* "1x3x32x32", or "scalar". Lasts to the end of the statement: `convoy_shape_text(&shape).text` */
struct shape_text convoy_shape_text(const struct shape *shape);

convoy_status convoy_check_rank(size_t rank);

/* Within the limit, no product of any of the dimensions can overflow, even if another is 0. */
convoy_status convoy_check_size(const struct shape *shape, convoy_type type);

/* NumPy's rule. `result` may be one of the operands. */
convoy_status convoy_broadcast(const struct shape *a, const struct shape *b, struct shape *result);

#endif
