/* Placing buffers in the order of the steps leaves gaps that later ones don't fit. Placing the
 * largest first seldom does, but takes quadratic time, so it is only for small cores, and models
 * that prefer size.
 */
#include "core/memory.h"
#include "model/plan/planner.h"

#include <stdlib.h>

enum {
    MOST_BUFFERS = 4096
};

struct block {
    struct buffer *buffer;
    size_t age; /* breaks ties, which qsort may leave in any order */
    size_t bytes, offset;
    struct block *above;
};

static int by_falling_size(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return (a->bytes != b->bytes ? a->bytes > b->bytes : a->age > b->age) ? -1 : 1;
}

static bool live_together(const struct buffer *a, const struct buffer *b) {
    return a->first_step <= b->last_step && b->first_step <= a->last_step;
}

/* Takes the lowest gap that stays free for the block's whole life. The list is sorted by offset. */
static void place(struct block **lowest, struct block *block) {
    for (const struct block *other = *lowest; other && other->offset < block->offset + block->bytes;
         other = other->above) {
        if (live_together(block->buffer, other->buffer)) {
            block->offset = size_max(block->offset, other->offset + other->bytes);
        }
    }
    while (*lowest && (*lowest)->offset < block->offset) {
        lowest = &(*lowest)->above;
    }
    block->above = *lowest;
    *lowest = block;
}

convoy_status convoy_tighten_arena(struct planner *planner) {
    size_t count = 0;
    for (const struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        count += buffer->placed;
    }
    if (count == 0 || count > MOST_BUFFERS) {
        return CONVOY_OK;
    }
    struct block *blocks = convoy_heap_allocate(&planner->heap, count, sizeof *blocks);
    if (!blocks) {
        return CONVOY_OUT_OF_MEMORY;
    }
    size_t age = 0;
    for (struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        if (buffer->placed) {
            blocks[age] = (struct block){
                .buffer = buffer, .age = age, .bytes = round_up(buffer->bytes, CACHE_LINE)};
            age++;
        }
    }
    qsort(blocks, count, sizeof *blocks, by_falling_size);

    struct block *lowest = NULL;
    size_t top = 0;
    for (size_t i = 0; i < count; i++) {
        place(&lowest, &blocks[i]);
        top = size_max(top, blocks[i].offset + blocks[i].bytes);
    }
    if (top < planner->plan->arena_bytes) {
        planner->plan->arena_bytes = top;
        for (size_t i = 0; i < count; i++) {
            blocks[i].buffer->place.offset = blocks[i].offset;
        }
    }
    return CONVOY_OK;
}
