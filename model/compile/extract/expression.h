/* C's constant expressions over whole numbers, for `#if`, enumerators and the lengths of arrays. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_EXPRESSION_H
#define CONVOY_MODEL_COMPILE_EXTRACT_EXPRESSION_H

#include "model/compile/extract/tokens.h"

struct number {
    int64_t value;
    bool known;
};

/* The value of a name. `arguments` is what stands in brackets after it, if anything. */
typedef struct number name_value_fn(void *context, const struct token *name,
                                    struct token_range arguments);

/* The result is known if it doesn't depend on an unknown name, as in `0 && X`. Without `name_value`
 * all names are unknown. */
struct number evaluate(struct token_range expression, name_value_fn *name_value, void *context);

#endif
