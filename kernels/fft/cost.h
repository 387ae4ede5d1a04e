/* What an FFT kernel's plan needs, and how long it will take. */
#ifndef CONVOY_KERNELS_FFT_COST_H
#define CONVOY_KERNELS_FFT_COST_H

#include "kernels/fft/plan.h"

struct conv_needs convoy_fft_estimate(const struct fft_plan *plan);

#endif
