#include "kernels/winograd/tiling.h"

#include "kernels/padding.h"

void convoy_transform_inputs(const struct tiling *tiling, const struct operands *operands,
                             const struct block *block) {
    const convoy_conv_shape *shape = &tiling->problem.shape;
    const size_t pixel_step = tiling->problem.input_stride, stride = tiling->axis.stride;
    struct input_tile input = {
        .values = {.row_step = place_count(tiling->axis) * tiling->values.place_step,
                   .column_step = tiling->values.place_step},
        .image = input_image(&tiling->problem, operands, block->image) +
                 block->group * tiling->group_inputs,
        .row_step = shape->dilation_y * shape->width * pixel_step,
        .column_step = shape->dilation_x * pixel_step,
    };
    for (size_t i = 0; i < block->list.count; i++) {
        const struct tile *tile = &block->list.tiles[i];
        /* Above or left of the image these wrap around. */
        const size_t y = tile->down.first * stride - shape->pad_top;
        const size_t x = tile->across.first * stride - shape->pad_left;
        input.values.rows = place_count(tile->down.passes->axis);
        input.values.columns = place_count(tile->across.passes->axis);
        input.rows_inside =
            positions_inside(y, input.values.rows, shape->dilation_y, shape->height);
        input.columns_inside =
            positions_inside(x, input.values.columns, shape->dilation_x, shape->width);
        float *values = block->values + slot_of(&block->list, tile) * tiling->values.tile_step;
        for (size_t channel = 0; channel < tiling->group_inputs;
             channel += tiling->values.chunk, values += tiling->values.chunk_step) {
            input.corner = (y * shape->width + x) * pixel_step + channel;
            input.values.first = values;
            input.values.channels = size_min(tiling->values.chunk, tiling->group_inputs - channel);
            tile->down.passes->input_down(&input);
            tile->across.passes->input_across(&input.values);
        }
    }
}

/* The tile's top left pixel in the output, after the pool. */
static size_t output_pixel(const struct conv_problem *problem, size_t width,
                           const struct tile *tile) {
    return has_pool(problem) ? tile->down.first / problem->pool_height * width +
                                   tile->across.first / problem->pool_width
                             : tile->down.first * width + tile->across.first;
}

void convoy_transform_outputs(const struct tiling *tiling, const struct operands *operands,
                              const struct block *block, struct panel panel) {
    const struct conv_problem *problem = &tiling->problem;
    const size_t width = pooled_width(problem);
    const struct store store =
        store_at(problem_store(problem, operands), block->image * pooled_height(problem) * width,
                 panel.first_channel);
    struct output_tile output = {
        .products = {.row_step = place_count(tiling->axis) * tiling->products.place_step,
                     .column_step = tiling->products.place_step,
                     .channels = panel.channels},
        .bias = packed_part(operands, 0) + panel.first_slot,
        .row_step = problem->shape.dilation_y * width * store.stride,
        .pool_height = problem->pool_height,
        .pool_width = problem->pool_width,
    };
    for (size_t i = 0; i < block->list.count; i++) {
        const struct tile *tile = &block->list.tiles[i];
        const struct tile *next = i + 1 < block->list.count ? tile + 1 : tile;
        const size_t pixel = output_pixel(problem, width, tile);
        output.products.first =
            block->products + slot_of(&block->list, tile) * tiling->products.tile_step;
        output.products.columns = place_count(tile->across.passes->axis);
        output.store = store_at(store, pixel, 0);
        output.store.stride *= problem->shape.dilation_x;
        output.rows = tile->down.outputs;
        output.columns = tile->across.outputs;
        output.ahead = (output_pixel(problem, width, next) - pixel) * store.stride;
        tile->down.passes->output_down(&output.products);
        tile->across.passes->output_across(&output);
        activate_stored(&output.store, 0,
                        (struct pixel_block){output.rows / output.pool_height, output.row_step,
                                             output.columns / output.pool_width,
                                             output.store.stride, panel.channels});
    }
}
