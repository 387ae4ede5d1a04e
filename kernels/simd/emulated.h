/* Any set's vectors in plain C, for a CPU that lacks the set. Speed doesn't matter. The twins in
 * dispatch/targets/ are built on it, and so is the avx512-emulated preset. To add an operation,
 * write what one lane holds in BY_LANE. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_EMULATED_H
#define CONVOY_KERNELS_SIMD_EMULATED_H

#if defined(SIMD_AVX512_EMULATED)
#define SIMD_NAME(name) EMULATED_NAME(name##_avx512)
#define SIMD_TEXT "avx512"
#define SIMD_ISA ISA_AVX512
#define LANES 16
#define HAS_MASKED_MOVES 1
#define REGISTERS 32
#elif defined(SIMD_AVX2_EMULATED)
#define SIMD_NAME(name) EMULATED_NAME(name##_avx2)
#define SIMD_TEXT "avx2"
#define SIMD_ISA ISA_AVX2
#define LANES 8
#define HAS_MASKED_MOVES 0
#define REGISTERS 16
#elif defined(SIMD_NEON_EMULATED)
#define SIMD_NAME(name) EMULATED_NAME(name##_neon)
#define SIMD_TEXT "neon"
#define SIMD_ISA ISA_NEON
#define LANES 4
#define HAS_MASKED_MOVES 0
#define REGISTERS 32
#endif

/* A twin is linked beside the real set. */
#if defined(SIMD_TWIN)
#define EMULATED_NAME(name) name##_twin
#else
#define EMULATED_NAME(name) name
#endif

#define SIMD_EMULATED

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

ALWAYS_INLINE vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
}

/* Like the masked instructions, these three touch no memory outside their lanes. */
ALWAYS_INLINE vec vec_load_into(const float *from, size_t lane, size_t count) {
    return BY_LANE(i, i - lane < count ? from[i - lane] : 0);
}

ALWAYS_INLINE vec vec_load_first(const float *from, size_t count) {
    return vec_load_into(from, 0, count);
}

ALWAYS_INLINE void vec_store_first(float *to, vec value, size_t count) {
    for (size_t i = 0; i < LANES && i < count; i++) {
        to[i] = value[i];
    }
}

ALWAYS_INLINE vec vec_broadcast(float value) {
    return BY_LANE(i, value);
}

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return BY_LANE(i, __builtin_fmaf(a[i], b[i], c[i]));
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return BY_LANE(i, a[i] > b[i] ? a[i] : b[i]);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return BY_LANE(i, a[i] < b[i] ? a[i] : b[i]);
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    return value;
}

ALWAYS_INLINE vec vec_broadcast_pair(const float *from) {
    return BY_LANE(i, from[i % 2]);
}

ALWAYS_INLINE vec vec_broadcast_four(const float *from) {
    return BY_LANE(i, from[i % 4]);
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return BY_LANE(i, i % 2 ? b[i - 1] : a[i]);
}

ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return BY_LANE(i, i % 2 ? b[i] : a[i + 1]);
}

ALWAYS_INLINE vec vec_swap_lanes(vec value, size_t distance) {
    return BY_LANE(i, value[i ^ distance]);
}

ALWAYS_INLINE vec vec_shuffle(vec value, const int32_t lanes[LANES]) {
    return BY_LANE(i, value[lanes[i] & (LANES - 1)]);
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    vec before[LANES];
    memcpy(before, rows, sizeof before);
    for (size_t row = 0; row < LANES; row++) {
        rows[row] = BY_LANE(i, before[i][row]);
    }
}

#endif
