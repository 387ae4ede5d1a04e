#include "frame/difference.h"

#include "frame/tensor.h"

#include <math.h>

#define ABSOLUTE_TOLERANCE 1e-5
#define RELATIVE_TOLERANCE 1e-4   /* of the tensor's largest expected magnitude */
#define FLOAT16_TOLERANCE 0x1p-10 /* more of the same: one unit in a float16's last place */

static double tolerance_for(const convoy_tensor *expected) {
    double largest = 0;
    const size_t count = tensor_elements(expected);
    for (size_t i = 0; i < count; i++) {
        const double size = fabs(tensor_value(expected, expected->data, i));
        largest = isfinite(size) && size > largest ? size : largest;
    }
    const double rounding = expected->type == CONVOY_FLOAT16 ? FLOAT16_TOLERANCE : 0;
    return ABSOLUTE_TOLERANCE + (RELATIVE_TOLERANCE + rounding) * largest;
}

/* NaN matches only NaN, an infinity only itself, and a whole number only its equal. */
static double difference_at(const convoy_tensor *expected, const void *actual, size_t index) {
    if (expected->type == CONVOY_INT64) {
        return ((const int64_t *)actual)[index] == ((const int64_t *)expected->data)[index]
                   ? 0
                   : INFINITY;
    }
    const double got = tensor_value(expected, actual, index);
    const double wanted = tensor_value(expected, expected->data, index);
    if (got == wanted || (isnan(got) && isnan(wanted))) {
        return 0;
    }
    return is_float_type(expected->type) && !isnan(got - wanted) ? fabs(got - wanted) : INFINITY;
}

struct difference largest_difference(const convoy_tensor *expected, const void *actual) {
    struct difference largest = {.tolerance = tolerance_for(expected)};
    const size_t count = tensor_elements(expected);
    for (size_t i = 0; i < count; i++) {
        const double size = difference_at(expected, actual, i);
        if (size > largest.size) {
            largest.size = size;
            largest.at = i;
        }
    }
    return largest;
}
