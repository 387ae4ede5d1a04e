#include "kernels/fft/layout.h"

#include "core/memory.h"
#include "core/size.h"

#include <math.h>

enum {
    SHORTEST_FILTER = 7,
    LONGEST_FILTER = 1 << 16,
    MOST_GROUP_INPUTS = 4096,
    MOST_PACKED_BYTES = 256 << 20
};

/* The least power of two, times 2, 6 or 18, that is long enough. */
static size_t tile_side(const struct fft_variant *variant, size_t taps) {
    const size_t least = (size_t)ceil(variant->reach * (double)taps);
    size_t best = SIZE_MAX;
    for (size_t threes = 1; threes <= 9; threes *= 3) {
        size_t side = 2 * threes;
        while (side < least) {
            side *= 2;
        }
        best = size_min(best, side);
    }
    return best;
}

static void add_pass(struct fft_line *line, uint32_t radix) {
    const uint32_t block = line->passes ? line->pass[line->passes - 1].leg : (uint32_t)line->length;
    line->pass[line->passes++] =
        (struct fft_pass){radix, (uint32_t)line->length / block, block / radix};
}

/* Factors of three go last. The legs of a butterfly then lie no power of two apart, and so fall in
 * different cache sets. */
static void plan_line(size_t length, size_t largest_radix, size_t twiddles, struct fft_line *line) {
    *line = (struct fft_line){.length = length, .twiddles = twiddles};
    const size_t threes = (length % 3 == 0) + (length % 9 == 0);
    const size_t most_twos = (size_t)__builtin_ctzll(largest_radix);
    size_t twos = (size_t)__builtin_ctzll(length);
    /* Each three can take a two with it, as radix 6. */
    for (size_t left = divide_up(twos - size_min(twos, threes), most_twos); left > 0; left--) {
        const size_t taken = size_min(divide_up(twos, left), most_twos);
        add_pass(line, 1U << taken);
        twos -= taken;
    }
    for (size_t i = 0; i < threes; i++) {
        add_pass(line, i < twos ? 6 : 3);
    }
}

void convoy_fft_lay_out(const struct fft_variant *variant, const struct conv_filter *filter,
                        struct fft_layout *layout) {
    const size_t lanes = layout->lanes = variant->lanes;
    layout->height = filter->height > 1 ? tile_side(variant, filter->height) : 1;
    layout->width = filter->width > 1 ? tile_side(variant, filter->width) : 2;
    layout->group_inputs = filter->channels / filter->groups;
    layout->group_outputs = filter->out_channels / filter->groups;
    const size_t fitting = lanes / size_max(layout->group_inputs, layout->group_outputs);
    layout->bundle_groups = size_min(size_max(fitting, 1), filter->groups);
    layout->bundles = divide_up(filter->groups, layout->bundle_groups);
    layout->bundle_vectors = divide_up(layout->group_outputs, lanes);

    const size_t bias_floats = filter->out_channels + lanes;
    plan_line(layout->width / 2, variant->largest_radix, bias_floats, &layout->row);
    plan_line(layout->height, variant->largest_radix, bias_floats + layout->width, &layout->column);
    layout->spectra =
        round_up(layout->column.twiddles + 2 * layout->height, CACHE_LINE / sizeof(float));
    layout->vector_floats = layout->height * layout->width * layout->group_inputs * lanes;
    layout->bytes =
        (layout->spectra + layout->bundles * layout->bundle_vectors * layout->vector_floats) *
        sizeof(float);
}

struct channel_range convoy_fft_channels(const struct fft_layout *layout, size_t per_group,
                                         size_t total, size_t bundle, size_t index) {
    const size_t per_bundle = layout->bundle_groups * per_group;
    const size_t first = bundle * per_bundle + index * layout->lanes;
    const size_t end = size_min((bundle + 1) * per_bundle, total);
    return (struct channel_range){first, size_min(end - first, layout->lanes)};
}

size_t convoy_fft_packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    struct fft_layout layout;
    convoy_fft_lay_out(self->variant, filter, &layout);
    return layout.bytes;
}

const char *convoy_fft_refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const size_t longer_side = size_max(filter.height, filter.width);
    if (longer_side < SHORTEST_FILTER || longer_side > LONGEST_FILTER) {
        return "the filter's longer side must be 7 to 65,536";
    }
    if (filter.stride_y != 1 || filter.stride_x != 1) {
        return "the stride must be 1";
    }
    if ((filter.height > 1 && filter.dilation_y != 1) ||
        (filter.width > 1 && filter.dilation_x != 1)) {
        return "the dilation must be 1";
    }
    if (filter.channels / filter.groups > MOST_GROUP_INPUTS) {
        return "rounding over so many input channels would pass the error bound";
    }
    return convoy_fft_packed_bytes(self, &filter) > MOST_PACKED_BYTES
               ? "the filters' spectra would take over 256 MiB"
               : NULL;
}
