#include "dispatch/check/deepest.h"

#include "dispatch/check/random_request.h"

enum {
    MOST_TAPS = 66400,   /* 255 x 127 times this is over 2^31 */
    LARGEST_FILTER = 33, /* of a depthwise layer; its sums are past a float's exact range */
    OUT_CHANNELS = 16
};

static convoy_conv_shape shape_of(enum deep_layer layer, size_t size) {
    if (layer == DEEP_DEPTHWISE) {
        return (convoy_conv_shape){
            1, OUT_CHANNELS, size + 1, size + 2, OUT_CHANNELS, size, size, .groups = OUT_CHANNELS};
    }
    return layer == DEEP_3X3
               ? (convoy_conv_shape){1, size, 6, 6, OUT_CHANNELS, 3, .filter_width = 3}
               : (convoy_conv_shape){1, size, 2, 3, OUT_CHANNELS, 1, .filter_width = 1};
}

bool convoy_find_deepest(const struct conv_kernel *kernel, enum deep_layer layer, uint64_t seed,
                         convoy_conv_shape *shape) {
    static const size_t largest[DEEP_LAYER_COUNT] = {[DEEP_3X3] = MOST_TAPS / 9,
                                                     [DEEP_POINTWISE] = MOST_TAPS,
                                                     [DEEP_DEPTHWISE] = LARGEST_FILTER};
    struct conv_request request;
    *shape = shape_of(layer, 1);
    if (convoy_random_request_of(kernel->type, shape, seed, &request) != CONVOY_OK) {
        return false;
    }
    /* A built-in kernel refuses by the filter and the weights' width alone. */
    for (size_t size = largest[layer]; size > 1; size--) {
        convoy_conv_shape *asked = &request.problem.shape;
        *shape = shape_of(layer, size);
        asked->channels = shape->channels;
        asked->filter_height = shape->filter_height;
        asked->filter_width = shape->filter_width;
        if (!kernel->refuses(kernel, &request.problem)) {
            return true;
        }
    }
    return false;
}
