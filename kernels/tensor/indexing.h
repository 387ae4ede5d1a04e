/* Tensor kernels that find positions or follow them, under the contract in tensor.h.
 *
 * A negative index counts from the end. One that is out of range touches no memory. */
#ifndef CONVOY_KERNELS_TENSOR_INDEXING_H
#define CONVOY_KERNELS_TENSOR_INDEXING_H

#include "kernels/tensor/tensor.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* The int64 positions of the `count` largest values along the axis, the largest first. NaN is
 * larger than any number. Of equal values, the first wins. */
struct ranking_params {
    struct along axis;
    size_t count;
    convoy_type type;         /* float32, int32 or int64 */
    bool smallest, last_wins; /* each reverses one of those rules */
    char unused[2];
};
/* For dense rows: `inner` is 1. */
DECLARE_TENSOR_KERNEL(top_k)
/* For a count of 1, on floats. Lanes run across the axis, so there should be many lines. */
DECLARE_TENSOR_KERNEL(arg_extreme)

/* Integers wrap. */
struct running_sum_params {
    struct along axis;
    convoy_type type; /* float32, int32 or int64 */
    bool exclusive, reverse;
    char unused[2];
};
DECLARE_TENSOR_KERNEL(running_sum)

/* Turns each of `count` tuples of `length` indices into one int32: its row-major position in a
 * tensor of [batch][dims...]. A tuple that is out of range becomes INT32_MAX. */
struct flatten_indices_params {
    size_t count, per_batch, length;
    size_t dims[WALK_AXES];
    bool wide; /* the indices are int64 rather than int32 */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(flatten_indices)

/* The walk goes over a tensor of elements, a table, and the indices (the second input), in that
 * order. It stands still along one axis of the table, where each element's index says how far to
 * go.
 */
struct lookup {
    struct walk walk;
    size_t size; /* of that axis */
    ptrdiff_t stride;
    convoy_type type;
    bool wide; /* the indices are int64 rather than int32 */
    char unused[3];
};

/* The table is the first input, and the elements are the output, which is dense. An index out of
 * range gives zero. */
DECLARE_TENSOR_KERNEL(gather_elements)

/* The elements are the first input, and the table is the output, which already holds values. An
 * index out of range is skipped. Only a replacement takes types of one byte. */
struct scatter_params {
    struct lookup lookup;
    enum merge_op op;
    bool replace; /* instead of `op` */
    char unused[3];
};
DECLARE_TENSOR_KERNEL(scatter_elements)

enum grid_padding {
    GRID_ZEROS,
    GRID_BORDER,
    GRID_REFLECTION
};

enum {
    GRID_MAX_AXES = 3,
    GRID_MAX_SIZE = 1 << 21 /* along an axis, so that floats hold every position exactly */
};

/* Samples images whose channels are dense. The second input holds each point's coordinates, from -1
 * to 1, for the last axis first. The output is [batch][points][channels]. */
struct grid_sample_params {
    size_t batch, points, channels;
    size_t axes, sizes[GRID_MAX_AXES];
    size_t batch_stride, strides[GRID_MAX_AXES]; /* of the input */
    size_t taps; /* along each axis: 1 for the nearest pixel, 2 for linear, 4 for cubic */
    enum grid_padding padding;
    bool align_corners;
    char unused[3];
};
DECLARE_TENSOR_KERNEL(grid_sample)

#pragma GCC diagnostic pop

/* `wide` means int64 rather than int32. */
static inline int64_t load_integer(const void *from, ptrdiff_t index, bool wide) {
    return wide ? ((const int64_t *)from)[index] : ((const int32_t *)from)[index];
}

static inline void store_integer(void *to, ptrdiff_t index, bool wide, int64_t value) {
    if (wide) {
        ((int64_t *)to)[index] = value;
    } else {
        ((int32_t *)to)[index] = (int32_t)value;
    }
}

/* At least `size` if the index is out of range. */
static inline size_t position_of_index(int64_t index, size_t size) {
    return (size_t)index + (index < 0 ? size : 0);
}

#endif
