/* What the two-dimensional kernels share: transforming a block of tiles into the scratch, and its
 * products out of the scratch. They differ in how they multiply. */
#ifndef CONVOY_KERNELS_WINOGRAD_TILING_H
#define CONVOY_KERNELS_WINOGRAD_TILING_H

#include "kernels/gemm/panels.h"
#include "kernels/winograd/blocks.h"

/* The values or the products, in the scratch. All count floats. */
struct scratch_part {
    size_t start, place_step, tile_step;
    size_t chunk, chunk_step; /* the values are written this many channels at a time */
};

struct tiling {
    struct conv_problem problem;
    struct tile_axis axis;
    struct cut down, across;
    size_t tiles;        /* in one image */
    size_t group_inputs; /* channels */
    struct scratch_part values, products;
};

/* Leaves the scratch for the kernel to lay out. */
static inline struct tiling cut_image(const struct tile_transforms *transforms,
                                      const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    struct tiling tiling = {
        .problem = *problem,
        .axis = transforms->forms[0].axis,
        .down =
            cut_axis(transforms, pooled_height(problem) * problem->pool_height, shape->dilation_y),
        .across =
            cut_axis(transforms, pooled_width(problem) * problem->pool_width, shape->dilation_x),
        .group_inputs = shape->channels / shape->groups,
    };
    tiling.tiles = tiling.down.tiles * tiling.across.tiles;
    return tiling;
}

struct block {
    size_t image;
    size_t group; /* whose values the scratch holds; SIZE_MAX at first */
    struct tile_list list;
    float *values, *products;
};

/* Each image is cut evenly into `blocks`, and `index` counts through the whole batch. */
static inline void start_block(const struct tile_transforms *transforms,
                               const struct tiling *tiling, size_t blocks, size_t index,
                               const struct operands *operands, struct block *block) {
    const size_t within = index % blocks;
    block->image = index / blocks;
    block->group = SIZE_MAX;
    block->values = (float *)operands->scratch + tiling->values.start;
    block->products = (float *)operands->scratch + tiling->products.start;
    list_tiles(transforms, &tiling->down, &tiling->across, within * tiling->tiles / blocks,
               (within + 1) * tiling->tiles / blocks, &block->list);
}

#define convoy_transform_inputs SIMD_NAME(convoy_transform_inputs)
void convoy_transform_inputs(const struct tiling *tiling, const struct operands *operands,
                             const struct block *block);

/* The bias starts the packed weights. */
#define convoy_transform_outputs SIMD_NAME(convoy_transform_outputs)
void convoy_transform_outputs(const struct tiling *tiling, const struct operands *operands,
                              const struct block *block, struct panel panel);

static inline unsigned tile_extras(struct tile_axis axis, const struct conv_problem *problem) {
    const size_t outputs = axis.form.outputs;
    const bool windows_fit_tiles = outputs % problem->pool_height == 0 &&
                                   outputs % problem->pool_width == 0 &&
                                   problem->shape.dilation_y * problem->shape.dilation_x == 1;
    return EXTRA_STRIDES_AND_EPILOGUE | (windows_fit_tiles ? EXTRA_POOL : 0);
}

#endif
