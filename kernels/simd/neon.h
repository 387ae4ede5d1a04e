/* NEON: 32 registers of 4 floats. It also builds for 32-bit Arm, which has 16. See simd.h. */
#ifndef CONVOY_KERNELS_SIMD_NEON_H
#define CONVOY_KERNELS_SIMD_NEON_H

#include <arm_neon.h>

#define SIMD_NAME(name) name##_neon
#define SIMD_TEXT "neon"
#define SIMD_ISA ISA_NEON
#define REGISTERS 32

typedef float32x4_t vec;

#include "kernels/simd/four_lanes.h"

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
#if defined(__ARM_FEATURE_FMA)
    return vfmaq_f32(c, a, b);
#else /* older 32-bit cores */
    return vmlaq_f32(c, a, b);
#endif
}

ALWAYS_INLINE vec vec_in_register(vec value) {
    __asm__("" : "+w"(value));
    return value;
}

ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return vmaxq_f32(a, b);
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return vminq_f32(a, b);
}

#endif
