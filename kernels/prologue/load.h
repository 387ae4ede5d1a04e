/* Reading a convolution's input through its prologue. */
#ifndef CONVOY_KERNELS_PROLOGUE_LOAD_H
#define CONVOY_KERNELS_PROLOGUE_LOAD_H

#include "kernels/kernel.h"
#include "kernels/simd/floats.h"

/* One image's prologue. */
struct load {
    enum prologue_kind kind;
    const float *scales, *shifts;
    struct clamp clamp;
};

static inline struct load load_of(const struct conv_problem *problem,
                                  const struct operands *operands, size_t image) {
    const float *numbers = operands->inputs[CONV_SCALES];
    const size_t channels = problem->shape.channels;
    switch (problem->prologue.kind) {
    case PROLOGUE_GATE:
        return (struct load){PROLOGUE_GATE, .scales = numbers + image * channels};
    case PROLOGUE_NORMALIZE:
        return (struct load){PROLOGUE_NORMALIZE, numbers, numbers + channels,
                             problem->prologue.clamp};
    default:
        return (struct load){.kind = PROLOGUE_NONE};
    }
}

/* `lanes` of a pixel's channels from `channel` on. `kind` is the load's own, as a constant. */
ALWAYS_INLINE vec load_input(enum prologue_kind kind, const struct load *load, const float *pixel,
                             size_t channel, size_t lanes) {
    const vec value = vec_load_up_to(pixel + channel, lanes);
    if (kind == PROLOGUE_NONE) {
        return value;
    }
    const vec scale = vec_load_up_to(load->scales + channel, lanes);
    if (kind == PROLOGUE_GATE) {
        return value * scale;
    }
    return vec_clamp(vec_fma(value, scale, vec_load_up_to(load->shifts + channel, lanes)),
                     vec_broadcast(load->clamp.min), vec_broadcast(load->clamp.max));
}

/* Copies NHWC pixels through the prologue. `to` may be `from`. Strides count floats. */
#define convoy_load_pixels SIMD_NAME(convoy_load_pixels)
void convoy_load_pixels(const struct load *load, float *to, size_t to_stride, const float *from,
                        size_t from_stride, size_t pixels, size_t channels);

#endif
