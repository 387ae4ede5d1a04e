#include "core/memory.h"

#include "convoy/allocator.h"
#include "core/error.h"
#include "core/options.h"
#include "core/size.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static convoy_allocator custom; /* all null while the C heap is in use */
static atomic_size_t live_blocks;

convoy_status convoy_set_allocator(const convoy_allocator *allocator) {
    convoy_allocator next;
    TRY(READ_OPTIONS(convoy_allocator, allocator, &next));
    if (allocator && (!next.allocate || !next.release)) {
        return FAIL(CONVOY_INVALID, "the allocator's %s function is null",
                    next.allocate ? "release" : "allocate");
    }
    const size_t live = atomic_load(&live_blocks);
    if (live > 0) {
        return FAIL(CONVOY_INVALID, "cannot change the allocator while %zu blocks are in use",
                    live);
    }
    custom = next;
    return CONVOY_OK;
}

/* A kernel that streams megabytes of weights misses the TLB far less on huge pages. */
static void *allocate_from_c_heap(size_t bytes, size_t alignment) {
#ifdef MADV_HUGEPAGE
    if (alignment == CACHE_LINE && bytes >= HUGE_PAGE_BYTES) {
        void *memory = NULL;
        if (posix_memalign(&memory, HUGE_PAGE_BYTES, bytes) == 0) {
            madvise(memory, bytes - bytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE); /* none half empty */
        }
        return memory;
    }
#endif
    return aligned_alloc(alignment, bytes);
}

static void *allocate_zeroed(size_t count, size_t item_bytes, size_t alignment) {
    const size_t bytes = round_up(size_max(size_mul(count, item_bytes), 1), alignment);
    if (bytes > PTRDIFF_MAX) {
        return NULL;
    }
    void *memory = custom.allocate ? custom.allocate(custom.context, bytes, alignment)
                                   : allocate_from_c_heap(bytes, alignment);
    if (!memory) {
        return NULL;
    }
    atomic_fetch_add_explicit(&live_blocks, 1, memory_order_relaxed);
    return memset(memory, 0, bytes);
}

void *convoy_allocate(size_t count, size_t item_bytes) {
    return allocate_zeroed(count, item_bytes, alignof(max_align_t));
}

void *convoy_allocate_aligned(size_t count, size_t item_bytes) {
    return allocate_zeroed(count, item_bytes, CACHE_LINE);
}

char *convoy_copy_text(const char *text) {
    const size_t bytes = strlen(text) + 1;
    char *copy = convoy_allocate(bytes, 1);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void convoy_release(void *memory) {
    if (!memory) {
        return;
    }
    atomic_fetch_sub_explicit(&live_blocks, 1, memory_order_relaxed);
    if (custom.release) {
        custom.release(custom.context, memory);
    } else {
        free(memory);
    }
}
