#include "kernels/fft/tiles.h"

#include "kernels/epilogue/store.h"

/* Where position `x` of a row lies once it is folded. */
ALWAYS_INLINE size_t folded(size_t x, size_t half) {
    return (x < half ? 2 * x : 2 * (x - half) + 1) * LANES;
}

/* One vector of each pixel is too sparse for the CPU to foresee, so these two prefetch: the copies
 * fetch the next row, and the transforms what comes after it. */
void convoy_load_channels(const struct fft_plan *plan, const struct operands *operands, size_t tile,
                          struct channel_range channels, float *plane) {
    struct fft_tile place;
    convoy_fft_locate(plan, tile, &place);
    const size_t half = plan->layout.row.length, stride = plan->problem.input_stride;
    const size_t image_row = plan->problem.shape.width * stride, before = place.columns.before;
    const size_t next_row = plan->layout.height > 1 ? image_row : 0;
    const size_t later = next_row ? 2 * next_row : plan->across.outputs * stride;
    size_t row_start = place.input_pixel * stride + channels.first;
    for (size_t y = 0; y < plan->layout.height; y++, plane += plan->row_step) {
        const size_t inside = y - place.rows.before < place.rows.inside ? place.columns.inside : 0;
        const float *input = operands->inputs[CONV_INPUT];
        for (size_t x = 0, at = row_start; x < 2 * half; x++) {
            vec value = vec_zero();
            if (x - before < inside) {
                prefetch_at(input, at + next_row);
                value = vec_load_up_to(input + at, channels.count);
                at += stride;
            }
            vec_store(plane + folded(x, half), value);
        }
        if (inside > 0) {
            convoy_fft_forward(&plan->layout.row, operands->inputs[CONV_PACKED], plane,
                               COMPLEX_FLOATS, lines_from(input, row_start + later, stride));
            row_start += image_row;
        }
    }
}

void convoy_store_channels(const struct fft_plan *plan, const struct operands *operands,
                           size_t tile, struct channel_range channels, float *plane) {
    struct fft_tile place;
    convoy_fft_locate(plan, tile, &place);
    const struct store store =
        store_at(problem_store(&plan->problem, operands), place.output_pixel, channels.first);
    const float *packed = operands->inputs[CONV_PACKED];
    const size_t half = plan->layout.row.length, width = place.out_width;
    const size_t image_row = plan->problem.out_width * store.stride;
    const size_t next_row = plan->layout.height > 1 ? image_row : 0;
    for (size_t y = 0; y < place.out_height; y++, plane += plan->row_step) {
        convoy_fft_inverse(&plan->layout.row, packed, plane, COMPLEX_FLOATS,
                           lines_from(store.output, y * image_row + next_row, store.stride));
        const vec bias = vec_load(packed + channels.first);
        for (size_t x = 0, at = y * image_row; x < width; x++, at += store.stride) {
            prefetch_at(store.output, at + next_row);
            store_sum(&store, at, channels.count, false, vec_load(plane + folded(x, half)) + bias);
        }
        activate_stored(&store, y * image_row, pixel_run(&store, width, channels.count));
    }
}

static NEVER_INLINE void transpose(vec square[LANES]) {
    vec_transpose(square);
}

/* Follows the floats of an image's row through the planes of their channels. */
struct cursor {
    size_t x, channel;
};

ALWAYS_INLINE size_t advance(struct cursor *cursor, const struct fft_plan *plan, size_t channels) {
    const size_t offset =
        cursor->channel * plan->plane_step + folded(cursor->x, plan->layout.row.length);
    const bool last = cursor->channel + 1 == channels;
    *cursor = (struct cursor){cursor->x + last, last ? 0 : cursor->channel + 1};
    return offset;
}

/* The floats of a tile's row from `first` up to `end` lie in the image, from `start` on. */
struct stretch {
    size_t start, first, end;
};

ALWAYS_INLINE vec load_stretch(const float *input, struct stretch stretch, size_t from) {
    const size_t first = size_max(from, stretch.first), end = size_min(from + LANES, stretch.end);
    if (first >= end) {
        return vec_zero();
    }
    const float *source = input + stretch.start + (first - stretch.first);
    if (end - first == LANES) {
        return vec_load(source);
    }
    return vec_load_into(source, first - from, end - first);
}

void convoy_load_tiles(const struct fft_plan *plan, const struct operands *operands,
                       size_t first_tile, size_t tiles, float *planes) {
    struct fft_tile places[LANES];
    for (size_t lane = 0; lane < tiles; lane++) {
        convoy_fft_locate(plan, first_tile + lane, &places[lane]);
    }
    const float *input = operands->inputs[CONV_INPUT];
    const size_t channels = plan->problem.shape.channels, floats = plan->layout.width * channels;
    for (size_t y = 0; y < plan->layout.height; y++, planes += plan->row_step) {
        struct stretch stretches[LANES] = {0};
        for (size_t lane = 0; lane < tiles; lane++) {
            const struct fft_tile *place = &places[lane];
            const size_t row = y - place->rows.before, first = place->columns.before * channels;
            if (row < place->rows.inside) {
                stretches[lane] = (struct stretch){
                    (place->input_pixel + row * plan->problem.shape.width) * channels, first,
                    first + place->columns.inside * channels};
            }
        }
        struct cursor cursor = {0};
        for (size_t from = 0; from < floats; from += LANES) {
            vec square[LANES];
            for (size_t lane = 0; lane < LANES; lane++) {
                square[lane] = load_stretch(input, stretches[lane], from);
            }
            transpose(square);
            for (size_t i = 0; i < size_min(floats - from, LANES); i++) {
                vec_store(planes + advance(&cursor, plan, channels), square[i]);
            }
        }
        for (size_t channel = 0; channel < channels; channel++) {
            convoy_fft_forward(&plan->layout.row, operands->inputs[CONV_PACKED],
                               planes + channel * plan->plane_step, COMPLEX_FLOATS,
                               lines_from(planes, 0, 0));
        }
    }
}

void convoy_store_tiles(const struct fft_plan *plan, const struct operands *operands,
                        size_t first_tile, size_t tiles, float *planes) {
    struct fft_tile places[LANES];
    for (size_t lane = 0; lane < tiles; lane++) {
        convoy_fft_locate(plan, first_tile + lane, &places[lane]);
    }
    const struct store store = problem_store(&plan->problem, operands);
    const float *packed = operands->inputs[CONV_PACKED];
    const size_t channels = plan->problem.shape.out_channels;
    const size_t floats = plan->across.outputs * channels;
    const size_t image_row = plan->problem.out_width * channels;
    for (size_t y = 0; y < plan->down.outputs; y++, planes += plan->row_step) {
        for (size_t channel = 0; channel < channels; channel++) {
            convoy_fft_inverse(&plan->layout.row, packed, planes + channel * plan->plane_step,
                               COMPLEX_FLOATS, lines_from(planes, 0, 0));
        }
        struct cursor cursor = {0};
        for (size_t from = 0; from < floats; from += LANES) {
            vec square[LANES];
            for (size_t i = 0; i < LANES; i++) {
                square[i] = vec_broadcast(packed[cursor.channel]); /* the bias */
                if (from + i < floats) {
                    square[i] += vec_load(planes + advance(&cursor, plan, channels));
                }
            }
            transpose(square);
            for (size_t lane = 0; lane < tiles; lane++) {
                const struct fft_tile *place = &places[lane];
                const size_t end = place->out_width * channels;
                if (y < place->out_height && from < end) {
                    store_sum(&store, place->output_pixel * channels + y * image_row + from,
                              end - from, false, square[lane]);
                }
            }
        }
    }
    for (size_t lane = 0; lane < tiles; lane++) {
        const size_t together = plan->flat_activation ? places[lane].out_width : 1;
        activate_stored(&store, places[lane].output_pixel * channels,
                        (struct pixel_block){.rows = places[lane].out_height,
                                             .row_step = image_row,
                                             .columns = places[lane].out_width / together,
                                             .column_step = channels,
                                             .channels = together * channels});
    }
}
