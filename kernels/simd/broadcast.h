/* The step that register tiles are made of: one input, broadcast, times a row of weights. */
#ifndef CONVOY_KERNELS_SIMD_BROADCAST_H
#define CONVOY_KERNELS_SIMD_BROADCAST_H

#include "kernels/simd/simd.h"

#include <stdbool.h>

/* A full tile uses 15 or 16 of AVX2's registers. If GCC may place each broadcast itself, it moves
 * the sums around and spills one. So one register is set aside for all of them. Sanitizers would
 * not see the load. */
#if defined(SIMD_AVX2) && !defined(CONVOY_SANITIZED)
#if defined(__i386__)
#define SPARE_REGISTER "mm7"
#else
#define SPARE_REGISTER "mm15"
#endif
#define BROADCAST(instruction) instruction " %[input], %%y" SPARE_REGISTER "\n"
#define ACCUMULATE(n) "vfmadd231ps %[weights" #n "], %%y" SPARE_REGISTER ", %[sum" #n "]\n"
#define SUM(n) [sum##n] "+x"(sums[n])
#define WEIGHTS(n) [weights##n] "x"(row[n])
#define ACCUMULATE_ROW(instruction, memory)                                                        \
    if (vectors == 2) {                                                                            \
        __asm__ volatile(BROADCAST(instruction) ACCUMULATE(0) ACCUMULATE(1)                        \
                         : SUM(0), SUM(1)                                                          \
                         : WEIGHTS(0), WEIGHTS(1), [input] "m"(memory)                             \
                         : "x" SPARE_REGISTER);                                                    \
        return;                                                                                    \
    }                                                                                              \
    if (vectors == 3) {                                                                            \
        __asm__ volatile(BROADCAST(instruction) ACCUMULATE(0) ACCUMULATE(1) ACCUMULATE(2)          \
                         : SUM(0), SUM(1), SUM(2)                                                  \
                         : WEIGHTS(0), WEIGHTS(1), WEIGHTS(2), [input] "m"(memory)                 \
                         : "x" SPARE_REGISTER);                                                    \
        return;                                                                                    \
    }
#endif

/* Adds the float at `from`, or the `pair` of them, times each vector of `row` to that of `sums`. */
ALWAYS_INLINE void accumulate_row(const float *from, bool pair, const vec *row, size_t vectors,
                                  vec *sums) {
#ifdef ACCUMULATE_ROW
    if (pair) {
        ACCUMULATE_ROW("vbroadcastsd", *(const float(*)[2])from)
    } else {
        ACCUMULATE_ROW("vbroadcastss", *from)
    }
#endif
    const vec input = pair ? vec_broadcast_pair(from) : vec_broadcast(*from);
    UNROLLED
    for (size_t vector = 0; vector < vectors; vector++) {
        sums[vector] = vec_accumulate_in_order(input, row[vector], sums[vector]);
    }
}

#undef BROADCAST
#undef ACCUMULATE
#undef SUM
#undef WEIGHTS
#undef ACCUMULATE_ROW

#endif
