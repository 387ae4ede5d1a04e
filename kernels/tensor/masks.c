/* Making masks of bools by comparing floats, and choosing elements by a mask. */
#include "kernels/tensor/pieces.h"

static void compare_piece(const void *params, const struct operands *operands,
                          const struct piece *piece) {
    const enum binary_op op = ((const struct binary_params *)params)->op;
    union piece_room left, right;
    const float *a = dense_piece(operands, piece, A, sizeof *a, &left);
    const float *b = dense_piece(operands, piece, B, sizeof *b, &right);
    uint8_t *restrict out = output_piece(operands, piece, sizeof *out);
    const size_t count = piece->count;
    for (size_t i = 0; op == BINARY_EQUAL && i < count; i++) {
        out[i] = a[i] == b[i];
    }
    for (size_t i = 0; op == BINARY_LESS && i < count; i++) {
        out[i] = a[i] < b[i];
    }
    for (size_t i = 0; op == BINARY_LESS_OR_EQUAL && i < count; i++) {
        out[i] = a[i] <= b[i];
    }
}

void SIMD_NAME(convoy_compare)(const void *params, const struct operands *operands, size_t first,
                               size_t end) {
    const struct binary_params *p = params;
    for_each_piece(p->walk, first, end, compare_piece, params, operands);
}

static struct tensor_needs needs_of(const struct walk *walk) {
    return (struct tensor_needs){.tasks = split_walk(walk).tasks,
                                 .cycles = walk_count(walk) * 2 * MOVE_CYCLES};
}

struct tensor_needs SIMD_NAME(convoy_compare_needs)(const void *params) {
    return needs_of(&((const struct binary_params *)params)->walk);
}

/* Elements of any type move as unsigned integers of their size. */
#define CHOOSE_EACH(type)                                                                          \
    for (size_t i = 0; i < count; i++) {                                                           \
        type first, second;                                                                        \
        memcpy(&first, a + i * sizeof first, sizeof first);                                        \
        memcpy(&second, b + i * sizeof second, sizeof second);                                     \
        first = mask[i] ? first : second;                                                          \
        memcpy(out + i * sizeof first, &first, sizeof first);                                      \
    }

static void choose_piece(const void *params, const struct operands *operands,
                         const struct piece *piece) {
    const size_t bytes = ((const struct copy_params *)params)->element_bytes, count = piece->count;
    union piece_room left, right;
    const char *a = dense_piece(operands, piece, A, bytes, &left);
    const char *b = dense_piece(operands, piece, B, bytes, &right);
    const uint8_t *mask = (const uint8_t *)operands->inputs[2] + piece->first[OUT];
    char *restrict out = output_piece(operands, piece, bytes);
    if (bytes == 1) {
        CHOOSE_EACH(uint8_t)
    } else if (bytes == 4) {
        CHOOSE_EACH(uint32_t)
    } else {
        CHOOSE_EACH(uint64_t)
    }
}

void SIMD_NAME(convoy_where)(const void *params, const struct operands *operands, size_t first,
                             size_t end) {
    const struct copy_params *p = params;
    for_each_piece(p->walk, first, end, choose_piece, params, operands);
}

struct tensor_needs SIMD_NAME(convoy_where_needs)(const void *params) {
    return needs_of(&((const struct copy_params *)params)->walk);
}
