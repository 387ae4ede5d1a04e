/* The passes around an 8-bit kernel. It never needs one for a prologue or an epilogue. */
#include "kernels/passes/passes.h"

#include "kernels/simd/simd.h"

struct steps {
    size_t pixel, channel;
};

static struct steps steps_of(struct image_layout layout) {
    return layout.order == CONVOY_NCHW ? (struct steps){1, layout.pixels}
                                       : (struct steps){layout.stride, 1};
}

static void copy_run(const uint8_t *restrict from, uint8_t *restrict to, size_t count,
                     uint8_t flip) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i] ^ flip;
    }
}

/* A transposition goes in blocks of pixels, so that both sides stay in the cache. */
static void copy_image(struct image_layout layout, const uint8_t *from, struct steps from_steps,
                       uint8_t *to, struct steps to_steps) {
    const uint8_t flip = layout.is_signed ? 0x80 : 0;
    const size_t block = layout.order == CONVOY_NCHW ? 64 : 1;
    if (block == 1 && from_steps.pixel == to_steps.pixel) {
        copy_run(from, to, layout.pixels * layout.channels, flip);
        return;
    }
    for (size_t first = 0; first < layout.pixels; first += block) {
        if (block == 1) {
            copy_run(from + first * from_steps.pixel, to + first * to_steps.pixel, layout.channels,
                     flip);
            continue;
        }
        const size_t end = size_min(first + block, layout.pixels);
        for (size_t channel = 0; channel < layout.channels; channel++) {
            for (size_t pixel = first; pixel < end; pixel++) {
                to[pixel * to_steps.pixel + channel * to_steps.channel] =
                    from[pixel * from_steps.pixel + channel * from_steps.channel] ^ flip;
            }
        }
    }
}

/* Most networks start with a colour picture. Compilers turn this loop into shuffles. */
static void interleave_three(const uint8_t *restrict planes, size_t pixels, uint8_t *restrict to,
                             uint8_t flip) {
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        UNROLLED
        for (size_t channel = 0; channel < 3; channel++) {
            to[3 * pixel + channel] = planes[channel * pixels + pixel] ^ flip;
        }
    }
}

static void gather(struct image_layout layout, const void *image, void *dense) {
    if (!IS_FALLBACK && layout.order == CONVOY_NCHW && layout.channels == 3) {
        interleave_three(image, layout.pixels, dense, layout.is_signed ? 0x80 : 0);
        return;
    }
    copy_image(layout, image, steps_of(layout), dense, (struct steps){layout.channels, 1});
}

static void scatter(struct image_layout layout, const void *dense, void *image) {
    copy_image(layout, dense, (struct steps){layout.channels, 1}, image, steps_of(layout));
}

static void keep_larger(const uint8_t *restrict from, uint8_t *restrict to, size_t count) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i] > to[i] ? from[i] : to[i];
    }
}

static void pool(const struct conv_problem *problem, const void *from, void *to) {
    const size_t channels = problem->shape.out_channels, width = pooled_width(problem);
    memset(to, 0, pooled_height(problem) * width * channels);
    for (size_t y = 0; y < pooled_height(problem) * problem->pool_height; y++) {
        const uint8_t *source = (const uint8_t *)from + y * problem->out_width * channels;
        uint8_t *target = (uint8_t *)to + y / problem->pool_height * width * channels;
        for (size_t x = 0; x < width; x++, target += channels) {
            for (size_t i = 0; i < problem->pool_width; i++, source += channels) {
                keep_larger(source, target, channels);
            }
        }
    }
}

const struct conv_passes SIMD_NAME(convoy_byte_passes) = {
    .gather = gather, .scatter = scatter, .pool = pool};
