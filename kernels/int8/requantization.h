/* What an 8-bit convolution computes. Activations are unsigned bytes, and each output starts as
 *
 *     sum = bias + the sum over its taps of (input - input zero point) * weight
 *
 * in 32 bits, which wrap around. Padding holds the input's zero point. Requantisation then turns
 * the sum into a byte, as `requantize` below defines. store.h does the same in vectors, bit for
 * bit, for every kernel. */
#ifndef CONVOY_KERNELS_INT8_REQUANTIZATION_H
#define CONVOY_KERNELS_INT8_REQUANTIZATION_H

#include "core/size.h"

#include <stdbool.h>
#include <string.h>

/* The steps that a layer has. Their numbers lie with its packed weights. */
struct quantized_form {
    /* Signed images get their top bits flipped in passes, so kernels never see them. The residual
     * is like the output. */
    bool signed_input, signed_output;
    bool wide_weights; /* less their zero points, some lie outside -128 to 127 */
    bool rounds_twice; /* always, with shifts or a residual */
    bool has_shifts, has_table;
    bool gives_sums; /* the output is the sums themselves, as int32, and no other step applies */
};

/* The bytes that a rounding may give, and the one that stands for zero. */
struct byte_range {
    uint8_t zero_point, min, max;
};

struct requantization {
    uint8_t input_zero_point, residual_zero_point;
    struct byte_range first, second;
    float rescale, residual_scale;
    uint8_t is_bounded; /* set by packing, if whatever the last rounding is given fits an int32_t */
};

/* Relu and its relatives give low zero points, and most bytes lie a little above those. Otherwise
 * most lie around 128, the middle of the range that calibration found. */
static inline bool is_centred(uint8_t zero_point) {
    return zero_point >= 64;
}

/* A float that has this added keeps no fraction, and has the whole number in its low bits. */
#define ROUNDING_BIAS 12582912.0F
#define ROUNDING_BIAS_BITS 0x4B400000

/* To the nearest step from the zero point that lies in the range, and a tie to even. */
static inline int32_t round_into(struct byte_range range, float value) {
    const float low = (float)(range.min - range.zero_point);
    const float high = (float)(range.max - range.zero_point);
    const float biased = (value < low ? low : value < high ? value : high) + ROUNDING_BIAS;
    int32_t bits;
    memcpy(&bits, &biased, sizeof bits);
    return bits - ROUNDING_BIAS_BITS;
}

/* The numbers of one output. Those that the layer lacks are zero. */
struct output_terms {
    float scale; /* the input's times the weights', over that of the first rounding */
    float shift; /* a constant that is added after the first rounding, in steps of the second */
    int32_t residual; /* less its zero point */
};

/* The second rounding is that of an Add or a Concat after the convolution. No multiply-add is
 * fused, so that CPUs without that instruction give the same bits. `table` may be null. */
static inline uint8_t requantize(const struct requantization *numbers, bool rounds_twice,
                                 const uint8_t *table, int32_t sum, struct output_terms terms) {
    const int32_t first = round_into(numbers->first, (float)sum * terms.scale);
    int32_t byte = first + numbers->first.zero_point;
    if (rounds_twice) {
        const float own = (float)first * numbers->rescale;
        const float other = (float)terms.residual * numbers->residual_scale;
        byte = round_into(numbers->second, own + terms.shift + other) + numbers->second.zero_point;
    }
    return table ? table[(uint8_t)byte] : (uint8_t)byte;
}

enum {
    TABLE_BYTES = 256
};

/* Where a layer's numbers lie, in bytes from its `struct requantization`. A whole vector can be
 * read from any channel's scale or shift. */
struct number_parts {
    size_t scales, shifts, table, bytes;
};

static inline struct number_parts lay_out_numbers(const struct quantized_form *form,
                                                  size_t channels) {
    const size_t widest_vector = 64, floats = round_up(channels * sizeof(float), widest_vector);
    struct number_parts parts = {.scales = widest_vector};
    parts.shifts = parts.scales + floats;
    parts.table = parts.shifts + (form->has_shifts ? floats : 0);
    parts.bytes = parts.table + (form->has_table ? TABLE_BYTES : widest_vector);
    return parts;
}

#endif
