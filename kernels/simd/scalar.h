/* Standard C for any CPU, down to a microcontroller: a vector is one float. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_SCALAR_H
#define CONVOY_KERNELS_SIMD_SCALAR_H

#include <float.h>

#define SIMD_NAME(name) name##_scalar
#define SIMD_TEXT "scalar"
#define SIMD_ISA ISA_SCALAR
#define LANES 1
#define HAS_MASKED_MOVES 0
/* Arm's and RISC-V's small cores have 32. The rest are spare, for cores that cannot fuse. */
#define REGISTERS 24

typedef float vec;
typedef int32_t vec_mask;
typedef uint32_t vec_bits;

#define LANE(value, lane) ((void)(lane), (value))

/* Some kernels move integers as if they were floats. */
typedef float MAY_ALIAS any_float;

ALWAYS_INLINE vec vec_load(const float *from) {
    return *(const any_float *)from;
}

ALWAYS_INLINE void vec_store(float *to, vec value) {
    *(any_float *)to = value;
}

ALWAYS_INLINE vec vec_load_first(const float *from, size_t count) {
    return count ? vec_load(from) : 0;
}

ALWAYS_INLINE void vec_store_first(float *to, vec value, size_t count) {
    if (count) {
        vec_store(to, value);
    }
}

ALWAYS_INLINE vec vec_broadcast(float value) {
    return value;
}

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
#if defined(__GNUC__) && (defined(__FP_FAST_FMAF) || defined(__ARM_FEATURE_FMA))
    return __builtin_fmaf(a, b, c);
#elif FLT_EVAL_METHOD == 2
    /* Callers round to whole numbers by adding a large one. The x87's wide registers would keep the
     * fraction, unless the sum goes through memory. */
    const volatile float rounded = a * b + c;
    return rounded;
#else
    return a * b + c;
#endif
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return a > b ? a : b;
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return a < b ? a : b;
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    return value;
}

/* One lane leaves little to rearrange. */

ALWAYS_INLINE vec vec_broadcast_pair(const float *from) {
    return *from;
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    (void)b;
    return a;
}

ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    (void)a;
    return b;
}

ALWAYS_INLINE vec vec_shuffle(vec value, const int32_t lanes[LANES]) {
    (void)lanes;
    return value;
}

ALWAYS_INLINE void vec_transpose(const vec rows[LANES]) {
    (void)rows;
}

/* What extensions.h gives the other sets. */

ALWAYS_INLINE vec_mask vec_bits_of(vec value) {
    vec_mask bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE vec vec_of_bits(vec_mask bits) {
    vec value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE vec vec_choose(vec_mask condition, vec a, vec b) {
    return condition ? a : b;
}

ALWAYS_INLINE vec_mask vec_choose_integers(vec_mask condition, vec_mask a, vec_mask b) {
    return condition ? a : b;
}

ALWAYS_INLINE vec_mask vec_truncate(vec value) {
    return (vec_mask)value;
}

ALWAYS_INLINE void vec_store_as_int64(int64_t *to, vec_mask value) {
    *to = value;
}

#endif
