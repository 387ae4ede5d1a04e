#include "bench/compare/agreement.h"

#include "core/error.h"
#include "frame/difference.h"
#include "frame/tensor.h"

convoy_status check_agreement(const void *ours, const convoy_tensor *peers, const char *peer) {
    const struct difference largest = largest_difference(peers, ours);
    if (largest.size > largest.tolerance) {
        return FAIL(CONVOY_INVALID, "value %zu of output %s is %g, but %s gives %g", largest.at,
                    peers->name, tensor_value(peers, ours, largest.at), peer,
                    tensor_value(peers, peers->data, largest.at));
    }
    return CONVOY_OK;
}
