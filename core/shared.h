/* Memory with several owners, such as the packed weights that reshaped models have in common. */
#ifndef CONVOY_CORE_SHARED_H
#define CONVOY_CORE_SHARED_H

#include <stddef.h>

/* Zeroed, starting on a cache line, and with one owner. Null when memory runs out. */
void *convoy_shared_allocate(size_t bytes);

/* Adds an owner, and returns `memory`. Thread-safe. */
void *convoy_shared_retain(void *memory);

/* Removes an owner; the last one frees the memory. Accepts null. Thread-safe. */
void convoy_shared_release(void *memory);

#endif
