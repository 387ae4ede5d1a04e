/* What the vector types of GCC and Clang give every set but the scalar one. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_EXTENSIONS_H
#define CONVOY_KERNELS_SIMD_EXTENSIONS_H

typedef int32_t vec_mask __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

#define LANE(value, lane) (value)[lane]

ALWAYS_INLINE vec_mask vec_bits_of(vec value) {
    return (vec_mask)value;
}

ALWAYS_INLINE vec vec_of_bits(vec_mask bits) {
    return (vec)bits;
}

ALWAYS_INLINE vec_mask vec_choose_integers(vec_mask condition, vec_mask a, vec_mask b) {
    return (condition & a) | (~condition & b);
}

ALWAYS_INLINE vec vec_choose(vec_mask condition, vec a, vec b) {
    return (vec)vec_choose_integers(condition, (vec_mask)a, (vec_mask)b);
}

ALWAYS_INLINE vec_mask vec_truncate(vec value) {
    return __builtin_convertvector(value, vec_mask);
}

ALWAYS_INLINE void vec_store_as_int64(int64_t *to, vec_mask value) {
    typedef int64_t vec_int64 __attribute__((vector_size(LANES * sizeof(int64_t))));
    const vec_int64 wide = __builtin_convertvector(value, vec_int64);
    memcpy(to, &wide, sizeof wide);
}

#endif
