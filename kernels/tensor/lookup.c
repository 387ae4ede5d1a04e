/* Reads and writes the elements that indices name. */
#include "core/memory.h"
#include "kernels/tensor/cursor.h"
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/merge.h"

/* A task is one tuple. */
void SIMD_NAME(convoy_flatten_indices)(const void *params, const struct operands *operands,
                                       size_t first, size_t end) {
    const struct flatten_indices_params p = *(const struct flatten_indices_params *)params;
    int32_t *to = operands->output;
    for (size_t i = first, batch = first / p.per_batch; i < end; i++) {
        batch += i == (batch + 1) * p.per_batch;
        size_t flat = batch;
        bool inside = true;
        for (size_t k = 0; k < p.length; k++) {
            const int64_t index =
                load_integer(operands->inputs[0], (ptrdiff_t)(i * p.length + k), p.wide);
            const size_t position = position_of_index(index, p.dims[k]);
            inside &= position < p.dims[k];
            flat = flat * p.dims[k] + position;
        }
        to[i] = inside ? (int32_t)flat : INT32_MAX;
    }
}

struct tensor_needs SIMD_NAME(convoy_flatten_indices_needs)(const void *params) {
    const struct flatten_indices_params *p = params;
    return (struct tensor_needs){.tasks = p->count,
                                 .cycles = (double)(p->count * p->length) * SCALAR_CYCLES};
}

/* The operands of a lookup's walk. */
enum {
    ELEMENTS,
    TABLE,
    INDICES
};

/* One pass along the walk's last axis. */
struct line {
    ptrdiff_t length, at[WALK_OPERANDS], steps[WALK_OPERANDS];
    size_t size;
    ptrdiff_t stride;
    const void *indices;
};

ALWAYS_INLINE struct line line_at(const struct lookup *p, const struct cursor *cursor,
                                  const void *indices) {
    const size_t last = p->walk.rank - 1;
    struct line line = {.length = (ptrdiff_t)p->walk.dims[last],
                        .size = p->size,
                        .stride = p->stride,
                        .indices = indices};
    UNROLLED
    for (size_t i = 0; i < WALK_OPERANDS; i++) {
        line.at[i] = cursor->offsets[i];
        line.steps[i] = p->walk.strides[i][last];
    }
    return line;
}

ALWAYS_INLINE ptrdiff_t offset_in(const struct line *line, size_t operand, ptrdiff_t i) {
    return line->at[operand] + i * line->steps[operand];
}

/* Gives the offset in the table of the line's element `i`. False if its index is out of range. */
ALWAYS_INLINE bool look_up(const struct line *line, ptrdiff_t i, bool wide, ptrdiff_t *offset) {
    const size_t position = position_of_index(
        load_integer(line->indices, offset_in(line, INDICES, i), wide), line->size);
    *offset = (ptrdiff_t)((size_t)offset_in(line, TABLE, i) + position * (size_t)line->stride);
    return LIKELY(position < line->size);
}

/* Exporters pick whole rows by broadcasting an index along them. */
ALWAYS_INLINE bool is_one_piece(const struct line *line) {
    return line->steps[INDICES] == 0 && line->steps[TABLE] == 1 && line->steps[ELEMENTS] == 1;
}

/* Many picks from one dense row touch nearly all of it, in an order that no prefetcher can guess.
 */
ALWAYS_INLINE void prefetch_row(const struct line *line, const char *table, ptrdiff_t bytes) {
    const size_t row_bytes = line->size * (size_t)bytes;
    if (line->steps[TABLE] == 0 && line->stride == 1 &&
        row_bytes <= (size_t)line->length * CACHE_LINE) {
        for (size_t at = 0; at < row_bytes; at += CACHE_LINE) {
            PREFETCH(table + line->at[TABLE] * bytes + at, 0, 3);
        }
    }
}

ALWAYS_INLINE void gather_each(struct line line, const char *table, char *to, ptrdiff_t bytes,
                               bool wide) {
    for (ptrdiff_t i = 0, offset; i < line.length; i++) {
        uint64_t element = 0;
        if (look_up(&line, i, wide, &offset)) {
            memcpy(&element, table + offset * bytes, (size_t)bytes);
        }
        memcpy(to + i * bytes, &element, (size_t)bytes);
    }
}

void SIMD_NAME(convoy_gather_elements)(const void *params, const struct operands *operands,
                                       size_t first, size_t end) {
    struct lookup p = *(const struct lookup *)params;
    const char *table = operands->inputs[0];
    const ptrdiff_t bytes = (ptrdiff_t)type_bytes(p.type);
    struct cursor cursor = narrow_walk(&p.walk, first, end);
    do {
        const struct line line = line_at(&p, &cursor, operands->inputs[1]);
        char *to = (char *)operands->output + line.at[ELEMENTS] * bytes;
        prefetch_row(&line, table, bytes);
        ptrdiff_t offset;
        if (is_one_piece(&line) && look_up(&line, 0, p.wide, &offset)) {
            memcpy(to, table + offset * bytes, (size_t)(line.length * bytes));
        } else if (bytes == 4 && p.wide) {
            gather_each(line, table, to, 4, true);
        } else if (bytes == 4) {
            gather_each(line, table, to, 4, false);
        } else if (bytes == 8) {
            gather_each(line, table, to, 8, p.wide);
        } else {
            gather_each(line, table, to, 1, p.wide);
        }
    } while (advance(&cursor, &p.walk, p.walk.rank - 1));
}

struct tensor_needs SIMD_NAME(convoy_gather_elements_needs)(const void *params) {
    const struct lookup *p = params;
    return (struct tensor_needs){.tasks = split_walk(&p->walk).tasks,
                                 .cycles = walk_count(&p->walk) * SCALAR_CYCLES};
}

ALWAYS_INLINE void replace_each(struct line line, const char *from, char *table, ptrdiff_t bytes,
                                bool wide) {
    for (ptrdiff_t i = 0, offset; i < line.length; i++) {
        if (look_up(&line, i, wide, &offset)) {
            memcpy(table + offset * bytes, from + offset_in(&line, ELEMENTS, i) * bytes,
                   (size_t)bytes);
        }
    }
}

static void replace_line(const struct lookup *p, struct line line, const char *from, char *table) {
    const ptrdiff_t bytes = (ptrdiff_t)type_bytes(p->type);
    ptrdiff_t offset;
    if (is_one_piece(&line) && look_up(&line, 0, p->wide, &offset)) {
        memcpy(table + offset * bytes, from + line.at[ELEMENTS] * bytes,
               (size_t)(line.length * bytes));
    } else if (bytes == 4) {
        replace_each(line, from, table, 4, p->wide);
    } else if (bytes == 8) {
        replace_each(line, from, table, 8, p->wide);
    } else {
        replace_each(line, from, table, 1, p->wide);
    }
}

static void merge_floats(const struct scatter_params *p, struct line line, const float *from,
                         float *table) {
    const enum merge_op op = p->op;
    const bool wide = p->lookup.wide;
    ptrdiff_t i = 0, offset;
    if (is_one_piece(&line) && look_up(&line, 0, wide, &offset)) {
        for (; i + LANES <= line.length; i += LANES) {
            const vec update = vec_load(from + line.at[ELEMENTS] + i);
            vec_store(table + offset + i, merge(vec_load(table + offset + i), update, op));
        }
    }
    for (; i < line.length; i++) {
        if (look_up(&line, i, wide, &offset)) {
            const float update = from[offset_in(&line, ELEMENTS, i)];
            table[offset] =
                op == MERGE_SUM
                    ? table[offset] + update
                    : LANE(merge(vec_broadcast(table[offset]), vec_broadcast(update), op), 0);
        }
    }
}

static int64_t merge_two_integers(int64_t a, int64_t b, enum merge_op op) {
    if (op == MERGE_MAX || op == MERGE_MIN) {
        return (a > b) == (op == MERGE_MAX) ? a : b;
    }
    return (int64_t)(op == MERGE_SUM ? (uint64_t)a + (uint64_t)b : (uint64_t)a * (uint64_t)b);
}

static void merge_integers(const struct scatter_params *p, struct line line, const void *from,
                           void *table) {
    const bool wide = p->lookup.type == CONVOY_INT64;
    for (ptrdiff_t i = 0, offset; i < line.length; i++) {
        if (look_up(&line, i, p->lookup.wide, &offset)) {
            const int64_t update = load_integer(from, offset_in(&line, ELEMENTS, i), wide);
            store_integer(table, offset, wide,
                          merge_two_integers(load_integer(table, offset, wide), update, p->op));
        }
    }
}

/* Any two indices may name one element, so there is only one task. */
void SIMD_NAME(convoy_scatter_elements)(const void *params, const struct operands *operands,
                                        size_t first, size_t end) {
    (void)first;
    (void)end;
    const struct scatter_params *p = params;
    const struct walk *walk = &p->lookup.walk;
    struct cursor cursor = {0};
    do {
        const struct line line = line_at(&p->lookup, &cursor, operands->inputs[1]);
        if (p->replace) {
            replace_line(&p->lookup, line, operands->inputs[0], operands->output);
        } else if (p->lookup.type == CONVOY_FLOAT32) {
            merge_floats(p, line, operands->inputs[0], operands->output);
        } else {
            merge_integers(p, line, operands->inputs[0], operands->output);
        }
    } while (advance(&cursor, walk, walk->rank - 1));
}

struct tensor_needs SIMD_NAME(convoy_scatter_elements_needs)(const void *params) {
    const struct scatter_params *p = params;
    return (struct tensor_needs){.tasks = 1, .cycles = walk_count(&p->lookup.walk) * SCALAR_CYCLES};
}
