/* What a model may ask for. Each limit is checked before the memory it guards is allocated. */
#ifndef CONVOY_MODEL_BOUNDS_H
#define CONVOY_MODEL_BOUNDS_H

#include <stddef.h>
#include <stdint.h>

#define MAX_FILE_BYTES ((size_t)INT32_MAX) /* Protocol Buffers' own limit */
#define MAX_NODES ((size_t)1000000)
#define MAX_RANK ((size_t)8)
#define MAX_NESTING ((size_t)32) /* of subgraphs and calls of functions, together */
/* The functions' bodies, less their large tensors, counted once for each call. */
#define MAX_CALLED_BYTES ((size_t)1 << 26)

/* MAX_TOTAL_BYTES bounds each of: what loading holds, a plan's constants, and a run's scratch.
 * A fuzzer gets small limits, so that it spends its time on logic instead of on filling memory. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MAX_TENSOR_BYTES ((size_t)1 << 16)
#define MAX_TOTAL_BYTES ((size_t)1 << 24)
#else
#define MAX_TENSOR_BYTES ((size_t)1 << 31)
#define MAX_TOTAL_BYTES ((size_t)1 << 33)
#endif

#endif
