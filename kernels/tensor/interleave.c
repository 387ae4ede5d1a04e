/* A concatenation and a channel shuffle in one copy. A task is one pixel. */
#include "kernels/simd/simd.h"
#include "kernels/tensor/tensor.h"

/* `spread` puts a vector's first half in the even lanes, and its second half in the odd ones. */
ALWAYS_INLINE void interleave_vectors(const float *a, const float *b, float *to,
                                      const int32_t spread[LANES]) {
    const vec first = vec_shuffle(vec_load(a), spread), second = vec_shuffle(vec_load(b), spread);
    vec_store(to, vec_evens(first, second));
    vec_store(to + LANES, vec_odds(first, second));
}

ALWAYS_INLINE void interleave_pixel(const float *a, const float *b, float *to, size_t channels,
                                    const int32_t spread[LANES]) {
    if (channels < LANES) {
        for (size_t i = 0; i < channels; i++) {
            to[2 * i] = a[i];
            to[2 * i + 1] = b[i];
        }
        return;
    }
    const size_t last = channels - LANES; /* this vector may overlap the one before */
    for (size_t i = 0; i < last; i += LANES) {
        interleave_vectors(a + i, b + i, to + 2 * i, spread);
    }
    interleave_vectors(a + last, b + last, to + 2 * last, spread);
}

void SIMD_NAME(convoy_interleave)(const void *params, const struct operands *operands, size_t first,
                                  size_t end) {
    const struct interleave_params p = *(const struct interleave_params *)params;
    const float *a = operands->inputs[0], *b = operands->inputs[1];
    float *to = operands->output;
    int32_t spread[LANES];
    for (int32_t lane = 0; lane < LANES; lane++) {
        spread[lane] = lane / 2 + lane % 2 * (LANES / 2);
    }
    for (size_t pixel = first; pixel < end; pixel++) {
        interleave_pixel(a + pixel * p.a_stride, b + pixel * p.b_stride,
                         to + pixel * 2 * p.channels, p.channels, spread);
    }
}

struct tensor_needs SIMD_NAME(convoy_interleave_needs)(const void *params) {
    const struct interleave_params *p = params;
    return (struct tensor_needs){.tasks = p->pixels,
                                 .cycles = (double)(p->pixels * 2 * p->channels) * MOVE_CYCLES};
}
