/* Seeded data for 8-bit layers. */
#ifndef CONVOY_DISPATCH_CHECK_BYTE_DATA_H
#define CONVOY_DISPATCH_CHECK_BYTE_DATA_H

#include "dispatch/check/reference.h"

enum byte_data {
    /* Any values. With every third seed, the inputs are as in a network. With seed 0, the zero
     * points are 0 too, and no scale is extreme, as after a Relu. */
    BYTES_RANDOM,
    /* Every input is 255 steps from its zero point. Weights are the largest or the smallest, with a
     * pattern of signs for each output channel, and some biases make the sums wrap around. */
    BYTES_FLAT,
    /* The same with the other zero point, and each input 0 or 255, in the patterns that Winograd's
     * transforms enlarge most. */
    BYTES_PATTERNED,
    /* Small sums, and scales that put many of them on or beside a tie. */
    BYTES_TIES,
    BYTE_DATA_KINDS
};

/* Allocates and fills all that the layer reads. Release `operands` even after a failure. */
convoy_status convoy_draw_bytes(const struct conv_problem *problem, enum byte_data kind,
                                uint64_t seed, struct conv_operands *operands);

#endif
