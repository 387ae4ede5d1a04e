/* Finds the largest or smallest values along an axis. Values are compared through integer keys, so
 * that NaN has a place in the order, and every instruction set finds the same positions. */
#include "kernels/tensor/along.h"
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/vec_math.h"

/* `flip` is 0, or -1 to reverse the order. Both zeros get one key, and so does every NaN. */
ALWAYS_INLINE vec_mask keys_of(vec values, int32_t flip) {
    const vec_mask magnitude = vec_bits_of(vec_abs(values)), sign = vec_bits_of(values) >> 31;
    const vec_mask is_nan = (0x7F800000 - magnitude) >> 31;
    return ((((magnitude ^ sign) - sign) | is_nan) & ~(is_nan & INT32_MIN)) ^ flip;
}

/* ArgMax and ArgMin. Each line has a leader, which each later value challenges. */

enum {
    ROWS_PER_TASK = 64,
    TRANSPOSED_COLUMNS = LANES > 1 ? 32 : 2 /* they are on the stack */
};

struct leaders {
    vec_mask keys, positions;
};

/* Takes the positions from `first` up to `end` of `lines` adjacent lines. */
static void challenge(const struct ranking_params *p, const float *from, size_t stride,
                      size_t lines, size_t first, size_t end, struct leaders *leaders) {
    const int32_t flip = -(int32_t)p->smallest;
    const bool last_wins = p->last_wins;
    for (size_t position = first; position < end; position++, from += stride) {
        const vec_mask here = (vec_mask){0} + (int32_t)position;
        struct leaders *best = leaders;
        for (size_t i = 0; i < lines; i += LANES, best++) {
            const vec_mask keys = keys_of(vec_load_up_to(from + i, lines - i), flip);
            if (position == 0) {
                *best = (struct leaders){keys, here};
                continue;
            }
            const vec_mask wins = last_wins ? keys >= best->keys : keys > best->keys;
            best->keys = vec_choose_integers(wins, keys, best->keys);
            best->positions = vec_choose_integers(wins, here, best->positions);
        }
    }
}

/* Rows, such as the channels of pixels, are transposed to lie side by side. */
static void challenge_rows(const struct ranking_params *p, const float *from, size_t rows,
                           struct leaders *leaders) {
    _Alignas(64) float columns[TRANSPOSED_COLUMNS * ROWS_PER_TASK];
    const size_t size = p->axis.size;
    for (size_t first = 0; first < size; first += TRANSPOSED_COLUMNS) {
        const size_t count = size_min(TRANSPOSED_COLUMNS, size - first);
        SIMD_NAME(convoy_transpose)(from + first, size, columns, ROWS_PER_TASK, rows, count);
        challenge(p, columns, ROWS_PER_TASK, rows, first, first + count, leaders);
    }
}

static void store_positions(const struct leaders *leaders, size_t lines, int64_t *to) {
    size_t i = 0;
    for (; i + LANES <= lines; i += LANES, leaders++) {
        vec_store_as_int64(to + i, leaders->positions);
    }
    for (; i < lines; i++) {
        to[i] = LANE(leaders->positions, i % LANES);
    }
}

void SIMD_NAME(convoy_arg_extreme)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct ranking_params *p = params;
    const size_t size = p->axis.size, inner = p->axis.inner;
    const float *from = operands->inputs[0];
    int64_t *to = operands->output;
    struct leaders *leaders = operands->scratch;
    for (size_t task = first; task < end;) {
        if (inner == 1) {
            const size_t row = task++ * ROWS_PER_TASK;
            const size_t rows = size_min(ROWS_PER_TASK, p->axis.outer - row);
            challenge_rows(p, from + row * size, rows, leaders);
            store_positions(leaders, rows, to + row);
        } else {
            const struct inner_range range = along_run(p->axis, &task, end);
            challenge(p, from + range.outer * size * inner + range.first, inner, range.count, 0,
                      size, leaders);
            store_positions(leaders, range.count, to + range.outer * inner + range.first);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_arg_extreme_needs)(const void *params) {
    const struct along axis = ((const struct ranking_params *)params)->axis;
    return (struct tensor_needs){
        .tasks = axis.inner == 1 ? divide_up(axis.outer, ROWS_PER_TASK) : along_tasks(axis),
        .scratch_bytes = INNER_PER_RUN / LANES * sizeof(struct leaders),
        .cycles = along_count(axis) * (axis.inner == 1 ? TRANSPOSE_CYCLES : MOVE_CYCLES)};
}

/* TopK. A heap holds the best so far, with the worst of them at its root. A task is one row.
 *
 * An entry has a key in its upper half, and in its lower the position, inverted if the first of
 * equal values wins. So one comparison ranks two entries. An int64 is too wide for that: its key is
 * 0, and the row is read instead. */

struct row {
    const void *values;
    size_t size;
    convoy_type type;
    int32_t flip;
    uint32_t inversion;
};

ALWAYS_INLINE size_t position_in(struct row row, int64_t entry) {
    return (uint32_t)entry ^ row.inversion;
}

ALWAYS_INLINE bool is_worse(struct row row, int64_t a, int64_t b) {
    if (row.type != CONVOY_INT64) {
        return a < b;
    }
    const int64_t *values = row.values;
    const int64_t first = values[position_in(row, a)], second = values[position_in(row, b)];
    return first == second ? a < b : (first ^ row.flip) < (second ^ row.flip);
}

/* Fills the hole at `at`. */
ALWAYS_INLINE void sift_down(struct row row, int64_t *heap, size_t count, size_t at,
                             int64_t added) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count) {
            child += is_worse(row, heap[child + 1], heap[child]);
        }
        if (!is_worse(row, heap[child], added)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = added;
}

ALWAYS_INLINE vec_mask keys_from(struct row row, size_t first) {
    if (row.type == CONVOY_INT64) {
        return (vec_mask){0};
    }
    const vec bits = vec_load_up_to((const float *)row.values + first, row.size - first);
    return row.type == CONVOY_FLOAT32 ? keys_of(bits, row.flip) : vec_bits_of(bits) ^ row.flip;
}

/* Each lane's key is looked at only if it reaches that of the root, which few do. */
ALWAYS_INLINE void rank_row(struct row row, int64_t *heap, size_t count, int64_t *to) {
    const unsigned all_lanes = (1U << LANES) - 1;
    for (size_t first = 0; first < row.size; first += LANES) {
        const vec_mask keys = keys_from(row, first);
        unsigned lanes = first < count ? all_lanes : vec_lanes_set(keys >= (int32_t)(*heap >> 32));
        lanes &= all_lanes >> (LANES - size_min(LANES, row.size - first));
        for (; lanes; lanes &= lanes - 1) {
            const size_t lane = trailing_zeros(lanes), at = first + lane;
            const int64_t entry =
                (int64_t)((uint64_t)LANE(keys, lane) << 32 | (at ^ row.inversion));
            if (at < count || is_worse(row, *heap, entry)) { /* the heap fills from its leaves */
                sift_down(row, heap, count, at < count ? count - 1 - at : 0, entry);
            }
        }
    }
    while (count-- > 0) {
        to[count] = (int64_t)position_in(row, *heap);
        sift_down(row, heap, count, 0, heap[count]);
    }
}

void SIMD_NAME(convoy_top_k)(const void *params, const struct operands *operands, size_t first,
                             size_t end) {
    const struct ranking_params p = *(const struct ranking_params *)params;
    struct row row = {.size = p.axis.size,
                      .type = p.type,
                      .flip = -(int32_t)p.smallest,
                      .inversion = p.last_wins ? 0 : UINT32_MAX};
    for (size_t i = first; i < end; i++) {
        row.values = (const char *)operands->inputs[0] + i * row.size * type_bytes(p.type);
        int64_t *to = (int64_t *)operands->output + i * p.count;
        if (row.type == CONVOY_FLOAT32) { /* an instance that need not ask for the type */
            row.type = CONVOY_FLOAT32;
            rank_row(row, operands->scratch, p.count, to);
        } else {
            rank_row(row, operands->scratch, p.count, to);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_top_k_needs)(const void *params) {
    enum {
        CYCLES_PER_RESULT = 60
    };
    const struct ranking_params *p = params;
    return (struct tensor_needs){.tasks = p->axis.outer,
                                 .scratch_bytes = p->count * sizeof(int64_t),
                                 .cycles = along_count(p->axis) * MOVE_CYCLES +
                                           (double)(p->axis.outer * p->count) * CYCLES_PER_RESULT};
}
