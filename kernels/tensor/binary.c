/* Arithmetic on two broadcast float tensors. */
#include "core/size.h"
#include "kernels/epilogue/store.h"
#include "kernels/tensor/cursor.h"
#include "kernels/tensor/functions.h"

static vec floored_remainder(vec a, vec b) {
    const vec rest = vec_fmod(a, b);
    return vec_copy_sign(vec_choose((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest), b);
}

ALWAYS_INLINE vec combine(enum binary_op op, vec a, vec b) {
    switch (op) {
    case BINARY_ADD:
        return a + b;
    case BINARY_SUB:
        return a - b;
    case BINARY_MUL:
        return a * b;
    case BINARY_DIV:
        return a / b;
    case BINARY_MAX:
        return vec_max(b, a);
    case BINARY_MIN:
        return vec_min(b, a);
    case BINARY_POW:
        return vec_pow(a, b);
    case BINARY_PRELU:
        return vec_fma(vec_negative_part(a), b, vec_positive_part(a));
    case BINARY_MOD:
        return floored_remainder(a, b);
    case BINARY_FMOD:
        return vec_fmod(a, b);
    default: /* other kernels have the rest */
        return a;
    }
}

static vec load_scattered(const float *from, ptrdiff_t stride, size_t count) {
    float lanes[LANES] = {0};
    for (size_t lane = 0; lane < count; lane++) {
        lanes[lane] = from[(ptrdiff_t)lane * stride];
    }
    return vec_load(lanes);
}

ALWAYS_INLINE vec load_lanes(const float *row, ptrdiff_t stride, size_t first, size_t count) {
    if (stride == 1) {
        return vec_load_up_to(row + first, count);
    }
    if (stride == 0) {
        return vec_broadcast(*row);
    }
    return load_scattered(row + (ptrdiff_t)first * stride, stride, count);
}

ALWAYS_INLINE void combine_row(enum binary_op op, const float *a, ptrdiff_t a_stride,
                               const float *b, ptrdiff_t b_stride, float *out, size_t count,
                               struct clamp clamp) {
    struct store store = plain_store(out, 0);
    store.clamp = clamp;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vec result =
            combine(op, load_lanes(a, a_stride, i, LANES), load_lanes(b, b_stride, i, LANES));
        store_sum(&store, i, LANES, true, result);
    }
    if (i < count) {
        const size_t rest = count - i;
        const vec result =
            combine(op, load_lanes(a, a_stride, i, rest), load_lanes(b, b_stride, i, rest));
        store_sum(&store, i, rest, true, result);
    }
}

enum {
    SHORT_ROW = 12
};

/* For a dense `a` and one short row of `b` that all its rows share, such as a mean for each colour.
 * The row is repeated LANES times, so that it fills whole vectors. */
static void combine_with_pattern(enum binary_op op, const float *a, const float *b, float *out,
                                 size_t rows, size_t columns, struct clamp clamp) {
    float pattern[SHORT_ROW * LANES];
    const size_t period = columns * LANES, count = rows * columns;
    for (size_t i = 0; i < period; i++) {
        pattern[i] = b[i % columns];
    }
    for (size_t i = 0; i < count; i += period) {
        combine_row(op, a + i, 1, pattern, 1, out + i, size_min(period, count - i), clamp);
    }
}

static bool suits_a_pattern(const struct walk *walk) {
    const size_t rows = walk->dims[0], columns = walk->dims[1];
    const struct plane_strides a = plane_of(walk, A), b = plane_of(walk, B);
    return walk->rank == 2 && columns <= SHORT_ROW && rows >= (size_t)8 * LANES &&
           plane_of(walk, OUT).row == (ptrdiff_t)columns && a.row == (ptrdiff_t)columns &&
           a.column == 1 && b.row == 0 && b.column == 1;
}

ALWAYS_INLINE void combine_all(enum binary_op op, const struct binary_params *p, struct cursor at,
                               const float *a, const float *b, float *out) {
    const struct walk *walk = &p->walk;
    const size_t outer = walk->rank - 2;
    const size_t columns = walk->dims[outer + 1];
    const ptrdiff_t rows = (ptrdiff_t)walk->dims[outer], out_row = plane_of(walk, OUT).row;
    const struct plane_strides left = plane_of(walk, A), right = plane_of(walk, B);
    const struct clamp clamp = p->clamp;
    do {
        for (ptrdiff_t row = 0; row < rows; row++) {
            const float *a_row = a + at.offsets[A] + row * left.row;
            const float *b_row = b + at.offsets[B] + row * right.row;
            float *to = out + at.offsets[OUT] + row * out_row;
            const bool dense = !IS_FALLBACK && left.column == 1;
            if (dense && right.column == 1) {
                combine_row(op, a_row, 1, b_row, 1, to, columns, clamp);
            } else if (dense && right.column == 0) {
                combine_row(op, a_row, 1, b_row, 0, to, columns, clamp);
            } else {
                combine_row(op, a_row, left.column, b_row, right.column, to, columns, clamp);
            }
        }
    } while (advance(&at, walk, outer));
}

/* The commonest operations get a loop of their own; the others share one with a switch in it. */
void SIMD_NAME(convoy_binary)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const float *a = operands->inputs[0], *b = operands->inputs[1];
    float *out = operands->output;
    struct binary_params p = *(const struct binary_params *)params;
    const struct cursor at = narrow_walk(&p.walk, first, end);
    if (suits_a_pattern(&p.walk)) {
        combine_with_pattern(p.op, a + at.offsets[A], b + at.offsets[B], out + at.offsets[OUT],
                             p.walk.dims[0], p.walk.dims[1], p.clamp);
    } else if (p.op == BINARY_ADD) {
        combine_all(BINARY_ADD, &p, at, a, b, out);
    } else if (p.op == BINARY_MUL) {
        combine_all(BINARY_MUL, &p, at, a, b, out);
    } else {
        combine_all(p.op, &p, at, a, b, out);
    }
}

struct tensor_needs SIMD_NAME(convoy_binary_needs)(const void *params) {
    const struct binary_params *p = params;
    const bool slow = p->op == BINARY_POW || p->op == BINARY_MOD || p->op == BINARY_FMOD;
    const double each = slow ? 4 * FUNCTION_CYCLES : 1.5 * MOVE_CYCLES;
    return (struct tensor_needs){.tasks = split_walk(&p->walk).tasks,
                                 .cycles = walk_count(&p->walk) * each};
}
