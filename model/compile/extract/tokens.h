/* C source as tokens, which keep their comments and layout. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_TOKENS_H
#define CONVOY_MODEL_COMPILE_EXTRACT_TOKENS_H

#include "model/compile/extract/workspace.h"

enum token_kind {
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_QUOTED,
    TOKEN_SYMBOL,
    TOKEN_DIRECTIVE,    /* with its word, as in "#if" */
    TOKEN_DIRECTIVE_END /* it has no text */
};

struct token {
    const char *text;
    const char *space;     /* the blanks and comments before it */
    const char *file;      /* where it is, or where the macro that made it is used */
    struct entity *entity; /* what the name means, if it is declared at file scope */
    uint32_t line;
    uint8_t kind;
    bool spent; /* it names the macro that made it, so it is never expanded */
};

struct token_range {
    struct token *first, *end;
};

typedef LIST_OF(struct token) token_list;

/* The text's tokens. `file` is only recorded. */
struct token_range split_into_tokens(struct workspace *space, const char *file, const char *text);

static inline struct token_range all_of(const token_list *list) {
    return (struct token_range){list->items, list->count ? list->items + list->count : list->items};
}

void append_tokens(struct workspace *space, token_list *list, struct token_range tokens);

static inline bool is(const struct token *token, const char *text) {
    return same_text(token->text, text);
}

/* `words` has a space before and after each: " struct union enum ". */
bool is_one_of(const struct token *token, const char *words);

/* 1 for any opening bracket, -1 for a closing one, else 0. */
int nesting_of(const struct token *token);

/* The bracket that closes `open`, or `end`. */
struct token *closing(struct token *open, struct token *end);

/* The first of `words` that is in no brackets, or the end of the range. */
struct token *find_outside_brackets(struct token_range range, const char *words);

struct token *end_of_directive(struct token *directive);

#endif
