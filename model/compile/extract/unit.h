/* A preprocessed source file as its declarations, and the names that tie them together. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_UNIT_H
#define CONVOY_MODEL_COMPILE_EXTRACT_UNIT_H

#include "model/compile/extract/tokens.h"

enum declaration_kind {
    DECLARES_CODE,     /* types, functions, data or a macro */
    DECLARES_PREAMBLE, /* an #include of a system header, or assembly */
    DECLARES_BRANCH    /* an #if, #elif, #else or #endif around others */
};

struct declaration {
    enum declaration_kind kind;
    struct token_range tokens;
    struct entity
        *subject;       /* the last function, variable, typedef or macro that it names, if any */
    struct token *name; /* the subject's */
    struct token *body; /* the brace that opens a function's */
    bool is_definition; /* of its subject, rather than a prototype */
    struct branches *inside; /* the nearest #if around it; for a branch, its own */

    /* For the linker. */
    enum {
        UNHASHED,
        BEING_HASHED,
        HASHED
    } progress;
    uint64_t hash;
    bool needed, printed;
};

typedef LIST_OF(struct declaration *) declaration_list;

/* An #if that the user's compiler decides. */
struct branches {
    struct branches *inside;
    declaration_list directives;
};

/* What a name at file scope stands for. */
struct entity {
    const char *name;
    const char *printed_name; /* the linker's choice */
    enum {
        ENTITY_ORDINARY,
        ENTITY_TAG,
        ENTITY_MACRO
    } kind;
    bool is_external;
    bool is_missing; /* the linker found no definition */
    declaration_list declarations;
};

struct unit {
    declaration_list declarations;
    struct table names, tags;
};

/* Gives each name among the tokens its entity. Pragmas and assertions at file scope are left out.
 */
struct unit *read_unit(struct workspace *space, struct token_range tokens);

/* The declaration that gives a function its body, or a variable its value. Null if there is none.
 */
struct declaration *definition_of(const struct entity *entity);

#endif
