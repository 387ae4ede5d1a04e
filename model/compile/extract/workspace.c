#include "model/compile/extract/workspace.h"

#include "core/error.h"
#include "core/size.h"

#include <stdarg.h>
#include <stdio.h>

convoy_status attempt(struct workspace *space, void (*work)(void *context), void *context) {
    jmp_buf escape;
    space->escape = &escape;
    convoy_status status = CONVOY_OK;
    switch (setjmp(escape)) {
    case CONVOY_OK:
        work(context);
        break;
    case CONVOY_OUT_OF_MEMORY:
        status = CONVOY_OUT_OF_MEMORY;
        break;
    default:
        status = CONVOY_UNSUPPORTED;
    }
    space->escape = NULL;
    return status;
}

void give_up(const struct workspace *space, const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    convoy_set_error("cannot write standalone code: %s", reason);
    longjmp(*space->escape, CONVOY_UNSUPPORTED);
}

void *or_give_up(const struct workspace *space, void *memory) {
    if (!memory) {
        longjmp(*space->escape, CONVOY_OUT_OF_MEMORY);
    }
    return memory;
}

void *with_room(struct workspace *space, void *items, size_t count, size_t *room,
                size_t item_bytes) {
    if (count < *room) {
        return items;
    }
    *room = size_max(2 * count, 4);
    void *larger = or_give_up(space, convoy_heap_allocate(&space->heap, *room, item_bytes));
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}

uint64_t hash_number(uint64_t hash, uint64_t number) {
    hash = (hash ^ number) * 0x9E3779B97F4A7C15 + 1;
    return hash ^ hash >> 32;
}

uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3; /* FNV-1a */
    }
    return hash_number(hash, 0);
}

struct table_row {
    const char *name;
    void *value;
};

/* The name's row, or else an empty one. A table is never more than half full. */
static struct table_row *row_for(const struct table *table, const char *name) {
    for (size_t i = (size_t)hash_text(0, name);; i++) {
        struct table_row *row = &table->rows[i & (table->capacity - 1)];
        if (!row->name || same_text(row->name, name)) {
            return row;
        }
    }
}

void *look_up(const struct table *table, const char *name) {
    return table->count ? row_for(table, name)->value : NULL;
}

void enter(struct workspace *space, struct table *table, const char *name, void *value) {
    if (2 * table->count >= table->capacity) {
        const struct table old = *table;
        table->capacity = size_max(4 * old.capacity, 16);
        table->rows = or_give_up(
            space, convoy_heap_allocate(&space->heap, table->capacity, sizeof *table->rows));
        for (size_t i = 0; i < old.capacity; i++) {
            if (old.rows[i].name) {
                *row_for(table, old.rows[i].name) = old.rows[i];
            }
        }
    }
    struct table_row *row = row_for(table, name);
    table->count += !row->name;
    *row = (struct table_row){name, value};
}
