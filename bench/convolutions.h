/* The benchmarks conv/KERNEL/LAYER and pack/KERNEL/LAYER. */
#ifndef CONVOY_BENCH_CONVOLUTIONS_H
#define CONVOY_BENCH_CONVOLUTIONS_H

#include "convoy/dispatcher.h"
#include "study/layers/layers.h"

/* Registers both for each kernel that the dispatcher allows and that accepts the shape, without its
 * fusion. With `check`, a wrong kernel fails and is not timed. */
convoy_status register_layer(const convoy_dispatcher *dispatcher, const struct listed_layer *listed,
                             bool check);

void release_layers(void);

#endif
