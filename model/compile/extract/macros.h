/* Defining and expanding macros. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_MACROS_H
#define CONVOY_MODEL_COMPILE_EXTRACT_MACROS_H

#include "model/compile/extract/tokens.h"

enum macro_state {
    MACRO_UNDEFINED,
    MACRO_DEFINED,
    MACRO_UNKNOWN /* it depends on the compiler that builds the output, so it stays there as it is
                   */
};

/* Starts with an empty table. */
struct macros {
    struct workspace *space;
    struct table table;
};

/* Of the names that no source mentions, those that are reserved for the compiler are unknown. */
enum macro_state state_of_macro(const struct macros *macros, const char *name);

/* `line` is what follows "#define" or "#undef". */
void set_macro(struct macros *macros, struct token_range line, enum macro_state state);

/* Appends `input`, which has no directives, with the defined macros expanded. */
void expand_macros(struct macros *macros, struct token_range input, token_list *output);

#endif
