/* Finds the inputs whose products might not fit short.h's sums, and moves them to a list. */
#include "kernels/int8/direct/short.h"

#define EVEN_BYTES UINT32_C(0x00FF00FF)

ALWAYS_INLINE wvec pair_sums(ivec unsigned_bytes) {
    return wvec_multiply_bytes(unsigned_bytes, ivec_broadcast(0x01010101));
}

/* Sets the top bit of a half if a sum's bytes add up to more than `limit`. The lanes have the steps
 * of the two vectors in turn. */
ALWAYS_INLINE ivec sums_over(ivec first, ivec second, uint16_t limit, bool sums_pairs) {
    const vec a = (vec)pair_sums(first), b = (vec)pair_sums(second);
    const wvec one = (wvec)vec_evens(a, b) + (uint16_t)(0x7FFF - limit);
    const wvec other = (wvec)vec_odds(a, b);
    return (ivec)(sums_pairs ? one | (other + (uint16_t)(0x7FFF - limit)) : one + other);
}

/* A bit for each step that has excess. Returns how many do. */
ALWAYS_INLINE size_t mark_steps(const uint8_t *copy, size_t bytes, bool centred, bool sums_pairs,
                                uint8_t *marks) {
    size_t marked = 0;
    for (size_t at = 0; at < bytes; at += 2 * sizeof(ivec)) {
        const ivec first = ivec_load(copy + at), second = ivec_load(copy + at + sizeof(ivec));
        ivec over = sums_over(first, second, 256, sums_pairs);
        if (centred) {
            const ivec above[] = {positive_bytes(first), positive_bytes(second)};
            const ivec below[] = {subtract_bytes(above[0], first),
                                  subtract_bytes(above[1], second)};
            over = sums_over(above[0], above[1], 128, sums_pairs) |
                   sums_over(below[0], below[1], 128, sums_pairs);
        }
        const unsigned bits = ivec_top_bits(over | over << 16);
        *marks++ = (uint8_t)bits;
        marked += count_ones(bits);
    }
    return marked;
}

/* Whether the products of each pair in a quad fit 16 bits. Those of one input always do. */
ALWAYS_INLINE bool pairs_fit(uint32_t quad, bool centred) {
    const uint32_t bytes = centred ? quad ^ 0x80808080 : quad, tops = 0x80008000;
    const uint32_t above_lowest =
        (bytes & EVEN_BYTES) + (bytes >> 8 & EVEN_BYTES) + tops - (centred ? 0x00800080 : 0);
    return (above_lowest & ~(above_lowest - 0x01010101) & tops) == tops;
}

/* The list, and what it takes to find the windows that have an input. */
struct lister {
    struct excess *end;
    const uint32_t *rows, *columns; /* the plan's readers; null if it copies windows */
    uint32_t channels, width, pixels;
    size_t filter_height, filter_width;
};

/* Lists a quad once for each window that has it. `at` is its place in the copy. */
ALWAYS_INLINE void list_quad(struct lister *list, uint32_t inputs, uint32_t at) {
    const uint32_t pixel = at / list->channels;
    uint32_t tap = at % list->channels;
    if (!list->rows) {
        *list->end++ = (struct excess){inputs, tap, pixel};
        return;
    }
    const uint32_t *rows = list->rows + pixel / list->width * list->filter_height;
    const uint32_t *columns = list->columns + pixel % list->width * list->filter_width;
    for (size_t y = 0; y < list->filter_height; y++) {
        for (size_t x = 0; x < list->filter_width; x++, tap += list->channels) {
            const uint32_t reader = rows[y] + columns[x];
            *list->end = (struct excess){inputs, tap, reader};
            list->end += reader < list->pixels;
        }
    }
}

/* In sums of four, the step keeps its first quad, and the second is listed. Where even a pair is
 * too large, the odd inputs of its quad are listed on their own. */
ALWAYS_INLINE void split_step(uint8_t *copy, uint32_t at, bool centred, bool sums_pairs,
                              struct lister *list) {
    FOR_EACH_UNROLLED (i, 2) {
        const uint32_t place = at + (uint32_t)i * QUAD_TAPS;
        uint32_t quad;
        memcpy(&quad, copy + place, sizeof quad);
        if (!LIKELY(pairs_fit(quad, centred))) {
            list_quad(list, quad & ~EVEN_BYTES, place);
            quad &= EVEN_BYTES;
        }
        if (i == 1 && !sums_pairs) {
            list_quad(list, quad, place);
            quad = 0;
        }
        memcpy(copy + place, &quad, sizeof quad);
    }
}

ALWAYS_INLINE bool remove_excess(const struct byte_band *band, size_t bytes, bool centred,
                                 struct short_terms *terms) {
    const struct short_plan *plan = (const struct short_plan *)band->plan;
    const convoy_conv_shape *shape = &plan->direct.problem.shape;
    uint8_t *copy = band->operands->scratch, *marks = copy + plan->marks;
    struct excess *const excess = writable_part_at(copy, plan->excess);
    const size_t searched = round_up(bytes, SEARCHED_TOGETHER);
    memset(copy + bytes, 0, searched - bytes);
    const size_t steps = bytes / SHORT_STEP_TAPS;
    const bool sums_pairs =
        mark_steps(copy, searched, centred, false, marks) > steps * plan->rare_excess / 256;
    if (sums_pairs && mark_steps(copy, searched, centred, true, marks) > steps / 2) {
        return false;
    }
    struct lister list = {
        .end = excess,
        .rows = copies_windows(shape) ? NULL : part_at(plan, plan->row_readers),
        .columns = part_at(plan, plan->column_readers),
        .channels = (uint32_t)shape->channels,
        .width = (uint32_t)plan->direct.copied_columns,
        .pixels = (uint32_t)band->pixels,
        .filter_height = shape->filter_height,
        .filter_width = shape->filter_width,
    };
    const struct excess *const full = excess + plan->most_excess;
    for (size_t first = 0; first < searched; first += SEARCHED_TOGETHER) {
        uint64_t bits;
        memcpy(&bits, marks + first / SEARCHED_TOGETHER * sizeof bits, sizeof bits);
        for (; bits; bits &= bits - 1) {
            const unsigned bit = (unsigned)__builtin_ctzll(bits);
            const unsigned step = (bit & ~7U) | (bit & 1) << 2 | (bit >> 1 & 3);
            if (list.end >= full) {
                return false;
            }
            split_step(copy, (uint32_t)first + step * SHORT_STEP_TAPS, centred, sums_pairs, &list);
        }
    }
    terms->excess = excess;
    terms->excess_count = (size_t)(list.end - excess);
    terms->sums_pairs = sums_pairs;
    return true;
}

bool SIMD_NAME(convoy_remove_excess)(const struct byte_band *band, size_t bytes,
                                     struct short_terms *terms) {
    return terms->shares ? remove_excess(band, bytes, true, terms)
                         : remove_excess(band, bytes, false, terms);
}
