/* Works out the floats of the dequantised constants that are still read as floats. */
#include "model/ops/op.h"
#include "model/passes/passes.h"

convoy_status convoy_decode_constants(struct graph *graph) {
    for (const struct node *node = graph->first; node; node = node->next) {
        /* Inference has done the other operands. */
        TRY(node->int8 ? CONVOY_OK : convoy_decode_data(graph, operand(node, 1)));
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        TRY(convoy_decode_data(graph, graph->outputs[i]));
    }
    return CONVOY_OK;
}
