/* AVX-512's integer operations. Only VNNI has products. See integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_AVX512_H
#define CONVOY_KERNELS_SIMD_INTEGERS_AVX512_H

ALWAYS_INLINE ivec ivec_load_bytes(const uint8_t *from) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

ALWAYS_INLINE ivec ivec_load_first_bytes(const uint8_t *from, size_t count) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from));
}

ALWAYS_INLINE wvec wvec_load_bytes(const uint8_t *from) {
    return (wvec)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
}

/* Sixteen bytes in each quarter of a vector, which costs only a load. */
ALWAYS_INLINE __m512i in_each_quarter(const uint8_t *from) {
    return _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)from));
}

/* from[i] into one byte of each lane i. The others are those of `rest`. */
ALWAYS_INLINE __m512i into_byte(__m512i rest, unsigned byte, const uint8_t *from) {
    const ivec lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return _mm512_mask_shuffle_epi8(rest, UINT64_C(0x1111111111111111) << byte,
                                    in_each_quarter(from), (__m512i)(lanes * 0x01010101));
}

ALWAYS_INLINE ivec ivec_load_pairs(const uint8_t *a, const uint8_t *b) {
    return (ivec)into_byte(into_byte(_mm512_setzero_si512(), 0, a), 2, b);
}

ALWAYS_INLINE ivec ivec_load_quads(const uint8_t *a, const uint8_t *b, const uint8_t *c,
                                   const uint8_t *d) {
    return (ivec)into_byte(into_byte((__m512i)ivec_load_pairs(a, c), 1, b), 3, d);
}

#if HAS_DOT_PRODUCTS
/* These are assembly because compilers reorder integer additions, and then run out of registers. */
ALWAYS_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ALWAYS_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#endif

ALWAYS_INLINE vec vec_of_ivec(ivec value) {
    return _mm512_cvtepi32_ps((__m512i)value);
}

ALWAYS_INLINE vec vec_round(vec value) {
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

/* As in integers_avx2.h. */
ALWAYS_INLINE __m512i pack_to_bytes(const vec values[4], const struct byte_limits *limits) {
    __m512i halves[2];
    FOR_EACH_UNROLLED (i, 2) {
        halves[i] = _mm512_adds_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(values[2 * i]),
                                                         _mm512_cvtps_epi32(values[2 * i + 1])),
                                      (__m512i)ivec_broadcast(limits->zero_points));
    }
    const __m512i bytes = _mm512_max_epu8(_mm512_packus_epi16(halves[0], halves[1]),
                                          (__m512i)ivec_broadcast(limits->mins));
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}

ALWAYS_INLINE ivec round_to_bytes(const vec values[4], const struct byte_limits *limits) {
    vec limited[4];
    FOR_EACH_UNROLLED (i, 4) {
        limited[i] = vec_min(values[i], vec_broadcast(limits->high));
    }
    return (ivec)pack_to_bytes(limited, limits);
}

ALWAYS_INLINE ivec round_bounded_to_bytes(const vec values[4], const struct byte_limits *limits) {
    return (ivec)_mm512_min_epu8(pack_to_bytes(values, limits),
                                 (__m512i)ivec_broadcast(limits->maxes));
}

/* Each lane's entry and its neighbour, for the byte that starts at `bit`. */
ALWAYS_INLINE __m512i look_up_pairs(wvec bytes, unsigned bit, const uint8_t table[TABLE_BYTES]) {
    const __m512i pair = (__m512i)(bytes >> (bit + 1));
    const __m512i *rows = (const __m512i *)table;
    return _mm512_mask_blend_epi16(
        _mm512_test_epi16_mask(pair, _mm512_set1_epi16(64)),
        _mm512_permutex2var_epi16(_mm512_loadu_si512(rows), pair, _mm512_loadu_si512(rows + 1)),
        _mm512_permutex2var_epi16(_mm512_loadu_si512(rows + 2), pair,
                                  _mm512_loadu_si512(rows + 3)));
}

/* Permuting bytes needs VBMI, so this permutes 16-bit pairs of entries. Each byte's lowest bit then
 * picks one of its pair. */
ALWAYS_INLINE ivec look_up_bytes(ivec bytes, const uint8_t table[TABLE_BYTES]) {
    const __m512i own_pair = _mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000);
    const __m512i picks = own_pair | (__m512i)(bytes & 0x01010101);
    const __m512i even = _mm512_shuffle_epi8(look_up_pairs((wvec)bytes, 0, table), picks);
    return (ivec)_mm512_mask_shuffle_epi8(even, UINT64_C(0xAAAAAAAAAAAAAAAA),
                                          look_up_pairs((wvec)bytes, 8, table), picks);
}

ALWAYS_INLINE __m128i quarter_of(ivec bytes, size_t quarter) {
    return quarter == 0   ? _mm512_castsi512_si128((__m512i)bytes)
           : quarter == 1 ? _mm512_extracti32x4_epi32((__m512i)bytes, 1)
           : quarter == 2 ? _mm512_extracti32x4_epi32((__m512i)bytes, 2)
                          : _mm512_extracti32x4_epi32((__m512i)bytes, 3);
}

ALWAYS_INLINE void store_quarters(uint8_t *to, ivec bytes, size_t first, size_t count) {
    if (count == 4) {
        ivec_store(to, bytes);
        return;
    }
    const size_t paired = first % 2 == 0 && count >= 2 ? 2 : 0;
    if (paired) {
        _mm256_storeu_si256((__m256i *)to, first ? _mm512_extracti64x4_epi64((__m512i)bytes, 1)
                                                 : _mm512_castsi512_si256((__m512i)bytes));
    }
    UNROLLED
    for (size_t i = paired; i < count; i++) {
        _mm_storeu_si128((__m128i *)(to + i * LANES), quarter_of(bytes, first + i));
    }
}

ALWAYS_INLINE void store_first_bytes(uint8_t *to, ivec bytes, size_t quarter, size_t count) {
    _mm_mask_storeu_epi8(to, first_lanes(count), quarter_of(bytes, quarter));
}

#endif
