/* Linked declarations as text, with the comments and the layout that their sources gave them. */
#include "model/compile/extract/linker.h"

struct printer {
    FILE *stream;
    const char *function_prefix;
    const char *file; /* of the last declaration */
};

/* Prints the comment that stands directly above a declaration. */
static void print_comment(FILE *stream, const char *space) {
    const char *start = NULL;
    for (const char *next = space; *next; next++) {
        if (has_prefix(next, "/*")) {
            start = next == space || next[-1] == '\n' ? next : NULL;
            next = strstr(next, "*/") ? strstr(next, "*/") + 1 : next;
        } else if (has_prefix(next, "\n\n")) {
            start = NULL;
        }
    }
    fputs(start ? start : "", stream);
}

/* Whether two tokens that a macro put side by side would be read as one. */
static bool would_merge(const struct token *left, const struct token *right) {
    if (left->kind == TOKEN_SYMBOL && right->kind == TOKEN_SYMBOL) {
        const char last = left->text[strlen(left->text) - 1], first = right->text[0];
        return (last == first && strchr("+-&|<>/", first)) || (last == '/' && first == '*');
    }
    return left->kind <= TOKEN_NUMBER && right->kind <= TOKEN_NUMBER;
}

/* What stands between a token and the one before it. */
static const char *gap_before(const struct token *token, bool in_directive) {
    if (token->kind == TOKEN_DIRECTIVE_END) {
        return "";
    }
    if (token->kind == TOKEN_DIRECTIVE || token[-1].kind == TOKEN_DIRECTIVE_END) {
        return token->space[0] == '\n' ? token->space : "\n";
    }
    if (token->space[0]) {
        return in_directive ? " " : token->space;
    }
    return would_merge(token - 1, token) || token[-1].kind == TOKEN_DIRECTIVE ? " " : "";
}

/* Breaks the lines that expansion has made too long. */
static void print_tokens(FILE *stream, struct token_range tokens) {
    enum {
        LONGEST_LINE = 120
    };
    bool in_directive = false;
    size_t column = 0;
    for (const struct token *token = tokens.first; token < tokens.end; token++) {
        const struct entity *entity = token->entity;
        const char *gap = token > tokens.first ? gap_before(token, in_directive) : "";
        const char *text = entity && entity->printed_name ? entity->printed_name : token->text;
        if (!in_directive && same_text(gap, " ") && column + strlen(text) >= LONGEST_LINE) {
            gap = "\n            ";
        }
        fprintf(stream, "%s%s", gap, text);
        const char *new_line = strrchr(gap, '\n');
        column = (new_line ? strlen(new_line + 1) : column + strlen(gap)) + strlen(text);
        in_directive =
            token->kind == TOKEN_DIRECTIVE || (in_directive && token->kind != TOKEN_DIRECTIVE_END);
    }
    fputc('\n', stream);
}

static void print_declaration(struct printer *printer, const struct declaration *declaration) {
    struct token_range tokens = declaration->tokens;
    if (printer->function_prefix &&
        (!printer->file || !same_text(printer->file, tokens.first->file))) {
        printer->file = tokens.first->file;
        fprintf(printer->stream, "\n/* ---- %s ---- */\n", printer->file);
    }
    if (tokens.first->kind != TOKEN_DIRECTIVE) {
        fputc('\n', printer->stream);
        print_comment(printer->stream, tokens.first->space);
    }
    if (declaration->subject && declaration->subject->is_external &&
        !declaration->subject->is_missing) {
        fprintf(printer->stream, "%s ", declaration->body ? printer->function_prefix : "static");
        tokens.first += is(tokens.first, "extern");
    }
    print_tokens(printer->stream, tokens);
}

static bool surrounds_any(const struct branches *branches, const struct unit *unit,
                          enum declaration_kind kind) {
    for (size_t i = 0; i < unit->declarations.count; i++) {
        const struct declaration *declaration = unit->declarations.items[i];
        const struct branches *around =
            declaration->printed && declaration->kind == kind ? declaration->inside : NULL;
        for (; around; around = around->inside) {
            if (around == branches) {
                return true;
            }
        }
    }
    return false;
}

static void print_all(struct printer printer, const struct linker *linker,
                      enum declaration_kind kind) {
    for (size_t i = 0; i < linker->used.count; i++) {
        const struct unit *unit = linker->used.items[i]->unit;
        for (size_t k = 0; k < unit->declarations.count; k++) {
            const struct declaration *declaration = unit->declarations.items[k];
            if (declaration->kind == DECLARES_BRANCH
                    ? surrounds_any(declaration->inside, unit, kind)
                    : declaration->printed && declaration->kind == kind) {
                print_declaration(&printer, declaration);
            }
        }
    }
}

void print_preamble(FILE *stream, const struct linker *linker) {
    print_all((struct printer){.stream = stream}, linker, DECLARES_PREAMBLE);
}

void print_code(FILE *stream, const struct linker *linker, const char *function_prefix) {
    print_all((struct printer){.stream = stream, .function_prefix = function_prefix}, linker,
              DECLARES_CODE);
}
