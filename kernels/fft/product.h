/* Multiplying spectra by the filters', and summing over a group's input channels. Every way of
 * doing so adds the same products in the same order. */
#ifndef CONVOY_KERNELS_FFT_PRODUCT_H
#define CONVOY_KERNELS_FFT_PRODUCT_H

#include "kernels/fft/transform.h"

#define convoy_multiply_spectra SIMD_NAME(convoy_multiply_spectra)
#define convoy_multiply_bundle SIMD_NAME(convoy_multiply_bundle)
multiply_spectra_fn convoy_multiply_spectra;
multiply_bundle_fn convoy_multiply_bundle;

#endif
