/* Arithmetic on integers and bools. It is done in 64 bits, and narrower results then wrap. */
#include "kernels/simd/integers.h"
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/pieces.h"

#if defined(CONVOY_STANDALONE)
#include <math.h>
#define DOUBLE_POW pow
#else
#include <sleef.h>
#define DOUBLE_POW Sleef_powd1_u10purec
#endif

/* A negative power is a fraction, which is rounded towards zero. */
static int64_t power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square) {
        result *= bits & 1 ? square : 1;
    }
    return (int64_t)result;
}

static int64_t real_power(int64_t base, float exponent) {
    const int64_t whole = truncated(exponent);
    return (float)whole == exponent ? power(base, whole)
                                    : truncated(DOUBLE_POW((double)base, exponent));
}

static int64_t remainder_of(int64_t a, int64_t b, bool floored) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return floored && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

ALWAYS_INLINE int64_t combine(enum binary_op op, int64_t a, int64_t b) {
    switch (op) {
    case BINARY_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case BINARY_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case BINARY_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case BINARY_DIV:
        if (b == -1) {
            return (int64_t)(0 - (uint64_t)a);
        }
        return b ? a / b : 0;
    case BINARY_MAX:
        return a > b ? a : b;
    case BINARY_POW:
        return power(a, b);
    case BINARY_PRELU:
        return a < 0 ? (int64_t)((uint64_t)a * (uint64_t)b) : a;
    case BINARY_MOD:
    case BINARY_FMOD:
        return remainder_of(a, b, op == BINARY_MOD);
    case BINARY_AND:
        return a & b;
    case BINARY_OR:
        return a | b;
    case BINARY_XOR:
        return a ^ b;
    case BINARY_SHIFT_LEFT:
        return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
    case BINARY_SHIFT_RIGHT:
        return a >> ((uint64_t)b < 64 ? b : 63);
    case BINARY_EQUAL:
        return a == b;
    case BINARY_LESS:
        return a < b;
    case BINARY_LESS_OR_EQUAL:
        return a <= b;
    default:
        return a < b ? a : b;
    }
}

ALWAYS_INLINE void combine_each(enum binary_op op, int64_t *restrict a, const int64_t *restrict b,
                                size_t count) {
    for (size_t i = 0; i < count; i++) {
        a[i] = combine(op, a[i], b[i]);
    }
}

#define OWN_LOOP(op)                                                                               \
    case op:                                                                                       \
        combine_each(op, a, b, count);                                                             \
        break

/* The operations that have vector instructions get a loop each. The results replace `a`. */
static void combine_all(enum binary_op op, int64_t *restrict a, const int64_t *restrict b,
                        size_t count) {
    switch (op) {
        OWN_LOOP(BINARY_ADD);
        OWN_LOOP(BINARY_SUB);
        OWN_LOOP(BINARY_MUL);
        OWN_LOOP(BINARY_MAX);
        OWN_LOOP(BINARY_MIN);
        OWN_LOOP(BINARY_AND);
        OWN_LOOP(BINARY_OR);
        OWN_LOOP(BINARY_XOR);
        OWN_LOOP(BINARY_EQUAL);
        OWN_LOOP(BINARY_LESS);
        OWN_LOOP(BINARY_LESS_OR_EQUAL);
    default:
        combine_each(op, a, b, count);
    }
}

static void widen(const struct operands *operands, const struct piece *piece,
                  enum walk_operand input, convoy_type type, int64_t *to) {
    union piece_room room;
    const void *from = dense_piece(operands, piece, input, type_bytes(type), &room);
    SIMD_NAME(convoy_convert)(type, from, CONVOY_INT64, to, piece->count);
}

static void combine_piece(const void *params, const struct operands *operands,
                          const struct piece *piece) {
    const struct binary_params *p = params;
    union piece_room a, b;
    widen(operands, piece, A, p->type, a.wide);
    if (p->op == BINARY_REAL_POW) {
        const float *exponents = dense_piece(operands, piece, B, sizeof *exponents, &b);
        for (size_t i = 0; i < piece->count; i++) {
            a.wide[i] = real_power(a.wide[i], exponents[i]);
        }
    } else {
        widen(operands, piece, B, p->type, b.wide);
        combine_all(p->op, a.wide, b.wide, piece->count);
    }
    const convoy_type type = is_comparison(p->op) ? CONVOY_BOOL : p->type;
    void *out = output_piece(operands, piece, type_bytes(type));
    SIMD_NAME(convoy_convert)(CONVOY_INT64, a.wide, type, out, piece->count);
}

/* Dynamic quantisation corrects whole images of sums with this, so it skips the widening. */
static void subtract_int32s(const void *params, const struct operands *operands,
                            const struct piece *piece) {
    (void)params;
    union piece_room a_room, b_room;
    const uint32_t *a = dense_piece(operands, piece, A, sizeof *a, &a_room);
    const uint32_t *b = dense_piece(operands, piece, B, sizeof *b, &b_room);
    uint32_t *out = output_piece(operands, piece, sizeof *out);
    size_t i = 0;
    for (; i + LANES <= piece->count; i += LANES) {
        ivec_store(out + i, ivec_load(a + i) - ivec_load(b + i));
    }
    for (; i < piece->count; i++) {
        out[i] = a[i] - b[i];
    }
}

void SIMD_NAME(convoy_integer_binary)(const void *params, const struct operands *operands,
                                      size_t first, size_t end) {
    const struct binary_params *p = params;
    const bool is_narrow = p->op == BINARY_SUB && p->type == CONVOY_INT32;
    for_each_piece(p->walk, first, end, is_narrow ? subtract_int32s : combine_piece, params,
                   operands);
}

struct tensor_needs SIMD_NAME(convoy_integer_binary_needs)(const void *params) {
    const struct binary_params *p = params;
    return (struct tensor_needs){.tasks = split_walk(&p->walk).tasks,
                                 .cycles = walk_count(&p->walk) * SCALAR_CYCLES};
}

static int64_t reduce_line(const struct integer_reduce_params *p, const void *from, size_t first) {
    int64_t result = p->start;
    for (size_t i = 0; i < p->axis.size; i++) {
        result = combine(p->op, result,
                         load_integer(from, (ptrdiff_t)(first + i * p->axis.inner), p->wide));
    }
    return p->mean ? combine(BINARY_DIV, result, (int64_t)p->axis.size) : result;
}

void SIMD_NAME(convoy_integer_reduce)(const void *params, const struct operands *operands,
                                      size_t first, size_t end) {
    const struct integer_reduce_params *p = params;
    const size_t inner = p->axis.inner;
    for (size_t i = first; i < end; i++) {
        const size_t start = i / inner * p->axis.size * inner + i % inner;
        store_integer(operands->output, (ptrdiff_t)i, p->wide,
                      reduce_line(p, operands->inputs[0], start));
    }
}

struct tensor_needs SIMD_NAME(convoy_integer_reduce_needs)(const void *params) {
    const struct along axis = ((const struct integer_reduce_params *)params)->axis;
    const size_t results = axis.outer * axis.inner;
    return (struct tensor_needs){.tasks = results,
                                 .cycles = (double)(results * axis.size) * SCALAR_CYCLES};
}
