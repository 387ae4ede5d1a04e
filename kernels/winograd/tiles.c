#include "kernels/winograd/tiles.h"

enum {
    MAX_SIDE = 8
};

/* `whole` means that the tile has no padding and the vector no missing lanes. */
ALWAYS_INLINE void transform_columns(size_t side, bool whole, const struct input_tile *tile,
                                     size_t channel, vec halfway[MAX_SIDE][MAX_SIDE]) {
    const size_t lanes = tile->channels - channel;
    for (size_t x = 0; x < side; x++) {
        const unsigned inside = tile->columns_inside >> x & 1 ? tile->rows_inside : 0;
        size_t at = tile->corner + x * tile->column_step + channel;
        vec column[MAX_SIDE];
        UNROLLED
        for (size_t y = 0; y < side; y++, at = opaque_offset(at + tile->row_step)) {
            column[y] = whole             ? vec_load(tile->image + at)
                        : inside >> y & 1 ? vec_load_up_to(tile->image + at, lanes)
                                          : vec_zero();
        }
        input_transform(side, column, halfway[x]);
    }
}

ALWAYS_INLINE void transform_input(size_t side, const struct input_tile *given) {
    const struct input_tile tile = *given;
    const bool unpadded = (tile.rows_inside & tile.columns_inside) == (1U << side) - 1;
    for (size_t channel = 0; channel < tile.channels; channel += LANES) {
        vec halfway[MAX_SIDE][MAX_SIDE]; /* [x][y] */
        if (unpadded && channel + LANES <= tile.channels) {
            transform_columns(side, true, &tile, channel, halfway);
        } else {
            transform_columns(side, false, &tile, channel, halfway);
        }
        float *to = tile.values + channel;
        for (size_t y = 0; y < side; y++) {
            vec row[MAX_SIDE], values[MAX_SIDE];
            UNROLLED
            for (size_t x = 0; x < side; x++) {
                row[x] = halfway[x][y];
            }
            input_transform(side, row, values);
            UNROLLED
            for (size_t x = 0; x < side; x++, to += tile.point_step) {
                vec_store(to, values[x]);
            }
        }
    }
}

/* A pool excludes a residual. */
static void store_pooled(const struct output_tile *tile, size_t channel,
                         vec outputs[MAX_OUTPUTS][MAX_OUTPUTS]) {
    for (size_t row = 0; row < tile->rows; row++) {
        for (size_t column = 0; column < tile->columns; column++) {
            const size_t top = row * tile->pool_height;
            const size_t left = column * tile->pool_width;
            vec value = outputs[top][left];
            for (size_t y = top; y < top + tile->pool_height; y++) {
                for (size_t x = left; x < left + tile->pool_width; x++) {
                    value = vec_max(value, outputs[y][x]);
                }
            }
            store_sum(&tile->store, row * tile->row_step + column * tile->column_step + channel,
                      tile->channels - channel, true, value + vec_load(tile->bias + channel));
        }
    }
}

ALWAYS_INLINE void store_row(size_t width, const struct output_tile *tile, size_t at, size_t lanes,
                             vec bias, const vec *outputs) {
    UNROLLED
    for (size_t x = 0; x < width; x++, at = opaque_offset(at + tile->column_step)) {
        if (x < tile->columns) {
            store_sum(&tile->store, at, lanes, false, outputs[x] + bias);
        }
    }
}

ALWAYS_INLINE void finish_row(struct winograd_form form, vec halfway[MAX_SIDE][MAX_OUTPUTS],
                              size_t y, vec *outputs) {
    vec row[MAX_SIDE];
    UNROLLED
    for (size_t x = 0; x < point_count(form); x++) {
        row[x] = halfway[x][y];
    }
    output_transform(form, row, outputs);
}

ALWAYS_INLINE void transform_output(struct winograd_form form, const struct output_tile *given) {
    const struct output_tile tile = *given;
    const size_t side = point_count(form);
    const bool pooled = tile.pool_height * tile.pool_width > 1;
    for (size_t channel = 0; channel < tile.channels; channel += LANES) {
        vec halfway[MAX_SIDE][MAX_OUTPUTS]; /* [x][y] */
        for (size_t x = 0; x < side; x++) {
            const float *from = tile.products + x * tile.point_step + channel;
            vec column[MAX_SIDE];
            UNROLLED
            for (size_t y = 0; y < side; y++, from = opaque(from + side * tile.point_step)) {
                column[y] = vec_load(from);
            }
            output_transform(form, column, halfway[x]);
        }

        if (pooled) {
            vec outputs[MAX_OUTPUTS][MAX_OUTPUTS];
            for (size_t y = 0; y < form.outputs; y++) {
                finish_row(form, halfway, y, outputs[y]);
            }
            store_pooled(given, channel, outputs);
            continue;
        }
        const vec bias = vec_load(tile.bias + channel);
        for (size_t y = 0; y < tile.rows; y++) {
            vec outputs[MAX_OUTPUTS];
            finish_row(form, halfway, y, outputs);
            store_row(form.outputs, &tile, y * tile.row_step + channel, tile.channels - channel,
                      bias, outputs);
        }
    }
}

#define DEFINE_TILE_TRANSFORMS(outputs, taps)                                                      \
    static void input_##outputs##_##taps(const struct input_tile *tile) {                          \
        transform_input((outputs) + (taps)-1, tile);                                               \
    }                                                                                              \
    static void output_##outputs##_##taps(const struct output_tile *tile) {                        \
        transform_output((struct winograd_form){outputs, taps}, tile);                             \
    }                                                                                              \
    const struct tile_transforms TILE_TRANSFORMS(outputs, taps) = {                                \
        {outputs, taps}, input_##outputs##_##taps, output_##outputs##_##taps};

TILE_FORMS(DEFINE_TILE_TRANSFORMS)
