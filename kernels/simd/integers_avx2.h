/* AVX2's integer operations, with or without AVX-VNNI. See integers.h. */
#ifndef CONVOY_KERNELS_SIMD_INTEGERS_AVX2_H
#define CONVOY_KERNELS_SIMD_INTEGERS_AVX2_H

ALWAYS_INLINE ivec ivec_load_bytes(const uint8_t *from) {
    return (ivec)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

ALWAYS_INLINE ivec ivec_load_first_bytes(const uint8_t *from, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = count; i-- > 0;) {
        bytes = bytes << 8 | from[i];
    }
    return ivec_load_bytes((const uint8_t *)&bytes);
}

ALWAYS_INLINE wvec wvec_load_bytes(const uint8_t *from) {
    return (wvec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
}

/* Broadcasts cost only a load. Two of them, blended, put both sources in reach of one shuffle. */
ALWAYS_INLINE __m256i side_by_side(const uint8_t *a, const uint8_t *b) {
    return _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadu_si64(a)),
                              _mm256_broadcastq_epi64(_mm_loadu_si64(b)), 0xCC);
}

ALWAYS_INLINE ivec ivec_load_pairs(const uint8_t *a, const uint8_t *b) {
    const ivec lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    return (ivec)_mm256_shuffle_epi8(side_by_side(a, b),
                                     (__m256i)(lanes * 0x00010001 + 0x80088000));
}

/* These are assembly because compilers reorder integer additions, and then run out of registers.
 * vpmaddubsw would do twice the work of vpmaddwd, but it saturates. */
ALWAYS_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    ivec products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(products)
            : "x"(a), "x"(b));
    return sum;
}

#if HAS_DOT_PRODUCTS
ALWAYS_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
#if defined(CONVOY_EMULATE_AVX512)
    const __m256i even = _mm256_srai_epi16(_mm256_slli_epi16((__m256i)b, 8), 8);
    sum = ivec_add_pairs(sum, (ivec)((wvec)a & 0xFF), (ivec)even);
    return ivec_add_pairs(sum, (ivec)((wvec)a >> 8), (ivec)_mm256_srai_epi16((__m256i)b, 8));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
#endif
}
#endif

ALWAYS_INLINE vec vec_of_ivec(ivec value) {
    return _mm256_cvtepi32_ps((__m256i)value);
}

ALWAYS_INLINE vec vec_round(vec value) {
    return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

/* Whatever is too low for a conversion or a pack comes out lowest, so that limit can wait until one
 * instruction applies it to all. Each half of the result has the bytes of the values' same halves.
 */
ALWAYS_INLINE __m256i pack_in_halves(const vec values[4], const struct byte_limits *limits) {
    __m256i halves[2];
    FOR_EACH_UNROLLED (i, 2) {
        halves[i] = _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(values[2 * i]),
                                                         _mm256_cvtps_epi32(values[2 * i + 1])),
                                      (__m256i)ivec_broadcast(limits->zero_points));
    }
    return _mm256_max_epu8(_mm256_packus_epi16(halves[0], halves[1]),
                           (__m256i)ivec_broadcast(limits->mins));
}

ALWAYS_INLINE __m256i pack_to_bytes(const vec values[4], const struct byte_limits *limits) {
    return _mm256_permutevar8x32_epi32(pack_in_halves(values, limits),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

ALWAYS_INLINE ivec round_to_bytes(const vec values[4], const struct byte_limits *limits) {
    vec limited[4];
    FOR_EACH_UNROLLED (i, 4) {
        limited[i] = vec_min(values[i], vec_broadcast(limits->high));
    }
    return (ivec)pack_to_bytes(limited, limits);
}

ALWAYS_INLINE ivec round_bounded_to_bytes(const vec values[4], const struct byte_limits *limits) {
    return (ivec)_mm256_min_epu8(pack_to_bytes(values, limits),
                                 (__m256i)ivec_broadcast(limits->maxes));
}

/* A shuffle picks from 16 entries, and gives zero where the top bit is set. That bit so chooses
 * between two shuffles, and the next three bits between eight such pairs. */
ALWAYS_INLINE ivec look_up_bytes(ivec bytes, const uint8_t table[TABLE_BYTES]) {
    const __m256i low = (__m256i)bytes, high = (__m256i)(bytes ^ 0x80808080);
    const __m128i *rows = (const __m128i *)table;
    __m256i found[8];
    UNROLLED
    for (size_t i = 0; i < 8; i++) {
        found[i] =
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows + i)), low) |
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows + i + 8)), high);
    }
    wvec shifted[4] = {(wvec)bytes};
    FOR_EACH_UNROLLED (i, 3) {
        shifted[i + 1] = shifted[i] + shifted[i];
    }
    FOR_EACH_UNROLLED (bit, 3) {
        FOR_EACH_UNROLLED (i, (size_t)4 >> bit) {
            /* For the intrinsic, GCC first widens each top bit into a mask. */
            __asm__("vpblendvb %3, %2, %1, %0"
                    : "=x"(found[i])
                    : "x"(found[2 * i]), "x"(found[2 * i + 1]), "x"(shifted[3 - bit]));
        }
    }
    return (ivec)found[0];
}

/* Sixteen bytes that start with the quarter. */
ALWAYS_INLINE __m128i from_quarter(ivec bytes, size_t quarter) {
    const __m128i half = quarter < 2 ? _mm256_castsi256_si128((__m256i)bytes)
                                     : _mm256_extracti128_si256((__m256i)bytes, 1);
    return quarter % 2 ? _mm_unpackhi_epi64(half, half) : half;
}

ALWAYS_INLINE void store_quarters(uint8_t *to, ivec bytes, size_t first, size_t count) {
    if (count == 4) {
        ivec_store(to, bytes);
        return;
    }
    const size_t paired = first % 2 == 0 && count >= 2 ? 2 : 0;
    if (paired) {
        _mm_storeu_si128((__m128i *)to, from_quarter(bytes, first));
    }
    UNROLLED
    for (size_t i = paired; i < count; i++) {
        _mm_storeu_si64(to + i * LANES, from_quarter(bytes, first + i));
    }
}

ALWAYS_INLINE void store_first_bytes(uint8_t *to, ivec bytes, size_t quarter, size_t count) {
    uint64_t rest;
    _mm_storeu_si64(&rest, from_quarter(bytes, quarter));
    for (size_t i = 0; i < count; i++, rest >>= 8) {
        to[i] = (uint8_t)rest;
    }
}

#endif
