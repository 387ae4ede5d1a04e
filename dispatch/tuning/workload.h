/* What the tuner knows about a whole model before it sees the layers one by one: how to share its
 * time among them, and whether their weights stay in the cache from one run to the next. */
#ifndef CONVOY_DISPATCH_TUNING_WORKLOAD_H
#define CONVOY_DISPATCH_TUNING_WORKLOAD_H

#include "kernels/problem.h"

/* Counts of values, in the whole batch. */
struct layer_size {
    size_t inputs, weights, outputs;
    size_t depth; /* the multiply-adds behind each output */
    enum element_type type;
};

enum {
    MOST_SIZES_COMPARED = 128
};

/* Starts zeroed, which stands for a convolution on its own. */
struct workload {
    size_t weight_bytes;
    double work; /* layers of one size count once, since they race once */
    struct layer_size sizes[MOST_SIZES_COMPARED];
    size_t size_count;
};

void convoy_workload_add(struct workload *workload, struct layer_size size);

/* The part of the model's work that one convolution is, from 0 to 1. */
double convoy_workload_share(const struct workload *workload, const struct conv_problem *problem);

/* Whether the other layers push a layer's weights out of the caches before it runs again. Packing
 * enlarges weights, and activations need room too, so half of the last level is enough for that. */
static inline bool weights_are_cold(const struct workload *workload, struct caches caches) {
    return workload->weight_bytes > caches.last_level / 2;
}

#endif
