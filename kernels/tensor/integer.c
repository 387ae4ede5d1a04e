/* Integer arithmetic and casts. Models use them on shapes and indices, so plain loops will do. */
#include "kernels/simd/simd.h"
#include "kernels/tensor/cursor.h"

#include <math.h>
#include <sleef.h>

static int64_t load_integer(const void *from, ptrdiff_t index, bool wide) {
    return wide ? ((const int64_t *)from)[index] : ((const int32_t *)from)[index];
}

static void store_integer(void *to, ptrdiff_t index, bool wide, int64_t value) {
    if (wide) {
        ((int64_t *)to)[index] = value;
    } else {
        ((int32_t *)to)[index] = (int32_t)value;
    }
}

static int64_t truncated(double value) {
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    if (isnan(value)) {
        return 0;
    }
    return value < 0 ? INT64_MIN : INT64_MAX;
}

/* A task is one element. */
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
                                    : truncated(Sleef_powd1_u10purec((double)base, exponent));
}

static int64_t combine(enum binary_op op, int64_t a, int64_t b) {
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
    default:
        return a < b ? a : b;
    }
}

void SIMD_NAME(convoy_integer_binary)(const void *params, const struct operands *operands,
                                      size_t first, size_t end) {
    const struct binary_params *p = params;
    const void *a = operands->inputs[0], *b = operands->inputs[1];
    void *out = operands->output;
    struct walk walk = p->walk;
    struct cursor at = narrow_walk(&walk, first, end);
    do {
        const int64_t left = load_integer(a, at.offsets[A], p->wide);
        store_integer(out, at.offsets[OUT], p->wide,
                      p->op == BINARY_REAL_POW
                          ? real_power(left, ((const float *)b)[at.offsets[B]])
                          : combine(p->op, left, load_integer(b, at.offsets[B], p->wide)));
    } while (advance(&at, &walk, walk.rank));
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

void SIMD_NAME(convoy_cast)(const void *params, const struct operands *operands, size_t first,
                            size_t end) {
    const void *a = operands->inputs[0];
    void *out = operands->output;
    const struct cast_params p = *(const struct cast_params *)params;
    for (ptrdiff_t i = (ptrdiff_t)first; i < (ptrdiff_t)end; i++) {
        const int64_t value = p.from == ELEMENT_FLOAT32
                                  ? truncated(((const float *)a)[i])
                                  : load_integer(a, i, p.from == ELEMENT_INT64);
        if (p.to == ELEMENT_FLOAT32) {
            ((float *)out)[i] = (float)value;
        } else {
            store_integer(out, i, p.to == ELEMENT_INT64, value);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_cast_needs)(const void *params) {
    const struct cast_params *p = params;
    return (struct tensor_needs){.tasks = p->count, .cycles = (double)p->count * SCALAR_CYCLES};
}
