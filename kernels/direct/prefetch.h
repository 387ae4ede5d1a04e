/* Within a network, a depthwise or grouped layer finds its weights in main memory, and has too
 * little arithmetic to wait for them. So it asks for them a little ahead. */
#ifndef CONVOY_KERNELS_DIRECT_PREFETCH_H
#define CONVOY_KERNELS_DIRECT_PREFETCH_H

#include "kernels/define.h"

/* The address is an integer because it may pass the end of its buffer. */
ALWAYS_INLINE void prefetch_lines(uintptr_t address, size_t count) {
    for (size_t line = 0; line < count; line++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        PREFETCH((const void *)(address + line * CACHE_LINE), 0, 2);
    }
}

#endif
