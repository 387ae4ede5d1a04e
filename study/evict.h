#ifndef CONVOY_STUDY_EVICT_H
#define CONVOY_STUDY_EVICT_H

#include "convoy/status.h"

#include <stddef.h>

struct region {
    void *data; /* on a cache line */
    size_t bytes;
};

/* Takes the regions out of every cache of every core, and waits until they are. */
convoy_status convoy_evict(const struct region *regions, size_t count);

#endif
