/* Transposes a matrix, one square of LANES x LANES at a time. */
#include "core/size.h"
#include "kernels/simd/simd.h"
#include "kernels/tensor/tensor.h"

ALWAYS_INLINE void transpose_tile(const float *from, size_t from_stride, float *to,
                                  size_t to_stride, size_t rows, size_t columns) {
    vec tile[LANES];
    UNROLLED
    for (size_t row = 0; row < LANES; row++) {
        tile[row] = row < rows ? vec_load_up_to(from + row * from_stride, columns) : vec_zero();
    }
    vec_transpose(tile);
    UNROLLED
    for (size_t column = 0; column < LANES; column++) {
        if (column < columns) {
            vec_store_up_to(to + column * to_stride, tile[column], rows);
        }
    }
}

static void transpose_block(const float *from, size_t from_stride, float *to, size_t to_stride,
                            size_t rows, size_t columns) {
    for (size_t column = 0; column < columns; column += LANES) {
        for (size_t row = 0; row < rows; row += LANES) {
            const float *source = from + row * from_stride + column;
            float *target = to + column * to_stride + row;
            if (row + LANES <= rows && column + LANES <= columns) {
                transpose_tile(source, from_stride, target, to_stride, LANES, LANES);
            } else {
                transpose_tile(source, from_stride, target, to_stride, rows - row,
                               columns - column);
            }
        }
    }
}

/* For two to four interleaved channels, such as colours, a square would be mostly empty. With a
 * constant count, compilers vectorise these loops. */
ALWAYS_INLINE void separate(const float *restrict from, float *restrict to, size_t to_stride,
                            size_t pixels, size_t channels) {
    for (size_t channel = 0; channel < channels; channel++) {
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            to[channel * to_stride + pixel] = from[pixel * channels + channel];
        }
    }
}

ALWAYS_INLINE void interleave(const float *restrict from, size_t from_stride, float *restrict to,
                              size_t pixels, size_t channels) {
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        UNROLLED
        for (size_t channel = 0; channel < channels; channel++) {
            to[pixel * channels + channel] = from[channel * from_stride + pixel];
        }
    }
}

/* False, with nothing done, unless one side is `channels` interleaved channels. */
ALWAYS_INLINE bool transpose_channels(const float *from, size_t from_stride, float *to,
                                      size_t to_stride, size_t rows, size_t columns,
                                      size_t channels) {
    if (columns == channels && from_stride == channels) {
        separate(from, to, to_stride, rows, channels);
        return true;
    }
    if (rows == channels && to_stride == channels) {
        interleave(from, from_stride, to, columns, channels);
        return true;
    }
    return false;
}

/* A tile may use only part of each cache line. Working block by block keeps those lines in the
 * cache until the next tile needs the rest. */
void SIMD_NAME(convoy_transpose)(const float *from, size_t from_stride, float *to, size_t to_stride,
                                 size_t rows, size_t columns) {
    enum {
        BLOCK = 64
    };
    if (transpose_channels(from, from_stride, to, to_stride, rows, columns, 2) ||
        transpose_channels(from, from_stride, to, to_stride, rows, columns, 3) ||
        transpose_channels(from, from_stride, to, to_stride, rows, columns, 4)) {
        return;
    }
    for (size_t row = 0; row < rows; row += BLOCK) {
        for (size_t column = 0; column < columns; column += BLOCK) {
            transpose_block(from + row * from_stride + column, from_stride,
                            to + column * to_stride + row, to_stride, size_min(BLOCK, rows - row),
                            size_min(BLOCK, columns - column));
        }
    }
}
