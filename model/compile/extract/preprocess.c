#include "model/compile/extract/preprocess.h"

#include "model/compile/extract/expression.h"
#include "model/compile/extract/macros.h"

/* One #if, up to its #endif. */
struct condition {
    bool reading; /* the current branch */
    bool settled; /* no later branch can be taken */
    bool kept;    /* the output has an #if for it */
};

struct preprocessor {
    struct workspace *space;
    struct sources *sources;
    struct macros macros;
    LIST_OF(struct condition) conditions;
    token_list output;
};

static void read_tokens(struct preprocessor *self, struct token_range tokens);

static bool is_reading(const struct preprocessor *self) {
    return self->conditions.count == 0 ||
           self->conditions.items[self->conditions.count - 1].reading;
}

static bool depends_on_compiler(const struct preprocessor *self) {
    bool kept = false;
    for (size_t i = 0; i < self->conditions.count; i++) {
        kept |= self->conditions.items[i].kept;
    }
    return kept;
}

/* `line` is "kernels/isa.h" or <convoy/conv.h>. */
static struct token_range tokens_of(struct preprocessor *self, struct token_range line) {
    struct sources *sources = self->sources;
    const char *quoted = "";
    for (const struct token *token = line.first; token < line.end; token++) {
        quoted = PRINTED(self->space, "%s%s", quoted, token->text);
    }
    struct token_range *tokens = look_up(&sources->tokens, quoted);
    if (tokens) {
        return *tokens;
    }
    const char *folder = has_prefix(quoted + 1, "convoy/") ? "include/" : "";
    const char *path =
        PRINTED(sources->space, "%s%.*s", folder, (int)strlen(quoted) - 2, quoted + 1);
    if (!embedded_text(path)) {
        give_up(self->space, "%s includes %s, which the command doesn't hold", line.first->file,
                path);
    }
    tokens = NEW(sources->space, struct token_range);
    *tokens = split_into_tokens(sources->space, path, embedded_text(path));
    enter(sources->space, &sources->tokens, PRINTED(sources->space, "%s", quoted), tokens);
    return *tokens;
}

static void keep_directive(struct preprocessor *self, struct token directive, const char *word,
                           struct token_range rest) {
    directive.text = word;
    APPEND(self->space, &self->output, directive);
    append_tokens(self->space, &self->output, rest);
    directive.text = directive.space = "";
    directive.kind = TOKEN_DIRECTIVE_END;
    APPEND(self->space, &self->output, directive);
}

/* Appends 1 or 0, or else the test itself. */
static void test_macro(struct preprocessor *self, const struct token *name, bool negated,
                       token_list *list) {
    const enum macro_state state = state_of_macro(&self->macros, name->text);
    const char *test = state == MACRO_UNKNOWN
                           ? PRINTED(self->space, " %sdefined(%s)", negated ? "!" : "", name->text)
                       : (state == MACRO_DEFINED) != negated ? " 1"
                                                             : " 0";
    append_tokens(self->space, list, split_into_tokens(self->space, name->file, test));
}

/* What is left of a directive's condition once all that we know is filled in. */
static token_list simplify(struct preprocessor *self, const struct token *directive,
                           struct token_range line) {
    token_list tested = {0}, expanded = {0};
    if (is_one_of(directive, " #ifdef #ifndef ")) {
        test_macro(self, line.first, is(directive, "#ifndef"), &tested);
        return tested;
    }
    for (const struct token *token = line.first; token < line.end; token++) {
        if (is(token, "defined")) {
            const bool bracketed = is(token + 1, "(");
            const size_t start = tested.count;
            test_macro(self, token + 1 + bracketed, false, &tested);
            tested.items[start].space = token->space;
            token += bracketed ? 3 : 1;
        } else {
            APPEND(self->space, &tested, *token);
        }
    }
    expand_macros(&self->macros, all_of(&tested), &expanded);
    return expanded;
}

/* The #if that a directive belongs to. */
static struct condition *innermost(const struct preprocessor *self, const struct token *directive) {
    if (self->conditions.count == 0) {
        give_up(self->space, "%s:%u: %s has no #if", directive->file, (unsigned)directive->line,
                directive->text);
    }
    return &self->conditions.items[self->conditions.count - 1];
}

static void enter_branch(struct preprocessor *self, const struct token *directive,
                         struct token_range line) {
    struct condition *condition = innermost(self, directive);
    condition->reading = false;
    if (condition->settled) {
        return;
    }
    const token_list test = simplify(self, directive, line);
    const struct number result =
        is(directive, "#else") ? (struct number){1, true} : evaluate(all_of(&test), NULL, NULL);
    condition->reading = !result.known || result.value;
    condition->settled = result.known && result.value;
    if (!result.known) {
        keep_directive(self, *directive, condition->kept ? "#elif" : "#if", all_of(&test));
        condition->kept = true;
    } else if (condition->reading && condition->kept) {
        keep_directive(self, *directive, "#else", (struct token_range){0});
    }
}

static void change_macro(struct preprocessor *self, const struct token *directive,
                         struct token_range line) {
    const enum macro_state state = state_of_macro(&self->macros, line.first->text);
    if (!depends_on_compiler(self) && (state != MACRO_UNKNOWN || line.first->text[0] == '_')) {
        set_macro(&self->macros, line, is(directive, "#define") ? MACRO_DEFINED : MACRO_UNDEFINED);
        return;
    }
    if (state == MACRO_DEFINED) {
        give_up(self->space, "%s:%u: only some compilers would change the macro %s",
                directive->file, (unsigned)directive->line, line.first->text);
    }
    set_macro(&self->macros, line, MACRO_UNKNOWN);
    token_list expanded = {0};
    expand_macros(&self->macros, line, &expanded);
    keep_directive(self, *directive, directive->text, all_of(&expanded));
}

static void obey(struct preprocessor *self, const struct token *directive,
                 struct token_range line) {
    if (is_one_of(directive, " #if #ifdef #ifndef ")) {
        const struct condition condition = {.settled = !is_reading(self)};
        APPEND(self->space, &self->conditions, condition);
        enter_branch(self, directive, line);
    } else if (is_one_of(directive, " #elif #else ")) {
        enter_branch(self, directive, line);
    } else if (is(directive, "#endif")) {
        if (innermost(self, directive)->kept) {
            keep_directive(self, *directive, "#endif", line);
        }
        self->conditions.count--;
    } else if (!is_reading(self)) {
        return;
    } else if (is_one_of(directive, " #define #undef ")) {
        change_macro(self, directive, line);
    } else if (is(directive, "#include") &&
               (line.first->kind == TOKEN_QUOTED || is(line.first + 1, "convoy"))) {
        read_tokens(self, tokens_of(self, line));
    } else {
        keep_directive(self, *directive, directive->text, line);
    }
}

static void read_tokens(struct preprocessor *self, struct token_range tokens) {
    while (tokens.first != tokens.end) {
        struct token *end = tokens.first;
        if (end->kind == TOKEN_DIRECTIVE) {
            end = end_of_directive(end);
            obey(self, tokens.first, (struct token_range){tokens.first + 1, end++});
        } else {
            while (end < tokens.end && end->kind != TOKEN_DIRECTIVE) {
                end++;
            }
            if (is_reading(self)) {
                expand_macros(&self->macros, (struct token_range){tokens.first, end},
                              &self->output);
            }
        }
        tokens.first = end;
    }
}

struct token_range preprocess(struct workspace *space, struct sources *sources, const char *text) {
    struct preprocessor self = {.space = space, .sources = sources, .macros = {.space = space}};
    read_tokens(&self, split_into_tokens(space, "input", text));
    return all_of(&self.output);
}
