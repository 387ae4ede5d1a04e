/* Finding cases that one kernel accepts. A kernel that refuses most shapes would otherwise pass the
 * check having hardly run. */
#ifndef CONVOY_DISPATCH_CHECK_SEARCH_H
#define CONVOY_DISPATCH_CHECK_SEARCH_H

#include "dispatch/check/layer_shape.h"
#include "kernels/kernel.h"

/* A kernel has been checked enough on this many cases; or, if it takes no small shapes, on this
 * many large ones. */
enum {
    ENOUGH_CASES = 20,
    ENOUGH_LARGE_CASES = 4,
    FUSION_KINDS = 64 /* that search.c tells apart */
};

struct found_cases {
    uint64_t seeds[ENOUGH_CASES + ENOUGH_LARGE_CASES * SIZE_CLASS_COUNT + FUSION_KINDS + 1];
    size_t count;
    bool enough;
};

/* Finds the small cases that the kernel lacks after the `accepted` ones that it has run, and a
 * case in each class of large shapes that it takes. Kernels that take the same shapes get the same
 * seeds, for the same `start`. The kernel is asked in a child process, and a seed that kills it is
 * among those found. A plugin also gets the cases below, on one of those shapes. */
convoy_status convoy_find_cases(const struct conv_kernel *kernel, uint64_t start, size_t accepted,
                                struct found_cases *found);

/* Finds a case on `shape` for each kind of fusion that a plugin does by itself: each activation,
 * each mixture of residual, clamp, activation and pool, and NCHW input. */
convoy_status convoy_find_fusion_cases(const struct conv_kernel *kernel,
                                       const convoy_conv_shape *shape, struct found_cases *found);

#endif
