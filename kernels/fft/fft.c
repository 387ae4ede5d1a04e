/* The FFT kernels of one instruction set. tasks.c has the algorithm. */
#include "kernels/define.h"
#include "kernels/fft/pack.h"
#include "kernels/fft/product.h"
#include "kernels/fft/tiles.h"

static const struct fft_steps steps = {
    .forward = convoy_fft_forward,
    .inverse = convoy_fft_inverse,
    .multiply_spectra = convoy_multiply_spectra,
    .multiply_bundle = convoy_multiply_bundle,
    .load_channels = convoy_load_channels,
    .store_channels = convoy_store_channels,
    .load_tiles = convoy_load_tiles,
    .store_tiles = convoy_store_tiles,
};

static void run(const struct fft_variant *variant, const struct fft_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    convoy_fft_run(&steps, plan, operands, first, end);
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    convoy_fft_pack(self->variant, convoy_fft_forward, filter, weights, bias, packed);
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    return convoy_fft_refuses(self, problem);
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    return convoy_fft_packed_bytes(self, filter);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    return convoy_fft_needs(self, problem);
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)packed;
    convoy_fft_plan(self, problem, plan);
}

/* Packing cannot see the image, so the size of a tile is the variant's: longer ones waste less on
 * their overlap, but more past the edge of a small image, and have larger spectra. */
#define FFT_KERNEL(label, reach)                                                                   \
    static const struct fft_variant label##_variant = {reach, LANES, LARGEST_RADIX};               \
    DEFINE_KERNEL(label, &label##_variant, .family = FAMILY_FFT, .error_bound = FFT_ERROR_BOUND,   \
                  .exact = false)

FFT_KERNEL(fft_short, 1.5);
FFT_KERNEL(fft_medium, 2.25);
FFT_KERNEL(fft_long, 4.5);
