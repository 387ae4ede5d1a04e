#include "kernels/tensor/merge.h"

enum {
    /* They share one pass over the pixels. Their sums are on the stack. */
    LONG_SUM_CHANNELS = LANES > 1 ? 512 : 32
};

static void merge_any_block(const float *from, struct patch block, float *to, size_t channels,
                            enum merge_op op, float divisor) {
    switch (op) {
    case MERGE_SUM:
        merge_block(from, block, to, channels, MERGE_SUM, divisor);
        break;
    case MERGE_MAX:
        merge_block(from, block, to, channels, MERGE_MAX, 1);
        break;
    case MERGE_MIN:
        merge_block(from, block, to, channels, MERGE_MIN, 1);
        break;
    case MERGE_PRODUCT:
        merge_block(from, block, to, channels, MERGE_PRODUCT, 1);
        break;
    case MERGE_SQUARES:
        merge_block(from, block, to, channels, MERGE_SQUARES, 1);
        break;
    }
}

static void add_block(const float *from, struct patch block, double *totals, size_t channels,
                      enum merge_op op) {
    float sums[LONG_SUM_CHANNELS];
    merge_any_block(from, block, sums, channels, op, 1);
    for (size_t i = 0; i < channels; i++) {
        totals[i] += sums[i];
    }
}

static void add_blocks(const float *from, struct patch patch, double *totals, size_t channels,
                       enum merge_op op) {
    const size_t block_rows = size_max(SUM_BLOCK / size_max(patch.columns, 1), 1);
    struct patch block = patch;
    for (size_t row = 0; row < patch.rows; row += block_rows) {
        block.rows = size_min(block_rows, patch.rows - row);
        for (size_t column = 0; column < patch.columns; column += SUM_BLOCK) {
            block.columns = size_min(SUM_BLOCK, patch.columns - column);
            add_block(from + row * patch.row_step + column * patch.column_step, block, totals,
                      channels, op);
        }
    }
}

void convoy_merge_patch(const float *from, struct patch patch, float *to, size_t channels,
                        enum merge_op op, float divisor) {
    if (!is_sum(op) || patch.rows * patch.columns <= SUM_BLOCK) {
        merge_any_block(from, patch, to, channels, op, divisor);
        return;
    }
    for (size_t first = 0; first < channels; first += LONG_SUM_CHANNELS) {
        const size_t count = size_min(LONG_SUM_CHANNELS, channels - first);
        double totals[LONG_SUM_CHANNELS];
        memset(totals, 0, count * sizeof *totals);
        add_blocks(from + first, patch, totals, count, op);
        for (size_t i = 0; i < count; i++) {
            to[first + i] = (float)(totals[i] / divisor);
        }
    }
}

/* LANES pixels side by side fill whole vectors, whatever the channels. So groups of LANES pixels
 * are merged first, and then that result's pixels, together with those left over. */
void convoy_merge_pixels(const float *from, size_t pixels, float *to, size_t channels,
                         enum merge_op op, float divisor) {
    const size_t groups = pixels / LANES, left_over = pixels % LANES;
    if (channels >= STRIP_FLOATS || groups < STRIP_VECTORS) {
        convoy_merge_patch(from, line_patch(pixels, channels), to, channels, op, divisor);
        return;
    }
    const size_t group_floats = LANES * channels;
    float partial[2 * LANES * STRIP_FLOATS];
    convoy_merge_patch(from, line_patch(groups, group_floats), partial, group_floats, op, 1);
    convoy_merge_patch(from + groups * group_floats, line_patch(1, 0), partial + group_floats,
                       left_over * channels, op, 1);
    convoy_merge_patch(partial, line_patch(LANES + left_over, channels), to, channels,
                       partial_op(op), divisor);
}

/* Halves the lanes in use until one is left. */
ALWAYS_INLINE float merge_lanes(vec value, enum merge_op op) {
    UNROLLED
    for (unsigned round = 1; round <= trailing_zeros(LANES); round++) {
        int32_t upper[LANES];
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++) {
            upper[lane] = (int32_t)(lane ^ (LANES >> round));
        }
        value = merge(value, vec_shuffle(value, upper), op);
    }
    return LANE(value, 0);
}

/* Unless it is a sum, `count` is a multiple of LANES, or for an extreme at least LANES: the last
 * vector then overlaps the one before. */
ALWAYS_INLINE float merge_row(const float *row, size_t count, enum merge_op op) {
    const enum merge_op join = partial_op(op);
    const vec neutral = vec_broadcast(neutral_value(op));
    vec partial[STRIP_VECTORS] = {neutral, neutral, neutral, neutral};
    size_t i = 0;
    for (; i + STRIP_FLOATS <= count; i += STRIP_FLOATS) {
        UNROLLED
        for (size_t k = 0; k < STRIP_VECTORS; k++) {
            partial[k] = merge(partial[k], vec_load(row + i + k * LANES), op);
        }
    }
    vec merged =
        merge(merge(partial[0], partial[1], join), merge(partial[2], partial[3], join), join);
    for (; i + LANES <= count; i += LANES) {
        merged = merge(merged, vec_load(row + i), op);
    }
    if (i < count) {
        merged = merge(
            merged, is_sum(op) ? vec_load_first(row + i, count - i) : vec_load(row + count - LANES),
            op);
    }
    return merge_lanes(merged, join);
}

ALWAYS_INLINE float merge_one_by_one(float partial, const float *row, size_t count,
                                     enum merge_op op) {
    vec merged = vec_broadcast(partial);
    for (size_t i = 0; i < count; i++) {
        merged = merge(merged, vec_broadcast(row[i]), op);
    }
    return LANE(merged, 0);
}

ALWAYS_INLINE float row_extreme(const float *row, size_t count, enum merge_op op) {
    return count >= LANES ? merge_row(row, count, op)
                          : merge_one_by_one(neutral_value(op), row, count, op);
}

ALWAYS_INLINE float row_total(const float *row, size_t count, enum merge_op op) {
    const size_t block = (size_t)SUM_BLOCK * STRIP_FLOATS;
    double total = 0;
    for (size_t i = 0; i < count; i += block) {
        total += merge_row(row + i, size_min(block, count - i), op);
    }
    return (float)total;
}

float convoy_row_maximum(const float *row, size_t count) {
    return row_extreme(row, count, MERGE_MAX);
}

float convoy_row_sum(const float *row, size_t count) {
    return row_total(row, count, MERGE_SUM);
}

float convoy_merge_row(const float *row, size_t count, enum merge_op op) {
    const size_t whole = count - count % LANES;
    switch (op) {
    case MERGE_MAX:
        return convoy_row_maximum(row, count);
    case MERGE_MIN:
        return row_extreme(row, count, MERGE_MIN);
    case MERGE_PRODUCT:
        return merge_one_by_one(whole ? merge_row(row, whole, MERGE_PRODUCT) : 1, row + whole,
                                count - whole, MERGE_PRODUCT);
    case MERGE_SQUARES:
        return row_total(row, count, MERGE_SQUARES);
    default:
        return convoy_row_sum(row, count);
    }
}
