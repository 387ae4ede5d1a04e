/* Finding a group of nodes by its formula, such as "Mul(x, Sigmoid(x))". A formula is one of:
 *
 *     Op(a, b)   the result of such a node. Operands of Add, Mul, Max and Min match in either order
 *     x          any value, and the same one wherever that letter stands
 *     x=Op(a)    a result with a letter, for later in the formula or to get at its node
 *     0.5        a constant of one element, equal to about six digits
 *     [a|b]      either of two formulas
 *     Op(a, *)   a node with any further operands, or none
 *
 * A pass checks attributes itself, through a letter's producer. */
#ifndef CONVOY_MODEL_PASSES_PATTERN_H
#define CONVOY_MODEL_PASSES_PATTERN_H

#include "model/graph/graph.h"

enum {
    MATCH_NODES = 24
};

struct match {
    struct value *letters['z' - 'a' + 1];
    struct node *nodes[MATCH_NODES]; /* each after those that it reads from */
    size_t node_count;
};

/* Whether `node` computes the formula on floats, and nothing outside it reads an intermediate
 * result. A constant must not add axes by broadcasting. */
bool convoy_match(struct node *node, const char *formula, struct match *match);

/* The same, for the first of `count` formulas that fits. */
bool convoy_match_any(struct node *node, const char *const *formulas, size_t count,
                      struct match *match);

static inline struct value *matched(const struct match *match, char letter) {
    return match->letters[letter - 'a'];
}

#endif
