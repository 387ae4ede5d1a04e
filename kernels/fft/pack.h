/* Making the packed weights that layout.h describes. */
#ifndef CONVOY_KERNELS_FFT_PACK_H
#define CONVOY_KERNELS_FFT_PACK_H

#include "kernels/fft/tasks.h"

/* `bias` may be null, and `packed` arrives zeroed. */
void convoy_fft_pack(const struct fft_variant *variant, transform_fn *forward,
                     const struct conv_filter *filter, const float *weights, const float *bias,
                     float *packed);

#endif
