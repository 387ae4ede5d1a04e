#include "model/compile/standalone/plan_type.h"

/* The tag of a `struct NAME *` that ends with `star`, or null. */
static const struct entity *pointed_struct(const struct token *star) {
    star -= is_one_of(star, " const restrict ");
    return is(star, "*") && is(star - 2, "struct") ? star[-1].entity : NULL;
}

/* The name of a function's parameter, or null. */
static const struct token *parameter_of(const struct declaration *function, size_t index) {
    struct token_range left = {function->name + 2, closing(function->name + 1, function->body)};
    for (; left.first < left.end; index--) {
        struct token *end = find_outside_brackets(left, " , ");
        if (index == 0) {
            return end - 1;
        }
        left.first = end + 1;
    }
    return NULL;
}

static const struct entity *follow(struct linker *linker, const struct entity *function,
                                   size_t index);

/* For an `argument` that stands alone between a call's brackets or commas. */
static const struct entity *follow_call(struct linker *linker, const struct token *argument) {
    size_t index = 0;
    const struct token *token = argument - 1;
    for (int depth = nesting_of(token); depth < 1; depth += nesting_of(--token)) {
        index += depth == 0 && is(token, ",");
    }
    return is(token, "(") && token[-1].entity && !token[-1].entity->is_missing
               ? follow(linker, token[-1].entity, index)
               : NULL;
}

static const struct entity *follow(struct linker *linker, const struct entity *function,
                                   size_t index) {
    const struct declaration *definition =
        definition_of(function->is_external ? link_external(linker, function->name) : function);
    const struct token *parameter =
        definition && definition->body ? parameter_of(definition, index) : NULL;
    if (!parameter) {
        return NULL;
    }
    const struct entity *type = pointed_struct(parameter - 1);
    for (const struct token *use = definition->body + 1; !type && use < definition->tokens.end;
         use++) {
        if (!is(use, parameter->text)) {
            continue;
        }
        if (is(use - 1, ")")) {
            type = pointed_struct(use - 2);
        } else if (is(use - 1, "=")) {
            type = pointed_struct(use - 3);
        } else if (is_one_of(use - 1, " ( , ") && is_one_of(use + 1, " ) , ")) {
            type = follow_call(linker, use);
        }
    }
    return type;
}

const struct entity *plan_type_of(struct linker *linker, const struct entity *kernel) {
    const struct entity *type = follow(linker, kernel, 0);
    if (!type) {
        give_up(linker->sources.space, "%s never takes its plan as a pointer to a struct",
                kernel->name);
    }
    return type;
}
