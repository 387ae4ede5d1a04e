#include "kernels/tensor/merge.h"

enum {
    LONG_SUM_CHANNELS = 512 /* that share one pass over the pixels */
};

static void add_block(const float *from, struct patch block, double *totals, size_t channels) {
    float sums[LONG_SUM_CHANNELS];
    merge_block(from, block, sums, channels, false, 1);
    for (size_t i = 0; i < channels; i++) {
        totals[i] += sums[i];
    }
}

static void add_blocks(const float *from, struct patch patch, double *totals, size_t channels) {
    const size_t block_rows = size_max(SUM_BLOCK / size_max(patch.columns, 1), 1);
    struct patch block = patch;
    for (size_t row = 0; row < patch.rows; row += block_rows) {
        block.rows = size_min(block_rows, patch.rows - row);
        for (size_t column = 0; column < patch.columns; column += SUM_BLOCK) {
            block.columns = size_min(SUM_BLOCK, patch.columns - column);
            add_block(from + row * patch.row_step + column * patch.column_step, block, totals,
                      channels);
        }
    }
}

void convoy_long_patch_sum(const float *from, struct patch patch, float *to, size_t channels,
                           float divisor) {
    for (size_t first = 0; first < channels; first += LONG_SUM_CHANNELS) {
        const size_t count = size_min(LONG_SUM_CHANNELS, channels - first);
        double totals[LONG_SUM_CHANNELS];
        memset(totals, 0, count * sizeof *totals);
        add_blocks(from + first, patch, totals, count);
        for (size_t i = 0; i < count; i++) {
            to[first + i] = (float)(totals[i] / divisor);
        }
    }
}

static void merge_line(const float *from, size_t pixels, float *to, size_t channels, bool maximum,
                       float divisor) {
    if (maximum) {
        merge_patch(from, line_patch(pixels, channels), to, channels, true, 1);
    } else {
        merge_patch(from, line_patch(pixels, channels), to, channels, false, divisor);
    }
}

/* LANES pixels side by side fill whole vectors, whatever the channels. So groups of LANES pixels
 * are merged first, and then that result's pixels, together with those left over. */
void convoy_merge_pixels(const float *from, size_t pixels, float *to, size_t channels, bool maximum,
                         float divisor) {
    const size_t groups = pixels / LANES, left_over = pixels % LANES;
    if (channels >= STRIP_FLOATS || groups < STRIP_VECTORS) {
        merge_line(from, pixels, to, channels, maximum, divisor);
        return;
    }
    const size_t group_floats = LANES * channels;
    float partial[2 * LANES * STRIP_FLOATS];
    merge_line(from, groups, partial, group_floats, maximum, 1);
    memcpy(partial + group_floats, from + groups * group_floats,
           left_over * channels * sizeof(float));
    merge_line(partial, LANES + left_over, to, channels, maximum, divisor);
}

/* Halves the lanes in use until one is left. */
ALWAYS_INLINE float merge_lanes(vec value, bool maximum) {
    UNROLLED
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        int32_t upper[LANES];
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++) {
            upper[lane] = (int32_t)(lane ^ (LANES >> round));
        }
        value = merge(value, vec_shuffle(value, upper), maximum);
    }
    return value[0];
}

/* A maximum needs at least LANES floats: its last vector overlaps the one before. */
ALWAYS_INLINE float merge_row(const float *row, size_t count, bool maximum) {
    const vec neutral = vec_broadcast(neutral_value(maximum));
    vec partial[STRIP_VECTORS] = {neutral, neutral, neutral, neutral};
    size_t i = 0;
    for (; i + STRIP_FLOATS <= count; i += STRIP_FLOATS) {
        UNROLLED
        for (size_t k = 0; k < STRIP_VECTORS; k++) {
            partial[k] = merge(partial[k], vec_load(row + i + k * LANES), maximum);
        }
    }
    vec merged = merge(merge(partial[0], partial[1], maximum),
                       merge(partial[2], partial[3], maximum), maximum);
    for (; i + LANES <= count; i += LANES) {
        merged = merge(merged, vec_load(row + i), maximum);
    }
    if (i < count && maximum) {
        merged = vec_max(merged, vec_load(row + count - LANES));
    } else if (i < count) {
        merged += vec_load_first(row + i, count - i);
    }
    return merge_lanes(merged, maximum);
}

float convoy_row_maximum(const float *row, size_t count) {
    if (count >= LANES) {
        return merge_row(row, count, true);
    }
    float largest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        largest = largest > row[i] ? largest : row[i];
    }
    return largest;
}

float convoy_row_sum(const float *row, size_t count) {
    const size_t block = (size_t)SUM_BLOCK * STRIP_FLOATS;
    double total = 0;
    for (size_t i = 0; i < count; i += block) {
        total += merge_row(row + i, size_min(block, count - i), false);
    }
    return (float)total;
}
