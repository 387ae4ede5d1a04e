#include "core/shared.h"

#include "core/memory.h"
#include "core/size.h"

#include <stdatomic.h>

/* The count has the cache line before the memory to itself. */
static atomic_size_t *owners_of(void *memory) {
    return (atomic_size_t *)((char *)memory - CACHE_LINE);
}

void *convoy_shared_allocate(size_t bytes) {
    char *block = convoy_allocate_aligned(size_add(bytes, CACHE_LINE), 1);
    if (!block) {
        return NULL;
    }
    atomic_init(owners_of(block + CACHE_LINE), 1);
    return block + CACHE_LINE;
}

void *convoy_shared_retain(void *memory) {
    atomic_fetch_add(owners_of(memory), 1);
    return memory;
}

void convoy_shared_release(void *memory) {
    if (memory && atomic_fetch_sub(owners_of(memory), 1) == 1) {
        convoy_release(owners_of(memory));
    }
}
