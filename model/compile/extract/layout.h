/* The types of plain data as a source declares them, laid out as this program's compiler does. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_LAYOUT_H
#define CONVOY_MODEL_COMPILE_EXTRACT_LAYOUT_H

#include "model/compile/extract/unit.h"

enum layout_kind {
    LAYOUT_BOOL,
    LAYOUT_SIGNED,
    LAYOUT_UNSIGNED,
    LAYOUT_SIZE,       /* unsigned, and as wide as the target's pointers */
    LAYOUT_DIFFERENCE, /* signed, and as wide */
    LAYOUT_FLOAT,
    LAYOUT_ENUM,
    LAYOUT_POINTER,
    LAYOUT_ARRAY,
    LAYOUT_STRUCT
};

struct field {
    const char *name;
    size_t offset;
    const struct layout *layout;
};

struct enumerator {
    const struct entity *entity;
    int64_t value;
};

struct layout {
    enum layout_kind kind;
    size_t bytes, alignment;
    const struct layout *element; /* of an array */
    LIST_OF(struct field) fields;
    LIST_OF(struct enumerator) enumerators;
};

/* `type` is a tag or a typedef. Gives up on anything whose meaning its bytes don't tell, such as a
 * union, and on anything that it doesn't know. */
const struct layout *lay_out_type(struct workspace *space, const struct entity *type);

#endif
