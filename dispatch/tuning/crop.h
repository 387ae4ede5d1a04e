/* Cutting a large layer down to a part that ranks the kernels as the whole would. */
#ifndef CONVOY_DISPATCH_TUNING_CROP_H
#define CONVOY_DISPATCH_TUNING_CROP_H

#include "kernels/problem.h"

/* Drops images from the batch until about `fraction` of the work is left, or one for each thread.
 */
struct conv_problem convoy_crop_batch(const struct conv_problem *whole, double fraction);

/* The same, and then drops rows, and last columns. It keeps enough pixels for the edges and the
 * weights to cost little beside them, so more than `fraction` may be left. */
struct conv_problem convoy_crop(const struct conv_problem *whole, double fraction);

/* The part of the whole's work that a crop is. */
static inline double cropped_fraction(const struct conv_problem *crop,
                                      const struct conv_problem *whole) {
    return (double)nominal_flops(crop) / (double)nominal_flops(whole);
}

#endif
