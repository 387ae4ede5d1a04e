/* Remembered choices, and their text form:
 *
 *     convoy-tuning 1
 *     # CPU RELEASE ISA THREADS SHAPE FUSION AMONG KERNEL
 *     AMD_EPYC_(family_26_model_2) 5c1f09e2 avx2 1 1x8x14x14,k=16,... clamp any direct_rows_avx2
 *
 * The last word of a line is the choice, and the words before it are its key. */
#ifndef CONVOY_DISPATCH_TUNING_TABLE_H
#define CONVOY_DISPATCH_TUNING_TABLE_H

#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum {
    TUNING_LINE_BYTES = 1024,
    MAX_TUNING_ENTRIES = 4096 /* past this, the oldest is forgotten */
};

struct tuning_entry {
    char *key;
    const char *kernel; /* in the key's allocation */
};

/* Starts zeroed. */
struct tuning_table {
    struct tuning_entry *entries; /* oldest first */
    size_t count, capacity;
};

enum tuning_form {
    TUNING_CURRENT, /* also an empty file */
    TUNING_OTHER_VERSION,
    TUNING_UNRECOGNISED
};

struct tuning_health {
    enum tuning_form form;
    size_t damaged_line; /* the first, counting from 1; or 0 */
};

/* Adds the undamaged lines of `stream` to the table. Fails only for lack of memory. */
convoy_status convoy_table_read(FILE *stream, struct tuning_table *table,
                                struct tuning_health *health);

/* The caller checks the stream for errors. */
void convoy_table_write(const struct tuning_table *table, FILE *stream);

/* The kernel's name, or null. */
const char *convoy_table_find(const struct tuning_table *table, const char *key);

convoy_status convoy_table_put(struct tuning_table *table, const char *key, const char *kernel);
void convoy_table_release(struct tuning_table *table);

#endif
