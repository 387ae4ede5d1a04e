/* Moving tiles between images and planes. Each row is transformed while it is in the first-level
 * cache: after it is loaded, and back again before it is stored. */
#ifndef CONVOY_KERNELS_FFT_TILES_H
#define CONVOY_KERNELS_FFT_TILES_H

#include "kernels/fft/transform.h"

#define convoy_load_channels SIMD_NAME(convoy_load_channels)
#define convoy_store_channels SIMD_NAME(convoy_store_channels)
#define convoy_load_tiles SIMD_NAME(convoy_load_tiles)
#define convoy_store_tiles SIMD_NAME(convoy_store_tiles)
move_channels_fn convoy_load_channels, convoy_store_channels;
move_tiles_fn convoy_load_tiles, convoy_store_tiles;

#endif
