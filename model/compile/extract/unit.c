/* This is no full parser. It finds where declarations end and what they declare, and takes any
 * later mention of such a name, unless as a member, for a use. So a local variable that hides a
 * name is renamed along with it, which does no harm. */
#include "model/compile/extract/unit.h"

#define TAG_WORDS " struct union enum "

struct reader {
    struct workspace *space;
    struct unit *unit;
    struct branches *inside;
};

static struct declaration *add_declaration(struct reader *reader, enum declaration_kind kind,
                                           struct token_range tokens) {
    struct declaration *declaration = NEW(reader->space, struct declaration);
    *declaration = (struct declaration){.kind = kind, .tokens = tokens, .inside = reader->inside};
    APPEND(reader->space, &reader->unit->declarations, declaration);
    return declaration;
}

static struct entity *declare(struct reader *reader, struct declaration *declaration,
                              struct token *name, bool is_tag) {
    struct table *table = is_tag ? &reader->unit->tags : &reader->unit->names;
    struct entity *entity = look_up(table, name->text);
    if (!entity) {
        entity = NEW(reader->space, struct entity);
        *entity =
            (struct entity){.name = name->text, .kind = is_tag ? ENTITY_TAG : ENTITY_ORDINARY};
        enter(reader->space, table, name->text, entity);
    }
    APPEND(reader->space, &entity->declarations, declaration);
    return name->entity = entity;
}

static bool is_macro(const struct reader *reader, const struct token *token) {
    const struct entity *entity = look_up(&reader->unit->names, token->text);
    return entity && entity->kind == ENTITY_MACRO;
}

/* Whether the brace opens the body of one of `words`, with a tag or without. */
static bool opens_body_of(const char *words, const struct token *brace, const struct token *first) {
    return is(brace, "{") && ((brace > first && is_one_of(brace - 1, words)) ||
                              (brace > first + 1 && is_one_of(brace - 2, words)));
}

/* Declares the tags and enumerators that `head` defines. */
static void declare_types(struct reader *reader, struct declaration *declaration,
                          struct token_range head) {
    for (struct token *token = head.first; token < head.end; token++) {
        const bool is_alone =
            token == head.first + 2 && is(token, ";") && is_one_of(head.first, TAG_WORDS);
        if ((is_alone || opens_body_of(TAG_WORDS, token, head.first)) &&
            !is_one_of(token - 1, TAG_WORDS)) {
            declare(reader, declaration, token - 1, true);
        }
        if (opens_body_of(" enum ", token, head.first)) {
            struct token *end = closing(token, head.end);
            for (struct token *name = token + 1; name < end;
                 name = find_outside_brackets((struct token_range){name, end}, " , ") + 1) {
                declare(reader, declaration, name, false);
            }
        }
    }
}

/* The name that a declarator declares: its last one outside brackets, or the one in `(*name)`. */
static struct token *declared_name(const struct reader *reader, struct token_range declarator) {
    struct token *name = NULL;
    for (struct token *token = declarator.first; token < declarator.end && !is(token, "=");
         token++) {
        if (is(token, "(") && is(token + 1, "*")) {
            return declared_name(reader,
                                 (struct token_range){token + 1, closing(token, declarator.end)});
        }
        if (nesting_of(token) > 0) {
            token = closing(token, declarator.end);
        } else if (is_one_of(token, TAG_WORDS)) {
            token += token[1].kind == TOKEN_NAME;
        } else if (token->kind == TOKEN_NAME && token->text[0] != '_' && !is_macro(reader, token)) {
            name = token;
        }
    }
    return name;
}

/* Whether the words before a name make it external. A macro among them may say `static`. */
static bool is_external(const struct reader *reader, struct token_range before) {
    for (const struct token *token = before.first; token < before.end; token++) {
        const struct entity *macro =
            is_macro(reader, token) ? look_up(&reader->unit->names, token->text) : NULL;
        const struct token_range words =
            macro ? macro->declarations.items[0]->tokens : (struct token_range){0};
        if (is_one_of(token, " static typedef ") ||
            (macro && find_outside_brackets(words, " static ") < words.end)) {
            return false;
        }
    }
    return true;
}

static void declare_subjects(struct reader *reader, struct declaration *declaration,
                             struct token_range head) {
    for (struct token_range left = head; left.first < left.end;) {
        struct token *end = find_outside_brackets(left, " , ; ");
        struct token *name = declared_name(reader, (struct token_range){left.first, end});
        if (name) {
            struct entity *entity = declare(reader, declaration, name, false);
            entity->is_external |= entity->declarations.count == 1 &&
                                   is_external(reader, (struct token_range){head.first, name});
            declaration->subject = entity;
            declaration->name = name;
            declaration->is_definition =
                declaration->body ||
                find_outside_brackets((struct token_range){name, end}, " = ") < end;
        }
        left.first = end + 1;
    }
}

static bool names_member(const struct token *token, struct token_range members) {
    if (is_one_of(token - 1, " . -> ") ||
        (is(token - 1, "[") && is(token + 1, "]") && token[2].kind == TOKEN_QUOTED)) {
        return true; /* or an operand of inline assembly */
    }
    return members.first && token < members.end &&
           (is_one_of(token + 1, " ; , [ : ") || (is(token - 1, "*") && is(token + 1, ")")));
}

/* Tags wait for the end of the unit, since a pointer to a struct may come before it. */
static void resolve_names(const struct unit *unit, struct token_range tokens, bool tags) {
    struct token_range members = {0};
    for (struct token *token = tokens.first; token < tokens.end; token++) {
        if (!tags && opens_body_of(" struct union ", token, tokens.first) &&
            (!members.first || token > members.end)) {
            members = (struct token_range){token, closing(token, tokens.end)};
        }
        if (token->kind != TOKEN_NAME || token->entity) {
            continue;
        }
        const bool has_before = token > tokens.first;
        const bool is_tag = has_before && is_one_of(token - 1, TAG_WORDS);
        struct entity *entity =
            is_tag == tags ? look_up(tags ? &unit->tags : &unit->names, token->text) : NULL;
        if (entity && (is_tag || !has_before || !names_member(token, members))) {
            token->entity = entity;
        }
    }
}

static void add_code(struct reader *reader, struct token_range tokens, struct token *body) {
    struct declaration *declaration = add_declaration(reader, DECLARES_CODE, tokens);
    const struct token_range head = {tokens.first, body ? body : tokens.end};
    declaration->body = body;
    declare_types(reader, declaration, head);
    declare_subjects(reader, declaration, head);
    resolve_names(reader->unit, tokens, false);
}

/* `extern T a, b;` becomes two declarations, since a model may use only one. */
static void add_each_external(struct reader *reader, struct token_range tokens) {
    struct token *comma = find_outside_brackets(tokens, " , ; ");
    const struct token_range type = {
        tokens.first, declared_name(reader, (struct token_range){tokens.first, comma})};
    for (struct token *name = type.end; name < tokens.end; name = comma + 1) {
        comma = find_outside_brackets((struct token_range){name, tokens.end}, " , ; ");
        token_list single = {0};
        append_tokens(reader->space, &single, type);
        append_tokens(reader->space, &single, (struct token_range){name, comma});
        APPEND(reader->space, &single, tokens.end[-1]);
        add_code(reader, all_of(&single), NULL);
    }
}

/* Returns the token after it. */
static struct token *read_code(struct reader *reader, struct token_range left) {
    struct token *end = find_outside_brackets(left, " ; = { "), *body = NULL;
    if (end < left.end && is(end, "{") && !opens_body_of(TAG_WORDS, end, left.first)) {
        body = end;
    }
    end = body ? closing(body, left.end)
               : find_outside_brackets((struct token_range){end, left.end}, " ; ");
    if (end == left.end) {
        give_up(reader->space, "%s:%u: a declaration has no end", left.first->file,
                (unsigned)left.first->line);
    }
    const struct token_range tokens = {left.first, end + 1};
    if (is(left.first, "extern") && find_outside_brackets(tokens, " , ") < end) {
        add_each_external(reader, tokens);
    } else if (is(left.first, "__asm__")) {
        add_declaration(reader, DECLARES_PREAMBLE, tokens);
    } else if (!is_one_of(left.first, " ; _Static_assert static_assert ")) {
        add_code(reader, tokens, body);
    }
    return tokens.end;
}

static void read_branch(struct reader *reader, struct token_range tokens) {
    if (is(tokens.first, "#if")) {
        struct branches *inner = NEW(reader->space, struct branches);
        inner->inside = reader->inside;
        reader->inside = inner;
    }
    if (!reader->inside) {
        give_up(reader->space, "%s:%u: an #if starts inside a declaration, and ends outside it",
                tokens.first->file, (unsigned)tokens.first->line);
    }
    struct declaration *directive = add_declaration(reader, DECLARES_BRANCH, tokens);
    APPEND(reader->space, &reader->inside->directives, directive);
    resolve_names(reader->unit, tokens, false);
    if (is(tokens.first, "#endif")) {
        reader->inside = reader->inside->inside;
    }
}

static struct token *read_directive(struct reader *reader, struct token *directive) {
    const struct token_range tokens = {directive, end_of_directive(directive) + 1};
    if (is_one_of(directive, " #if #elif #else #endif ")) {
        read_branch(reader, tokens);
    } else if (is(directive, "#include")) {
        add_declaration(reader, DECLARES_PREAMBLE, tokens);
    } else if (is_one_of(directive, " #define #undef ")) {
        struct declaration *declaration = add_declaration(reader, DECLARES_CODE, tokens);
        declaration->name = directive + 1;
        declaration->subject = declare(reader, declaration, declaration->name, false);
        declaration->subject->kind = ENTITY_MACRO;
    }
    return tokens.end;
}

struct unit *read_unit(struct workspace *space, struct token_range tokens) {
    struct reader reader = {.space = space, .unit = NEW(space, struct unit)};
    while (tokens.first != tokens.end) {
        tokens.first = tokens.first->kind == TOKEN_DIRECTIVE ? read_directive(&reader, tokens.first)
                                                             : read_code(&reader, tokens);
    }
    for (size_t i = 0; i < reader.unit->declarations.count; i++) {
        const struct declaration *declaration = reader.unit->declarations.items[i];
        resolve_names(reader.unit, declaration->tokens, true);
        if (declaration->subject && declaration->subject->kind == ENTITY_MACRO) {
            resolve_names(reader.unit, declaration->tokens, false); /* it may use later names */
        }
    }
    return reader.unit;
}

struct declaration *definition_of(const struct entity *entity) {
    for (size_t i = 0; i < entity->declarations.count; i++) {
        if (entity->declarations.items[i]->is_definition) {
            return entity->declarations.items[i];
        }
    }
    return NULL;
}
