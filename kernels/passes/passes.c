#include "kernels/passes/passes.h"

#include "kernels/epilogue/store.h"
#include "kernels/prologue/load.h"
#include "kernels/tensor/tensor.h"

static void gather(struct image_layout layout, const void *image, void *dense) {
    if (layout.order == CONVOY_NCHW) {
        SIMD_NAME(convoy_transpose)
        (image, layout.pixels, dense, layout.channels, layout.channels, layout.pixels);
    } else {
        copy_runs(dense, layout.channels, image, layout.stride, layout.pixels, layout.channels);
    }
}

static void scatter(struct image_layout layout, const void *dense, void *image) {
    if (layout.order == CONVOY_NCHW) {
        SIMD_NAME(convoy_transpose)
        (dense, layout.channels, image, layout.pixels, layout.pixels, layout.channels);
    } else {
        copy_runs(image, layout.stride, dense, layout.channels, layout.pixels, layout.channels);
    }
}

static struct window pool_window(size_t size, size_t taps) {
    return (struct window){
        .size = size, .out_size = size / taps, .taps = taps, .stride = taps, .dilation = 1};
}

static void pool(const struct conv_problem *problem, const void *from, void *to) {
    const struct pool_params params = {
        .batch = 1,
        .channels = problem->shape.out_channels,
        .y = pool_window(problem->out_height, problem->pool_height),
        .x = pool_window(problem->out_width, problem->pool_width),
    };
    SIMD_NAME(convoy_max_pool)
    (&params, &(struct operands){.inputs = {from}, .output = to}, 0, params.y.out_size);
}

static void prologue(const struct conv_problem *problem, const struct operands *operands,
                     float *dense) {
    const struct load load = load_of(problem, operands, 0);
    const size_t channels = problem->shape.channels;
    convoy_load_pixels(&load, dense, channels, dense, channels,
                       problem->shape.height * problem->shape.width, channels);
}

static void finish(const struct epilogue *epilogue, const struct conv_problem *kernel_part,
                   const struct operands *operands) {
    const struct store store = store_of(epilogue, kernel_part->output_stride, operands);
    const size_t pixels = pooled_height(kernel_part) * pooled_width(kernel_part);
    const size_t channels = kernel_part->shape.out_channels;
    const size_t runs = store.stride == channels ? 1 : pixels, length = pixels * channels / runs;
    for (size_t run = 0; run < runs; run++) {
        for (size_t i = 0, at = run * store.stride; i < length; i += LANES, at += LANES) {
            store_sum(&store, at, length - i, false, vec_load_up_to(store.output + at, length - i));
        }
    }
    activate_stored(&store, 0, pixel_run(&store, pixels, channels));
}

const struct conv_passes SIMD_NAME(convoy_conv_passes) = {gather, scatter, prologue, pool, finish};
