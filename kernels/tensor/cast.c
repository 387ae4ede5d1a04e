/* Converts between element types, through float32 or else through int64. */
#include "kernels/tensor/pieces.h"

/* Sets each element of `to` to a formula of `x`, its counterpart in `from`. The first loop takes
 * whole vectors even of bytes, and the second is kept plain. One loop would get several tails. */
#define MAP(from_type, to_type, formula)                                                           \
    for (size_t i = 0; i < whole_vectors(count); i++) {                                            \
        MAP_ONE(from_type, to_type, formula)                                                       \
    }                                                                                              \
    for (size_t i = whole_vectors(count); i < count; i = opaque_offset(i + 1)) {                   \
        MAP_ONE(from_type, to_type, formula)                                                       \
    }                                                                                              \
    break
#define MAP_ONE(from_type, to_type, formula)                                                       \
    const from_type x = ((const from_type *)from)[i];                                              \
    ((to_type *)to)[i] = (to_type)(formula);

static inline size_t whole_vectors(size_t count) {
    return IS_FALLBACK ? 0 : count / sizeof(vec) * sizeof(vec);
}

static NEVER_INLINE void to_floats(convoy_type type, const void *restrict from, void *restrict to,
                                   size_t count) {
    switch (type) {
    case CONVOY_FLOAT32:
        MAP(float, float, x);
    case CONVOY_FLOAT16:
        MAP(uint16_t, float, float_of_half(x));
    case CONVOY_INT64:
        MAP(int64_t, float, x);
    case CONVOY_INT32:
        MAP(int32_t, float, x);
    case CONVOY_INT8:
        MAP(int8_t, float, x);
    case CONVOY_UINT8:
        MAP(uint8_t, float, x);
    case CONVOY_BOOL:
        MAP(uint8_t, float, float_of_bits(choose_bits(x != 0, bits_of_float(1), 0)));
    }
}

/* The low byte of truncated(x). A float beyond int32 is a multiple of 256. */
static inline int32_t low_byte(float x) {
    const uint32_t bits = bits_of_float(x);
    const bool fits = (bits & INT32_MAX) < bits_of_float(0x1p31F);
    const bool highest = bits - bits_of_float(0x1p63F) <= 0x7F800000 - bits_of_float(0x1p63F);
    return (int32_t)float_of_bits(choose_bits(fits, bits, 0)) | -(int32_t)highest;
}

static void from_floats(const void *restrict from, convoy_type type, void *restrict to,
                        size_t count) {
    switch (type) {
    case CONVOY_FLOAT32:
        MAP(float, float, x);
    case CONVOY_FLOAT16:
        MAP(float, uint16_t, half_of_float(x));
    case CONVOY_INT64:
        MAP(float, int64_t, truncated(x));
    case CONVOY_INT32:
        MAP(float, int32_t, truncated(x));
    case CONVOY_INT8:
    case CONVOY_UINT8:
        MAP(float, uint8_t, low_byte(x));
    case CONVOY_BOOL:
        MAP(float, uint8_t, x != 0);
    }
}

static void to_integers(convoy_type type, const void *restrict from, void *restrict to,
                        size_t count) {
    switch (type) {
    case CONVOY_INT32:
        MAP(int32_t, int64_t, x);
    case CONVOY_INT8:
        MAP(int8_t, int64_t, x);
    case CONVOY_UINT8:
        MAP(uint8_t, int64_t, x);
    case CONVOY_BOOL:
        MAP(uint8_t, int64_t, x != 0);
    default:
        MAP(int64_t, int64_t, x);
    }
}

static void from_integers(const void *restrict from, convoy_type type, void *restrict to,
                          size_t count) {
    switch (type) {
    case CONVOY_INT32:
        MAP(int64_t, int32_t, x);
    case CONVOY_INT8:
    case CONVOY_UINT8:
        MAP(int64_t, uint8_t, x);
    case CONVOY_BOOL:
        MAP(int64_t, uint8_t, x != 0);
    default:
        MAP(int64_t, int64_t, x);
    }
}

void SIMD_NAME(convoy_convert)(convoy_type from_type, const void *from, convoy_type to_type,
                               void *to, size_t count) {
    union piece_room room;
    if (to_type == CONVOY_FLOAT32) {
        to_floats(from_type, from, to, count);
    } else if (from_type == CONVOY_FLOAT32) {
        from_floats(from, to_type, to, count);
    } else if (is_float_type(from_type) || is_float_type(to_type)) {
        to_floats(from_type, from, &room, count);
        from_floats(&room, to_type, to, count);
    } else if (to_type == CONVOY_INT64) {
        to_integers(from_type, from, to, count);
    } else if (from_type == CONVOY_INT64) {
        from_integers(from, to_type, to, count);
    } else {
        to_integers(from_type, from, &room, count);
        from_integers(&room, to_type, to, count);
    }
}

/* A task is one piece. */
void SIMD_NAME(convoy_cast)(const void *params, const struct operands *operands, size_t first,
                            size_t end) {
    const struct cast_params p = *(const struct cast_params *)params;
    for (size_t i = first * PIECE; i < end * PIECE; i += PIECE) {
        const void *from = (const char *)operands->inputs[0] + i * type_bytes(p.from);
        void *to = (char *)operands->output + i * type_bytes(p.to);
        const size_t count = size_min(PIECE, p.count - i);
        if (p.as_half) {
            uint16_t halves[PIECE];
            SIMD_NAME(convoy_convert)(p.from, from, CONVOY_FLOAT16, halves, count);
            to_floats(CONVOY_FLOAT16, halves, to, count);
        } else {
            SIMD_NAME(convoy_convert)(p.from, from, p.to, to, count);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_cast_needs)(const void *params) {
    const struct cast_params *p = params;
    const bool scalar = is_float_type(p->from) && is_index_type(p->to);
    return (struct tensor_needs){.tasks = divide_up(p->count, PIECE),
                                 .cycles =
                                     (double)p->count * (scalar ? SCALAR_CYCLES : 2 * MOVE_CYCLES)};
}
