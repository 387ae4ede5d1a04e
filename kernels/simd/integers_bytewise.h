/* The operations that the portable and scalar sets do byte by byte, in memory. See integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_BYTEWISE_H
#define CONVOY_KERNELS_SIMD_INTEGERS_BYTEWISE_H

#if !defined(SIMD_NEON) || !defined(__aarch64__)
ALWAYS_INLINE ivec round_to_bytes(const vec values[4], const struct byte_limits *limits);

ALWAYS_INLINE ivec round_bounded_to_bytes(const vec values[4], const struct byte_limits *limits) {
    return round_to_bytes(values, limits);
}

ALWAYS_INLINE ivec look_up_bytes(ivec bytes, const uint8_t table[TABLE_BYTES]) {
    uint8_t each[sizeof bytes];
    ivec_store(each, bytes);
    for (size_t i = 0; i < sizeof each; i++) {
        each[i] = table[each[i]];
    }
    return ivec_load(each);
}
#endif

ALWAYS_INLINE void store_first_bytes(uint8_t *to, ivec bytes, size_t quarter, size_t count) {
    memcpy(to, (const uint8_t *)&bytes + quarter * LANES, count);
}

ALWAYS_INLINE void store_quarters(uint8_t *to, ivec bytes, size_t first, size_t count) {
    store_first_bytes(to, bytes, first, count * LANES);
}

#endif
