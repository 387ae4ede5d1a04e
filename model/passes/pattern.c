#include "model/passes/pattern.h"

#include "model/ops/op.h"

/* One attempt at a match. Bit i of `swaps` exchanges the operands of the i-th commutative node. */
struct attempt {
    const char *at;
    struct match *match;
    unsigned swaps, commutative_nodes;
};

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
    const size_t length = strcspn(attempt->at, "(");
    if (!node || !node->scheduled || strncmp(node->op->name, attempt->at, length) != 0 ||
        node->op->name[length]) {
        return false;
    }
    attempt->at += length;
    const bool commutes = node->op->traits & COMMUTES && node->input_count == 2;
    const size_t swap = commutes ? attempt->swaps >> attempt->commutative_nodes++ & 1 : 0;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!skip(attempt, i ? ',' : '(') || !match_value(attempt, node->inputs[i ^ swap], node)) {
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

/* Backtracks: swaps the last node that the attempt met unswapped, and resets those after it. */
static bool try_another_order(struct attempt *attempt) {
    for (unsigned i = attempt->commutative_nodes; i-- > 0;) {
        attempt->swaps ^= 1U << i;
        if (attempt->swaps >> i & 1) {
            return true;
        }
    }
    return false;
}

bool convoy_match(struct node *node, const char *formula, struct match *match) {
    if (*formula != *node->op->name) {
        return false;
    }
    struct attempt attempt = {0};
    do {
        *match = (struct match){0};
        attempt = (struct attempt){formula, match, attempt.swaps, 0};
        if (match_node(&attempt, node) && is_self_contained(match)) {
            return true;
        }
    } while (try_another_order(&attempt));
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
