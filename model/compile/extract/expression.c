#include "model/compile/extract/expression.h"

#include "core/size.h"

#include <stdlib.h>

struct reader {
    struct token_range left;
    name_value_fn *name_value;
    void *context;
};

static const struct number unknown = {0, false};

static struct number known(int64_t value) {
    return (struct number){value, true};
}

static bool take(struct reader *reader, const char *text) {
    const bool found = reader->left.first < reader->left.end && is(reader->left.first, text);
    reader->left.first += found;
    return found;
}

/* After an opening bracket. Returns what stands in the brackets. */
static struct token_range take_bracketed(struct reader *reader) {
    const struct token_range inside = {reader->left.first,
                                       closing(reader->left.first - 1, reader->left.end)};
    reader->left.first = inside.end + (inside.end < reader->left.end);
    return inside;
}

static struct number read_operand(struct reader *reader) {
    if (reader->left.first >= reader->left.end) {
        return unknown;
    }
    const struct token *token = reader->left.first++;
    if (token->kind == TOKEN_NUMBER) {
        char *end;
        const int64_t value = (int64_t)strtoull(token->text, &end, 0);
        return (struct number){value, strspn(end, "uUlL") == strlen(end)};
    }
    if (token->kind == TOKEN_NAME) {
        const struct token_range arguments =
            take(reader, "(") ? take_bracketed(reader) : (struct token_range){0};
        return reader->name_value ? reader->name_value(reader->context, token, arguments) : unknown;
    }
    if (is(token, "(")) {
        const struct token_range inside = take_bracketed(reader);
        const bool is_cast = inside.end == inside.first + 1 &&
                             is_one_of(inside.first, " int unsigned size_t ptrdiff_t ");
        return is_cast ? read_operand(reader)
                       : evaluate(inside, reader->name_value, reader->context);
    }
    const struct number operand = read_operand(reader);
    const int64_t value = is(token, "!")   ? !operand.value
                          : is(token, "-") ? -operand.value
                                           : ~operand.value;
    return (struct number){value, operand.known && is_one_of(token, " ! - ~ ")};
}

static int64_t calculate(const struct token *symbol, int64_t a, int64_t b) {
    const bool or_equal = symbol->text[1] == '=';
    switch (symbol->text[0]) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '=':
        return a == b;
    case '!':
        return a != b;
    case '<':
        return is(symbol, "<<") ? (int64_t)((uint64_t)a << b) : a < b || (or_equal && a == b);
    case '>':
        return is(symbol, ">>") ? a >> b : a > b || (or_equal && a == b);
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return b ? a / b : 0;
    default:
        return b ? a % b : 0;
    }
}

static struct number combine(const struct token *symbol, struct number a, struct number b) {
    if (is_one_of(symbol, " && || ")) {
        const bool decisive = is(symbol, "||"); /* an operand with this truth settles the result */
        if ((a.known && (a.value != 0) == decisive) || (b.known && (b.value != 0) == decisive)) {
            return known(decisive);
        }
        return a.known && b.known ? known(!decisive) : unknown;
    }
    return a.known && b.known ? known(calculate(symbol, a.value, b.value)) : unknown;
}

static struct number read_level(struct reader *reader, size_t level) {
    static const char *const levels[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                         " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
    if (level == COUNT_OF(levels)) {
        return read_operand(reader);
    }
    struct number result = read_level(reader, level + 1);
    while (reader->left.first < reader->left.end && is_one_of(reader->left.first, levels[level])) {
        const struct token *symbol = reader->left.first++;
        result = combine(symbol, result, read_level(reader, level + 1));
    }
    return result;
}

static struct number read_choice(struct reader *reader) {
    const struct number condition = read_level(reader, 0);
    if (!take(reader, "?")) {
        return condition;
    }
    const struct number yes = read_choice(reader);
    const struct number no = take(reader, ":") ? read_choice(reader) : unknown;
    return !condition.known ? unknown : condition.value ? yes : no;
}

struct number evaluate(struct token_range expression, name_value_fn *name_value, void *context) {
    struct reader reader = {expression, name_value, context};
    const struct number result = read_choice(&reader);
    return reader.left.first == reader.left.end ? result : unknown;
}
