#include "kernels/winograd/tiles.h"

ALWAYS_INLINE void load_line(size_t count, const float *from, size_t step, vec *line) {
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        line[i] = vec_load(from);
        from = i + 1 < count ? opaque(from + step) : from;
    }
}

ALWAYS_INLINE void store_line(size_t count, float *to, size_t step, const vec *line) {
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        vec_store(to, line[i]);
        to = i + 1 < count ? (float *)opaque(to + step) : to;
    }
}

/* The address is an integer because it may lie outside the buffer. */
ALWAYS_INLINE void prefetch_row(size_t count, const float *base, size_t at, size_t step) {
    uintptr_t address = (uintptr_t)base + at * sizeof(float);
    UNROLLED
    for (size_t i = 0; i < count; i++, address = opaque_offset(address + step * sizeof(float))) {
        PREFETCH((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
    }
}

static bool starts_cache_line(size_t channel) {
    return channel * sizeof(float) % CACHE_LINE == 0;
}

ALWAYS_INLINE void input_down(struct tile_axis axis, const struct input_tile *given) {
    const struct input_tile tile = *given;
    const size_t rows = place_count(axis), channels = tile.values.channels;
    for (size_t x = 0; x < tile.values.columns; x++) {
        const unsigned inside = tile.columns_inside >> x & 1 ? tile.rows_inside : 0;
        const size_t top = tile.corner + x * tile.column_step;
        float *to = tile.values.first + x * tile.values.column_step;
        const bool unpadded = !IS_FALLBACK && inside == (1U << rows) - 1;
        const size_t whole = unpadded ? channels - channels % LANES : 0;
        vec line[MAX_PLACES];
        size_t channel = 0;
        for (; channel < whole; channel += LANES) {
            load_line(rows, tile.image + (top + channel), tile.row_step, line);
            transform_line(axis, line);
            store_line(rows, to + channel, tile.values.row_step, line);
        }
        for (; channel < channels; channel += LANES) {
            size_t at = top + channel;
            UNROLLED
            for (size_t y = 0; y < rows; y++, at = opaque_offset(at + tile.row_step)) {
                line[y] = inside >> y & 1 ? vec_load_up_to(tile.image + at, channels - channel)
                                          : vec_zero();
            }
            transform_line(axis, line);
            store_line(rows, to + channel, tile.values.row_step, line);
        }
    }
}

/* At stride 2 the odd inputs are in their places already. */
ALWAYS_INLINE void input_across(struct tile_axis axis, const struct tile_grid *given) {
    const struct tile_grid grid = *given;
    const size_t points = point_count(axis.form), step = grid.column_step * axis.stride;
    for (size_t y = 0; y < grid.rows; y++) {
        float *row = grid.first + y * grid.row_step;
        for (size_t channel = 0; channel < grid.channels; channel += LANES) {
            vec line[MAX_PLACES];
            load_line(points, row + channel, step, line);
            transform_line((struct tile_axis){axis.form, 1}, line);
            store_line(points, row + channel, step, line);
        }
    }
}

ALWAYS_INLINE void output_down(struct tile_axis axis, const struct tile_grid *given) {
    const struct tile_grid grid = *given;
    for (size_t x = 0; x < grid.columns; x++) {
        float *column = grid.first + x * grid.column_step;
        for (size_t channel = 0; channel < grid.channels; channel += LANES) {
            vec line[MAX_PLACES], outputs[MAX_OUTPUTS];
            load_line(place_count(axis), column + channel, grid.row_step, line);
            untransform_line(axis, line, outputs);
            store_line(axis.form.outputs, column + channel, grid.row_step, outputs);
        }
    }
}

/* Stores the finished sums that the grid holds, from `first_channel` on. */
ALWAYS_INLINE void store_windows(struct output_tile tile, size_t height, size_t width,
                                 size_t first_channel) {
    const struct tile_grid grid = tile.products;
    for (size_t top = 0, row = 0; top < tile.rows; top += height, row += tile.row_step) {
        for (size_t left = 0, at = row; left < tile.columns;
             left += width, at += tile.store.stride) {
            const float *corner = grid.first + top * grid.row_step + left * grid.column_step;
            for (size_t channel = first_channel; channel < grid.channels; channel += LANES) {
                vec largest = vec_load(corner + channel);
                for (size_t y = 0; y < height; y++) {
                    for (size_t x = y == 0; x < width; x++) {
                        largest = vec_max(largest, vec_load(corner + y * grid.row_step +
                                                            x * grid.column_step + channel));
                    }
                }
                store_sum(&tile.store, at + channel, grid.channels - channel, height * width > 1,
                          largest);
            }
        }
    }
}

/* For what cannot go straight from the registers: pools, partial rows and partial vectors. */
static NEVER_INLINE void store_from_grid(const struct output_tile *tile, size_t first_channel) {
    if (tile->pool_height == 1 && tile->pool_width == 1) {
        store_windows(*tile, 1, 1, first_channel);
    } else if (tile->pool_height == 2 && tile->pool_width == 2) {
        store_windows(*tile, 2, 2, first_channel);
    } else {
        store_windows(*tile, tile->pool_height, tile->pool_width, first_channel);
    }
}

ALWAYS_INLINE void output_across(struct tile_axis axis, const struct output_tile *given) {
    const struct output_tile tile = *given;
    const struct tile_grid grid = tile.products;
    const size_t width = axis.form.outputs;
    const bool plain =
        !IS_FALLBACK && tile.columns == width && tile.pool_height * tile.pool_width == 1;
    const size_t whole = plain ? grid.channels - grid.channels % LANES : 0;
    for (size_t y = 0; y < tile.rows; y++) {
        float *row = grid.first + y * grid.row_step;
        for (size_t channel = 0; channel < grid.channels; channel += LANES) {
            const size_t at = y * tile.row_step + channel;
            if (!IS_FALLBACK && tile.ahead && starts_cache_line(channel)) {
                prefetch_row(width, tile.store.output, at + tile.ahead, tile.store.stride);
                if (tile.store.residual) {
                    prefetch_row(width, tile.store.residual, at + tile.ahead, tile.store.stride);
                }
            }
            vec line[MAX_PLACES], outputs[MAX_OUTPUTS];
            load_line(place_count(axis), row + channel, grid.column_step, line);
            untransform_line(axis, line, outputs);
            UNROLLED
            for (size_t x = 0; x < width; x++) {
                outputs[x] += vec_load(tile.bias + channel);
            }
            if (channel < whole) {
                store_sums(&tile.store, at, (struct sums_layout){width, 1, 1, .last_lanes = LANES},
                           outputs);
            } else {
                store_line(width, row + channel, grid.column_step, outputs);
            }
        }
    }
    if (whole < grid.channels) {
        store_from_grid(given, whole);
    }
}

#define AXIS(dropped, outputs, taps, stride)                                                       \
    { {(outputs)-2 * (dropped), taps, dropped}, stride }
#define PASS(pass, type, kernel, dropped, ...)                                                     \
    static void pass##_##kernel##_##dropped(const struct type *tile) {                             \
        pass((struct tile_axis)AXIS(dropped, __VA_ARGS__), tile);                                  \
    }
#define PHASE_PASSES(...)                                                                          \
    PASS(input_down, input_tile, __VA_ARGS__)                                                      \
    PASS(output_across, output_tile, __VA_ARGS__)
#define TILE_PASSES(...)                                                                           \
    PHASE_PASSES(__VA_ARGS__)                                                                      \
    PASS(input_across, tile_grid, __VA_ARGS__)                                                     \
    PASS(output_down, tile_grid, __VA_ARGS__)

#define FIELD(pass, kernel, dropped) .pass = pass##_##kernel##_##dropped
#define PHASE_ENTRY(kernel, dropped, ...)                                                          \
    {AXIS(dropped, __VA_ARGS__), FIELD(input_down, kernel, dropped),                               \
     FIELD(output_across, kernel, dropped)},
#define TILE_ENTRY(kernel, dropped, ...)                                                           \
    {AXIS(dropped, __VA_ARGS__), FIELD(input_down, kernel, dropped),                               \
     FIELD(input_across, kernel, dropped), FIELD(output_down, kernel, dropped),                    \
     FIELD(output_across, kernel, dropped)},

#define FORMS_1(X, kernel, ...) X(kernel, 0, __VA_ARGS__)
/* A fallback does without the shortened forms. */
#if defined(SIMD_GENERIC) || defined(SIMD_SCALAR)
#define FORMS_2 FORMS_1
#define FORMS_3 FORMS_1
#define FORM_COUNT(count) 1
#else
#define FORMS_2(X, kernel, ...) FORMS_1(X, kernel, __VA_ARGS__) X(kernel, 1, __VA_ARGS__)
#define FORMS_3(X, kernel, ...) FORMS_2(X, kernel, __VA_ARGS__) X(kernel, 2, __VA_ARGS__)
#define FORM_COUNT(count) count
#endif

// clang-format off
#define DEFINE_TRANSFORMS(kind, kernel, outputs, taps, stride, count) \
    FORMS_##count(kind##_PASSES, kernel, outputs, taps, stride) \
    const struct tile_transforms TILE_TRANSFORMS(kernel) = \
        {FORM_COUNT(count), {FORMS_##count(kind##_ENTRY, kernel, outputs, taps, stride)}};
// clang-format on
#define DEFINE_FOR_TILES(...) DEFINE_TRANSFORMS(TILE, __VA_ARGS__)
#define DEFINE_FOR_PHASES(...) DEFINE_TRANSFORMS(PHASE, __VA_ARGS__)

TILE_FORMS(DEFINE_FOR_TILES)
PHASE_FORMS(DEFINE_FOR_PHASES)

#if LANES == 16
const struct tile_transforms TILE_TRANSFORMS(winograd_4x4_3x3_compact) = {
    2, {TILE_ENTRY(winograd_6x6_3x3, 1, 6, 3, 1) TILE_ENTRY(winograd_6x6_3x3, 2, 6, 3, 1)}};
#endif
