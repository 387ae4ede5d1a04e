/* What depthwise_strips.c hands to its inner loops: a strip of output pixels, and some of their
 * channels. The loops take one vector of channels at a time through the whole strip.
 *
 * They are short of instruction slots before they are short of FMA units, so they test as little as
 * they can. Only the outer taps / 2 inputs on each side of a strip may be padding, and every vector
 * is whole. */
#ifndef CONVOY_KERNELS_DIRECT_STRIP_H
#define CONVOY_KERNELS_DIRECT_STRIP_H

#include "kernels/direct/depthwise.h"

/* A strip along one axis. */
struct strip_axis {
    size_t outputs;
    size_t before, after;           /* how many of the inputs that it reads are padding */
    size_t input_step, output_step; /* in bytes */
};

/* Addresses are integers, because those of padding lie outside the image. */
struct strip {
    vec min, max;
    struct strip_axis y, x;
    uintptr_t input,
        output; /* the first window's corner and the first pixel, at the first channel */
    size_t channels;
    const vec *packed;
};

typedef void strip_fn(const struct strip *strip);

enum {
    /* 3x3 filters take strips of a few rows, and larger ones strips of a few columns. */
    MOST_STRIP_ROWS = REGISTERS / 8,

    MOST_STRIP_COLUMNS = 14,
    MOST_ODD_STRIP_COLUMNS = 7
};

/* As many as there are registers for: vector ones for the sums, general ones for the addresses. */
static inline size_t most_strip_columns(size_t taps, size_t stride) {
    if (REGISTERS == 32) {
        return stride == 1 ? MOST_STRIP_COLUMNS : 8;
    }
    if (LANES == 4) {
        return 4; /* without FMA, each product needs a register too */
    }
    return taps == 7 ? 7 : stride == 1 ? 10 : 8;
}

#define convoy_strips_3x3 SIMD_NAME(convoy_strips_3x3)
#define convoy_strips_large SIMD_NAME(convoy_strips_large)
extern strip_fn *const convoy_strips_3x3[2][4]; /* [stride - 1][rows - 1] */
extern strip_fn
    *const convoy_strips_large[2][2][MOST_STRIP_COLUMNS + 1]; /* [taps == 7][stride - 1][columns] */

/* An unrolled loop up to `count`. Its bound is `most`, a literal constant, because Clang otherwise
 * unrolls it too late to keep the arrays that it indexes in registers. */
#define FOR_EACH_BELOW(index, count, most)                                                         \
    UNROLLED for (size_t index = 0; (index) < (most); (index)++) if ((index) < (count))

enum {
    MOST_BASES = 8
};

/* Up to 24 addresses at equal steps, in few registers: x86 adds once or twice a step for free. */
struct addresses {
    uintptr_t every_third[MOST_BASES];
    size_t step;
};

ALWAYS_INLINE struct addresses addresses_from(uintptr_t first, size_t step, size_t count) {
    struct addresses addresses = {.step = step};
    FOR_EACH_BELOW (i, (count + 2) / 3, MOST_BASES) {
        addresses.every_third[i] = opaque_offset(first + 3 * i * step);
    }
    return addresses;
}

ALWAYS_INLINE float *floats_at(uintptr_t address) {
    return (float *)address; // NOLINT(performance-no-int-to-ptr)
}

ALWAYS_INLINE float *address_at(const struct addresses *addresses, size_t index) {
    return floats_at(addresses->every_third[index / 3] + index % 3 * addresses->step);
}

ALWAYS_INLINE void move_addresses(struct addresses *addresses, size_t count, size_t bytes) {
    FOR_EACH_BELOW (i, (count + 2) / 3, MOST_BASES) {
        addresses->every_third[i] = opaque_offset(addresses->every_third[i] + bytes);
    }
    addresses->step = opaque_offset(addresses->step);
}

/* A bit for each of the `count` inputs along an axis that is not padding. */
ALWAYS_INLINE size_t inputs_inside(const struct strip_axis *axis, size_t count) {
    return ((size_t)1 << (count - axis->after)) - ((size_t)1 << axis->before);
}

/* Whether input `index` of `count` along an axis must be read. All but `inside` are constants. */
ALWAYS_INLINE bool is_read(size_t inside, size_t index, size_t count, size_t taps) {
    return (index >= taps / 2 && index < count - taps / 2) || LIKELY((inside >> index & 1) != 0);
}

#endif
