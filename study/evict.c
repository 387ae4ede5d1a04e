#include "study/evict.h"

#include "core/error.h"
#include "core/memory.h"

#include <stdbool.h>

#if defined(__x86_64__)

#include <cpuid.h>

/* CLFLUSH waits for each line on Intel's cores, and CLFLUSHOPT does not. */
static bool has_quick_flush(void) {
    static _Thread_local int known; /* asking takes long in a virtual machine */
    if (!known) {
        unsigned eax, ebx, ecx, edx;
        known = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_CLFLUSHOPT) ? 1 : -1;
    }
    return known > 0;
}

convoy_status convoy_evict(const struct region *regions, size_t count) {
    const bool quick = has_quick_flush();
    for (const struct region *region = regions; region < regions + count; region++) {
        for (size_t offset = 0; offset < region->bytes; offset += CACHE_LINE) {
            const char *line = (const char *)region->data + offset;
            if (quick) {
                __asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory");
            } else {
                __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
            }
        }
    }
    __asm__ volatile("mfence" : : : "memory");
    return CONVOY_OK;
}

#elif defined(__aarch64__)

convoy_status convoy_evict(const struct region *regions, size_t count) {
    for (const struct region *region = regions; region < regions + count; region++) {
        for (size_t offset = 0; offset < region->bytes; offset += CACHE_LINE) {
            __asm__ volatile("dc civac, %0"
                             :
                             : "r"((const char *)region->data + offset)
                             : "memory");
        }
    }
    __asm__ volatile("dsb sy" : : : "memory");
    return CONVOY_OK;
}

#else

convoy_status convoy_evict(const struct region *regions, size_t count) {
    (void)regions;
    (void)count;
    return FAIL(CONVOY_UNSUPPORTED, "convoy cannot evict this CPU's caches");
}

#endif
