#include "kernels/fft/pack.h"

#include <math.h>
#include <string.h>

/* A line is a polynomial modulo x^length - exp(2 pi i turns). Each pass splits every block's
 * modulus into `radix` factors of the same form, so a block has its own angle, and radix - 1
 * factors. */
static void write_twiddles(const struct fft_line *line, double turns, float *packed) {
    const double full_turn = 6.283185307179586;
    float *twiddle = packed + line->twiddles;
    for (size_t pass = 0; pass < line->passes; pass++) {
        const size_t radix = line->pass[pass].radix, blocks = line->pass[pass].blocks;
        for (size_t block = 0; block < blocks; block++) {
            size_t reversed = 0;
            for (size_t digit = pass, rest = block; digit-- > 0; rest /= line->pass[digit].radix) {
                reversed = reversed * line->pass[digit].radix + rest % line->pass[digit].radix;
            }
            const double angle = full_turn * (turns + (double)reversed) / (double)(blocks * radix);
            for (size_t leg = 1; leg < radix; leg++) {
                *twiddle++ = (float)cos(angle * (double)leg);
                *twiddle++ = (float)sin(angle * (double)leg);
            }
        }
    }
}

/* A layer correlates, so tap t goes to position -t. Along a row, wrapping around changes its sign.
 * The scale is the one that the inverse transform leaves out. */
static void place_filter(const struct fft_layout *layout, const struct conv_filter *filter,
                         const float *taps, float *place) {
    const size_t half = layout->row.length, step = 2 * layout->lanes * layout->group_inputs;
    const float scale = 1 / (float)(half * layout->height);
    for (size_t y = 0; y < filter->height; y++) {
        const size_t row = y > 0 ? layout->height - y : 0;
        for (size_t x = 0; x < filter->width; x++) {
            const size_t position = x > 0 ? layout->width - x : 0;
            const size_t imaginary = position >= half, column = position - imaginary * half;
            place[(column * layout->height + row) * step + imaginary * layout->lanes] =
                *taps++ * (x > 0 ? -scale : scale);
        }
    }
}

/* Of one output vector. The filters of all its input channels are interleaved. */
static void transform_filters(const struct fft_layout *layout, transform_fn *forward,
                              const float *packed, float *spectra) {
    const size_t complex_floats = 2 * layout->lanes;
    const size_t row_step = layout->group_inputs * complex_floats;
    const size_t column_step = layout->height * row_step;
    const struct upcoming_lines nothing = lines_from(packed, 0, 0);
    for (size_t row = 0; row < column_step; row += complex_floats) {
        forward(&layout->row, packed, spectra + row, column_step, nothing);
    }
    for (size_t column = 0; column < layout->row.length; column++, spectra += column_step) {
        for (size_t input = 0; input < row_step; input += complex_floats) {
            forward(&layout->column, packed, spectra + input, row_step, nothing);
        }
    }
}

void convoy_fft_pack(const struct fft_variant *variant, transform_fn *forward,
                     const struct conv_filter *filter, const float *weights, const float *bias,
                     float *packed) {
    struct fft_layout layout;
    convoy_fft_lay_out(variant, filter, &layout);
    if (bias) {
        memcpy(packed, bias, filter->out_channels * sizeof(float));
    }
    write_twiddles(&layout.row, 0.25, packed);
    write_twiddles(&layout.column, 0, packed);
    const size_t taps = filter->height * filter->width, inputs = layout.group_inputs;
    for (size_t vector = 0; vector < layout.bundles * layout.bundle_vectors; vector++) {
        const struct channel_range outputs =
            convoy_fft_channels(&layout, layout.group_outputs, filter->out_channels,
                                vector / layout.bundle_vectors, vector % layout.bundle_vectors);
        float *spectra = packed + layout.spectra + vector * layout.vector_floats;
        for (size_t input = 0; input < inputs; input++) {
            for (size_t lane = 0; lane < outputs.count; lane++) {
                place_filter(&layout, filter,
                             weights + ((outputs.first + lane) * inputs + input) * taps,
                             spectra + 2 * input * layout.lanes + lane);
            }
        }
        transform_filters(&layout, forward, packed, spectra);
    }
}
