#include "kernels/tensor/int8/runs.h"

enum {
    RUN_BYTES = 16 * sizeof(ivec)
};

/* A part of the walk's last two axes that makes one run. */
struct block {
    ptrdiff_t row, column; /* of its first element */
    size_t rows, columns;
};

/* The last piece of each row overlaps the one before. */
ALWAYS_INLINE void move_in_pieces(const uint8_t *from, ptrdiff_t from_stride, uint8_t *to,
                                  ptrdiff_t to_stride, struct block block, size_t piece) {
    const size_t last = block.columns - piece;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)block.rows; row++) {
        const uint8_t *source = from + row * from_stride;
        uint8_t *target = to + row * to_stride;
        for (size_t i = 0; i < last; i += piece) {
            memcpy((void *)opaque(target + i), source + i, piece);
        }
        memcpy(target + last, source + last, piece);
    }
}

static void move_block(const uint8_t *from, struct plane_strides source, uint8_t *to,
                       struct plane_strides target, struct block block) {
    const bool dense_rows = LANES > 1 && source.column == 1 && target.column == 1;
    if (dense_rows && LANES >= 8 && block.columns >= 32) {
        move_in_pieces(from, source.row, to, target.row, block, 32);
    } else if (dense_rows && block.columns >= 16) {
        move_in_pieces(from, source.row, to, target.row, block, 16);
    } else if (dense_rows && block.columns >= 4) {
        move_in_pieces(from, source.row, to, target.row, block, 4);
    } else {
        for (ptrdiff_t row = 0; row < (ptrdiff_t)block.rows; row++) {
            for (ptrdiff_t column = 0; column < (ptrdiff_t)block.columns; column++) {
                to[row * target.row + column * target.column] =
                    from[row * source.row + column * source.column];
            }
        }
    }
}

static ptrdiff_t offset_of(struct block block, struct plane_strides strides) {
    return block.row * strides.row + block.column * strides.column;
}

static bool is_run(struct block block, struct plane_strides strides) {
    return strides.column == 1 && (block.rows == 1 || strides.row == (ptrdiff_t)block.columns) &&
           block.rows * block.columns % sizeof(ivec) == 0;
}

static const uint8_t *fetch(const uint8_t *plane, struct plane_strides strides, struct block block,
                            uint8_t *room) {
    const uint8_t *from = plane + offset_of(block, strides);
    if (is_run(block, strides)) {
        return from;
    }
    move_block(from, strides, room, (struct plane_strides){(ptrdiff_t)block.columns, 1}, block);
    return room;
}

void SIMD_NAME(convoy_for_each_byte_run)(const void *params, const struct operands *operands,
                                         size_t first, size_t end, byte_run_fn *function) {
    struct walk walk = *(const struct walk *)params;
    struct cursor at = narrow_walk(&walk, first, end);
    const size_t rows = walk.dims[walk.rank - 2], columns = walk.dims[walk.rank - 1];
    const size_t together = size_max(RUN_BYTES / columns, 1);
    const struct plane_strides target = plane_of(&walk, OUT);
    const uint8_t *a = operands->inputs[0], *b = operands->inputs[1];
    _Alignas(ivec) uint8_t rooms[WALK_OPERANDS][RUN_BYTES] = {{0}};
    do {
        for (size_t row = 0; row < rows; row += together) {
            for (size_t column = 0; column < columns; column += RUN_BYTES) {
                const struct block block = {(ptrdiff_t)row, (ptrdiff_t)column,
                                            size_min(together, rows - row),
                                            size_min(RUN_BYTES, columns - column)};
                uint8_t *to =
                    (uint8_t *)operands->output + at.offsets[OUT] + offset_of(block, target);
                const struct byte_run run = {
                    .a = fetch(a + at.offsets[A], plane_of(&walk, A), block, rooms[A]),
                    .b = b ? fetch(b + at.offsets[B], plane_of(&walk, B), block, rooms[B]) : NULL,
                    .table = operands->inputs[2],
                    .out = is_run(block, target) ? to : rooms[OUT],
                    .count = round_up(block.rows * block.columns, sizeof(ivec))};
                function(params, &run);
                if (run.out != to) {
                    move_block(run.out, (struct plane_strides){(ptrdiff_t)block.columns, 1}, to,
                               target, block);
                }
            }
        }
    } while (advance(&at, &walk, walk.rank - 2));
}
