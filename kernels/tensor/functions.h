/* The elementary functions of vectors.
 *
 * The library takes them from SLEEF. Standalone code has only libm, which goes lane by lane, so
 * for vectors of several lanes the ones that networks spend time in are built on exponential.h. */
#ifndef CONVOY_KERNELS_TENSOR_FUNCTIONS_H
#define CONVOY_KERNELS_TENSOR_FUNCTIONS_H

#include "core/size.h"
#include "kernels/simd/exponential.h"
#include "kernels/tensor/vec_math.h"

#if defined(CONVOY_STANDALONE) || defined(SIMD_SCALAR)
#include <math.h>
#define OF_ONE_FLOAT(name, accuracy) name##f
typedef float one_float_fn(float), two_floats_fn(float, float);
#else
#include <sleef.h>
#define OF_ONE_FLOAT(name, accuracy) Sleef_##name##f1_##accuracy##purec
/* For Clang, SLEEF's header makes its results const, and a pointer to a function must agree. */
typedef __typeof__(Sleef_logf1_u10purec) one_float_fn;
typedef __typeof__(Sleef_powf1_u10purec) two_floats_fn;
/* SLEEF's unsuffixed names pick an instruction set themselves, and would ignore CONVOY_ISA. */
#if defined(SIMD_AVX512)
#define OF_A_VECTOR(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#elif defined(SIMD_AVX2)
#define OF_A_VECTOR(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#elif LANES == 4 && defined(__x86_64__)
#define OF_A_VECTOR(name, accuracy) Sleef_##name##f4_##accuracy##sse2
#elif LANES == 4 && defined(__aarch64__)
#define OF_A_VECTOR(name, accuracy) Sleef_##name##f4_##accuracy##advsimd
#endif
#endif

static inline vec in_each_lane(one_float_fn *function, vec x) {
    float lanes[LANES];
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = function(LANE(x, i));
    }
    return vec_load(lanes);
}

static inline vec in_each_lane_of_two(two_floats_fn *function, vec x, vec y) {
    float lanes[LANES];
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = function(LANE(x, i), LANE(y, i));
    }
    return vec_load(lanes);
}

/* `name` is libm's for doubles, and `accuracy` is SLEEF's suffix: u10 is one unit in the last
 * place.
 */
#if defined(OF_A_VECTOR)
#define VEC_FUNCTION(name, accuracy, x) OF_A_VECTOR(name, accuracy)(x)
#define VEC_FUNCTION_OF_TWO(name, accuracy, x, y) OF_A_VECTOR(name, accuracy)(x, y)
#else
#define VEC_FUNCTION(name, accuracy, x) in_each_lane(OF_ONE_FLOAT(name, accuracy), x)
#define VEC_FUNCTION_OF_TWO(name, accuracy, x, y)                                                  \
    in_each_lane_of_two(OF_ONE_FLOAT(name, accuracy), x, y)
#endif

ALWAYS_INLINE vec vec_sqrt(vec x) {
#if defined(SIMD_AVX512)
    return _mm512_sqrt_ps(x);
#elif defined(SIMD_AVX2)
    return _mm256_sqrt_ps(x);
#elif defined(SIMD_NEON) && defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    return VEC_FUNCTION(sqrt, , x);
#endif
}

ALWAYS_INLINE vec vec_log(vec x) {
    return VEC_FUNCTION(log, u10, x);
}

ALWAYS_INLINE vec vec_pow(vec x, vec y) {
    return VEC_FUNCTION_OF_TWO(pow, u10, x, y);
}

ALWAYS_INLINE vec vec_fmod(vec x, vec y) {
    return VEC_FUNCTION_OF_TWO(fmod, , x, y);
}

#if !defined(CONVOY_STANDALONE) || LANES == 1

ALWAYS_INLINE vec vec_exp(vec x) {
    return VEC_FUNCTION(exp, u10, x);
}

ALWAYS_INLINE vec vec_expm1(vec x) {
    return VEC_FUNCTION(expm1, u10, x);
}

ALWAYS_INLINE vec vec_tanh(vec x) {
    return VEC_FUNCTION(tanh, u35, x);
}

#else

/* As a square, so that it reaches the largest and the smallest floats. */
static inline vec vec_exp(vec x) {
    const struct power_of_two half = vec_exp2_parts(x, LOG2_E / 2);
    const vec root = half.whole * half.fraction;
    return root * root;
}

/* Near zero, subtracting 1 would lose the digits, so Taylor's series takes over. */
static inline vec vec_expm1(vec x) {
    static const float series[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                   1.0F / 6,    1.0F / 2,   1};
    return vec_choose(vec_abs(x) < 0.5F, x * vec_polynomial(series, COUNT_OF(series), x),
                      vec_exp(x) - 1);
}

static inline vec vec_tanh(vec x) {
    const vec below_one = vec_expm1(-2 * vec_abs(x));
    return vec_copy_sign(below_one / (below_one + 2), x);
}

#endif

#endif
