/* Buffers that catch a kernel which strays outside them.
 *
 *     | no access | slack | buffer | slack | no access |
 *
 * Slack and buffer start full of NaN, so a value read from either spoils the result. */
#ifndef CONVOY_DISPATCH_CHECK_GUARD_H
#define CONVOY_DISPATCH_CHECK_GUARD_H

#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>

/* A float of four such bytes is a NaN. */
#define POISON 0xFF

enum placement {
    PLACE_AT_END,   /* reading one byte too far faults */
    PLACE_AT_START, /* reading one byte too early faults */
    PLACE_ASKEW     /* aligned no more than it must be */
};

struct guarded {
    void *data;
    size_t bytes;
    unsigned char *pages; /* the accessible ones */
    size_t page_bytes;
};

/* `alignment` is a power of two up to a page. */
convoy_status convoy_guarded_create(size_t bytes, size_t alignment, enum placement placement,
                                    struct guarded *buffer);

/* From now on a write to the buffer faults. */
void convoy_guarded_seal(const struct guarded *buffer);

/* Whether part of a buffer still holds what it was created with. */
bool convoy_is_untouched(const void *memory, size_t count);

/* Whether nothing was written to the slack. */
bool convoy_guarded_intact(const struct guarded *buffer);

/* Accepts a zeroed or destroyed buffer, which is also intact. */
void convoy_guarded_destroy(struct guarded *buffer);

#endif
