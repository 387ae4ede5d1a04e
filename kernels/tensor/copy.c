/* Moves elements of any type without changing them: strided copies, and picking slices by index.
 * Strides count bytes in this file. */
#include "kernels/simd/simd.h"
#include "kernels/tensor/cursor.h"

#include <string.h>

struct plane {
    const char *from;
    char *to;
    struct plane_strides source, target;
    ptrdiff_t rows, columns;
};

/* Moves `bytes` in pieces of a constant size. The last piece overlaps the one before. `opaque`
 * stops the compiler from turning the loop into a call. */
ALWAYS_INLINE void copy_in_pieces(const char *from, char *to, size_t bytes, size_t piece) {
    for (size_t i = 0; i + piece < bytes; i += piece) {
        memcpy((char *)opaque(to + i), from + i, piece);
    }
    memcpy(to + bytes - piece, from + bytes - piece, piece);
}

ALWAYS_INLINE void copy_row(const char *from, char *to, size_t bytes) {
    enum {
        LONG_ROW = 1024 /* from here on, calling the C library is faster */
    };
    if (bytes >= LONG_ROW) {
        memcpy(to, from, bytes);
    } else if (bytes >= sizeof(vec)) {
        copy_in_pieces(from, to, bytes, sizeof(vec));
    } else if (bytes >= 16) {
        copy_in_pieces(from, to, bytes, 16);
    } else if (bytes >= 8) {
        copy_in_pieces(from, to, bytes, 8);
    } else if (bytes >= 4) {
        copy_in_pieces(from, to, bytes, 4);
    } else if (bytes >= 1) {
        copy_in_pieces(from, to, bytes, 1);
    }
}

ALWAYS_INLINE void copy_rows_of(struct plane plane, size_t bytes) {
    for (ptrdiff_t row = 0; row < plane.rows; row++) {
        copy_row(plane.from + row * plane.source.row, plane.to + row * plane.target.row, bytes);
    }
}

/* Coordinates, colours and shuffled pixels come in very short rows, which get loops of their own.
 */
static void copy_rows(struct plane plane, size_t bytes) {
    if (bytes == 8) {
        copy_rows_of(plane, 8);
    } else if (bytes == 12) {
        copy_rows_of(plane, 12);
    } else if (bytes == 16) {
        copy_rows_of(plane, 16);
    } else {
        copy_rows_of(plane, bytes);
    }
}

/* Each row repeats one element. Compilers vectorise the inner loop. */
ALWAYS_INLINE void fill_rows(struct plane plane, size_t element) {
    for (ptrdiff_t row = 0; row < plane.rows; row++) {
        uint64_t value;
        memcpy(&value, plane.from + row * plane.source.row, element);
        char *to = plane.to + row * plane.target.row;
        for (size_t column = 0; column < (size_t)plane.columns; column++) {
            memcpy(to + column * element, &value, element);
        }
    }
}

ALWAYS_INLINE void copy_each(struct plane plane, size_t element) {
    for (ptrdiff_t row = 0; row < plane.rows; row++) {
        const char *from = plane.from + row * plane.source.row;
        char *to = plane.to + row * plane.target.row;
        for (ptrdiff_t column = 0; column < plane.columns; column++) {
            memcpy(to + column * plane.target.column, from + column * plane.source.column, element);
        }
    }
}

static struct plane transposed(struct plane plane) {
    return (struct plane){plane.from,
                          plane.to,
                          {plane.source.column, plane.source.row},
                          {plane.target.column, plane.target.row},
                          plane.columns,
                          plane.rows};
}

/* The transposing kernel has loops for two interleaved channels, but wastes most of its work on any
 * other plane that narrow. */
static bool transposes_well(struct plane plane) {
    const ptrdiff_t pair = 2 * sizeof(float);
    return (plane.rows > 2 && plane.columns > 2) ||
           (plane.rows == 2 && plane.source.column == pair) ||
           (plane.columns == 2 && plane.target.row == pair);
}

ALWAYS_INLINE void copy_plane(struct plane plane, size_t element) {
    const ptrdiff_t dense = (ptrdiff_t)element;
    const bool dense_rows = plane.target.column == dense;
    if (dense_rows && plane.source.column == dense) {
        copy_rows(plane, (size_t)plane.columns * element);
    } else if (dense_rows && plane.source.column == 0) {
        fill_rows(plane, element);
    } else if (element == sizeof(float) && dense_rows && plane.source.row == dense &&
               plane.source.column > 0 && transposes_well(plane)) {
        SIMD_NAME(convoy_transpose)
        ((const float *)plane.from, (size_t)plane.source.column / element, (float *)plane.to,
         (size_t)plane.target.row / element, (size_t)plane.columns, (size_t)plane.rows);
    } else { /* with the longer axis inside, if the rows are very short */
        copy_each(plane.columns < 4 && plane.rows > plane.columns ? transposed(plane) : plane,
                  element);
    }
}

ALWAYS_INLINE void copy_planes(const struct walk *walk, struct cursor at,
                               const struct operands *operands, size_t element) {
    const size_t outer = walk->rank - 2;
    const ptrdiff_t size = (ptrdiff_t)element;
    const struct plane_strides source = plane_of(walk, A), target = plane_of(walk, OUT);
    do {
        copy_plane((struct plane){.from = (const char *)operands->inputs[0] + at.offsets[A] * size,
                                  .to = (char *)operands->output + at.offsets[OUT] * size,
                                  .source = {source.row * size, source.column * size},
                                  .target = {target.row * size, target.column * size},
                                  .rows = (ptrdiff_t)walk->dims[outer],
                                  .columns = (ptrdiff_t)walk->dims[outer + 1]},
                   element);
    } while (advance(&at, walk, outer));
}

void SIMD_NAME(convoy_copy)(const void *params, const struct operands *operands, size_t first,
                            size_t end) {
    struct copy_params p = *(const struct copy_params *)params;
    const struct cursor at = narrow_walk(&p.walk, first, end);
    if (p.element_bytes == 1) {
        copy_planes(&p.walk, at, operands, 1);
    } else if (p.element_bytes == 2) {
        copy_planes(&p.walk, at, operands, 2);
    } else if (p.element_bytes == 4) {
        copy_planes(&p.walk, at, operands, 4);
    } else {
        copy_planes(&p.walk, at, operands, 8);
    }
}

struct tensor_needs SIMD_NAME(convoy_copy_needs)(const void *params) {
    const struct copy_params *p = params;
    const bool dense_rows = plane_of(&p->walk, A).column == 1;
    return (struct tensor_needs){.tasks = split_walk(&p->walk).tasks,
                                 .cycles =
                                     walk_count(&p->walk) * (dense_rows ? 1 : 2) * MOVE_CYCLES};
}

/* A task is one slice of the output. */
void SIMD_NAME(convoy_gather)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct gather_params p = *(const struct gather_params *)params;
    const size_t bytes = p.axis.inner, block = p.axis.size * bytes;
    const char *from = (const char *)operands->inputs[0] + first / p.count * block;
    const void *indices = operands->inputs[1];
    char *to = (char *)operands->output + first * bytes;
    for (size_t task = first, i = first % p.count; task < end; task++, to += bytes) {
        const int64_t given =
            p.wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
        const size_t index = (size_t)given + (given < 0 ? p.axis.size : 0);
        if (index >= p.axis.size) {
            memset(to, 0, bytes);
        } else if (bytes == sizeof(float)) {
            memcpy(to, from + index * bytes, sizeof(float));
        } else {
            copy_row(from + index * bytes, to, bytes);
        }
        if (++i == p.count) {
            i = 0;
            from += block;
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_gather_needs)(const void *params) {
    const struct gather_params *p = params;
    const size_t slices = p->axis.outer * p->count;
    const double each = SCALAR_CYCLES + (double)p->axis.inner / sizeof(float) * MOVE_CYCLES;
    return (struct tensor_needs){.tasks = slices, .cycles = (double)slices * each};
}
