/* Prints a plan as an initialiser with named fields, which suits a target of any width. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_INITIALIZER_H
#define CONVOY_MODEL_COMPILE_STANDALONE_INITIALIZER_H

#include "model/compile/extract/layout.h"

#include <stdio.h>

/* What the generated code calls a pointer, which may be null here if its target is another CPU's
 * code. A list of these ends with an empty row. */
struct named_pointer {
    const char *field, *expression;
};

struct initializer {
    struct workspace *space;
    FILE *stream;
    const struct named_pointer *pointers; /* it gives up on any other that is not null */
    bool needs_64_bits;                   /* set when some size does */
    size_t column;
};

/* Starts at the end of a line that is indented `depth` times. Fields that are zero are left out. */
void write_initializer(struct initializer *self, const struct layout *layout, const void *data,
                       size_t depth);

/* Leaves out the padding, which may hold anything. */
uint64_t hash_fields(uint64_t hash, const struct layout *layout, const char *data);

#endif
