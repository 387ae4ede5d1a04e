/* Dequantises an NHWC image into NCHW planes. Four channels make one lane, so the transpose moves a
 * quarter of what it would in floats. A task is a run of pixels of one image. */
#include "kernels/simd/integers.h"
#include "kernels/tensor/quantized.h"

enum {
    TASK_PIXELS = 16 * LANES,
    PLANES_AHEAD = 3
};

/* Bytes past the pixel's channels are read, and not used, unless they lie past `end`. */
ALWAYS_INLINE vec load_channels(const uint8_t *from, const uint8_t *end) {
    vec value = vec_zero();
    if ((size_t)(end - from) >= sizeof value) {
        memcpy(&value, from, sizeof value);
    } else {
        uint8_t last[sizeof value] = {0};
        memcpy(last, from, (size_t)(end - from));
        memcpy(&value, last, sizeof value);
    }
    return value;
}

/* Row i of `quads` gets the channels from 4 i on, of each pixel. */
static void transpose_quads(const uint8_t *from, const uint8_t *end, size_t stride, size_t pixels,
                            float quads[LANES][TASK_PIXELS]) {
    for (size_t first = 0; first < pixels; first += LANES) {
        vec rows[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            rows[i] = load_channels(from + size_min(first + i, pixels - 1) * stride, end);
        }
        vec_transpose(rows);
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            vec_store(quads[i] + first, rows[i]);
        }
    }
}

void SIMD_NAME(convoy_dequantize_planes)(const void *params, const struct operands *operands,
                                         size_t first, size_t end) {
    const struct planes_params p = *(const struct planes_params *)params;
    const size_t runs = divide_up(p.pixels, TASK_PIXELS);
    const ivec zero_point = ivec_broadcast(p.zero_point);
    _Alignas(vec) float quads[LANES][TASK_PIXELS];
    for (size_t task = first; task < end; task++) {
        const size_t image = task / runs, pixel = task % runs * TASK_PIXELS;
        const size_t pixels = size_min(TASK_PIXELS, p.pixels - pixel);
        const uint8_t *from =
            (const uint8_t *)operands->inputs[0] + (image * p.pixels + pixel) * p.stride;
        for (size_t channel = 0; channel < p.channels; channel++) {
            const size_t within = channel % sizeof(vec);
            if (within == 0) {
                transpose_quads(from + channel, from + (pixels - 1) * p.stride + p.channels,
                                p.stride, pixels, quads);
            }
            float *to =
                (float *)operands->output + (image * p.channels + channel) * p.pixels + pixel;
            /* The planes are too many for the hardware's prefetchers to follow. */
            const float *ahead = to + size_min(PLANES_AHEAD, p.channels - 1 - channel) * p.pixels;
            for (size_t i = 0; i < pixels; i += LANES) {
                PREFETCH(ahead + i, 1, 3);
                const ivec bytes = ivec_load(quads[within / 4] + i) >> within % 4 * 8 & UINT8_MAX;
                vec_store_up_to(to + i, vec_of_ivec(bytes - zero_point) * p.scale, pixels - i);
            }
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_dequantize_planes_needs)(const void *params) {
    const struct planes_params *p = params;
    return (struct tensor_needs){.tasks = p->batch * divide_up(p->pixels, TASK_PIXELS),
                                 .cycles = (double)(p->batch * p->pixels * p->channels) * 2 *
                                           MOVE_CYCLES};
}
