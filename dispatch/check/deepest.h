/* Finding the longest sums that an 8-bit kernel takes on, since those come nearest to overflowing.
 */
#ifndef CONVOY_DISPATCH_CHECK_DEEPEST_H
#define CONVOY_DISPATCH_CHECK_DEEPEST_H

#include "kernels/kernel.h"

enum deep_layer {
    DEEP_3X3,
    DEEP_POINTWISE,
    DEEP_DEPTHWISE, /* its filter grows, where the others' channels do */
    DEEP_LAYER_COUNT
};

enum {
    DEEP_SEEDS = 4 /* the first so many have both zero points, and narrow and wide weights */
};

/* The deepest such layer that the kernel accepts with `seed`, up to one whose sums wrap around
 * without a bias. Its image is tiny. False if there is none. */
bool convoy_find_deepest(const struct conv_kernel *kernel, enum deep_layer layer, uint64_t seed,
                         convoy_conv_shape *shape);

#endif
