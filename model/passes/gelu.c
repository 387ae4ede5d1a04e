/* Turns a GELU that an exporter spelled out, through Erf or through Tanh, into one node. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/pattern.h"
#include "model/passes/rewrite.h"

/* x * gate / 2, in any order. */
#define HALF(value) "[Mul(" value ", 0.5)|Div(" value ", 2)]"
#define GATED(gate)                                                                                \
    { HALF("Mul(x, " gate ")"), "Mul(" HALF("x") ", " gate ")", "Mul(x, " HALF(gate) ")" }

#define CUBE "[Pow(x, 3)|Mul(x, Mul(x, x))]"

static const char *const through_erf[] =
    GATED("Add(Erf([Div(x, 1.4142136)|Mul(x, 0.7071068)]), 1)");
static const char *const through_tanh[] =
    GATED("Add(Tanh(Mul(Add(x, Mul(" CUBE ", 0.044715)), 0.7978846)), 1)");

convoy_status convoy_find_gelu(struct graph *graph, struct node *node) {
    if (!is_op(node, "Mul") && !is_op(node, "Div")) {
        return CONVOY_OK;
    }
    struct match match;
    const bool erf = convoy_match_any(node, through_erf, COUNT_OF(through_erf), &match);
    if (!erf && !convoy_match_any(node, through_tanh, COUNT_OF(through_tanh), &match)) {
        return CONVOY_OK;
    }
    return convoy_replace_node(
        graph, node,
        NODE("Gelu", {matched(&match, 'x')}, .name = match.nodes[0]->name,
             .attributes = {TEXT_ATTRIBUTE("approximate", erf ? "none" : "tanh")}));
}
