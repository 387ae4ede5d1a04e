#include "model/passes/pattern.h"

#include "model/ops/op.h"

/* One attempt at a match. Bit i of `choices` decides the i-th choice that it meets: between two
 * orders of operands, or two formulas. */
struct attempt {
    const char *at;
    struct match *match;
    uint64_t choices;
    unsigned choices_met;
};

static bool choose(struct attempt *attempt) {
    return attempt->choices >> attempt->choices_met++ & 1;
}

static bool is_between(char character, char low, char high) {
    return character >= low && character <= high;
}

static bool skip(struct attempt *attempt, char expected) {
    if (*attempt->at != expected) {
        return false;
    }
    attempt->at += attempt->at[1] == ' ' ? 2 : 1;
    return true;
}

/* Moves past the next `wanted` that is outside any inner brackets. */
static void skip_past(struct attempt *attempt, char wanted) {
    for (int depth = 0; depth || !skip(attempt, wanted); attempt->at++) {
        depth += (*attempt->at == '[') - (*attempt->at == ']');
    }
}

/* Not strtod, whose decimal point depends on the locale. */
static double read_number(struct attempt *attempt) {
    double digits = 0, divisor = skip(attempt, '-') ? -1 : 1;
    for (bool fraction = false; is_between(*attempt->at, '0', '9');) {
        digits = digits * 10 + (*attempt->at++ - '0');
        divisor *= fraction ? 10 : 1;
        fraction |= skip(attempt, '.');
    }
    return digits / divisor;
}

static bool match_number(struct attempt *attempt, const struct value *value,
                         const struct node *reader) {
    const double wanted = read_number(attempt);
    const struct value *other = operand(reader, reader->inputs[0] == value);
    return value->data && shape_count(&value->shape) == 1 &&
           (!other || value->shape.rank <= other->shape.rank) &&
           fabsl(convoy_element(onnx_type(value), value->data, 0) - wanted) <= 1e-6 * fabs(wanted);
}

static bool contains(const struct match *match, const struct node *node) {
    for (size_t i = 0; i < match->node_count; i++) {
        if (match->nodes[i] == node) {
            return true;
        }
    }
    return false;
}

/* The recursion is only as deep as the formula. NOLINTBEGIN(misc-no-recursion) */
static bool match_value(struct attempt *attempt, struct value *value, const struct node *reader);

static bool match_node(struct attempt *attempt, struct node *node) {
    const char *name = node && node->scheduled ? node->op->name : "";
    while (*name && skip(attempt, *name)) {
        name++;
    }
    if (*name || *attempt->at != '(') {
        return false;
    }
    const size_t swap = node->op->traits & COMMUTES && node->input_count == 2 && choose(attempt);
    for (size_t i = 0; i < node->input_count || *attempt->at == ','; i++) {
        if (!skip(attempt, i ? ',' : '(')) {
            return false;
        }
        if (skip(attempt, '*')) {
            break;
        }
        if (!match_value(attempt, operand(node, i ^ swap), node)) {
            return false;
        }
    }
    struct match *match = attempt->match;
    if (!skip(attempt, ')') || match->node_count == MATCH_NODES) {
        return false;
    }
    match->nodes[match->node_count++] = node;
    return true;
}

static bool match_value(struct attempt *attempt, struct value *value, const struct node *reader) {
    if (!value) {
        return false;
    }
    if (skip(attempt, '[')) {
        if (choose(attempt)) {
            skip_past(attempt, '|');
        }
        if (!match_value(attempt, value, reader)) {
            return false;
        }
        skip_past(attempt, ']');
        return true;
    }
    if (is_between(*attempt->at, 'a', 'z')) {
        struct value **letter = &attempt->match->letters[*attempt->at++ - 'a'];
        if (*letter && *letter != value) {
            return false;
        }
        *letter = value;
        if (!skip(attempt, '=')) {
            return true;
        }
    }
    return is_between(*attempt->at, 'A', 'Z') ? match_node(attempt, value->producer)
                                              : match_number(attempt, value, reader);
}
/* NOLINTEND(misc-no-recursion) */

static bool is_self_contained(const struct match *match) {
    for (size_t i = 0; i + 1 < match->node_count; i++) {
        for (const struct use *use = match->nodes[i]->outputs[0]->uses; use; use = use->next) {
            if (!contains(match, use->node)) {
                return false;
            }
        }
    }
    return true;
}

/* Backtracks: takes the second option of the last choice that has one left, and resets those
 * after it. */
static bool try_other_choices(struct attempt *attempt) {
    for (unsigned i = attempt->choices_met; i-- > 0;) {
        attempt->choices ^= (uint64_t)1 << i;
        if (attempt->choices >> i & 1) {
            return true;
        }
    }
    return false;
}

bool convoy_match(struct node *node, const char *formula, struct match *match) {
    if (node->outputs[0]->type != CONVOY_FLOAT32) {
        return false;
    }
    struct attempt attempt = {0};
    do {
        memset(match->letters, 0, sizeof match->letters);
        match->node_count = 0;
        attempt = (struct attempt){formula, match, attempt.choices, 0};
        if (match_value(&attempt, node->outputs[0], node) && is_self_contained(match)) {
            return true;
        }
    } while (try_other_choices(&attempt));
    return false;
}

bool convoy_match_any(struct node *node, const char *const *formulas, size_t count,
                      struct match *match) {
    for (size_t i = 0; i < count; i++) {
        if (convoy_match(node, formulas[i], match)) {
            return true;
        }
    }
    return false;
}
