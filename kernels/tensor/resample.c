/* Interpolation along one axis. */
#include "kernels/tensor/merge.h"
#include "kernels/tensor/tensor.h"

ALWAYS_INLINE void blend_slices(const float *from, const struct tap *taps, size_t tap_count,
                                float *to, size_t inner) {
    if (inner == 1) {
        float sum = 0;
        for (size_t tap = 0; tap < tap_count; tap++) {
            sum += taps[tap].weight * from[taps[tap].index];
        }
        *to = sum;
        return;
    }
    for (size_t i = 0; i < inner; i += LANES) {
        vec sum = vec_zero();
        for (size_t tap = 0; tap < tap_count; tap++) {
            const vec value = vec_load_up_to(from + taps[tap].index * inner + i, inner - i);
            sum = vec_fma(value, vec_broadcast(taps[tap].weight), sum);
        }
        vec_store_up_to(to + i, sum, inner - i);
    }
}

/* Linear interpolation between two long slices. An enlarged image is often too large for the near
 * caches, so the lines that it will fill are fetched ahead. */
static void blend_two_slices(const float *from, const struct tap *taps, float *to, size_t inner) {
    enum {
        PREFETCH_FLOATS = 1024
    };
    const float *a = from + taps[0].index * inner, *b = from + taps[1].index * inner;
    const vec a_weight = vec_broadcast(taps[0].weight), b_weight = vec_broadcast(taps[1].weight);
    for (size_t next = 0; next < inner; next += LANES) {
        const size_t i = size_min(next, inner - LANES); /* the last vector may overlap */
        PREFETCH(to + i + PREFETCH_FLOATS, 1, 3);
        vec_store(to + i, vec_fma(vec_load(b + i), b_weight, vec_load(a + i) * a_weight));
    }
}

/* Shrinking an axis with antialiasing can take any number of taps. */
static void blend_many_slices(const float *from, const struct tap *taps, size_t tap_count,
                              float *to, size_t inner) {
    for (size_t first = 0; first < inner; first += STRIP_FLOATS) {
        const size_t count = size_min(STRIP_FLOATS, inner - first);
        double totals[STRIP_FLOATS] = {0};
        for (size_t tap = 0; tap < tap_count; tap++) {
            const float *slice = from + taps[tap].index * inner + first;
            for (size_t i = 0; i < count; i++) {
                totals[i] += (double)taps[tap].weight * slice[i];
            }
        }
        for (size_t i = 0; i < count; i++) {
            to[first + i] = (float)totals[i];
        }
    }
}

ALWAYS_INLINE void resample(struct resample_params p, size_t tap_count,
                            const struct operands *operands, size_t first, size_t end) {
    const size_t inner = p.axis.inner, block = p.axis.size * inner;
    const float *from = (const float *)operands->inputs[0] + first / p.count * block;
    const struct tap *taps = operands->inputs[1];
    float *to = operands->output;
    for (size_t task = first, slice = first % p.count; task < end; task++) {
        if (tap_count == 2 && inner >= LANES) {
            blend_two_slices(from, taps + slice * tap_count, to + task * inner, inner);
        } else if (tap_count <= SUM_BLOCK) {
            blend_slices(from, taps + slice * tap_count, tap_count, to + task * inner, inner);
        } else {
            blend_many_slices(from, taps + slice * tap_count, tap_count, to + task * inner, inner);
        }
        if (++slice == p.count) {
            slice = 0;
            from += block;
        }
    }
}

/* A task is one slice of the output. */
void SIMD_NAME(convoy_resample)(const void *params, const struct operands *operands, size_t first,
                                size_t end) {
    const struct resample_params p = *(const struct resample_params *)params;
    if (p.taps == 2) {
        resample(p, 2, operands, first, end);
    } else {
        resample(p, p.taps, operands, first, end);
    }
}

struct tensor_needs SIMD_NAME(convoy_resample_needs)(const void *params) {
    const struct resample_params *p = params;
    const size_t slices = p->axis.outer * p->count;
    const double each_tap = 1 + (double)p->axis.inner * MOVE_CYCLES / 2;
    return (struct tensor_needs){.tasks = slices,
                                 .cycles = (double)slices * (double)p->taps * each_tap};
}
