/* Portable C with the compiler's vector type, which becomes SSE2 on x86-64. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_GENERIC_H
#define CONVOY_KERNELS_SIMD_GENERIC_H

#define SIMD_NAME(name) name##_generic
#define SIMD_TEXT "generic"
#define SIMD_ISA ISA_GENERIC
#define REGISTERS 16

typedef float vec __attribute__((vector_size(16)));
typedef int lane_mask __attribute__((vector_size(16)));

#include "kernels/simd/four_lanes.h"

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
#if defined(__SSE__) && !defined(__AVX__) /* left to itself, GCC adds by way of the stack */
    __asm__("addps %1, %0" : "+x"(c) : "x"(a * b));
    return c;
#else
    return a * b + c;
#endif
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    return value;
}

#if defined(__SSE__) /* compilers make four instructions of the portable forms */

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return __builtin_ia32_maxps(a, b);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return __builtin_ia32_minps(a, b);
}

#else

ALWAYS_INLINE vec select_lanes(lane_mask take_a, vec a, vec b) {
    return (vec)((take_a & (lane_mask)a) | (~take_a & (lane_mask)b));
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return select_lanes(a > b, a, b);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return select_lanes(a < b, a, b);
}

#endif

#endif
