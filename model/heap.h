/* Many allocations that are all released together. */
#ifndef CONVOY_MODEL_HEAP_H
#define CONVOY_MODEL_HEAP_H

#include "convoy/status.h"

#include <stddef.h>

/* Starts zeroed. */
struct heap {
    struct heap_block *newest;
    size_t bytes;
    char *spare; /* what is left of the newest chunk */
    size_t spare_bytes;
};

/* Zeroed room. When memory runs out or the heap would pass MAX_TOTAL_BYTES, these functions record
 * which it was and return null, so the caller need only return CONVOY_OUT_OF_MEMORY. */
void *convoy_heap_allocate(struct heap *heap, size_t count, size_t item_bytes);

/* The same, starting on a cache line. */
void *convoy_heap_allocate_aligned(struct heap *heap, size_t count, size_t item_bytes);

void *convoy_heap_copy(struct heap *heap, const void *data, size_t bytes);

char *convoy_heap_copy_text(struct heap *heap, const char *text);

__attribute__((format(printf, 2, 3))) char *convoy_heap_print(struct heap *heap, const char *format,
                                                              ...);

/* Releases one block early, unless it is small. It came from convoy_heap_allocate, with this size.
 */
void convoy_heap_free(struct heap *heap, void *memory, size_t bytes);

/* Counts memory that is held elsewhere against the same limit. */
convoy_status convoy_heap_charge(struct heap *heap, size_t bytes);

void convoy_heap_release(struct heap *heap);

#endif
