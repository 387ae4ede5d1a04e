#include "bench/compare/agreement.h"

#include "core/error.h"

#include <math.h>

convoy_status check_agreement(const float *ours, const float *peers, size_t count,
                              const char *peer) {
    float largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = isfinite(peers[i]) ? fmaxf(largest, fabsf(peers[i])) : largest;
    }
    const float tolerance = 1e-5f + 1e-4f * largest;
    for (size_t i = 0; i < count; i++) {
        if (ours[i] != peers[i] && !(fabsf(ours[i] - peers[i]) <= tolerance)) {
            return FAIL(CONVOY_INVALID, "output value %zu is %g, but %s gives %g", i, ours[i], peer,
                        peers[i]);
        }
    }
    return CONVOY_OK;
}
