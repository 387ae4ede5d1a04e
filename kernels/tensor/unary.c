/* Functions of one float. */
#include "core/size.h"
#include "kernels/tensor/functions.h"
#include "kernels/tensor/tensor.h"

#include <math.h>

/* tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2). From x = 20 on, that is 1. */
static vec mish(vec x) {
    const vec e = vec_exp(vec_min(vec_broadcast(20), x)), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* SLEEF's asinh and acosh overflow where x * x does. Long before, both are log(2 |x|). */
static vec beyond_squares(vec x, vec size, vec otherwise) {
    return vec_choose(size > 0x1p32F, vec_copy_sign(vec_log(size) + 1 / LOG2_E, x), otherwise);
}

ALWAYS_INLINE vec apply(enum unary_op op, vec x, vec alpha, vec beta) {
    switch (op) {
    case UNARY_CLAMP:
        return vec_clamp(x, alpha, beta);
    case UNARY_ELU:
        return beta * vec_fma(vec_expm1(vec_negative_part(x)), alpha, vec_positive_part(x));
    case UNARY_CELU:
        return vec_fma(vec_expm1(vec_negative_part(x) / alpha), alpha, vec_positive_part(x));
    case UNARY_MISH:
        return mish(x);
    case UNARY_SOFTSIGN:
        return x / (1 + vec_abs(x));
    case UNARY_THRESHOLD:
        return vec_choose(x <= alpha, vec_zero(), x);
    case UNARY_SHRINK:
        return vec_choose(x < -alpha, x + beta, vec_choose(x <= alpha, vec_zero(), x - beta));
    case UNARY_SIGMOID:
        return 1 / (1 + vec_exp(-x));
    case UNARY_SWISH:
        return x / (1 + vec_exp(-x));
    case UNARY_TANH:
        return vec_tanh(x);
    case UNARY_SOFTPLUS: /* in the form that cannot overflow */
        return vec_positive_part(x) + VEC_FUNCTION(log1p, u10, vec_exp(vec_min(-x, x)));
    case UNARY_EXP:
        return vec_exp(x);
    case UNARY_LOG:
        return vec_log(x);
    case UNARY_EXPM1:
        return vec_expm1(x);
    case UNARY_LOG1P: /* SLEEF's overflows above 1e38 */
        return vec_choose(x > 0x1p32F, vec_log(x), VEC_FUNCTION(log1p, u10, x));
    case UNARY_ERF:
        return VEC_FUNCTION(erf, u10, x);
    case UNARY_SQRT:
        return vec_sqrt(x);
    case UNARY_RECIPROCAL:
        return 1 / x;
    case UNARY_NEG:
        return -x;
    case UNARY_ABS:
        return vec_abs(x);
    case UNARY_FLOOR:
        return VEC_FUNCTION(floor, , x);
    case UNARY_CEIL:
        return VEC_FUNCTION(ceil, , x);
    case UNARY_ROUND:
        return VEC_FUNCTION(rint, , x);
    case UNARY_SIGN:
        return vec_choose(vec_abs(x) > 0, vec_copy_sign(vec_broadcast(1), x), x);
    case UNARY_SIN:
        return VEC_FUNCTION(sin, u35, x);
    case UNARY_COS:
        return VEC_FUNCTION(cos, u35, x);
    case UNARY_TAN:
        return VEC_FUNCTION(tan, u35, x);
    case UNARY_ASIN:
        return VEC_FUNCTION(asin, u35, x);
    case UNARY_ACOS:
        return VEC_FUNCTION(acos, u35, x);
    case UNARY_ATAN:
        return VEC_FUNCTION(atan, u35, x);
    case UNARY_SINH:
        return VEC_FUNCTION(sinh, u10, x);
    case UNARY_COSH:
        return VEC_FUNCTION(cosh, u10, x);
    case UNARY_ATANH:
        return VEC_FUNCTION(atanh, u10, x);
    case UNARY_ASINH:
        return beyond_squares(x, vec_abs(x), VEC_FUNCTION(asinh, u10, x));
    case UNARY_ACOSH:
        return beyond_squares(x, x, VEC_FUNCTION(acosh, u10, x));
    case UNARY_ACTIVATION: /* only copied here */
        break;
    }
    return x;
}

ALWAYS_INLINE void apply_all(enum unary_op op, struct unary_params p, const float *from,
                             float *to) {
    const vec alpha = vec_broadcast(p.activation.alpha), beta = vec_broadcast(p.activation.beta);
    for (size_t i = 0; i < p.count; i += LANES) {
        const vec x = vec_load_up_to(from + i, p.count - i);
        vec_store_up_to(to + i, apply(op, x, alpha, beta), p.count - i);
    }
}

enum {
    TASK_FLOATS = 256,
    PIECE_FLOATS = 1024
};

/* The convolutions' activations work in place, so each piece is copied first, while it is small
 * enough to stay in the first-level cache. */
static void activate(struct unary_params p, const float *from, float *to) {
    for (size_t done = 0, count = p.count; done < count; done += PIECE_FLOATS) {
        p.count = size_min(PIECE_FLOATS, count - done);
        if (from != to) {
            apply_all(UNARY_ACTIVATION, p, from + done, to + done);
        }
        const struct pixel_block piece = {.rows = 1, .columns = 1, .channels = p.count};
        SIMD_NAME(convoy_activate)(&p.activation, NULL, to + done, &piece);
    }
}

/* A clamp gets a loop of its own. Beside a call to SLEEF, a switch costs nothing. */
void SIMD_NAME(convoy_unary)(const void *params, const struct operands *operands, size_t first,
                             size_t end) {
    struct unary_params p = *(const struct unary_params *)params;
    const float *a = (const float *)operands->inputs[0] + first * TASK_FLOATS;
    float *out = (float *)operands->output + first * TASK_FLOATS;
    p.count = size_min(p.count, end * TASK_FLOATS) - first * TASK_FLOATS;
    if (p.op == UNARY_CLAMP) {
        apply_all(UNARY_CLAMP, p, a, out);
    } else if (p.op == UNARY_ACTIVATION) {
        activate(p, a, out);
    } else {
        apply_all(p.op, p, a, out);
    }
}

static bool is_cheap(enum unary_op op) {
    return op == UNARY_CLAMP || op == UNARY_ACTIVATION || op == UNARY_NEG || op == UNARY_ABS ||
           op == UNARY_SIGN || op == UNARY_THRESHOLD || op == UNARY_SHRINK;
}

struct tensor_needs SIMD_NAME(convoy_unary_needs)(const void *params) {
    const struct unary_params *p = params;
    return (struct tensor_needs){.tasks = divide_up(p->count, TASK_FLOATS),
                                 .cycles = (double)p->count *
                                           (is_cheap(p->op) ? 1.5 * MOVE_CYCLES : FUNCTION_CYCLES)};
}
