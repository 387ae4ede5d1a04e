/* Evening out a pointwise layer's channels, for the kernels that add one channel to another. Such a
 * sum loses the smaller one's digits, so each input and output channel gets a power of two that
 * brings its weights to a common size.
 *
 * `weights` are those of one vector of output channels, in a row for each tap, `step` apart. */
#ifndef CONVOY_KERNELS_POINTWISE_CHANNEL_SCALES_H
#define CONVOY_KERNELS_POINTWISE_CHANNEL_SCALES_H

#include "kernels/simd/simd.h"

/* Adds to each tap's entry of `sizes` how large its weights are, each beside its own channel's. */
#define convoy_add_tap_sizes SIMD_NAME(convoy_add_tap_sizes)
void convoy_add_tap_sizes(const float *weights, size_t step, size_t taps, float *sizes);

/* Turns the sizes of all the output channels' weights into what the inputs are multiplied by. An
 * input channel with small weights probably has large values, and the other way round, so moving
 * its weights' size over to it evens out both. */
#define convoy_choose_input_factors SIMD_NAME(convoy_choose_input_factors)
void convoy_choose_input_factors(float *sizes, size_t taps, size_t out_channels);

/* Divides the weights by the input factors and by the vector of `scales` that it chooses. */
#define convoy_scale_weights SIMD_NAME(convoy_scale_weights)
void convoy_scale_weights(float *weights, size_t step, size_t taps, const float *input_factors,
                          float *scales);

#endif
