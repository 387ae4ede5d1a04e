#include "model/compile/standalone/plan_type.h"

#include "model/compile/extract/layout.h"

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

struct search {
    struct linker *linker;
    const struct entity *largest;
    size_t largest_bytes;
    size_t depth; /* of calls, which may be recursive */
};

static void consider(struct search *search, const struct entity *type) {
    const size_t bytes = type ? lay_out_type(search->linker->sources.space, type)->bytes : 0;
    if (bytes > search->largest_bytes) {
        search->largest = type;
        search->largest_bytes = bytes;
    }
}

static void follow(struct search *search, const struct entity *function, size_t index);

/* For an `argument` that stands alone between a call's brackets or commas. A function that is
 * passed along with the plan is taken to be called back with it. */
static void follow_call(struct search *search, struct token *argument, struct token *end) {
    size_t index = 0;
    struct token *open = argument - 1;
    for (int depth = nesting_of(open); depth < 1; depth += nesting_of(--open)) {
        index += depth == 0 && is(open, ",");
    }
    if (!is(open, "(")) {
        return;
    }
    follow(search, open[-1].entity, index);
    end = closing(open, end);
    for (const struct token *token = open + 1; token < end; token++) {
        const struct declaration *callback =
            token->entity && is_one_of(token + 1, " ) , ") ? definition_of(token->entity) : NULL;
        if (callback && callback->body && is(callback->name + 3, "void")) {
            follow(search, token->entity, 0);
        }
    }
}

static void follow(struct search *search, const struct entity *function, size_t index) {
    enum {
        DEEPEST = 8
    };
    if (!function || function->is_missing || search->depth == DEEPEST) {
        return;
    }
    const struct declaration *definition = definition_of(
        function->is_external ? link_external(search->linker, function->name) : function);
    const struct token *parameter =
        definition && definition->body ? parameter_of(definition, index) : NULL;
    if (!parameter || pointed_struct(parameter - 1)) {
        consider(search, parameter ? pointed_struct(parameter - 1) : NULL);
        return;
    }
    search->depth++;
    for (struct token *use = definition->body + 1; use < definition->tokens.end; use++) {
        if (!is(use, parameter->text)) {
            continue;
        }
        if (is_one_of(use - 1, " ) = ")) { /* a cast, or `struct NAME *variable = ` */
            consider(search, pointed_struct(is(use - 1, ")") ? use - 2 : use - 3));
        } else if (is_one_of(use - 1, " ( , ") && is_one_of(use + 1, " ) , ")) {
            follow_call(search, use, definition->tokens.end);
        }
    }
    search->depth--;
}

const struct entity *plan_type_of(struct linker *linker, const struct entity *kernel) {
    struct search search = {.linker = linker};
    follow(&search, kernel, 0);
    if (!search.largest) {
        give_up(linker->sources.space, "%s never takes its plan as a pointer to a struct",
                kernel->name);
    }
    return search.largest;
}
