/* Elementwise kernels on bytes compute only on dense runs of whole vectors. A pixel's channels are
 * often too few to fill one, so short rows, broadcasts and tails are gathered into such runs. */
#ifndef CONVOY_KERNELS_TENSOR_INT8_RUNS_H
#define CONVOY_KERNELS_TENSOR_INT8_RUNS_H

#include "kernels/simd/integers.h"
#include "kernels/tensor/cursor.h"
#include "kernels/tensor/quantized.h"

struct byte_run {
    const uint8_t *a, *b; /* the second is null if the step has one input */
    const uint8_t *table;
    uint8_t *out;
    size_t count; /* a multiple of sizeof(ivec) */
};

typedef void byte_run_fn(const void *params, const struct byte_run *run);

/* Calls `function` until it has covered some of a walk's tasks. `params` starts with the walk. */
void SIMD_NAME(convoy_for_each_byte_run)(const void *params, const struct operands *operands,
                                         size_t first, size_t end, byte_run_fn *function);

#endif
