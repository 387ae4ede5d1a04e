#include "cli/digits/marks.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <math.h>
#include <stdint.h>

enum {
    MAX_JOINING_ROUNDS = 32
};

struct piece {
    struct mark mark;
    bool kept;
};

struct labelling {
    const struct plane *ink;
    uint32_t *labels; /* for each pixel, one more than its piece's index; 0 on paper */
    uint32_t *stack;
    struct piece *pieces;
    size_t count;
};

bool touches_edge(struct box box, const struct plane *plane) {
    return box.left == 0 || box.top == 0 || box.right == plane->width ||
           box.bottom == plane->height;
}

/* A step off the top or the left wraps round to a huge value, which is outside too. */
static bool is_ink(const struct plane *ink, size_t x, size_t y) {
    return x < ink->width && y < ink->height && ink->values[y * ink->width + x] > 0;
}

static void flood_piece(struct labelling *all, size_t start) {
    const struct plane *ink = all->ink;
    struct mark *mark = &all->pieces[all->count++].mark;
    mark->box = (struct box){SIZE_MAX, SIZE_MAX, 0, 0};
    all->labels[start] = (uint32_t)all->count;
    all->stack[0] = (uint32_t)start;
    for (size_t depth = 1; depth > 0;) {
        const size_t at = all->stack[--depth], x = at % ink->width, y = at / ink->width;
        mark->box = join_boxes(mark->box, (struct box){x, y, x + 1, y + 1});
        mark->area++;
        mark->mass += ink->values[at];
        for (size_t around = 0; around < 9; around++) {
            const size_t next_x = x + around % 3 - 1, next_y = y + around / 3 - 1;
            const size_t next = next_y * ink->width + next_x;
            if (!is_ink(ink, next_x, next_y)) {
                mark->outline += around % 2; /* the odd ones share a side, not just a corner */
            } else if (!all->labels[next]) {
                all->labels[next] = (uint32_t)all->count;
                all->stack[depth++] = (uint32_t)next;
            }
        }
    }
}

/* Length scores higher than mass, so that a thin digit beats a blot. */
static float prominence(const struct mark *mark, const struct plane *ink) {
    return sqrtf(mark->mass) * box_long_side(mark->box) *
           (touches_edge(mark->box, ink) ? 0.15f : 1);
}

static size_t gap_between(struct box a, struct box b) {
    const struct box both = join_boxes(a, b);
    const size_t widths = box_width(a) + box_width(b), heights = box_height(a) + box_height(b);
    return size_max(box_width(both) > widths ? box_width(both) - widths : 0,
                    box_height(both) > heights ? box_height(both) - heights : 0);
}

/* A separate stroke belongs to the digit if it is near, or large and not very far. */
static bool belongs(const struct mark *piece, const struct mark *digit, const struct plane *ink) {
    const float size = box_long_side(digit->box), gap = gap_between(piece->box, digit->box);
    const float length = box_long_side(piece->box);
    if (touches_edge(piece->box, ink) && !touches_edge(digit->box, ink)) {
        return length < 1.5f * size && length > 0.2f * size && gap <= 0.1f * size;
    }
    const float reach = length > 0.3f * size ? 0.3f : 0.1f;
    return length > 0.08f * size && gap <= reach * size + 1;
}

static void keep(struct piece *piece, struct mark *digit) {
    piece->kept = true;
    digit->box = digit->area ? join_boxes(digit->box, piece->mark.box) : piece->mark.box;
    digit->area += piece->mark.area;
    digit->outline += piece->mark.outline;
    digit->mass += piece->mark.mass;
}

static void gather_digit(const struct labelling *all, struct mark *digit) {
    struct piece *best = all->pieces, *end = all->pieces + all->count;
    for (struct piece *piece = best; piece < end; piece++) {
        best =
            prominence(&piece->mark, all->ink) > prominence(&best->mark, all->ink) ? piece : best;
    }
    keep(best, digit);
    size_t area = 0;
    for (size_t round = 0; round < MAX_JOINING_ROUNDS && digit->area > area; round++) {
        area = digit->area;
        for (struct piece *piece = all->pieces; piece < end; piece++) {
            if (!piece->kept && belongs(&piece->mark, digit, all->ink)) {
                keep(piece, digit);
            }
        }
    }
}

convoy_status isolate_digit(struct plane *ink, struct mark *digit) {
    *digit = (struct mark){0};
    /* No 2x2 block of pixels can hold two pieces. */
    const size_t size = plane_size(ink),
                 most = divide_up(ink->width, 2) * divide_up(ink->height, 2);
    struct labelling all = {.ink = ink,
                            .labels = convoy_allocate(size, sizeof(uint32_t)),
                            .stack = convoy_allocate(size, sizeof(uint32_t)),
                            .pieces = convoy_allocate(most, sizeof(struct piece))};
    const bool allocated = all.labels && all.stack && all.pieces;
    for (size_t i = 0; allocated && i < size; i++) {
        if (ink->values[i] > 0 && !all.labels[i]) {
            flood_piece(&all, i);
        }
    }
    if (all.count > 0) {
        gather_digit(&all, digit);
        for (size_t i = 0; i < size; i++) {
            if (all.labels[i] && !all.pieces[all.labels[i] - 1].kept) {
                ink->values[i] = 0;
            }
        }
    }
    convoy_release(all.labels);
    convoy_release(all.stack);
    convoy_release(all.pieces);
    return allocated ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}
