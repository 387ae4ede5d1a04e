#include "dispatch/caches.h"

#include "core/size.h"

#include <stdatomic.h>
#include <unistd.h>

/* A large CPU reports all its last-level slices together, though one core gets little from most. */
#define MOST_USABLE_BYTES ((size_t)32 << 20)

static size_t plausible(long reported, size_t least, size_t usual) {
    return reported >= (long)least ? size_min((size_t)reported, MOST_USABLE_BYTES) : usual;
}

struct caches convoy_plausible_caches(long first_level, long second_level, long last_level) {
    struct caches caches = {
        .first_level = plausible(first_level, 8 << 10, 32 << 10),
        .second_level = plausible(second_level, 128 << 10, 512 << 10),
        .last_level = plausible(last_level, 512 << 10, 16 << 20),
    };
    caches.last_level = size_max(caches.last_level, caches.second_level);
    return caches;
}

/* Remembered, because the C library may ask the CPU each time, which is slow in a virtual machine.
 */
struct caches convoy_cpu_caches(void) {
    static _Atomic long first_level, second_level, last_level;
    static atomic_bool known;
    if (!known) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
        first_level = sysconf(_SC_LEVEL1_DCACHE_SIZE);
        second_level = sysconf(_SC_LEVEL2_CACHE_SIZE);
        last_level = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
        known = true;
    }
    return convoy_plausible_caches(first_level, second_level, last_level);
}
