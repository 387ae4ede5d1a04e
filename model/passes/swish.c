/* Turns a swish, hard swish or Mish that an exporter spelled out into one node. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/pattern.h"
#include "model/passes/rewrite.h"

/* x * clip(x + 3, 0, 6) / 6, in any order. */
#define SIXTH(value) "[Div(" value ", 6)|Mul(" value ", 0.1666667)]"
#define GATE "g=Clip(Add(x, 3), *)"

static const char *const clipped[] = {SIXTH("Mul(x, " GATE ")"), "Mul(x, " SIXTH(GATE) ")",
                                      "Mul(" SIXTH("x") ", " GATE ")"};

#define SOFTPLUS "[Softplus(x)|[Log1p(Exp(x))|Log(Add(Exp(x), 1))]]"

static bool is_relu6(const struct node *node) {
    struct clamp clamp;
    return convoy_as_clamp(node, &clamp) && clamp.min == 0 && clamp.max == 6;
}

convoy_status convoy_find_swish(struct graph *graph, struct node *node) {
    if (!is_op(node, "Mul") && !is_op(node, "Div")) {
        return CONVOY_OK;
    }
    struct match match;
    struct new_node swish = {.op = "HardSwish"};
    if (convoy_match(node, "Mul(x, Sigmoid(x))", &match)) {
        swish.op = "Swish";
    } else if (convoy_match(node, "Mul(x, Tanh(" SOFTPLUS "))", &match)) {
        swish.op = "Mish";
    } else if (convoy_match(node, "Mul(x, g=HardSigmoid(x))", &match)) {
        const struct node *gate = matched(&match, 'g')->producer;
        swish = (struct new_node){
            .op = "HardSwish",
            .attributes = {FLOAT_ATTRIBUTE("alpha", convoy_float_attribute(gate, "alpha", 0.2f)),
                           FLOAT_ATTRIBUTE("beta", convoy_float_attribute(gate, "beta", 0.5f))}};
    } else if (!convoy_match_any(node, clipped, COUNT_OF(clipped), &match) ||
               !is_relu6(matched(&match, 'g')->producer)) {
        return CONVOY_OK;
    }
    swish.inputs[0] = matched(&match, 'x');
    swish.name = match.nodes[0]->name;
    return convoy_replace_node(graph, node, &swish);
}
