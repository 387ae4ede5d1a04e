/* Fast Fourier transforms of one line of complex vectors, in place. Each lane is a signal of its
 * own, so no value ever changes lanes. Frequencies come out in digit-reversed order. The product
 * does not mind, and the inverse takes that order back. */
#ifndef CONVOY_KERNELS_FFT_TRANSFORM_H
#define CONVOY_KERNELS_FFT_TRANSFORM_H

#include "kernels/fft/tasks.h"
#include "kernels/simd/simd.h"

#define LARGEST_RADIX (REGISTERS == 32 ? 8 : 4)

enum {
    COMPLEX_FLOATS = 2 * LANES
};

struct complex_vec {
    vec re, im;
};

ALWAYS_INLINE struct complex_vec complex_load(const float *from) {
    return (struct complex_vec){vec_load(from), vec_load(from + LANES)};
}

ALWAYS_INLINE void complex_store(float *to, struct complex_vec value) {
    vec_store(to, value.re);
    vec_store(to + LANES, value.im);
}

/* The address may lie past the end of its buffer. */
ALWAYS_INLINE void prefetch_at(const float *start, size_t offset) {
    const uintptr_t address = (uintptr_t)start + offset * sizeof(float);
    PREFETCH((const void *)address, 0, 3); // NOLINT(performance-no-int-to-ptr)
}

#define convoy_fft_forward SIMD_NAME(convoy_fft_forward)
#define convoy_fft_inverse SIMD_NAME(convoy_fft_inverse)
transform_fn convoy_fft_forward, convoy_fft_inverse;

#endif
