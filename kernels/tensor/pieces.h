/* Kernels for many element types work on a short piece of a row at a time. They widen its elements,
 * compute, and narrow the results. Each of those is a plain loop that compilers vectorise, and no
 * operation needs a loop for each type. */
#ifndef CONVOY_KERNELS_TENSOR_PIECES_H
#define CONVOY_KERNELS_TENSOR_PIECES_H

#include "kernels/simd/simd.h"
#include "kernels/tensor/cursor.h"

#include <math.h>

enum {
    PIECE = 256 /* elements */
};

/* Where one piece of a walk starts in each operand, and its strides there, in elements. */
struct piece {
    size_t count;
    ptrdiff_t first[WALK_OPERANDS], strides[WALK_OPERANDS];
};

typedef void piece_fn(const void *params, const struct operands *operands,
                      const struct piece *piece);

/* Calls `function` for each piece of some of a walk's tasks. */
ALWAYS_INLINE void for_each_piece(struct walk walk, size_t first, size_t end, piece_fn *function,
                                  const void *params, const struct operands *operands) {
    struct cursor at = narrow_walk(&walk, first, end);
    const size_t last = walk.rank - 1;
    do {
        for (size_t done = 0; done < walk.dims[last]; done += PIECE) {
            struct piece piece = {.count = size_min(PIECE, walk.dims[last] - done)};
            for (size_t i = 0; i < WALK_OPERANDS; i++) {
                piece.strides[i] = walk.strides[i][last];
                piece.first[i] = at.offsets[i] + (ptrdiff_t)done * piece.strides[i];
            }
            function(params, operands, &piece);
        }
    } while (advance(&at, &walk, last));
}

ALWAYS_INLINE void fetch_as(size_t bytes, const char *restrict from, ptrdiff_t stride, size_t count,
                            char *restrict to) {
    for (size_t i = 0; stride == 0 && i < count; i++) {
        memcpy(to + i * bytes, from, bytes);
    }
    for (size_t i = 0; stride != 0 && i < count; i++) {
        memcpy(to + i * bytes, from + (ptrdiff_t)(i * bytes) * stride, bytes);
    }
}

/* Room for a piece of any type. */
union piece_room {
    uint8_t bytes[PIECE];
    int32_t narrow[PIECE];
    int64_t wide[PIECE];
    float floats[PIECE];
};

/* An input's elements side by side: where they lie if they are dense, and otherwise in `room`. */
static inline const void *dense_piece(const struct operands *operands, const struct piece *piece,
                                      enum walk_operand input, size_t bytes,
                                      union piece_room *room) {
    const char *from =
        (const char *)operands->inputs[input - A] + piece->first[input] * (ptrdiff_t)bytes;
    const ptrdiff_t stride = piece->strides[input];
    if (stride == 1) {
        return from;
    }
    if (bytes == 1) {
        fetch_as(1, from, stride, piece->count, (char *)room);
    } else if (bytes == 4) {
        fetch_as(4, from, stride, piece->count, (char *)room);
    } else {
        fetch_as(8, from, stride, piece->count, (char *)room);
    }
    return room;
}

static inline void *output_piece(const struct operands *operands, const struct piece *piece,
                                 size_t bytes) {
    return (char *)operands->output + piece->first[OUT] * (ptrdiff_t)bytes;
}

/* NaN becomes 0, and a number that no int64 can hold the nearest one that can. */
static inline int64_t truncated(double value) {
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    if (isnan(value)) {
        return 0;
    }
    return value < 0 ? INT64_MIN : INT64_MAX;
}

/* Converts `count` dense elements, at most a PIECE, as the cast kernel does. */
typedef void convert_fn(convoy_type from_type, const void *from, convoy_type to_type, void *to,
                        size_t count);
convert_fn SIMD_NAME(convoy_convert);

#endif
