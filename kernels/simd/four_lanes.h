/* What the two sets with four floats to a vector have in common. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_FOUR_LANES_H
#define CONVOY_KERNELS_SIMD_FOUR_LANES_H

#define LANES 4
#define HAS_MASKED_MOVES 0

/* SSE2 has no move for one lane, so there these are too long to repeat in every unrolled loop. */
#if defined(SIMD_NEON)
#define PARTIAL_MOVE ALWAYS_INLINE
#else
#define PARTIAL_MOVE static NEVER_INLINE MAYBE_UNUSED
#endif

ALWAYS_INLINE vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
}

PARTIAL_MOVE vec vec_load_into(const float *from, size_t lane, size_t count) {
    vec value = {0};
    UNROLLED
    for (size_t i = 0; i < LANES; i++) {
        if (i - lane < count) {
            value[i] = from[i - lane];
        }
    }
    return value;
}

ALWAYS_INLINE vec vec_load_first(const float *from, size_t count) {
    return vec_load_into(from, 0, count);
}

PARTIAL_MOVE void vec_store_first(float *to, vec value, size_t count) {
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        if (lane < count) {
            to[lane] = value[lane];
        }
    }
}

ALWAYS_INLINE vec vec_broadcast(float value) {
    return (vec){value, value, value, value};
}

ALWAYS_INLINE vec vec_broadcast_pair(const float *from) {
    return (vec){from[0], from[1], from[0], from[1]};
}

ALWAYS_INLINE vec vec_broadcast_four(const float *from) {
    return vec_load(from);
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return (vec){a[0], b[0], a[2], b[2]};
}

ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return (vec){a[1], b[1], a[3], b[3]};
}

ALWAYS_INLINE vec vec_swap_lanes(vec value, size_t distance) {
    return distance == 1 ? (vec){value[1], value[0], value[3], value[2]}
                         : (vec){value[2], value[3], value[0], value[1]};
}

ALWAYS_INLINE vec vec_shuffle(vec value, const int32_t lanes[LANES]) {
    return (vec){value[lanes[0]], value[lanes[1]], value[lanes[2]], value[lanes[3]]};
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    const vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        rows[lane] = (vec){a[lane], b[lane], c[lane], d[lane]};
    }
}

#endif
