/* Finds the largest or smallest values along an axis. Values are compared through integer keys, so
 * that NaN has a place in the order, and every instruction set finds the same positions. */
#include "kernels/simd/simd.h"
#include "kernels/tensor/along.h"
#include "kernels/tensor/indexing.h"

/* `flip` is 0, or -1 to reverse the order. Both zeros get one key. */
ALWAYS_INLINE int32_t float_key(float value, int32_t flip) {
    const int32_t bits = (int32_t)bits_of_float(value), magnitude = bits & INT32_MAX;
    const int32_t sign = bits >> 31, infinity = 0x7F800000;
    return (magnitude > infinity ? INT32_MAX : (magnitude ^ sign) - sign) ^ flip;
}

/* ArgMax and ArgMin. Each of a task's lines has a leader, which each later value challenges. */

enum {
    ROWS_PER_TASK = 64,
    TRANSPOSED_COLUMNS = 32
};

struct leaders {
    _Alignas(64) int32_t keys[INNER_PER_TASK], positions[INNER_PER_TASK];
};

/* Takes the positions from `first` up to `end` of `lines` adjacent lines. */
static void challenge(const struct ranking_params *p, const float *restrict from, size_t stride,
                      size_t lines, size_t first, size_t end, struct leaders *restrict leaders) {
    const int32_t flip = -(int32_t)p->smallest, last_wins = p->last_wins;
    for (size_t position = first; position < end; position++, from += stride) {
        for (size_t i = 0; i < lines; i++) {
            const int32_t key = float_key(from[i], flip), best = leaders->keys[i];
            const bool wins = (key > best) | (last_wins & (key == best));
            leaders->positions[i] =
                (int32_t)choose_bits(wins, (uint32_t)position, (uint32_t)leaders->positions[i]);
            leaders->keys[i] = key > best ? key : best;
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

void SIMD_NAME(convoy_arg_extreme)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct ranking_params *p = params;
    const size_t size = p->axis.size, inner = p->axis.inner;
    const float *from = operands->inputs[0];
    for (size_t task = first; task < end; task++) {
        struct leaders leaders;
        for (size_t i = 0; i < INNER_PER_TASK; i++) {
            leaders.keys[i] = INT32_MIN;
            leaders.positions[i] = 0;
        }
        struct inner_range range = {.first = task * ROWS_PER_TASK};
        if (inner == 1) {
            range.count = size_min(ROWS_PER_TASK, p->axis.outer - range.first);
            challenge_rows(p, from + range.first * size, range.count, &leaders);
        } else {
            range = along_task(p->axis, task);
            challenge(p, from + range.outer * size * inner + range.first, inner, range.count, 0,
                      size, &leaders);
        }
        int64_t *to = (int64_t *)operands->output + range.outer * inner + range.first;
        for (size_t i = 0; i < range.count; i++) {
            to[i] = leaders.positions[i];
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_arg_extreme_needs)(const void *params) {
    const struct along axis = ((const struct ranking_params *)params)->axis;
    return (struct tensor_needs){
        .tasks = axis.inner == 1 ? divide_up(axis.outer, ROWS_PER_TASK) : along_tasks(axis),
        .cycles = along_count(axis) * (axis.inner == 1 ? TRANSPOSE_CYCLES : MOVE_CYCLES)};
}

/* TopK. A heap holds the best so far, with the worst of them at its root. A task is one row. */

struct candidate {
    int64_t key;
    int64_t seniority; /* breaks a tie: the position, or its negative if the first wins */
};

ALWAYS_INLINE bool is_worse(struct candidate a, struct candidate b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.seniority < b.seniority));
}

/* Fills the hole at `at`. */
static void sift_down(struct candidate *heap, size_t count, size_t at, struct candidate added) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += is_worse(heap[size_min(child + 1, count - 1)], heap[child]);
        if (!is_worse(heap[child], added)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = added;
}

ALWAYS_INLINE struct candidate candidate_at(struct ranking_params p, const void *row, size_t at) {
    const int32_t flip = -(int32_t)p.smallest;
    const int64_t key = p.type == CONVOY_FLOAT32
                            ? float_key(((const float *)row)[at], flip)
                            : load_integer(row, (ptrdiff_t)at, p.type == CONVOY_INT64) ^ flip;
    return (struct candidate){key, p.last_wins ? (int64_t)at : -(int64_t)at};
}

enum {
    SKIPPED_FLOATS = 16
};

/* Most of a long row cannot enter the heap, which vectors find out quickly. */
ALWAYS_INLINE bool are_all_below(const float *values, int32_t flip, int32_t limit) {
    int32_t reached = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < SKIPPED_FLOATS; i++) {
        reached |= float_key(values[i], flip) >= limit;
    }
    return !reached;
}

static void rank_row(struct ranking_params p, const void *row, struct candidate *heap,
                     int64_t *to) {
    for (size_t i = p.count; i-- > 0;) {
        sift_down(heap, p.count, i, candidate_at(p, row, i));
    }
    for (size_t first = p.count; first < p.axis.size; first += SKIPPED_FLOATS) {
        const size_t end = size_min(first + SKIPPED_FLOATS, p.axis.size);
        if (p.type == CONVOY_FLOAT32 && end == first + SKIPPED_FLOATS &&
            are_all_below((const float *)row + first, -(int32_t)p.smallest, (int32_t)heap->key)) {
            continue;
        }
        for (size_t i = first; i < end; i++) {
            const struct candidate candidate = candidate_at(p, row, i);
            if (is_worse(heap[0], candidate)) {
                sift_down(heap, p.count, 0, candidate);
            }
        }
    }
    for (size_t left = p.count; left-- > 0;) {
        to[left] = p.last_wins ? heap->seniority : -heap->seniority;
        sift_down(heap, left, 0, heap[left]);
    }
}

void SIMD_NAME(convoy_top_k)(const void *params, const struct operands *operands, size_t first,
                             size_t end) {
    const struct ranking_params *p = params;
    const size_t row_bytes = p->axis.size * type_bytes(p->type);
    for (size_t row = first; row < end; row++) {
        rank_row(*p, (const char *)operands->inputs[0] + row * row_bytes, operands->scratch,
                 (int64_t *)operands->output + row * p->count);
    }
}

struct tensor_needs SIMD_NAME(convoy_top_k_needs)(const void *params) {
    enum {
        CYCLES_PER_RESULT = 100
    };
    const struct ranking_params *p = params;
    return (struct tensor_needs){.tasks = p->axis.outer,
                                 .scratch_bytes = p->count * sizeof(struct candidate),
                                 .cycles = along_count(p->axis) * MOVE_CYCLES +
                                           (double)(p->axis.outer * p->count) * CYCLES_PER_RESULT};
}
