/* Seeded shapes like those of real networks, from small to large. The check searches these for the
 * kernels that refuse most of convoy_random_shape's. */
#ifndef CONVOY_DISPATCH_CHECK_LAYER_SHAPE_H
#define CONVOY_DISPATCH_CHECK_LAYER_SHAPE_H

#include "convoy/conv.h"

#include <stdint.h>

/* Some faults show only when one dimension is large, so each has a class of its own. */
enum size_class {
    SIZE_SMALL,
    SIZE_MEDIUM_IMAGE,
    SIZE_LARGE_IMAGE,
    SIZE_WIDE_IMAGE,
    SIZE_TALL_IMAGE,
    SIZE_MANY_INPUTS,
    SIZE_MANY_OUTPUTS,
    SIZE_MANY_WEIGHTS,
    SIZE_MUCH_WORK,
    SIZE_CLASS_COUNT
};

/* Each class has this many seeds. The seeds below the first class's are convoy_random_shape's. */
#define SEEDS_PER_CLASS UINT64_C(1000000000)

static inline uint64_t seed_in_class(enum size_class size, uint64_t index) {
    return (size + 1) * SEEDS_PER_CLASS + index % SEEDS_PER_CLASS;
}

/* Seeds this far apart stand for one shape, with other data and fusion. */
#define SHAPE_PERIOD (1000 * SEEDS_PER_CLASS + 1)

/* The shape that any seed stands for, so that a seed alone replays a case. It is always valid. */
convoy_conv_shape convoy_shape_of_seed(uint64_t seed);

/* Roughly what checking a shape costs, counted in the reference's multiply-adds. */
double convoy_checking_cost(const convoy_conv_shape *shape);

#endif
