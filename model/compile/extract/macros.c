#include "model/compile/extract/macros.h"

enum {
    MAX_PARAMETERS = 32
};

struct macro {
    enum macro_state state;
    bool takes_arguments;
    bool expanding;
    struct token_range parameters; /* with their commas */
    struct token_range body;
};

/* One use of a macro. */
struct use {
    struct macros *macros;
    const struct macro *macro;
    struct token_range arguments[MAX_PARAMETERS];
};

enum macro_state state_of_macro(const struct macros *macros, const char *name) {
    const struct macro *macro = look_up(&macros->table, name);
    return macro                                            ? macro->state
           : name[0] == '_' || has_prefix(name, "FP_FAST_") ? MACRO_UNKNOWN
                                                            : MACRO_UNDEFINED;
}

void set_macro(struct macros *macros, struct token_range line, enum macro_state state) {
    struct macro *macro = NEW(macros->space, struct macro);
    struct token *next = line.first + 1;
    macro->state = state;
    macro->takes_arguments = next < line.end && is(next, "(") && !next->space[0];
    if (macro->takes_arguments) {
        macro->parameters = (struct token_range){next + 1, closing(next, line.end)};
        next = macro->parameters.end + 1;
    }
    macro->body = (struct token_range){next, line.end};
    enter(macros->space, &macros->table, line.first->text, macro);
}

/* Only round brackets hide a comma from the preprocessor. Returns the token after the arguments. */
static struct token *read_arguments(struct use *use, const struct token *name,
                                    struct token_range input) {
    const struct token *parameter = use->macro->parameters.first;
    struct token_range *argument = use->arguments;
    argument->first = input.first + 1;
    int depth = 0;
    for (struct token *token = input.first; token < input.end; token++) {
        depth += is(token, "(") - is(token, ")");
        argument->end = token;
        if (depth == 0) {
            return token + 1;
        }
        if (depth == 1 && is(token, ",") && !is(parameter, "...")) {
            parameter += 2;
            if (parameter >= use->macro->parameters.end ||
                ++argument == use->arguments + MAX_PARAMETERS) {
                break;
            }
            argument->first = token + 1;
        }
    }
    give_up(use->macros->space, "%s:%u: cannot read the arguments of %s", name->file,
            (unsigned)name->line, name->text);
}

/* Null if the token is no parameter. */
static const struct token_range *argument_for(const struct use *use, const struct token *token) {
    const struct token_range parameters = use->macro->parameters;
    for (ptrdiff_t i = 0; use->macro->takes_arguments && token->kind == TOKEN_NAME &&
                          i < parameters.end - parameters.first;
         i += 2) {
        if (is(&parameters.first[i], is(token, "__VA_ARGS__") ? "..." : token->text)) {
            return &use->arguments[i / 2];
        }
    }
    return NULL;
}

static struct token quoted(struct workspace *space, struct token place,
                           struct token_range argument) {
    const char *text = "";
    for (const struct token *token = argument.first; token != argument.end; token++) {
        if (token->kind == TOKEN_QUOTED) {
            give_up(space, "%s:%u: cannot quote %s", place.file, (unsigned)place.line, token->text);
        }
        text = PRINTED(space, "%s%s%s", text, text[0] && token->space[0] ? " " : "", token->text);
    }
    place.text = PRINTED(space, "\"%s\"", text);
    place.kind = TOKEN_QUOTED;
    return place;
}

/* Joins the token at `index` to the one before it. */
static void paste(struct workspace *space, token_list *list, size_t index) {
    struct token *right = &list->items[index], *left = right - 1;
    left->text = PRINTED(space, "%s%s", left->text, right->text);
    left->spent = false;
    memmove(right, right + 1, (--list->count - index) * sizeof *right);
}

/* The macro's body with the arguments in it. */
static token_list substitute(const struct use *use) {
    struct workspace *space = use->macros->space;
    const struct token_range body = use->macro->body;
    token_list result = {0};
    size_t operand = 0; /* where the left side of a ## starts */
    for (const struct token *token = body.first; token < body.end; token++) {
        const bool joins = is(token, "##");
        token += joins;
        const struct token *start = token;
        const struct token_range *argument = argument_for(use, token);
        const size_t before = result.count;
        operand = joins ? operand : before;
        if (is(token, "#") && argument_for(use, token + 1)) {
            const struct token text = quoted(space, *start, *argument_for(use, ++token));
            APPEND(space, &result, text);
        } else if (!argument) {
            APPEND(space, &result, *token);
        } else if (joins || is(token + 1, "##")) {
            append_tokens(space, &result, *argument);
        } else {
            expand_macros(use->macros, *argument, &result);
        }
        if (result.count > before) {
            result.items[before].space = start->space;
            if (before > operand) {
                paste(space, &result, before);
            }
        }
    }
    return result;
}

/* Appends what `name` stands for, and takes any arguments from `input`. False if it is no use of a
 * macro. */
static bool expand_name(struct macros *macros, struct token *name, struct token_range *input,
                        token_list *output) {
    struct macro *macro = name->kind == TOKEN_NAME ? look_up(&macros->table, name->text) : NULL;
    if (!macro || macro->state != MACRO_DEFINED) {
        return false;
    }
    name->spent |= macro->expanding;
    if (name->spent ||
        (macro->takes_arguments && (input->first == input->end || !is(input->first, "(")))) {
        return false;
    }
    struct use use = {.macros = macros, .macro = macro};
    if (macro->takes_arguments) {
        input->first = read_arguments(&use, name, *input);
    }
    const token_list body = substitute(&use);
    const size_t before = output->count;
    macro->expanding = true;
    expand_macros(macros, all_of(&body), output);
    macro->expanding = false;
    for (size_t i = before; i < output->count; i++) {
        output->items[i].file = name->file;
    }
    if (output->count > before) {
        output->items[before].space = name->space;
    }
    return true;
}

void expand_macros(struct macros *macros, struct token_range input, token_list *output) {
    while (input.first != input.end) {
        const size_t before = output->count;
        struct token token = *input.first++;
        bool left_over = true;
        /* An expansion may end with the name of a macro whose arguments follow it. */
        while (left_over && expand_name(macros, &token, &input, output)) {
            left_over = output->count > before;
            token = left_over ? output->items[--output->count] : token;
        }
        if (left_over) {
            APPEND(macros->space, output, token);
        }
    }
}
