/* How an FFT kernel cuts up one problem. Tiles are numbered along rows, through all the images.
 *
 * A plane is one tile in scratch, as rows of complex vectors. Usually its lanes are channels. With
 * too few channels to fill them, they are tiles instead, and each channel has a plane. */
#ifndef CONVOY_KERNELS_FFT_PLAN_H
#define CONVOY_KERNELS_FFT_PLAN_H

#include "kernels/fft/layout.h"
#include "kernels/padding.h"

enum {
    PRODUCT_ROWS = 4 /* that share each vector of a matrix product */
};

/* Along one axis. */
struct fft_cut {
    size_t tiles, outputs; /* the last tile may have fewer outputs */
};

/* A block is the tiles that are transformed together, and then share the weights. Its input planes
 * start the scratch. A task is one output vector of one block; with tiles in the lanes, it is all
 * of the block's channels. Steps and offsets count floats. */
struct fft_plan {
    struct conv_problem problem;
    struct fft_layout layout;
    struct fft_cut down, across;
    size_t tiles, blocks, block_tiles;

    bool tiles_in_lanes;
    bool bundles_first; /* tasks finish a bundle before the next, and not a block before the next */
    bool flat_activation;           /* it treats all channels alike */
    size_t bundles, bundle_vectors; /* that tasks tell apart */

    size_t row_step, plane_step;
    size_t tile_planes;          /* input planes of one tile, or of one vector of tiles */
    size_t outputs, output_step; /* the first output plane, and from one to the next */
    size_t scratch_floats;
    int32_t first_inputs[16]; /* for each output lane of a bundle, the first lane of its group */
};

/* Whether a vector holds several groups, whose products go lane by lane. */
static inline bool multiplies_bundles(const struct fft_plan *plan) {
    return plan->layout.bundle_groups > 1 && !plan->tiles_in_lanes;
}

/* Where a tile lies. Pixels are numbered through all the images. */
struct fft_tile {
    struct overlap rows, columns;
    size_t input_pixel; /* the first one that is inside the image */
    size_t output_pixel, out_height, out_width;
};

void convoy_fft_locate(const struct fft_plan *plan, size_t index, struct fft_tile *tile);

void convoy_fft_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                     struct fft_plan *plan);
struct conv_needs convoy_fft_needs(const struct conv_kernel *self,
                                   const struct conv_problem *problem);

#endif
