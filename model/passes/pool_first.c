/* Moves a max-pool before an activation that never falls, since then max(f(x)) = f(max(x)). The
 * activation has less to do, and a convolution can absorb the pool. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

convoy_status convoy_pool_first(struct graph *graph, struct node *node) {
    size_t height, width;
    if (!convoy_as_tiling_pool(node, &height, &width)) {
        return CONVOY_OK;
    }
    const struct node *activation = node->inputs[0]->producer;
    if (!activation || only_reader(node->inputs[0]) != node || !convoy_is_rising(activation)) {
        return CONVOY_OK;
    }
    struct value *pooled;
    TRY(convoy_add_node(graph, node, NODE_LIKE(node, {activation->inputs[0]}), &pooled));
    return convoy_replace_node(graph, node,
                               NODE_LIKE(activation, {pooled}, .name = activation->name));
}
