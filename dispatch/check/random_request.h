/* Seeded requests that aim at the edges of every class of kernel. A seed alone replays one. */
#ifndef CONVOY_DISPATCH_CHECK_RANDOM_REQUEST_H
#define CONVOY_DISPATCH_CHECK_RANDOM_REQUEST_H

#include "dispatch/problem.h"

/* Small enough to check in milliseconds. Consecutive seeds go through the classes in turn. */
convoy_conv_shape convoy_random_shape(uint64_t seed);

/* Gives a shape layouts, fusion and 1 to 3 threads; seed 0 leaves it plain. Fails if the shape is
 * invalid. */
convoy_status convoy_random_request(const convoy_conv_shape *shape, uint64_t seed,
                                    struct conv_request *request);

/* The same for a layer of either type. An 8-bit one has wide weights for every fifth seed, from 3.
 */
convoy_status convoy_random_request_of(enum element_type type, const convoy_conv_shape *shape,
                                       uint64_t seed, struct conv_request *request);

#endif
