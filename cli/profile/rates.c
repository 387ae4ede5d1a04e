/* The machine's memory levels, and where a layer stands against them and the FMA peak. */
#include "cli/profile/profile.h"
#include "core/error.h"
#include "core/size.h"
#include "dispatch/conv.h"
#include "measure/limits.h"

#include <math.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define BANDWIDTH_PROBE_US 10e3

/* Where the system does not say, a typical size stands in. */
static size_t cache_bytes(size_t level) {
    static const size_t typical[] = {32 * KIB, 512 * KIB, 16 * MIB};
#ifdef _SC_LEVEL1_DCACHE_SIZE
    static const int names[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE,
                                _SC_LEVEL3_CACHE_SIZE};
    const long bytes = sysconf(names[level]);
    if (bytes > 0) {
        return (size_t)bytes;
    }
#endif
    return typical[level];
}

convoy_status measure_memory_levels(struct profile *profile) {
    const size_t l1 = cache_bytes(0), l2 = cache_bytes(1), l3 = cache_bytes(2);
    /* Each probe's working set is too large for the previous level, and fits easily in its own. */
    const struct memory_level levels[MEMORY_LEVELS] = {
        {.name = "L1", .capacity = l1, .probed_bytes = l1 / 2},
        {.name = "L2", .capacity = l2, .probed_bytes = l2 / 2},
        {.name = "L3", .capacity = l3, .probed_bytes = size_min(4 * l2, l3 / 2)},
        {.name = "RAM", .capacity = SIZE_MAX, .probed_bytes = size_min(4 * l3, 256 * MIB)},
    };
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        struct memory_level *level = &profile->levels[i];
        *level = levels[i];
        TRY(convoy_peak_bandwidth(profile->machine.isa, level->probed_bytes, BANDWIDTH_PROBE_US,
                                  &level->gigabytes_per_second));
        level->gigabytes_per_second *= (double)profile->machine.threads;
    }
    return CONVOY_OK;
}

struct layer_rates rates_of(const struct profile *profile, const convoy_layer_profile *layer) {
    const struct memory_level *level = profile->levels;
    while (layer->layer->bytes > level->capacity) {
        level++;
    }
    const double ns = 1000 * layer->time.median_us;
    const double flops = (double)layer->layer->flops, bytes = (double)layer->layer->bytes;
    const convoy_conv *conv = layer->layer->conv;
    const bool in_8_bits = conv && conv->plan.whole.type == ELEMENT_INT8;
    return (struct layer_rates){
        .share = layer->time.median_us / profile->layer_sum_us,
        .flops_per_byte = flops / bytes,
        .gflops = flops / ns,
        .executed_gflops = (double)layer->executed / ns,
        .fma_share = in_8_bits ? NAN : (double)layer->executed / ns / profile->peak_gflops,
        .level = level,
        .bandwidth_share = bytes / ns / level->gigabytes_per_second,
    };
}
