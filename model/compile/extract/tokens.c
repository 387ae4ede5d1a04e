#include "model/compile/extract/tokens.h"

#include "core/size.h"

#include <ctype.h>

static bool is_name_letter(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static const char *skip_name(const char *next) {
    while (is_name_letter(*next)) {
        next++;
    }
    return next;
}

/* A directive ends with its line. */
static const char *skip_space(const char *next, bool in_directive) {
    for (;;) {
        if (next[0] == '/' && next[1] == '*') {
            const char *end = strstr(next + 2, "*/");
            next = end ? end + 2 : next + strlen(next);
        } else if (next[0] == '/' && next[1] == '/') {
            next += strcspn(next, "\n");
        } else if (next[0] == '\\' && next[1] == '\n') {
            next += 2;
        } else if (isspace((unsigned char)*next) && !(in_directive && *next == '\n')) {
            next++;
        } else {
            return next;
        }
    }
}

static const char *skip_number(const char *next) {
    do {
        next++;
    } while (is_name_letter(*next) || *next == '.' ||
             ((*next == '+' || *next == '-') && strchr("eEpP", next[-1])));
    return next;
}

static const char *skip_quoted(const char *next) {
    const char quote = *next++;
    while (*next && *next != quote && *next != '\n') {
        next += next[0] == '\\' && next[1] ? 2 : 1;
    }
    return next + (*next == quote);
}

static const char *skip_symbol(const char *next) {
    static const char *const long_symbols[] = {"...", "<<=", ">>=", "->", "++", "--", "<<", ">>",
                                               "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                               "*=",  "/=",  "%=",  "&=", "|=", "^=", "##"};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++) {
        if (*next == *long_symbols[i] && has_prefix(next, long_symbols[i])) {
            return next + strlen(long_symbols[i]);
        }
    }
    return next + 1;
}

static const char *skip_token(const char *next, bool in_directive, enum token_kind *kind) {
    if (*next == '\n' || *next == '\0') {
        *kind = TOKEN_DIRECTIVE_END;
        return next;
    }
    if (*next == '#' && !in_directive) {
        *kind = TOKEN_DIRECTIVE;
        return skip_name(next + 1);
    }
    if (isdigit((unsigned char)next[*next == '.'])) {
        *kind = TOKEN_NUMBER;
        return skip_number(next);
    }
    *kind = is_name_letter(*next)           ? TOKEN_NAME
            : *next == '"' || *next == '\'' ? TOKEN_QUOTED
                                            : TOKEN_SYMBOL;
    return *kind == TOKEN_NAME     ? skip_name(next)
           : *kind == TOKEN_QUOTED ? skip_quoted(next)
                                   : skip_symbol(next);
}

/* Copies to `*room`, and moves that on. Lines that a macro's definition joined become plain lines.
 */
static const char *copy_piece(char **room, const char *start, const char *end) {
    char *const copy = *room, *to = copy;
    for (; start < end; start++) {
        if (start[0] == '\\' && start[1] == '\n') {
            while (to > copy && to[-1] == ' ') {
                to--;
            }
        } else {
            *to++ = *start;
        }
    }
    *to = '\0';
    *room = to + 1;
    return copy;
}

struct token_range split_into_tokens(struct workspace *space, const char *file, const char *text) {
    /* At worst each letter is a token, whose space and text each end with a zero. */
    char *room = or_give_up(space, convoy_heap_allocate(&space->heap, strlen(text) + 1, 3));
    token_list tokens = {0};
    bool in_directive = false;
    uint32_t line = 1;
    for (;;) {
        const char *start = skip_space(text, in_directive);
        if (!*start && !in_directive) {
            return all_of(&tokens);
        }
        enum token_kind kind;
        const char *end = skip_token(start, in_directive, &kind);
        struct token token = {.file = file, .kind = (uint8_t)kind};
        token.space = copy_piece(&room, text, start);
        token.text = copy_piece(&room, start, end);
        for (; text < end; text++) {
            line += *text == '\n';
        }
        token.line = line;
        APPEND(space, &tokens, token);
        in_directive = kind == TOKEN_DIRECTIVE || (in_directive && kind != TOKEN_DIRECTIVE_END);
    }
}

void append_tokens(struct workspace *space, token_list *list, struct token_range tokens) {
    for (const struct token *token = tokens.first; token != tokens.end; token++) {
        APPEND(space, list, *token);
    }
}

bool is_one_of(const struct token *token, const char *words) {
    const size_t length = strlen(token->text);
    for (const char *at = words; length > 0 && (at = strstr(at + 1, token->text));) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

int nesting_of(const struct token *token) {
    const char first = token->text[0];
    return (first == '(' || first == '[' || first == '{') -
           (first == ')' || first == ']' || first == '}');
}

struct token *closing(struct token *open, struct token *end) {
    for (int depth = 0; open < end; open++) {
        depth += nesting_of(open);
        if (depth == 0) {
            return open;
        }
    }
    return end;
}

struct token *find_outside_brackets(struct token_range range, const char *words) {
    int depth = 0;
    for (struct token *token = range.first; token < range.end; token++) {
        if (depth == 0 && is_one_of(token, words)) {
            return token;
        }
        depth += nesting_of(token);
    }
    return range.end;
}

struct token *end_of_directive(struct token *directive) {
    while (directive->kind != TOKEN_DIRECTIVE_END) {
        directive++;
    }
    return directive;
}
