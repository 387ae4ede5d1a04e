/* Scratch that is kept between runs. The plans for all of one model's shapes share a pool, which
 * holds one block for each thread that ran at the same time. The GIL guards it. */
#ifndef CONVOY_PYTHON_SCRATCH_H
#define CONVOY_PYTHON_SCRATCH_H

#include <stddef.h>

struct scratch {
    struct scratch *next;
    size_t bytes;
    char data[];
};

struct scratch_pool {
    size_t owners;
    struct scratch *spare;
};

/* Adds an owner to `pool`, or makes a new one if that is null. Null when memory runs out. */
struct scratch_pool *join_pool(struct scratch_pool *pool);

/* Accepts null. The last owner frees the blocks. */
void leave_pool(struct scratch_pool *pool);

/* A block of at least `bytes`, for the caller alone until it is returned. Null as above. */
struct scratch *take_scratch(struct scratch_pool *pool, size_t bytes);
void return_scratch(struct scratch_pool *pool, struct scratch *scratch);

#endif
