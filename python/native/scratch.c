#include "python/native/scratch.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

struct scratch_pool *join_pool(struct scratch_pool *pool) {
    pool = pool ? pool : calloc(1, sizeof *pool);
    if (pool) {
        pool->owners++;
    }
    return pool;
}

void leave_pool(struct scratch_pool *pool) {
    if (!pool || --pool->owners > 0) {
        return;
    }
    while (pool->spare) {
        free(take_scratch(pool, 0));
    }
    free(pool);
}

/* On huge pages, large activations take fewer faults when new and fewer TLB misses after that. */
static struct scratch *new_scratch(size_t bytes) {
    const size_t total = sizeof(struct scratch) + bytes;
    const size_t alignment = total < HUGE_PAGE_BYTES ? sizeof(void *) : HUGE_PAGE_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, total) != 0) {
        return NULL;
    }
    if (alignment == HUGE_PAGE_BYTES) {
        madvise(memory, total - total % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    struct scratch *scratch = memory;
    scratch->bytes = bytes;
    return scratch;
}

struct scratch *take_scratch(struct scratch_pool *pool, size_t bytes) {
    struct scratch *scratch = pool->spare;
    if (!scratch) {
        return new_scratch(bytes);
    }
    pool->spare = scratch->next;
    if (scratch->bytes >= bytes) {
        return scratch;
    }
    /* Sizes that grew once may grow again, and pages cost nothing until they are touched. */
    free(scratch);
    return new_scratch(bytes + bytes / 2);
}

void return_scratch(struct scratch_pool *pool, struct scratch *scratch) {
    scratch->next = pool->spare;
    pool->spare = scratch;
}
