/* Made-up numbers for kernels to race on. A built-in kernel's packed weights are only numbers, and
 * its speed does not depend on them, so it can race without packing. */
#ifndef CONVOY_DISPATCH_TUNING_STAND_IN_H
#define CONVOY_DISPATCH_TUNING_STAND_IN_H

#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct stand_in {
    char *data; /* on a cache line */
    size_t bytes;
    size_t next; /* the offset of convoy_stand_in_next's next piece */
};

/* The layers of a model share these, since fresh memory costs more than most races. */
struct race_buffers {
    struct stand_in weights, input, residual, scales, output, scratch;
    struct stand_in bytes; /* an 8-bit layer's input */
    uint8_t zero_point;    /* that those are typical of */
    bool is_signed;
};

/* Makes the buffer hold at least `bytes` of random floats. */
convoy_status convoy_stand_in_reserve(struct stand_in *buffer, size_t bytes);

/* Makes `buffers->bytes` hold at least `count` that are typical of the zero point. */
convoy_status convoy_stand_in_bytes(struct race_buffers *buffers, size_t count, uint8_t zero_point,
                                    bool is_signed);

/* Fills the buffer with copies of its first `bytes`. */
void convoy_stand_in_repeat(const struct stand_in *buffer, size_t bytes);

/* Hands out the buffer piece by piece, going round. If it is larger than the caches, each piece has
 * left them by its next turn. */
void *convoy_stand_in_next(struct stand_in *buffer, size_t bytes);

void convoy_race_buffers_release(struct race_buffers *buffers);

#endif
