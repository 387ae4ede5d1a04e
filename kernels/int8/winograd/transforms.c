/* F(2,3) evaluates at 0, 1, -1 and infinity. F(4,3) adds 2 and -1/2, where the usual -2 would leave
 * a factor of 64 in the result, and so allow only a sixteenth of the depth.
 *
 * At stride 2, a line's even pixels meet the filter's two outer weights, through F(4,2) at 0, 1,
 * -1, 2 and infinity. The odd ones meet the middle weight, and need no transform. */
#include "kernels/int8/winograd/transforms.h"

static NEVER_INLINE void filter_line(struct integer_tile tile, const wvec *from, wvec *to,
                                     size_t step) {
    static const int8_t two[][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
    static const int8_t four[][3] = {{15, 0, 0}, {-5, -5, -5}, {5, -5, 5},
                                     {1, 2, 4},  {-4, 2, -1},  {0, 0, 15}};
    static const int8_t strided[][3] = {{3, 0, 0}, {0, 6, 0}, {-3, 0, -3}, {0, 6, 0}, {-1, 0, 1},
                                        {0, 6, 0}, {1, 0, 2}, {0, 6, 0},   {0, 0, 6}};
    const int8_t(*rows)[3] = tile.stride == 2 ? strided : tile.side == 2 ? two : four;
    for (size_t i = 0; i < patch_side(tile); i++) {
        to[i * step] = from[0] * (uint16_t)rows[i][0] + from[step] * (uint16_t)rows[i][1] +
                       from[2 * step] * (uint16_t)rows[i][2];
    }
}

void SIMD_NAME(convoy_transform_integer_filters)(struct integer_tile tile, const wvec filters[9],
                                                 wvec *places) {
    wvec columns[LARGEST_PATCH * 3];
    for (size_t x = 0; x < 3; x++) {
        filter_line(tile, filters + x, columns + x, 3);
    }
    for (size_t y = 0; y < patch_side(tile); y++) {
        filter_line(tile, columns + 3 * y, places + y * patch_side(tile), 1);
    }
}

/* In place. */
ALWAYS_INLINE void input_line(struct integer_tile tile, wvec d[LARGEST_PATCH]) {
    if (tile.side == 2) {
        const wvec first = d[0] - d[2], sum = d[1] + d[2], difference = d[2] - d[1];
        d[3] -= d[1];
        d[0] = first;
        d[1] = sum;
        d[2] = difference;
        return;
    }
    if (tile.stride == 2) {
        const wvec at_two = d[6] - d[2], rise = d[6] - d[4], bend = (d[2] - d[4]) << 1;
        d[0] = at_two + ((d[0] - d[4]) << 1);
        d[8] -= d[4] + (at_two << 1);
        d[2] = rise - (d[2] << 1);
        d[4] = rise + bend;
        d[6] = at_two;
        return;
    }
    const wvec odd = d[3] - d[1], even = d[4] - d[2], odd2 = odd + odd, even2 = even + even;
    const wvec lower = odd2 - d[2] * 3, upper = even2 - d[3] * 3;
    const wvec at_two = even2 + odd, at_half = even - odd2;
    d[0] = at_two - ((odd2 + d[2] - d[0]) << 1);
    d[5] = at_half + ((d[5] - d[3] - even2) << 1);
    d[1] = upper + lower;
    d[2] = upper - lower;
    d[3] = at_two;
    d[4] = at_half;
}

/* In place, into the first `tile.side`. */
ALWAYS_INLINE void output_line(struct integer_tile tile, ivec m[LARGEST_PATCH]) {
    const size_t step = tile.stride;
    const ivec sum = m[step] + m[2 * step], difference = m[step] - m[2 * step];
    if (tile.side == 2) {
        m[0] += sum;
        m[1] = difference + m[3];
        return;
    }
    if (tile.stride == 2) {
        m[0] += sum + m[6] + m[1];
        m[1] = difference + (m[6] << 1) + m[3];
        m[2] = sum + (m[6] << 2) + m[5];
        m[3] = difference + (m[6] << 3) + m[8] + m[7];
        return;
    }
    const ivec at_two = m[3], at_half = m[4];
    m[0] += sum + at_two + (at_half << 3);
    m[1] = difference + (at_two << 1) - (at_half << 2);
    m[2] = sum + (at_two << 2) + (at_half << 1);
    m[3] = difference + (at_two << 3) - at_half + m[5];
}

/* Calls the instance of a function that is specialised on the tile. */
#define WITH_CONSTANT(tile, function, ...)                                                         \
    (HAS_STRIDED_TILE && (tile).stride == 2                                                        \
         ? function((struct integer_tile)TILE_4X4_STRIDE_2, __VA_ARGS__)                           \
     : (tile).side == 2 ? function((struct integer_tile)TILE_2X2, __VA_ARGS__)                     \
                        : function((struct integer_tile)TILE_4X4, __VA_ARGS__))

ALWAYS_INLINE void transform_bytes(struct integer_tile tile, struct byte_patch patch,
                                   size_t channels, uint16_t *places) {
    const size_t side = patch_side(tile);
    for (size_t channel = 0; channel < channels; channel += (size_t)2 * LANES) {
        wvec rows[LARGEST_PATCH][LARGEST_PATCH], line[LARGEST_PATCH];
        for (size_t y = 0; y < side; y++) {
            const uint8_t *from = patch.corner + y * patch.row_step + channel;
            FOR_EACH_UNROLLED (x, side) {
                line[x] = wvec_load_bytes(from + x * patch.pixel_step);
            }
            input_line(tile, line);
            FOR_EACH_UNROLLED (x, side) {
                rows[y][x] = line[x];
            }
        }
        for (size_t x = 0; x < side; x++) {
            FOR_EACH_UNROLLED (y, side) {
                line[y] = rows[y][x];
            }
            input_line(tile, line);
            FOR_EACH_UNROLLED (y, side) {
                ivec_store(places + (y * side + x) * channels + channel, (ivec)line[y]);
            }
        }
    }
}

void SIMD_NAME(convoy_transform_bytes)(struct integer_tile tile, struct byte_patch patch,
                                       size_t channels, uint16_t *places) {
    WITH_CONSTANT(tile, transform_bytes, patch, channels, places);
}

/* Times 9 and 225, these are 1 in 32 bits. */
#define INVERSE_OF_9 UINT32_C(0x38E38E39)
#define INVERSE_OF_225 UINT32_C(0x87654321)

ALWAYS_INLINE void transform_products(struct integer_tile tile, const uint32_t *products,
                                      ivec start, uint32_t *sums, size_t row_step) {
    const size_t side = patch_side(tile);
    const uint32_t inverse = tile.stride == 2 ? INVERSE_OF_9 : INVERSE_OF_225;
    ivec columns[LARGEST_TILE][LARGEST_PATCH], line[LARGEST_PATCH];
    for (size_t x = 0; x < side; x++) {
        FOR_EACH_UNROLLED (y, side) {
            line[y] = ivec_load(products + (y * side + x) * PANEL_SUMS);
        }
        output_line(tile, line);
        FOR_EACH_UNROLLED (y, tile.side) {
            columns[y][x] = line[y];
        }
    }
    for (size_t y = 0; y < tile.side; y++) {
        FOR_EACH_UNROLLED (x, side) {
            line[x] = columns[y][x];
        }
        output_line(tile, line);
        FOR_EACH_UNROLLED (x, tile.side) {
            const ivec fourfold = tile.side == 2 ? line[x] : line[x] * inverse;
            ivec_store(sums + y * row_step + x * PANEL_SUMS,
                       (ivec)((vec_mask)fourfold >> 2) + start);
        }
    }
}

ALWAYS_INLINE void transform_run(struct integer_tile tile, struct tile_run run) {
    for (size_t i = 0; i < run.tiles; i++) {
        for (size_t lane = 0; lane < run.vectors * LANES; lane += LANES) {
            transform_products(tile, run.products + i * patch_places(tile) * PANEL_SUMS + lane,
                               ivec_load(run.starts + lane),
                               run.sums + i * tile.side * PANEL_SUMS + lane, run.row_step);
        }
    }
}

void SIMD_NAME(convoy_transform_products)(struct integer_tile tile, const struct tile_run *run) {
    WITH_CONSTANT(tile, transform_run, *run);
}
