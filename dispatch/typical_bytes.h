/* Random inputs for timing an 8-bit layer. One kernel's speed depends on how large they are. */
#ifndef CONVOY_DISPATCH_TYPICAL_BYTES_H
#define CONVOY_DISPATCH_TYPICAL_BYTES_H

#include "core/random.h"
#include "kernels/int8/requantization.h"

/* A bell curve whose ends, at 4.3 standard deviations, are those of the bytes: what calibrating by
 * the extremes gives. With a low zero point it has gone through a Relu. */
static inline uint8_t typical_byte(uint64_t *state, uint8_t zero_point) {
    int bell = -4 * 255; /* its standard deviation is 209 */
    for (uint64_t bits = random_bits(state); bits; bits >>= 8) {
        bell += (int)(bits & 0xFF);
    }
    const int middle = is_centred(zero_point) ? 128 : zero_point;
    const int least = is_centred(zero_point) ? 0 : zero_point;
    const int byte = middle + bell * (255 - middle) / 900;
    return (uint8_t)(byte < least ? least : byte < 255 ? byte : 255);
}

#endif
