/* The operations that the portable and scalar sets do byte by byte, in memory. See integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_BYTEWISE_H
#define CONVOY_KERNELS_SIMD_INTEGERS_BYTEWISE_H

#if !defined(SIMD_NEON) || !defined(__aarch64__)
#define round_bounded_to_bytes round_to_bytes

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
