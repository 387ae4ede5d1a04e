#include "model/heap.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "model/bounds.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Planning makes thousands of small blocks, so those are cut from chunks, and freed only with them.
 * Sanitizers must see each block on its own. */
enum {
#ifdef CONVOY_SANITIZED
    MOST_CUT_BYTES = 0,
#else
    MOST_CUT_BYTES = 512,
#endif
    CHUNK_BYTES = 4096
};

struct heap_block {
    struct heap_block *older, *newer; /* one that was cut from a chunk is its own `older` */
    max_align_t memory[];
};

convoy_status convoy_heap_charge(struct heap *heap, size_t bytes) {
    if (bytes > MAX_TOTAL_BYTES - heap->bytes) {
        return FAIL(CONVOY_OUT_OF_MEMORY, "the model needs more memory than the limit of %zu bytes",
                    MAX_TOTAL_BYTES);
    }
    heap->bytes += bytes;
    return CONVOY_OK;
}

static void *allocate_block(struct heap *heap, size_t bytes) {
    if (convoy_heap_charge(heap, bytes) != CONVOY_OK) {
        return NULL;
    }
    struct heap_block *block = convoy_allocate(bytes, 1);
    if (!block) {
        convoy_set_error("out of memory");
        return NULL;
    }
    block->older = heap->newest;
    if (block->older) {
        block->older->newer = block;
    }
    heap->newest = block;
    return block->memory;
}

static void *cut_block(struct heap *heap, size_t bytes) {
    if (heap->spare_bytes < bytes) {
        char *chunk = allocate_block(heap, sizeof(struct heap_block) + CHUNK_BYTES);
        if (!chunk) {
            return NULL;
        }
        heap->spare = chunk;
        heap->spare_bytes = CHUNK_BYTES;
    }
    struct heap_block *block = (struct heap_block *)heap->spare;
    heap->spare += bytes;
    heap->spare_bytes -= bytes;
    block->older = block;
    return block->memory;
}

void *convoy_heap_allocate(struct heap *heap, size_t count, size_t item_bytes) {
    const size_t bytes = size_add(sizeof(struct heap_block), size_mul(count, item_bytes));
    return bytes <= MOST_CUT_BYTES ? cut_block(heap, round_up(bytes, alignof(max_align_t)))
                                   : allocate_block(heap, bytes);
}

void convoy_heap_free(struct heap *heap, void *memory, size_t bytes) {
    struct heap_block *block = (struct heap_block *)memory - 1;
    if (block->older == block) {
        return;
    }
    *(block->newer ? &block->newer->older : &heap->newest) = block->older;
    if (block->older) {
        block->older->newer = block->newer;
    }
    heap->bytes -= sizeof *block + bytes;
    convoy_release(block);
}

void *convoy_heap_allocate_aligned(struct heap *heap, size_t count, size_t item_bytes) {
    void *memory = convoy_heap_allocate(heap, size_add(size_mul(count, item_bytes), CACHE_LINE), 1);
    return memory ? align_to_cache_line(memory) : NULL;
}

void *convoy_heap_copy(struct heap *heap, const void *data, size_t bytes) {
    void *copy = convoy_heap_allocate(heap, bytes, 1);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *convoy_heap_copy_text(struct heap *heap, const char *text) {
    return convoy_heap_copy(heap, text, strlen(text) + 1);
}

char *convoy_heap_print(struct heap *heap, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    const size_t bytes = length < 0 ? SIZE_MAX : (size_t)length + 1;
    char *text = convoy_heap_allocate(heap, bytes, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

void convoy_heap_release(struct heap *heap) {
    while (heap->newest) {
        struct heap_block *block = heap->newest;
        heap->newest = block->older;
        convoy_release(block);
    }
    *heap = (struct heap){0};
}
