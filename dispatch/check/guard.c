#include "dispatch/check/guard.h"

#include "core/error.h"
#include "core/size.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Wide, so that a stray of whole image rows lands in it too. It takes no memory. */
#define GUARD_BYTES ((size_t)1 << 18)

convoy_status convoy_guarded_create(size_t bytes, size_t alignment, enum placement placement,
                                    struct guarded *buffer) {
    *buffer = (struct guarded){0};
    const size_t page_bytes = round_up(size_add(bytes, alignment), (size_t)sysconf(_SC_PAGESIZE));
    const size_t mapped_bytes = size_add(page_bytes, 2 * GUARD_BYTES);
    unsigned char *mapping =
        mmap(NULL, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        return FAIL_OUT_OF_MEMORY();
    }
    unsigned char *pages = mapping + GUARD_BYTES;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE; /* spares faults */
    if (mmap(pages, page_bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) {
        munmap(mapping, mapped_bytes);
        return FAIL_OUT_OF_MEMORY();
    }
    memset(pages, POISON, page_bytes);
    const size_t starts[] = {[PLACE_AT_END] = page_bytes - round_up(bytes, alignment),
                             [PLACE_AT_START] = 0,
                             [PLACE_ASKEW] = alignment};
    *buffer = (struct guarded){pages + starts[placement], bytes, pages, page_bytes};
    return CONVOY_OK;
}

void convoy_guarded_seal(const struct guarded *buffer) {
    mprotect(buffer->pages, buffer->page_bytes, PROT_READ);
}

bool convoy_is_untouched(const void *memory, size_t count) {
    const unsigned char *bytes = memory;
    return count == 0 || (bytes[0] == POISON && memcmp(bytes, bytes + 1, count - 1) == 0);
}

bool convoy_guarded_intact(const struct guarded *buffer) {
    if (!buffer->pages) {
        return true;
    }
    const size_t start = (size_t)((unsigned char *)buffer->data - buffer->pages);
    const size_t end = start + buffer->bytes;
    return convoy_is_untouched(buffer->pages, start) &&
           convoy_is_untouched(buffer->pages + end, buffer->page_bytes - end);
}

void convoy_guarded_destroy(struct guarded *buffer) {
    if (buffer->pages) {
        munmap(buffer->pages - GUARD_BYTES, buffer->page_bytes + 2 * GUARD_BYTES);
    }
    *buffer = (struct guarded){0};
}
