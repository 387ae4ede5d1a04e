/* Removes the nodes that no output depends on, and the operands that their nodes ignore. */
#include "model/ops/op.h"
#include "model/passes/passes.h"

static void drop_ignored_operands(struct node *node) {
    const struct op *op = node->op ? node->op : convoy_op_of(node->proto);
    const unsigned ignored = op && op->ignores ? op->ignores(node) : 0;
    for (size_t i = 0; ignored && i < node->input_count; i++) {
        if (in_set(ignored, i)) {
            convoy_set_input(node, i, NULL);
        }
    }
}

convoy_status convoy_prune(struct graph *graph) {
    for (struct node *node = graph->last, *previous; node; node = previous) {
        previous = node->previous;
        if (convoy_is_read(node)) {
            drop_ignored_operands(node);
        } else {
            convoy_remove_node(graph, node);
        }
    }
    return CONVOY_OK;
}
