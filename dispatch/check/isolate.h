/* Running a kernel's code in a child process, so that a crash or a hang cannot stop this one. */
#ifndef CONVOY_DISPATCH_CHECK_ISOLATE_H
#define CONVOY_DISPATCH_CHECK_ISOLATE_H

#include "convoy/status.h"

#include <stddef.h>

enum {
    DEATH_TEXT_BYTES = 128
};

/* Calls `work` in a child process for up to `seconds`. The `bytes` of `data` are copied there and
 * back, even if it dies half way. `death` then says how it died, and is empty if it returned.
 * Fails if the child cannot be started. */
convoy_status convoy_isolate(void (*work)(void *data), void *data, size_t bytes, unsigned seconds,
                             char death[DEATH_TEXT_BYTES]);

#endif
