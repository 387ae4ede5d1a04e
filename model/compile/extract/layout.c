#include "model/compile/extract/layout.h"

#include "core/size.h"
#include "model/compile/extract/expression.h"

#define PLAIN(type, plain_kind)                                                                    \
    {                                                                                              \
#type, {                                                                                   \
            .kind = (plain_kind), .bytes = sizeof(type), .alignment = _Alignof(type)               \
        }                                                                                          \
    }

/* `long` is missing because its width differs between targets with the same pointers. */
static const struct {
    const char *name;
    struct layout layout;
} plain_types[] = {
    {"bool", {.kind = LAYOUT_BOOL, .bytes = sizeof(bool), .alignment = _Alignof(bool)}},
    PLAIN(char, LAYOUT_SIGNED),
    PLAIN(int, LAYOUT_SIGNED),
    PLAIN(unsigned, LAYOUT_UNSIGNED),
    PLAIN(int8_t, LAYOUT_SIGNED),
    PLAIN(int16_t, LAYOUT_SIGNED),
    PLAIN(int32_t, LAYOUT_SIGNED),
    PLAIN(int64_t, LAYOUT_SIGNED),
    PLAIN(uint8_t, LAYOUT_UNSIGNED),
    PLAIN(uint16_t, LAYOUT_UNSIGNED),
    PLAIN(uint32_t, LAYOUT_UNSIGNED),
    PLAIN(uint64_t, LAYOUT_UNSIGNED),
    PLAIN(size_t, LAYOUT_SIZE),
    PLAIN(ptrdiff_t, LAYOUT_DIFFERENCE),
    PLAIN(float, LAYOUT_FLOAT),
    PLAIN(double, LAYOUT_FLOAT),
};

static const struct layout pointer = {
    .kind = LAYOUT_POINTER, .bytes = sizeof(void *), .alignment = _Alignof(void *)};

static _Noreturn void refuse(const struct workspace *space, const struct token *token) {
    give_up(space, "%s:%u: a plan cannot be printed with '%s' in it", token->file,
            (unsigned)token->line, token->text);
}

static const struct layout *lay_out_base(struct workspace *space, struct token_range type);
static struct number value_of_name(void *context, const struct token *name,
                                   struct token_range arguments);

static int64_t value_of(struct workspace *space, struct token_range expression) {
    const struct number number = evaluate(expression, value_of_name, space);
    if (!number.known) {
        refuse(space, expression.first);
    }
    return number.value;
}

/* Stops after `last`, unless that is null, since the later enumerators may be defined through it.
 */
static const struct layout *lay_out_enum(struct workspace *space, struct token_range body,
                                         const struct entity *last) {
    struct layout *layout = NEW(space, struct layout);
    *layout = (struct layout){.kind = LAYOUT_ENUM,
                              .bytes = sizeof(enum layout_kind),
                              .alignment = _Alignof(enum layout_kind)};
    struct enumerator enumerator = {.value = -1};
    while (body.first && body.first < body.end && (!last || enumerator.entity != last)) {
        struct token *end = find_outside_brackets(body, " , ");
        enumerator.entity = body.first->entity;
        enumerator.value = end == body.first + 1
                               ? enumerator.value + 1
                               : value_of(space, (struct token_range){body.first + 2, end});
        APPEND(space, &layout->enumerators, enumerator);
        body.first = end + 1;
    }
    return layout;
}

static struct number value_of_name(void *context, const struct token *name,
                                   struct token_range arguments) {
    if (is(name, "sizeof") && arguments.first) {
        return (struct number){(int64_t)lay_out_base(context, arguments)->bytes, true};
    }
    const struct token_range tokens =
        name->entity ? name->entity->declarations.items[0]->tokens : (struct token_range){0};
    struct token *brace = tokens.first ? find_outside_brackets(tokens, " { ") : NULL;
    if (brace == tokens.end || find_outside_brackets(tokens, " enum ") > brace) {
        return (struct number){.known = false};
    }
    const struct layout *layout = lay_out_enum(
        context, (struct token_range){brace + 1, closing(brace, tokens.end)}, name->entity);
    const struct enumerator *found = layout->enumerators.count
                                         ? &layout->enumerators.items[layout->enumerators.count - 1]
                                         : NULL;
    return (struct number){found ? found->value : 0, found && found->entity == name->entity};
}

/* Takes a type's name, or its whole definition, from the start of `tokens`. */
static struct token_range take_base(struct token_range *tokens) {
    struct token *token = tokens->first;
    while (is_one_of(token, " typedef const ")) {
        token++;
    }
    struct token_range base = {token, token + 1};
    if (is_one_of(token, " struct union enum ")) {
        base.end += base.end->kind == TOKEN_NAME;
        base.end = is(base.end, "{") ? closing(base.end, tokens->end) + 1 : base.end;
    }
    tokens->first = base.end;
    return base;
}

/* `dimensions` holds any number of `[length]`. */
static const struct layout *lay_out_array(struct workspace *space, const struct layout *base,
                                          struct token_range dimensions) {
    if (dimensions.first == dimensions.end) {
        return base;
    }
    struct token *end = closing(dimensions.first, dimensions.end);
    if (!is(dimensions.first, "[")) {
        refuse(space, dimensions.first);
    }
    const struct layout *element =
        lay_out_array(space, base, (struct token_range){end + 1, dimensions.end});
    const size_t length = (size_t)value_of(space, (struct token_range){dimensions.first + 1, end});
    struct layout *array = NEW(space, struct layout);
    *array = (struct layout){.kind = LAYOUT_ARRAY,
                             .bytes = length * element->bytes,
                             .alignment = element->alignment,
                             .element = element};
    return array;
}

/* The field has no offset yet. */
static struct field read_declarator(struct workspace *space, struct token_range base,
                                    struct token_range declarator) {
    struct token *name = declarator.first;
    while (is_one_of(name, " * const ")) {
        name++;
    }
    if (name->kind != TOKEN_NAME) {
        refuse(space, name);
    }
    const struct layout *layout = is(declarator.first, "*") ? &pointer : lay_out_base(space, base);
    return (struct field){
        .name = name->text,
        .layout = lay_out_array(space, layout, (struct token_range){name + 1, declarator.end})};
}

static const struct layout *lay_out_struct(struct workspace *space, struct token_range body) {
    struct layout *layout = NEW(space, struct layout);
    *layout = (struct layout){.kind = LAYOUT_STRUCT, .alignment = 1};
    while (body.first < body.end) {
        const struct token_range base = take_base(&body);
        do {
            struct token *end = find_outside_brackets(body, " , ; ");
            struct field field =
                read_declarator(space, base, (struct token_range){body.first, end});
            field.offset = round_up(layout->bytes, field.layout->alignment);
            layout->bytes = field.offset + field.layout->bytes;
            layout->alignment = size_max(layout->alignment, field.layout->alignment);
            APPEND(space, &layout->fields, field);
            body.first = end + 1;
        } while (is(body.first - 1, ","));
    }
    layout->bytes = round_up(layout->bytes, layout->alignment);
    return layout;
}

static const struct layout *lay_out_base(struct workspace *space, struct token_range type) {
    struct token *last = type.end - 1;
    if (is(last, "}") && !is(type.first, "union")) {
        const struct token_range body = {find_outside_brackets(type, " { ") + 1, last};
        return is(type.first, "enum") ? lay_out_enum(space, body, NULL)
                                      : lay_out_struct(space, body);
    }
    if (last->entity) {
        return lay_out_type(space, last->entity);
    }
    for (size_t i = 0; last == type.first && i < COUNT_OF(plain_types); i++) {
        if (is(last, plain_types[i].name)) {
            return &plain_types[i].layout;
        }
    }
    refuse(space, type.first);
}

const struct layout *lay_out_type(struct workspace *space, const struct entity *type) {
    for (size_t i = 0; i < type->declarations.count; i++) {
        const struct declaration *declaration = type->declarations.items[i];
        struct token_range tokens = declaration->tokens;
        if (declaration->inside) { /* we cannot tell which branch this program was built with */
            break;
        }
        if (type->kind == ENTITY_ORDINARY && is(tokens.first, "typedef")) {
            const struct token_range base = take_base(&tokens);
            return read_declarator(space, base, (struct token_range){tokens.first, tokens.end - 1})
                .layout;
        }
        for (struct token *token = tokens.first + 1; token + 1 < tokens.end; token++) {
            if (token->entity == type && is(token + 1, "{")) {
                return lay_out_base(
                    space, (struct token_range){token - 1, closing(token + 1, tokens.end) + 1});
            }
        }
    }
    give_up(space, "a plan cannot be printed with '%s' in it", type->name);
}
