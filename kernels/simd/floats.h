/* Copying and clearing runs of floats that are too short to be worth a call to the C library. */
#ifndef CONVOY_KERNELS_SIMD_FLOATS_H
#define CONVOY_KERNELS_SIMD_FLOATS_H

#include "kernels/simd/simd.h"

static inline void copy_floats(float *to, const float *from, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec_store(to + i, vec_in_register(vec_load(from + i)));
    }
    if (i < count) {
        vec_store_first(to + i, vec_load_first(from + i, count - i), count - i);
    }
}

static inline void clear_floats(float *to, size_t count) {
    const vec zero = vec_in_register(vec_zero()); /* or the loop becomes a call to memset */
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec_store(to + i, zero);
    }
    if (i < count) {
        vec_store_first(to + i, zero, count - i);
    }
}

/* Copies `runs` runs of `length` floats. The steps lead from each run's start to the next's. */
static inline void copy_runs(float *to, size_t to_step, const float *from, size_t from_step,
                             size_t runs, size_t length) {
    if (to_step == length && from_step == length) {
        length *= runs;
        runs = 1;
    }
    for (size_t run = 0; run < runs; run++) {
        copy_floats(to + run * to_step, from + run * from_step, length);
    }
}

#endif
