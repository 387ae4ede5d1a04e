/* The memory of the code that reads the kernels' sources, and its way out on a failure.
 *
 * Those sources are part of the command, so reading them fails only for lack of memory, or on C
 * that a kernel's author has to rewrite. Nothing recovers from either, so a failure jumps straight
 * back to `attempt`. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_WORKSPACE_H
#define CONVOY_MODEL_COMPILE_EXTRACT_WORKSPACE_H

#include "model/heap.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Starts zeroed. Its owner releases the heap. */
struct workspace {
    struct heap heap;
    jmp_buf *escape;
};

/* Calls `work`, and returns the status of any failure in it. */
convoy_status attempt(struct workspace *space, void (*work)(void *context), void *context);

/* Ends the attempt with CONVOY_UNSUPPORTED. */
_Noreturn __attribute__((format(printf, 2, 3))) void give_up(const struct workspace *space,
                                                             const char *format, ...);

/* Ends the attempt if `memory`, which came from the heap, is null. */
void *or_give_up(const struct workspace *space, void *memory);

#define NEW(space, type)                                                                           \
    ((type *)or_give_up(space, convoy_heap_allocate(&(space)->heap, 1, sizeof(type))))
#define PRINTED(space, ...)                                                                        \
    ((const char *)or_give_up(space, convoy_heap_print(&(space)->heap, __VA_ARGS__)))

/* An array that grows. It starts zeroed. */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, room;                                                                        \
    }

/* Returns `items`, or a larger copy of them if there is no room for one more. */
void *with_room(struct workspace *space, void *items, size_t count, size_t *room,
                size_t item_bytes);

/* Evaluates `list` more than once. */
#define APPEND(space, list, ...)                                                                   \
    ((list)->items = with_room(space, (list)->items, (list)->count, &(list)->room,                 \
                               sizeof(__typeof__(*(list)->items))),                                \
     (list)->items[(list)->count++] = (__VA_ARGS__))

/* Values by name. It starts zeroed, and doesn't copy the names. */
struct table {
    struct table_row *rows;
    size_t count, capacity;
};

/* Null if there is none. */
void *look_up(const struct table *table, const char *name);
void enter(struct workspace *space, struct table *table, const char *name, void *value);

/* Continues a hash, which may start as any number. */
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);

static inline bool same_text(const char *a, const char *b) {
    return a[0] == b[0] && strcmp(a, b) == 0;
}

static inline bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
