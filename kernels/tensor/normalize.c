/* BatchNormalization where no convolution can take it over. A task is one pixel. */
#include "kernels/prologue/load.h"
#include "kernels/tensor/tensor.h"

void SIMD_NAME(convoy_normalize)(const void *params, const struct operands *operands, size_t first,
                                 size_t end) {
    const struct normalize_params *p = params;
    const float *from = operands->inputs[0], *numbers = operands->inputs[1];
    float *to = operands->output;
    const struct load load = {PROLOGUE_NORMALIZE, numbers, numbers + p->channels, p->clamp};
    convoy_load_pixels(&load, to + first * p->output_stride, p->output_stride,
                       from + first * p->input_stride, p->input_stride, end - first, p->channels);
}

struct tensor_needs SIMD_NAME(convoy_normalize_needs)(const void *params) {
    const struct normalize_params *p = params;
    return (struct tensor_needs){.tasks = p->pixels,
                                 .cycles = (double)(p->pixels * p->channels) * MOVE_CYCLES};
}
